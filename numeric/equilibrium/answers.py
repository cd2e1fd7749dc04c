"""Solve at one point or along a grid: in float64 where that gives the digits, and else in multiprecision."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ..arithmetic.base import FLOAT, Array
from ..arithmetic.place import Place
from ..continuation.grid import candidates
from ..system import Landscape
from .in_floats import Selection, select
from .in_multiprecision import Start, settle, starting_inputs
from .solution import Request, Solution


@dataclass
class Answers:
    """Each point is in one of the two."""

    quick: Selection
    careful: dict[int, list[Solution]] = field(default_factory=dict)


def solve_at(landscape: Landscape, place: Place, request: Request) -> Answers:
    parameters, rounding = (part[:, None] for part in place.column(landscape.inputs, FLOAT))
    with FLOAT.active():
        relative = rounding / abs(parameters)
    suspect = place.is_extreme and not any(system.cost for system in landscape.systems)
    selection = _select(landscape, parameters, relative, place.reach(FLOAT), request, suspect)
    careful = {d.point: settle(landscape, place, d.starts, d.searches, request) for d in selection.doubts}
    return Answers(selection, careful)


def solve_along(
    landscape: Landscape,
    place: Place,
    values: Array,
    exact: Callable[[int], Fraction],
    request: Request,
    workers: Any = None,
) -> Answers:
    """`values` ascend, and `exact(i)` is the number that the i-th stands for."""
    name = landscape.moving[0]
    constants, rounding = place.column(landscape.inputs[1:], FLOAT)
    parameters = np.empty((len(landscape.inputs), len(values)))
    parameters[0], parameters[1:] = values, constants[:, None]
    with FLOAT.active():
        relative = np.concatenate([[4 * FLOAT.ball.unit], rounding / abs(constants)])[:, None]
    ends = (exact(int(i)) for i in (abs(values).argmin(), abs(values).argmax()))
    reach = max(place.moved({name: end}).reach(FLOAT) for end in ends)
    selection = _select(landscape, parameters, relative, reach, request, False)
    if not selection.doubts:
        return Answers(selection)

    from ..parallel import parallel_map

    tasks = []
    for point, starts, searches in selection.doubts:
        here = place.moved({name: exact(point)})
        # Where float64 finds nothing at ordinary values, a costly search would find nothing either.
        is_cheap = all(len(system.unknowns) <= 1 and not system.cost for system in landscape.systems)
        tasks.append((here, starts, searches and bool(starts or is_cheap or here.is_extreme)))
    work = partial(_settle, landscape, request)
    with closing(parallel_map(work, tasks, workers=workers, description="solving")) as settled:
        return Answers(
            selection, {d.point: found for d, found in zip(selection.doubts, settled, strict=True)}
        )


def _settle(landscape: Landscape, request: Request, task: tuple[Place, list[Start], bool]) -> list[Solution]:
    return settle(landscape, *task, request)


def _select(
    landscape: Landscape, parameters: Array, rounding: Array, reach: float, request: Request, suspect: bool
) -> Selection:
    starts: Sequence[Array] = starting_inputs(landscape, FLOAT, parameters)
    found = [candidates(system, x, reach) for system, x in zip(landscape.systems, starts, strict=True)]
    return select(landscape, found, parameters.shape[1], rounding, request, suspect)
