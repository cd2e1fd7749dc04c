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
from .bifurcation_diagram import BifurcationDiagram
from .boundary import EDGE, Approach, Boundary
from .cusp import Cusp
from .event import Event


def resolved(diagram: BifurcationDiagram, event: Event, request: Request) -> Iterator[tuple[str, Solution]]:
    """The kind and values of the event, if it stands. Its trace in float64 may turn out to be two folds."""
    name, (low, high) = diagram.landscape.moving[0], diagram.span
    slack = 1e-13 * max(abs(low), abs(high))
    if event.is_located and not low - slack <= event.y[-1] <= high + slack:
        return
    for kind, solution in _solved(diagram, event, request):
        where = solution.values.get(name, event.y[-1])
        if low - slack <= where <= high + slack:
            state = max(event.state, METASTABLE if kind == "spinodal" != event.name else 0)
            solution.state = STATES[state] if solution.status == "ok" else ""
            solution.limit = diagram.landscape.systems[event.kind.faces[-1]].limit
            yield kind, solution


def _solved(diagram: BifurcationDiagram, event: Event, request: Request) -> Iterator[tuple[str, Solution]]:
    landscape, place = diagram.landscape, diagram.place
    near = f"near {landscape.moving[0]} = {event.y[-1]:.3g}"
    if type(event.kind) is Boundary:
        yield "boundary", not_reached(f"a branch could not be followed beyond a point {near}")
        return
    system = event.kind.system(landscape)
    if isinstance(event.kind, Approach):
        edge, gap = Fraction(event.edge), event.gap
        place = place.moved({EDGE: edge.limit_denominator(10**9), GAP: Fraction(f"{float(gap):.5g}")})
        (low, high), margin = diagram.span, 0.02 * (diagram.span[1] - diagram.span[0])
        found = limit(
            system, place, event.y, request, (diagram.axis,), lambda y: low - margin < y[-1] < high + margin
        )
        yield from [(event.name, found)] if found else []
        return
    is_plain = event.is_located and not request.digits and not system.probe_rows
    if is_plain and (quick := _in_floats(system, place, event.y)):
        yield event.name, quick
        return
    root = Root(system, place, event.y, request.arithmetic, request.goal)
    low, high = event.span
    if not root.locate(request.bits) or not 2 * low - high <= float(root.y[-1]) <= 2 * high - low:
        yield event.name, not_reached(f"its equations could not be solved {near}")
    elif any(root.sign(row) for row in system.probe_rows):
        yield from _unfolded(diagram, event, root, request)
    elif not _is_outside(root):
        yield event.name, finish(root, request, landscape.moving[:1])


def _is_outside(root: Root) -> bool:
    return any(root.sign(row) in (-1, None) for row in root.system.margin_rows)


def _in_floats(system: System, place: Place, y: Array) -> Solution | None:
    parameters, rounding = place.column(system.parameters, FLOAT)
    x = np.concatenate([y, parameters])[:, None]
    with FLOAT.active():
        enclosure = krawczyk(system, FLOAT, x, rounding[:, None], linearise(system, FLOAT, x).jacobian)
    holds, _, middle, radius = (part[..., 0] for part in enclosure)
    radius += 1e-300
    radius[system.zero_rows] = 0
    count = len(system.row)
    is_accurate = (radius[:count] <= TOLERANCE * abs(middle[:count])).all()
    if not (holds and is_accurate and (middle > radius)[count:].all()):
        return None
    values = [system.absent.get(name, middle[row]) for name, row in system.row.items()]
    return rounded_solution(list(system.row), [*map(float, values)], radius[:count].tolist())


def _unfolded(
    diagram: BifurcationDiagram, event: Event, root: Root, request: Request
) -> Iterator[tuple[str, Solution]]:
    """The point is not quite degenerate, so look for the simple ones that it breaks up into."""
    seen: list[Root] = []
    for kind, start in event.kind.unfolded(diagram.landscape, event, root):
        system = kind.system(diagram.landscape)
        near = Root(system, diagram.place, start, request.arithmetic, request.goal)
        if not near.locate(request.bits + 4 * diagram.place.height) or near.status != "regular":
            if isinstance(event.kind, Cusp):
                yield kind.name, not_reached(f"it lies too near a critical point, at about {event.where:.6g}")
        elif not _is_outside(near) and not any(
            near.coincides(other) for other in seen if other.system is system
        ):
            seen.append(near)
            yield kind.name, finish(near, request, diagram.landscape.moving[:1])
