"""Checking what users pass, and the axis x, which may hold dates."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np
from numpy.typing import ArrayLike

from saddlekit.errors import InputError, whole
from saddlekit.fields.digits import to_within
from saddlekit.numeric.fields.tape import Array
from saddlekit.results.table import Numeral

ORDERS = (1, 2, 3)
RUNNING = "running"
DAY = np.timedelta64(1, "D")
Points = ArrayLike | datetime.date | Sequence[datetime.date]
Values = Array | float  # in the shape of the points asked for


def _as_dates(array: np.ndarray) -> np.ndarray | None:
    """The array as datetime64 if it holds dates or ISO strings, and else None."""
    if array.dtype.kind == "M":
        return array
    first = array.flat[0] if array.size and array.dtype.kind in "OU" else None
    if isinstance(first, datetime.date) or (
        isinstance(first, str) and first[4:5] == "-" and first[:4].isdigit()
    ):
        import pandas

        stamps = pandas.to_datetime(array.ravel(), utc=True, format="ISO8601")
        return stamps.tz_localize(None).to_numpy().reshape(array.shape)
    return None


def numbers(values: Points, name: str) -> tuple[Array, bool]:
    """The values as finite floats, and whether they were dates, which count days from 1970."""
    try:
        array = np.asarray(values)
        if hasattr(values, "filled") and np.ma.is_masked(values):
            array = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
        if array.dtype.kind == "c":
            raise TypeError("they are complex")
        if (dates := _as_dates(array)) is not None:
            array = dates.astype("datetime64[us]") - np.datetime64(0, "us")
        array = np.asarray(array / DAY if array.dtype.kind == "m" else array, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be real numbers: {str(error).splitlines()[0]}") from None
    if not (finite := np.isfinite(array)).all():
        bad = np.flatnonzero(~finite)
        raise InputError(
            f"{name} has {len(bad)} missing or infinite value{'s' * (len(bad) > 1)}, the first at index "
            f"{bad[0]}: remove them, or read the file with sk.fields.read"
        )
    return array, dates is not None


def sample(values: Points, name: str) -> tuple[Array, bool]:
    array, dated = numbers(values, name)
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    if array.ndim != 1:
        raise InputError(f"{name} must be one list of numbers, but has shape {array.shape}")
    if not len(array):
        raise InputError(f"{name} is empty")
    return array, dated


def label(values: object, default: str) -> str:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) else default


def within(value: float | str, name: str, low: float = 1e-100, high: float = 1e100) -> float:
    """A positive option."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a positive number, not {value!r}") from None
    if not (isfinite(number) and number > 0):
        raise InputError(f"{name} must be positive and finite, not {value}")
    if not low <= number <= high:
        raise InputError(f"{name} must lie between {low:g} and {high:g}, not {value}")
    return number


def orders(order: int | None) -> list[int]:
    return list(ORDERS) if order is None else [whole(order, "order", ORDERS[0], ORDERS[-1])]


def stiffness(value: float | str | None) -> tuple[float | None, bool]:
    """The stiffness if it is given, and whether it is to run."""
    if isinstance(value, str) and value == RUNNING:
        return None, True
    return None if value is None else within(value, f'stiffness (unless "{RUNNING}")', 1e-250, 1e250), False


def check_range(size: float, name: str) -> None:
    """Powers of a range up to the sixth must fit in a float."""
    if size != 0 and not 1e-30 <= size <= 1e30:
        raise InputError(f"{name} varies by {size:.3g}, outside 1e-30 to 1e30: change its unit")


def normal_quantile(level: float) -> float:
    from statistics import NormalDist

    return -NormalDist().inv_cdf((1 - within(level, "level", 1e-9, 1 - 1e-15)) / 2)


def shaped(values: Array, like: Array) -> Values:
    """An array of the query's shape, or a float for a single query."""
    return values.reshape(like.shape) if like.ndim else float(values[0])


@dataclass(frozen=True)
class Axis:
    name: str
    dated: bool

    def read(self, values: Points, name: str = "x") -> Array:
        array, dated = numbers(values, name)
        if dated != self.dated and array.size:
            raise InputError(f"{name} must be {'dates' if self.dated else 'numbers'}, as the data are")
        return array

    def native(self, x: Array) -> np.ndarray:
        """As the user gave them."""
        return np.round(np.asarray(x) * 864e8).astype("datetime64[us]") if self.dated else x

    def cells(self, x: Array) -> list[str]:
        if not self.dated:
            return [Numeral(repr(value).removesuffix(".0")) for value in np.asarray(x, dtype=float).tolist()]
        return [str(text) for text in np.datetime_as_string(self.native(x), unit="auto")]

    def snap(self, x: Array, resolution: float) -> Array:
        """The nearest numbers that are short to write, and no coarser than the resolution."""
        if self.dated:
            per_day = next((n for n in (1, 1440, 86400) if resolution * n >= 1), 864e8)
            return np.round(x * per_day) / per_day
        return np.array([float(to_within(value, resolution)) for value in x])

    def grid(self, low: float, high: float, count: int = 200) -> Array:
        """About evenly spaced points, at which a curve is reported exactly as they are written."""
        x = np.linspace(low, high, count)
        x[1:-1] = self.snap(x[1:-1], (high - low) / count / 4 or 1.0)
        return np.unique(np.clip(x, low, high))
