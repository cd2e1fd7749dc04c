"""Telling solutions apart."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arithmetic.base import Arithmetic, Array

if TYPE_CHECKING:
    from saddlekit.symbolic.compiler.system import System


def distinct(system: System, arithmetic: Arithmetic, x: Array, owner: Array) -> tuple[Array, Array]:
    """Without repeats, and sorted by owner."""
    order = np.argsort(owner, kind="stable")
    x, owner = x[:, order], owner[order]
    kept = np.ones(len(owner), bool)
    for shift in range(1, len(owner)):
        if not len(i := np.flatnonzero(owner[shift:] == owner[:-shift])):
            break
        i = i[kept[i] & kept[i + shift]]
        kept[i[coincide(system, arithmetic, x[:, i], x[:, i + shift])] + shift] = False
    return x[:, kept], owner[kept]


def coincide(system: System, arithmetic: Arithmetic, a: Array, b: Array, bits: float = 0) -> Array:
    """Whether they agree in so many bits: by default, those that a search resolves."""
    n = len(system.unknowns)
    if n == 0 or not a.size:
        return np.ones(a.shape[1], bool)
    size = abs(a[:n]) + abs(b[:n])
    # A component that is zero carries the rounding of the equations.
    loose = [i for i in range(n) if not _keeps_sign(system, i)]
    size[loose] += (1 + size.max(axis=0)) * arithmetic.ball.unit * 2 ** (3 * arithmetic.bits // 4)
    apart = arithmetic.log2((a[:n] - b[:n]) / (size + arithmetic.ball.floor))
    return (apart < -(bits or 0.45 * (arithmetic.bits if n == 1 else 53))).all(axis=0)


def _keeps_sign(system: System, i: int) -> bool:
    bounds = system.ranges.get(system.unknowns[i])
    return bool(bounds and (bounds.split or any(b.op == "const" and b.data == 0 for b in bounds.lows)))
