"""Cubic interpolation from values and slopes, for many separate intervals at once."""

from ..arithmetic.base import Array


def hermite(start: Array | float, rise: Array | float, first: Array, last: Array, s: Array) -> Array:
    """The cubic from `start` to `start + rise`, with the slopes `first` and `last`, at s in [0, 1]."""
    return start + s * (rise + (1 - s) * ((1 - s) * (first - rise) - s * (last - rise)))
