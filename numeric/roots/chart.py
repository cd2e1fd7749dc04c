"""Coordinates in which a bounded variable covers the whole line, and equal steps cross equal scales."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arithmetic.base import Arithmetic, Array
from ..system import System
from .evaluation import Bounds, bounds


class Chart:
    """u = gain·(ln(y − low) − ln(high − y)), less any missing term. With neither, u = gain·asinh(y/knee)."""

    def __init__(
        self, arithmetic: Arithmetic, low: Array, high: Array, knee: Any = 1.0, gain: Any = 1.0
    ) -> None:
        self.arithmetic, self.low, self.high, self.knee, self.gain = arithmetic, low, high, knee, gain
        self.has_low, self.has_high = (np.isfinite(arithmetic.floats(side)) for side in (low, high))
        self.is_open = ~(self.has_low | self.has_high)

    def __getitem__(self, columns: Any) -> Chart:
        if self.low.shape[1] == 1:
            return self
        return Chart(self.arithmetic, self.low[:, columns], self.high[:, columns], self.knee, self.gain)

    def rows(self, count: int) -> Chart:
        return Chart(self.arithmetic, *(part[:count] for part in (self.low, self.high, self.knee, self.gain)))

    def apply(self, name: str, x: Array) -> Array:
        return self.arithmetic.functions[name](self.arithmetic.convert(x))

    def gaps(self, y: Array) -> tuple[Array, Array]:
        return np.where(self.has_low, y - self.low, 1), np.where(self.has_high, self.high - y, 1)

    def coordinate(self, y: Array) -> Array:
        below, above = self.gaps(y)
        u = self.apply("log", below / above)
        return self.gain * (
            np.where(self.is_open, self.apply("asinh", y / self.knee), u) if self.is_open.any() else u
        )

    def point(self, u: Array) -> Array:
        u = u / self.gain
        grown = self.apply("exp", u)
        y = np.where(self.has_low, self.low + grown, self.high - 1 / grown)
        if (both := self.has_low & self.has_high).any():
            # From the nearer bound, which keeps the digits of the distance to it.
            width = (self.high - self.low) / (1 + grown)
            y = np.where(both, np.where(u < 0, self.low + width * grown, self.high - width), y)
        if self.is_open.any():
            y = np.where(self.is_open, self.knee * self.apply("sinh", u), y)
        return self.arithmetic.convert(y)

    def stretch(self, y: Array) -> Array:
        """dy/du."""
        below, above = self.gaps(y)
        slope = below * above / np.where(self.has_low & self.has_high, below + above, 1)
        if self.is_open.any():
            slope = np.where(self.is_open, self.apply("sqrt", y * y + self.knee * self.knee), slope)
        return slope / self.gain


def walls(system: System, arithmetic: Arithmetic, x: Array, steady: bool = False) -> Bounds:
    """The bounds on the unknowns in each column. Zero is one for a split unknown, on the side where it is."""
    low, high = bounds(system, arithmetic, x, steady)
    for i in system.split:
        low[i] = np.where((x[i] > 0) & (low[i] < 0), 0, low[i])
        high[i] = np.where((x[i] < 0) & (high[i] > 0), 0, high[i])
    return Bounds(arithmetic.convert(low), arithmetic.convert(high))
