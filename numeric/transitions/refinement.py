"""Bring each event to its digits, and keep those that are real, admissible and within the range."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from ..arithmetic.base import FLOAT, Array
from ..arithmetic.place import Place
from ..continuation.limits import limit
from ..equilibrium.in_floats import TOLERANCE
from ..equilibrium.ranking import METASTABLE, STATES
from ..equilibrium.solution import Request, Solution, finish, not_reached, rounded_solution
from ..roots.evaluation import linearise
from ..roots.krawczyk import krawczyk
from ..roots.refinement import Root
from ..system import GAP, System
from .bifurcation_diagram import Atlas
from .event import Event
from .unfolding import near_crossing, near_cusp


def resolved(atlas: Atlas, event: Event, request: Request) -> Iterator[tuple[str, Solution]]:
    """The kind and values of the event, if it stands. Its trace in float64 may turn out to be two folds."""
    name, (low, high) = atlas.landscape.moving[0], atlas.span
    slack = 1e-13 * max(abs(low), abs(high))
    if event.is_located and not low - slack <= event.y[-1] <= high + slack:
        return
    for kind, solution in _solved(atlas, event, request):
        where = solution.values.get(name, event.y[-1])
        if low - slack <= where <= high + slack:
            solution.state = (
                STATES[max(event.state, METASTABLE if kind == "spinodal" != event.kind else 0)]
                if solution.status == "ok"
                else ""
            )
            yield kind, solution


def _solved(atlas: Atlas, event: Event, request: Request) -> Iterator[tuple[str, Solution]]:
    landscape, place = atlas.landscape, atlas.place
    near = f"near {landscape.moving[0]} = {event.y[-1]:.3g}"
    if not event.recipe:
        yield "boundary", not_reached(f"a branch could not be followed beyond a point {near}")
        return
    system = event.system(landscape)
    if event.recipe[0] == "approach":
        edge, gap = Fraction(event.edge), event.gap
        place = place.moved({"edge:": edge.limit_denominator(10**9), GAP: Fraction(f"{float(gap):.5g}")})
        (low, high), margin = atlas.span, 0.02 * (atlas.span[1] - atlas.span[0])
        found = limit(
            system, place, event.y, request, (atlas.axis,), lambda y: low - margin < y[-1] < high + margin
        )
        yield from [(event.kind, found)] if found else []
        return
    if (
        event.is_located
        and not request.digits
        and not system.probe_rows
        and (quick := _in_floats(system, place, event.y))
    ):
        yield event.kind, quick
        return
    root = Root(system, place, event.y, request.arithmetic, request.goal)
    low, high = event.span
    if not root.locate(request.bits) or not 2 * low - high <= float(root.y[-1]) <= 2 * high - low:
        yield event.kind, not_reached(f"its equations could not be solved {near}")
    elif any(root.sign(row) for row in system.probe_rows):
        yield from _unfolded(atlas, event, root, request)
    elif not _is_outside(root):
        yield event.kind, finish(root, request, landscape.moving[:1])


def _is_outside(root: Root) -> bool:
    return any(root.sign(row) in (-1, None) for row in root.system.margin_rows)


def _in_floats(system: System, place: Place, y: Array) -> Solution | None:
    parameters, rounding = place.column(system.parameters, FLOAT)
    x = np.concatenate([y, parameters])[:, None]
    with FLOAT.active():
        holds, _, middle, radius = (
            part[..., 0]
            for part in krawczyk(system, FLOAT, x, rounding[:, None], linearise(system, FLOAT, x)[1])
        )
    radius += 1e-300
    radius[system.zero_rows] = 0
    count = len(system.row)
    if (
        not holds
        or not (radius[:count] <= TOLERANCE * abs(middle[:count])).all()
        or not (middle > radius)[count:].all()
    ):
        return None
    values = [system.absent.get(name, middle[row]) for name, row in system.row.items()]
    return rounded_solution(list(system.row), [*map(float, values)], radius[:count].tolist())


def _unfolded(atlas: Atlas, event: Event, root: Root, request: Request) -> Iterator[tuple[str, Solution]]:
    """The point is not quite degenerate, so look for the simple ones that it breaks up into."""
    seen: list[Root] = []
    unfold = {"crossing": near_crossing, "inflection": near_cusp}.get(event.recipe[0])
    for kind, system, start in unfold(atlas, event, root) if unfold else ():
        near = Root(system, atlas.place, start, request.arithmetic, request.goal)
        if not near.locate(request.bits + 4 * atlas.place.height) or near.status != "regular":
            if unfold is near_cusp:
                yield kind, not_reached(f"it lies too near a critical point, at about {event.where:.6g}")
        elif not _is_outside(near) and not any(
            near.coincides(other) for other in seen if other.system is system
        ):
            seen.append(near)
            yield kind, finish(near, request, atlas.landscape.moving[:1])
