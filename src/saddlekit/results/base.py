"""The one result type. A subclass gives a table, JSON data and perhaps a drawing; all else follows."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from saddlekit import files
from saddlekit.errors import InputError, NoAnswer
from saddlekit.results.plots import figure
from saddlekit.results.plots.figure import Axes
from saddlekit.results.table import END_ROWS, SHOWN_ROWS, Table, excerpt

FORMAT_VERSION = 1
Kinds = Collection[str] | None  # of MIME data


class Result(ABC):
    shown_as_plot = False  # in a notebook
    display_options: ClassVar[dict[str, Any]] = {}  # those that keep a display from solving

    @abstractmethod
    def table(self) -> Table:
        """What a person reads."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. Every real number is a decimal string."""

    def data(self) -> Table:
        """What CSV files and data frames hold."""
        return self.table()

    @property
    def answered(self) -> bool:
        """False for "no solution", "refuted" and "stale", which exit with status 1."""
        return True

    def draw(self, ax: Axes | None, *args: Any, **options: Any) -> Axes:
        """Draw on `ax`, or on a new figure when it is None, and return the (first) axes."""
        raise InputError("this result has no plot")

    def plot(self, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw on the given matplotlib axes, or on a new figure of pyplot's, and return the axes."""
        drawn = self.draw(ax, **options)
        if ax is None:
            from matplotlib import pyplot

            # Handed over when it is whole, so that a mistake leaves no empty figure to be shown.
            adopt: Any = lambda *args, **keys: drawn.figure  # noqa: E731
            pyplot.figure(FigureClass=adopt)
            pyplot.sca(drawn)
        return drawn

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION, **self.to_dict()}, indent=1, ensure_ascii=False)

    def to_csv(self) -> str:
        return self.data().csv()

    def to_pandas(self) -> Any:
        return self.data().frame()

    def save(self, path: files.Place, **plot_options: Any) -> None:
        """Write CSV, JSON, text or a plot, as the name ends."""
        suffix = Path(path).suffix[1:].lower()
        writers = {"csv": self.to_csv, "json": self.to_json, "txt": self.__str__}
        if suffix in figure.FORMATS:
            figure.save(self.draw(None, **plot_options).figure, path)
        elif suffix in writers:
            files.write(path, writers[suffix]().rstrip("\n") + "\n")
        else:
            raise InputError(f"cannot tell the format of {path}: use .csv, .json, .txt, .png, .svg or .pdf")

    def __repr__(self) -> str:
        return self.table().text()

    def _excerpt(self) -> Table:
        """The table or, for a long sequence of results, its two ends: the rest is never formatted."""
        if not isinstance(self, Sequence) or len(self) <= SHOWN_ROWS:
            return self.table()
        return excerpt([part.data() for part in (*self[:END_ROWS], *self[-END_ROWS:])], len(self))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        table = self._excerpt()  # a notebook stores this text even where it shows the plot
        printer.text((table.clipped() if self.shown_as_plot else table).text())

    def html(self) -> str:
        """Empty where a notebook should show LaTeX or text instead."""
        return self._excerpt().html()

    def _repr_mimebundle_(self, include: Kinds = None, exclude: Kinds = None) -> dict[str, object]:
        """With nothing to draw, the table says why."""
        wants_image = "image/png" in (include or ["image/png"]) and "image/png" not in (exclude or ())
        if self.shown_as_plot and wants_image and self.answered:
            with suppress(NoAnswer):
                return {
                    "image/png": figure.render(self.draw(None, **self.display_options).figure, "png", dpi=100)
                }
        return {"text/html": html} if (html := self.html()) else {}
