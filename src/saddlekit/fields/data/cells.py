"""Turning columns of text into numbers or dates, without guessing where they are ambiguous."""

from __future__ import annotations

import warnings
from contextlib import suppress

import numpy as np
import pandas
from pandas import Series  # here indexed by line number
from pandas.tseries.api import guess_datetime_format

from saddlekit.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "-", "--", "–", "—", ".", "?"}
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
DATE = r"\d{4}-\d\d|\d+[-/.] ?\d+[-/.] ?\d+|.*\d:\d\d|(?=.*\d{2}).*" + f"(?i:{MONTHS})"
OTHER = {".": ",", ",": "."}


def convert(
    columns: list[Series], separator: str, decimal: str | None, date_format: str | None
) -> tuple[list[Series], list[str]]:
    """The columns as floats or dates, with NaN where a value is missing; and notes on how they were read."""
    columns = [_tidy(column) for column in columns]
    dated = [_is_dated(column, date_format if i == 0 else None) for i, column in enumerate(columns)]
    texts = [c for c, date in zip(columns, dated, strict=True) if not date and not _is_numeric(c)]
    shown = {mark for mark in OTHER for text in texts if _shows_decimal(text, mark)}
    values: list[Series] = []
    notes = []
    for column, date in zip(columns, dated, strict=True):
        if date:
            column = _dates(column, date_format)
        elif not _is_numeric(column):
            column = _numbers(column, decimal or _decimal(column, shown, separator))
        if _is_numeric(column):
            column = column.astype(float)
            _refuse(column, np.isinf(column), "is not finite")
            if not values and (days := _compact_dates(column)) is not None:
                column = days
                notes.append(f"{column.name} was read as dates, written YYYYMMDD.")
        values.append(column)
    return values, notes


def _is_numeric(column: Series) -> bool:
    return column.dtype.kind in "iuf"


def _tidy(column: Series) -> Series:
    if _is_numeric(column):
        return column
    text = column.astype("string").str.strip()
    return text.mask(text.str.lower().isin(MISSING))


def _refuse(column: Series, bad: Series, reason: str) -> None:
    if bad.any():
        line = bad.idxmax()
        raise InputError(f"line {line}: {str(column[line])[:40]!r} in column {column.name!r} {reason}")


def _grouped(mark: str) -> str:
    """A whole number with this mark between its thousands."""
    return rf"[-+−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


def _shows_decimal(text: Series, mark: str) -> bool:
    """Whether some value can be read with no other decimal mark."""
    marked = text[text.str.contains(rf"[{mark}][^.,]*$", na=False)]
    plain = marked.str.fullmatch(r"[-+−\d.,eE\s'’]+") & ~marked.str.fullmatch(_grouped(mark))
    return bool(plain.any() or text.str.fullmatch(_grouped(OTHER[mark]) + rf"[{OTHER[mark]}]\d{{3}}").any())


def _decimal(text: Series, shown: set[str], separator: str) -> str:
    """The mark that the file shows, or else this column."""
    if len(shown) > 1:
        shown = {mark for mark in OTHER if _shows_decimal(text, mark)}
    if len(shown) == 1:
        return next(iter(shown))
    if not shown:
        doubtful = text.str.fullmatch(_grouped(",." if separator == ";" else ","), na=False)
        _refuse(
            text, doubtful, "could have a decimal mark or a thousands mark: give --decimal . or --decimal ,"
        )
    return "."


def _numbers(text: Series, decimal: str) -> Series:
    plain = text.str.replace("−", "-")
    separators = OTHER[decimal] + " '’\u00a0\u202f\u2009"
    grouped = plain.str.fullmatch(rf"{_grouped(separators)}(?:[{decimal}]\d*)?", na=False)
    plain = plain.mask(grouped, plain[grouped].str.replace(f"[{separators}]", "", regex=True))
    valid = plain.str.fullmatch(rf"[-+]?(?:\d+[{decimal}]?\d*|[{decimal}]\d+)(?:[eE][-+]?\d+)?", na=True)
    _refuse(text, ~valid, "is not a number" + " with a decimal comma" * (decimal == ","))
    return plain.str.replace(",", ".").fillna("nan").astype(object).astype(float)


def _is_dated(column: Series, date_format: str | None) -> bool:
    if _is_numeric(column) or not len(present := column.dropna().iloc[:1]):
        return False
    return bool(
        date_format or (present.str.match(DATE) & ~present.str.fullmatch(_grouped(".") + r"(,\d*)?")).all()
    )


def _compact_dates(column: Series) -> Series | None:
    present = column.dropna()
    if not len(present) or not (present.between(1800_01_01, 2200_12_31) & (present % 1 == 0)).all():
        return None
    dates = pandas.to_datetime(present.astype(int).astype(str), format="%Y%m%d", errors="coerce")
    return dates.reindex(column.index) if dates.notna().all() else None


def _dates(text: Series, date_format: str | None) -> Series:
    first = text.dropna().iloc[0]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that a guess goes against `dayfirst`
        guesses = [guess_datetime_format(first, dayfirst=day) for day in (True, False)]
    if date_format:
        formats = [date_format]
    elif first[:4].isdigit():
        formats = ["ISO8601"]
    else:  # with points between, the day always comes first
        formats = list(dict.fromkeys(filter(None, guesses[: 1 if first[1:3].count(".") else 2])))
    readings = []
    for form in formats:
        with suppress(ValueError):
            readings.append(
                pandas.to_datetime(text, format=form, errors="coerce", utc=True).dt.tz_localize(None)
            )
    if not readings:
        _refuse(text, text.notna(), "is not a date in a known form: give --date-format, such as %d/%m/%y")
    readings.sort(key=lambda dates: dates.isna().sum())
    best = readings[0]
    _refuse(
        text, best.isna() & text.notna(), "is not a date like the others: correct it, or give --date-format"
    )
    if len(readings) > 1 and readings[1].count() == best.count():
        advice = f"give --date-format '{formats[0]}' or '{formats[1]}'"
        _refuse(
            text, (best != readings[1]) & text.notna(), f"could have its day or its month first: {advice}"
        )
    return best
