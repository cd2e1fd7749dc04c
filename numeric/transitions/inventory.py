"""Every transition in a range. Continuation proposes points, and exclusion shows that there are no others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from ..equilibrium.answers import solve_at
from ..equilibrium.solution import LEAST_DIGITS, Request, finish
from . import detection
from .bifurcation_diagram import BifurcationDiagram
from .decomposition import Decomposition, has_cells
from .event import Event
from .family import Level
from .findings import Findings, Stretch, merged
from .kinds.level import Peak, Zero
from .singular_search import NARROW, SingularSearch, singular_kinds
from .special import roots_of

MOST_EDGES = 4  # times that a minimum on another bound or kink may turn up


def inventory(diagram: BifurcationDiagram, levels: Sequence[Level], request: Request) -> Findings:
    if levels:
        found = _zeros(diagram, levels, request)
    elif has_cells(diagram):
        found = _in_cells(diagram, request)
    else:
        found = _on_branches(diagram, request)
    found.has_solutions |= any(branch.is_admissible.any() for branch in found.diagram.branches)
    if not found.points:  # that there is none is said only where it was shown
        found.failed += found.sampled
    gap = NARROW * min(diagram.width, 1)
    found.failed, found.sampled = (merged(part, diagram.span, gap) for part in (found.failed, found.sampled))
    found.points.sort(key=lambda point: point[1].values[diagram.landscape.moving[0]])
    for _, solution in found.points:
        solution.search = found.search
    return found


def _in_cells(diagram: BifurcationDiagram, request: Request) -> Findings:
    for _ in range(MOST_EDGES):
        work = Decomposition(diagram, request)
        if not (edges := work.run(detection.transitions(diagram))):
            return work.found
        diagram = diagram.again(edges=edges)
    return Findings(diagram, failed=[Stretch(*diagram.span, "too many bounds and kinks take part")])


def _on_branches(diagram: BifurcationDiagram, request: Request) -> Findings:
    """Multiprecision is too dear for cells. Exclusion, which is dear too, only backs an empty list."""
    found, family = Findings(diagram), diagram.landscape
    found.take(detection.transitions(diagram), request)
    if found.points or found.failed:
        found.sampled.append(Stretch(*diagram.span, "its branches were only sampled"))
        return found
    kinds = (kind for face in range(len(family.systems)) for kind in singular_kinds(family, face))
    search = SingularSearch(family, diagram.place, diagram.span).run(kinds)
    missed: list[float] = []
    for event in search.events:
        if list(_new([event.where], missed)) and roots_of(family, diagram.place, event, request) != []:
            missed.append(event.where)
    if missed:
        found = Findings(diagram := diagram.again(beside=missed))
        found.take(detection.transitions(diagram), request)
    known = [float(solution.values[family.moving[0]]) for _, solution in found.points]
    found.failed += [Stretch(x, x, "a singular point could not be named") for x in _new(missed, known)]
    found.sampled += search.undecided(known)
    found.is_proof = False
    if (rivalry := _rivalry(diagram)) is not None:
        found.sampled.append(Stretch(rivalry.min(), rivalry.max(), "its free energies were only sampled"))
    return found


def _rivalry(diagram: BifurcationDiagram) -> np.ndarray | None:
    """The values of the parameter at which a stable state competes with the best."""
    table = diagram.table
    has_rival = np.any(
        (table > diagram.ceiling(table.min(axis=0, initial=np.inf))) & (table < np.inf), axis=0
    )
    return diagram.values[has_rival] if has_rival.any() else None


def _zeros(diagram: BifurcationDiagram, levels: Sequence[Level], request: Request) -> Findings:
    found, family, name = Findings(diagram), diagram.landscape, diagram.landscape.moving[0]
    found.take(detection.level_crossings(diagram, levels), request)
    if found.points and any(system.cost for system in family.systems):
        found.sampled.append(Stretch(*diagram.span, "its branches were only sampled"))
        return found
    kinds = [(Peak if level[1] else Zero)(face, level) for level in levels for face in diagram.faces(level)]
    search = SingularSearch(family, diagram.place, diagram.limits).run(kinds)
    for event in search.events:
        known = [float(solution.values[name]) for _, solution in found.points]
        if diagram.span[0] <= event.where <= diagram.span[1] and any(
            True for _ in _new([event.where], known)
        ):
            _add_zero(found, event, request)
    found.sampled += search.undecided([float(solution.values[name]) for _, solution in found.points])
    found.is_proof = search.is_proof
    return found


def _add_zero(found: Findings, event: Event, request: Request) -> None:
    """One that lies on no known branch, or between two nodes. It has the state of the nearest solution."""
    diagram, family = found.diagram, found.diagram.landscape
    if (roots := roots_of(family, diagram.place, event, request)) is None:
        found.failed.append(Stretch(event.where, event.where, f"a {event.name} was not reached"))
    for kind, root in roots or ():
        if isinstance(kind, Peak) and not kind.is_maximum(root):
            continue
        solution = finish(root, request, family.moving[:1])
        here = diagram.place.moved({family.moving[0]: Fraction(event.where)})
        others = solve_at(diagram.interior, here, Request(LEAST_DIGITS, all=True)).careful[0]
        if solution.status != "ok" or not (others := [other for other in others if other.status == "ok"]):
            found.failed.append(Stretch(event.where, event.where, f"a {event.name} was not reached"))
            continue
        apart = [
            sum(abs(s.values.get(k, 0) - solution.values.get(k, 0)) for k in family.order) for s in others
        ]
        solution.state = others[apart.index(min(apart))].state
        found.points.append((kind.name, solution))


def _new(values: Sequence[float], known: Sequence[float]) -> Iterator[float]:
    return (x for x in values if not any(abs(x - k) <= NARROW * abs(k) + 1e-15 for k in known))
