"""The special points in a range."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from saddlekit.numeric.transitions.bifurcation_diagram import BifurcationDiagram
from saddlekit.results.plots.figure import Axes
from saddlekit.results.point import Point
from saddlekit.results.points import Points, Series, Sweepable


class Transitions(Points, list[Point]):
    """A list of points, each with a `kind`. Finding none is an answer."""

    def __init__(
        self,
        model: Sweepable,
        points: list[Point],
        over: str,
        sought: str,
        branches: Callable[..., Series],
        levels: list[str],
        diagram: BifurcationDiagram,
    ) -> None:
        """`branches()` sweeps all solutions over the same range. A plot shows `levels`, if there are any."""
        names = model.spec.reported(name for point in points for name in point.values)
        Points.__init__(self, model, names, len(points), points.__getitem__, over)
        list.__init__(self, points)
        self.levels, self.diagram = levels, diagram
        self.branches, self.empty_message = branches, f"no {sought} in this range"

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    @property
    def answered(self) -> bool:
        return all(point.answered for point in self)

    def draw(self, ax: Axes | None, **options: Any) -> Axes:
        """The branches with these points marked. The options are those of a sweep."""
        options["y"] = options.get("y") or self.levels or None
        return self.branches().draw(ax, marks=self, **options)
