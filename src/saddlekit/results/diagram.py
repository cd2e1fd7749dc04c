"""A phase diagram."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

from saddlekit.numeric.phase_diagram.plane import RESOLUTION, Line
from saddlekit.results.base import Result
from saddlekit.results.point import Point, Solvable
from saddlekit.results.table import Cell, Numeral, Table


class Diagram(Result):
    """`lines` each have a `kind` and two rows of `points`. `points` are the (tri)critical points."""

    shown_as_plot = True

    def __init__(
        self,
        model: Solvable,
        names: tuple[str, str],
        spans: list[tuple[float, float]],
        lines: list[Line],
        points: list[Point],
        settings: dict[str, Any],
        where: Any,
    ) -> None:
        self.model, self.names, self.spans, self.lines, self.points = model, names, spans, lines, points
        self.settings, self.where = (
            settings,
            [str(w) for w in (where if isinstance(where, list | tuple) else [where])],
        )

    @property
    def answered(self) -> bool:
        return all(point.answered for point in self.points)

    def numerals(self, line: Line) -> list[list[Numeral]]:
        """Each coordinate, to the decimal place that is known."""
        places = [max(0, math.floor(-math.log10(RESOLUTION * (high - low)))) for low, high in self.spans]
        return [[Numeral(f"{v:z.{k}f}") for v in row] for row, k in zip(line.points, places, strict=True)]

    def name_of(self, line: Line) -> str:
        return line.kind if line.level is None else f"zero of {self.where[line.level]}"

    def to_dict(self) -> dict[str, Any]:
        lines = [
            {"kind": line.kind, "equilibrium": line.is_equilibrium}
            | ({} if line.level is None else {"where": self.where[line.level]})
            | {
                "points": [
                    {"values": dict(zip(self.names, pair, strict=True))}
                    for pair in zip(*self.numerals(line), strict=True)
                ]
            }
            for line in self.lines
        ]
        return {"lines": lines, "points": [point.record() for point in self.points]}

    def data(self) -> Table:
        rows: list[list[Cell]] = [
            [Numeral(i), self.name_of(line), *pair]
            for i, line in enumerate(self.lines, 1)
            for pair in zip(*self.numerals(line), strict=True)
        ]
        rows += [[None, point.kind, *map(point.shown().get, self.names)] for point in self.points]
        return Table(["line", "kind", *self.names], rows)

    def table(self) -> Table:
        rows: list[list[Cell]] = [
            [
                self.name_of(line),
                *(f"{min(row, key=float)} … {max(row, key=float)}" for row in self.numerals(line)),
            ]
            for line in self.lines
        ]
        rows += [[f"{point.kind} point", *map(point.shown().get, self.names)] for point in self.points]
        notes = list(Counter(point.reason for point in self.points if point.reason))
        return Table(
            ["kind", *self.names], rows, self.model.title, notes if rows else ["no transition in this plane"]
        )

    def draw(self, ax: Any, **options: Any) -> Any:
        from saddlekit.results.plots.diagram import draw_diagram

        return draw_diagram(self, ax, **options)
