"""Scalar formulas, run on arrays without waste.

A formula is called once on placeholders. Its operations are recorded, less those on a constant 0 or 1, those
already done and those that no result needs, and are then replayed as NumPy calls into a few reused buffers.
So one general formula serves every derivative order as fast as one reduced by hand for each.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Rows = Array | Sequence[Array]  # one array for each entry of a vector
HUGE_PAGE = 1 << 18  # floats
Entry: TypeAlias = "float | Value"
Formula = Callable[..., Sequence[Entry]]
Operation = tuple[Callable[..., object], Entry, Entry]


class Value:
    """A placeholder. `record` maps each operation so far to the placeholder of its result."""

    __slots__ = ("record",)

    def __init__(self, record: dict[Operation, Value]) -> None:
        self.record = record

    def _result(self, call: Callable[..., object], left: Entry, right: Entry) -> Value:
        if call in (np.add, np.multiply) and (call, right, left) in self.record:
            return self.record[call, right, left]
        return self.record.setdefault((call, left, right), Value(self.record))

    def __add__(self, other: Entry) -> Entry:
        return self if other == 0 else self._result(np.add, self, other)

    def __sub__(self, other: Entry) -> Entry:
        return self if other == 0 else self._result(np.subtract, self, other)

    def __rsub__(self, other: Entry) -> Entry:
        return self._result(np.subtract, other, self)

    def __mul__(self, other: Entry) -> Entry:
        return 0.0 if other == 0 else self if other == 1 else self._result(np.multiply, self, other)

    def __truediv__(self, other: Entry) -> Entry:
        return 1.0 if other is self else self if other == 1 else self._result(np.divide, self, other)

    def __rtruediv__(self, other: Entry) -> Entry:
        return 0.0 if other == 0 else self._result(np.divide, other, self)

    __radd__, __rmul__ = __add__, __mul__


def log(value: Entry) -> Entry:
    return value._result(_log, value, value) if isinstance(value, Value) else float(np.log(value))


def _log(value: Array, _: Array, out: Array) -> None:
    np.log(value, out)


def buffers(rows: int, shape: tuple[int, ...]) -> Array:
    """Uninitialised rows that start on cache lines, and do not compete for the same ones."""
    size = prod(shape)
    if size < 512:
        return np.empty((rows, *shape))
    stride = size + 8 + -size % 8
    # Page faults cost more than the arithmetic. NumPy asks for huge pages from 4 MB; they must be aligned.
    boundary = HUGE_PAGE if rows * stride > HUGE_PAGE // 8 else 8
    raw = np.empty(max(rows * stride, boundary) + 2 * boundary)
    start = -(raw.ctypes.data // 8) % boundary
    return raw[start : start + rows * stride].reshape(rows, stride)[:, :size].reshape(rows, *shape)


class _Tape:
    """Operations on numbered slots: the inputs, the outputs, the constants, then the scratch rows."""

    def __init__(self, formula: Formula, k: int, lengths: tuple[int, ...]) -> None:
        record: dict[Operation, Value] = {}
        groups = [[Value(record) for _ in range(length)] for length in lengths]
        outputs = formula(k, *groups)
        slots: dict[Entry, int] = {value: i for i, value in enumerate(v for group in groups for v in group)}
        copies = []
        for slot, value in enumerate(outputs, len(slots)):
            if isinstance(value, Value) and value not in slots:
                slots[value] = slot
            else:
                slots[copy := Value(record)] = slot
                copies.append((copy, np.add, value, 0.0))
        # Going backwards, the first use met is a value's last, and an operation not yet used is dead.
        needed, steps = set(slots), []
        for result, call, *operands in reversed([(v, *op) for op, v in record.items()] + copies):
            if result in needed:
                steps.append(
                    (result, call, operands, [v for v in dict.fromkeys(operands) if v not in needed])
                )
                needed.update(operands)
        constants = [v for v in needed if not isinstance(v, Value)]
        slots |= {value: slot for slot, value in enumerate(constants, len(slots))}
        self.outputs, self.constants = len(outputs), [np.array(float(v)) for v in constants]
        self.scratch, self.steps, first = 0, [], len(slots)
        free: list[int] = []
        for result, call, (left, right), finished in reversed(steps):
            free += [slots[v] for v in finished if slots[v] >= first]
            if result not in slots:
                slots[result] = free.pop() if free else first + self.scratch
                self.scratch = max(self.scratch, slots[result] + 1 - first)
            self.steps.append((call, slots[left], slots[right], slots[result]))


_tape = cache(_Tape)  # bounded: a few formulas, for three orders


class Lanes:
    """Runs formulas of order k on arrays that broadcast to one shape."""

    def __init__(self, k: int, shape: tuple[int, ...]) -> None:
        self.k, self.shape = k, shape
        self.scratch: list[Array] = []

    def run(self, formula: Formula, *groups: Rows, out: Iterable[Array] | None = None) -> Any:
        """formula(k, *groups), as the rows of a new array or in `out`, which may overlap no input."""
        tape = _tape(formula, self.k, tuple(map(len, groups)))
        if tape.scratch > len(self.scratch):
            self.scratch.extend(buffers(tape.scratch - len(self.scratch), self.shape))
        if out is None:
            out = buffers(tape.outputs, self.shape)
        slots: list[Array] = []
        for group in (*groups, out, tape.constants, self.scratch):
            slots.extend(group)
        for call, left, right, result in tape.steps:
            call(slots[left], slots[right], slots[result])
        return out
