"""Running error analysis: a value with a first-order bound on its error, for float64 and mpmath.

Arb has rigorous balls of its own. Errors are counted in units of the last bit, so a rounding adds |value|.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

Function = Callable[..., Any]


class Ball:
    __slots__ = ("error", "size", "value")
    __array_ufunc__ = None
    unit: ClassVar[Any] = 2.0**-53
    floor: ClassVar[Any] = 2.0**-1000  # covers underflow

    def __init__(self, value: Any, error: Any, rounded: bool = True) -> None:
        self.value, self.size = value, abs(value)
        self.error = error + self.size if rounded else error

    def __neg__(self) -> Ball:
        return type(self)(-self.value, self.error, False)

    def __add__(self, other: Any) -> Ball:
        if isinstance(other, Ball):
            return type(self)(self.value + other.value, self.error + other.error)
        return type(self)(self.value + other, self.error)

    def __sub__(self, other: Any) -> Ball:
        if isinstance(other, Ball):
            return type(self)(self.value - other.value, self.error + other.error)
        return type(self)(self.value - other, self.error)

    def __rsub__(self, other: Any) -> Ball:
        return type(self)(other - self.value, self.error)

    def __mul__(self, other: Any) -> Ball:
        if not isinstance(other, Ball):
            return type(self)(self.value * other, self.error * abs(other))
        error = (other.size + self.unit * other.error) * self.error + self.size * other.error
        return type(self)(self.value * other.value, error + self.floor)

    def __truediv__(self, other: Any) -> Ball:
        if not isinstance(other, Ball):
            return type(self)(self.value / other, self.error / abs(other))
        value = self.value / other.value
        # A divisor that may be zero leaves nothing here, and so an infinite error.
        least = np.maximum(other.size - self.unit * other.error, 0)
        return type(self)(value, (self.error + abs(value) * other.error) / least + self.floor)

    def __rtruediv__(self, other: Any) -> Ball:
        return type(self)(other, 0, False) / self

    __radd__, __rmul__ = __add__, __mul__


def ball_functions(plain: Mapping[str, Any], kind: type[Ball]) -> dict[str, Any]:
    """The functions in `plain`, on balls."""
    exp, sqrt, log, step = (plain[name] for name in ("exp", "sqrt", "log", "step"))
    slopes: dict[str, Function] = {  # bounds on |f'|, from the argument x and the value y
        "exp": lambda x, y: y,
        "capped_exp": lambda x, y: y,
        "log": lambda x, y: 1 / x,
        "sin": lambda x, y: 1,
        "cos": lambda x, y: 1,
        "tan": lambda x, y: 1 + y * y,
        "asin": lambda x, y: 1 / sqrt(1 - x * x),
        "acos": lambda x, y: 1 / sqrt(1 - x * x),
        "atan": lambda x, y: 1 / (1 + x * x),
        "sinh": lambda x, y: 1 + abs(y),
        "cosh": lambda x, y: y,
        "tanh": lambda x, y: 1 - y * y,
        "asinh": lambda x, y: 1 / sqrt(1 + x * x),
        "acosh": lambda x, y: 1 / sqrt(x * x - 1),
        "atanh": lambda x, y: 1 / (1 - x * x),
        "erf": lambda x, y: 2 * exp(-x * x),
        "erfc": lambda x, y: 2 * exp(-x * x),
        "normal_tail": lambda x, y: exp(-x * x / 2),
        "normal_hazard": lambda x, y: np.minimum(y * (1 + abs(x)), 1),
        "log_normal_tail": lambda x, y: np.minimum(-2 * y, 1) * (1 + abs(x)),
        "log_cosh": lambda x, y: 1,
    }

    def lifted(name: str) -> Function:
        # These round their argument on the way, or cancel near zero.
        slack = name.startswith("erf") or "normal" in name

        def function(x: Ball) -> Ball:
            y = plain[name](x.value)
            error = x.error + 2 * x.size if slack else x.error
            own = 3 * abs(y) + (4 if name == "log_cosh" else kind.floor)
            return kind(y, slopes[name](x.value, y) * error + own)

        return function

    def root(x: Ball) -> Ball:
        y = sqrt(x.value)
        return kind(y, x.error / (y + sqrt(kind.unit * x.error) + kind.floor))

    def power(x: Ball, p: Ball) -> Ball:
        y, base = plain["power"](x.value, p.value), x.size + kind.floor
        return kind(y, abs(y) * (p.size * x.error / base + abs(log(base)) * p.error + 2) + kind.floor)

    def jump(x: Ball) -> Ball:
        unsure = step(kind.unit * x.error - x.size) * step(x.error - kind.floor)
        return kind(step(x.value), unsure / kind.unit, False)

    def ratio(top: int, bottom: int) -> Ball:
        is_exact = abs(top) < 2**53 and bottom.bit_count() == 1
        return kind(plain["ratio"](top, bottom), 0, not is_exact)

    def peak(a: Ball, b: Ball) -> Ball:
        return kind(plain["peak"](a.value, b.value), 0, False)

    def larger(a: Ball, b: Ball) -> Ball:
        return kind(plain["larger"](a.value, b.value), np.maximum(a.error, b.error), False)

    return {name: lifted(name) for name in slopes} | {
        "sqrt": root,
        "power": power,
        "step": jump,
        "ratio": ratio,
        "peak": peak,
        "larger": larger,
        "pi": kind(plain["pi"], 0),
    }
