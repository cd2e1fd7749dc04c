"""Reading columns from a delimited text file, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas

from saddlekit import files
from saddlekit.errors import InputError, known_name, suggestion
from saddlekit.fields.data import cells

SEPARATORS = (";", "\t", "|", ",", " ")
HEADER_WITHIN = 200  # lines
SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
LARGEST = 2 * 1024**3  # bytes


@dataclass(repr=False)
class Columns:
    """The complete rows of some columns. `columns[name]` is a pandas Series; they also unpack in order."""

    series: dict[str, pandas.Series]
    missing: int
    notes: list[str]

    def __getitem__(self, name: str) -> pandas.Series:
        return self.series[known_name(name, self.series, "column")]

    def __iter__(self) -> Iterator[pandas.Series]:
        return iter(self.series.values())

    def __repr__(self) -> str:
        return "\n".join([f"{len(next(iter(self)))} rows of {', '.join(self.series)}", *self.notes])


@dataclass(frozen=True)
class _Layout:
    separator: str
    start: int  # the number of lines before the data
    names: list[str]
    positions: list[int]


def read(
    path: files.Place, *names: str, decimal: str | None = None, date_format: str | None = None
) -> Columns:
    """The named columns, as numbers or dates. In a file with no header, they are named "1", "2", ...

    Rows that lack one of the values are left out, and counted in `missing` and `notes`. `decimal` ("." or
    ",") and `date_format` (as for strptime) are needed only if the file is ambiguous: a message then says so.
    """
    if not names:
        raise InputError("name the columns to read")
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    try:
        content = _content(path)
        layout = _layout(content, [str(name) for name in names])
        table = _table(content, layout, as_text=bool(decimal or date_format))
        del content
        columns = [table[position].rename(layout.names[position]) for position in layout.positions]
        values, notes = cells.convert(columns, layout.separator, decimal, date_format)
        complete = pandas.concat(values, axis=1).notna().all(axis=1)
        if not complete.any():
            raise InputError(f"no row has a value for {' and '.join(map(str, names))}")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if len(lines := complete.index[~complete]):
        shown = ", ".join(map(str, lines[:5])) + ", …" * (len(lines) > 5)
        one = f"1 row with a missing value was left out (line {shown})."
        many = f"{len(lines)} rows with missing values were left out (lines {shown})."
        notes.append(many if len(lines) > 1 else one)
    kept = (column[complete].reset_index(drop=True) for column in values)
    return Columns(dict(zip(map(str, names), kept, strict=True)), len(lines), notes)


def _content(path: files.Place) -> bytes:
    try:
        if Path(path).stat().st_size > LARGEST:
            raise InputError("the file is larger than 2 GB")
        with open(path, "rb") as file:
            content = file.read(4096)
            if b"\0" in content:
                raise InputError("this is not UTF-8 text (a workbook, or UTF-16?): save it as CSV in UTF-8")
            return content + file.read()
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _split(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    try:
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
    except csv.Error:  # a line of absurd length
        return []


def _starts_a_value(cell: str) -> bool:
    return bool(re.match(r"[-+−]?[.,]?\d", cell))


def _layout(content: bytes, wanted: list[str]) -> _Layout:
    """The header is the line that names every wanted column, under the separator that best splits it."""
    lines = [line.decode("utf-8-sig", "replace") for line in content[: 1 << 22].splitlines()[:HEADER_WITHIN]]
    rows = [
        (number, separator, row)
        for number, line in enumerate(lines)
        for separator in SEPARATORS
        if any(row := _split(re.sub(r"^#\s+", "", line), separator))
    ]
    if not rows:
        raise InputError("the file is empty")
    headers = [item for item in rows if not all(_starts_a_value(cell) for cell in item[2] if cell)]
    folded = {_fold(name) for name in wanted}
    if found := [item for item in headers if folded <= set(map(_fold, item[2]))]:
        # A title may name the columns too, but with spaces between, and above the header.
        number, separator, row = max(
            found, key=lambda item: (item[1] != " ", len(item[2]), _heads(item, lines))
        )
        return _Layout(separator, number + 1, row, [_position(name, row) for name in wanted])
    data = [item for item in rows if _starts_a_value(item[2][0])]
    if all(name.isdecimal() and int(name) > 0 for name in wanted):
        for number, separator, row in data:
            if len(row) >= max(map(int, wanted)) and (len(row) > 1 or separator == " "):
                names = [f"column {i + 1}" for i in range(len(row))]
                return _Layout(separator, number, names, [int(name) - 1 for name in wanted])
    above = [item for item in headers if not data or item[0] < data[0][0]] or headers
    if not above or (data and data[0][0] == 0 and not headers):
        raise InputError("there is no header, so name the columns by their numbers: 1, 2, ...")
    row = max(
        above, key=lambda item: (item[1] != " " and len(item[2]) > 1, _heads(item, lines), len(item[2]))
    )[2]
    name = next((name for name in wanted if _fold(name) not in map(_fold, row)), wanted[0])
    raise InputError(f"there is no column {name!r}: {suggestion(name, (cell[:40] for cell in row if cell))}")


def _heads(item: tuple[int, str, list[str]], lines: list[str]) -> bool:
    """Whether the next line with anything in it has a value."""
    number, separator, _ = item
    following = (row for line in lines[number + 1 :] if any(row := _split(line, separator)))
    return any(map(_starts_a_value, next(following, [])))


def _position(name: str, row: list[str]) -> int:
    matches = [i for i, cell in enumerate(row) if cell == name]
    matches = matches or [i for i, cell in enumerate(row) if _fold(cell) == _fold(name)]
    if len(matches) > 1:
        raise InputError(f"{len(matches)} columns are named {name!r}: rename all but one")
    return matches[0]


def _table(content: bytes, layout: _Layout, as_text: bool) -> pandas.DataFrame:
    """The rows that hold anything, indexed by their line in the file."""
    width, stream = len(layout.names), io.BytesIO(content.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    for _ in range(layout.start):
        stream.readline()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pandas.errors.ParserWarning)
            warnings.simplefilter("ignore", pandas.errors.DtypeWarning)
            table = pandas.read_csv(
                stream,
                sep=r"\s+" if layout.separator == " " and width > 1 else layout.separator.replace(" ", ";"),
                header=None,
                names=range(width + 1),
                index_col=False,
                # Where semicolons separate, 1.120 may be a thousand and more.
                dtype=str if as_text or (layout.separator == ";" and width > 1) else None,
                encoding="utf-8-sig",
                encoding_errors="replace",
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except (ValueError, pandas.errors.ParserWarning) as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_wide(int(line[1]) + layout.start) from None
        if isinstance(error, pandas.errors.ParserWarning):
            raise _too_wide(layout.start + 1) from None
        raise InputError(f"cannot split it into columns (is a quotation mark left open?): {error}") from None
    table.index += layout.start + 1
    if not pandas.api.types.is_numeric_dtype(table[0]):
        table = table[~table[0].astype(str).str.match(r"#(?:\s|$)", na=False)]
    if (spilt := table[width].notna()).any():
        raise _too_wide(spilt.idxmax())
    filled = table.notna().any(axis=1)
    if width == 1 and filled.any():  # an empty line between values is then a missing one
        return table.loc[filled.idxmax() : filled[::-1].idxmax()]
    _refuse_totals(table := table[filled])
    return table


def _refuse_totals(table: pandas.DataFrame) -> None:
    """A spreadsheet's last lines may sum up the rest, under a label in a column that is not being read."""
    for line, row in table.iloc[-3:].iterrows():
        for position, cell in row.items():
            if SUMMARY.fullmatch(str(cell).strip()) and (table[position].iloc[:-3] != cell).all():
                raise InputError(f"line {line} is labelled {cell!r}, so it is not a datum: delete it")


def _too_wide(line: int) -> InputError:
    return InputError(
        f"line {line} has more values than the header has names: is a comma in a number unquoted?"
    )
