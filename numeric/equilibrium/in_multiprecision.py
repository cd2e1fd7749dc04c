"""Answer one point in multiprecision: which candidates are solutions, which is best, and its digits."""

from __future__ import annotations

import math
from functools import cmp_to_key
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

import mpmath
import numpy as np

from ..arithmetic.base import FLOAT, Arithmetic, Array
from ..arithmetic.multiprecision import multiprecision, to_mpf
from ..arithmetic.place import Place
from ..roots.refinement import Root
from ..roots.search import search
from .solution import Request, Solution, finish, no_solution, not_reached
from .stability import STATES, states
from .symmetry import are_images

if TYPE_CHECKING:
    from saddlekit.symbolic.compiler.extended_systems import Landscape

Start = tuple[int, Array]  # a face, and values of its unknowns
SEARCH_BITS = (60_000, 500, 0)  # the most for a search, by the depth of the Gaussian averages
FLAT = "the solutions are not isolated: the free energy has a flat direction, so fix one order parameter"


class _Found(NamedTuple):
    face: int
    root: Root


def starting_inputs(landscape: Landscape, arithmetic: Arithmetic, parameters: Array) -> list[Array]:
    """For each face, the model's own start above the parameters in each column."""
    start = arithmetic.run(landscape.start, parameters)[len(landscape.order) :]
    return [np.vstack([unknowns, parameters]) for unknowns in by_face(landscape, start)]


def by_face(landscape: Landscape, unknowns: Array) -> list[Array]:
    ends = [0, *accumulate(len(state.unknowns) for state in landscape.states)]
    return [unknowns[start:end] for start, end in pairwise(ends)]


def settle(
    landscape: Landscape, place: Place, starts: list[Start], searches: bool, request: Request
) -> list[Solution]:
    """The equilibrium, or all admissible solutions. With `searches`, look beyond the given starts."""
    # Many rivals are compared first, at a low precision, so that only the winner pays for its digits.
    bits = request.bits if len(starts) == 1 or request.all else min(request.bits, 96)
    bits += 16 * any(system.averages > 1 for system in landscape.systems)  # a second try would cost far more
    if not searches and any(start.dtype == object for _, start in starts):  # float64 could not hold these
        bits += 6 * place.height
    if searches:
        starts, more_bits = _deep_search(landscape, place, request.arithmetic, starts)
        bits += more_bits
    admissible: list[_Found] = []
    broken = []
    for face, start in starts:
        root = Root(landscape.systems[face], place, start, request.arithmetic, request.goal)
        is_located = root.locate(bits)
        if (
            not searches
            and (root.status != "regular" or root.attempts > 1)
            and SEARCH_BITS[root.system.averages]
        ):
            return settle(landscape, place, starts, True, request)  # a hard solution may hide a close one
        if root.status == "unresolved":
            return [not_reached("a solution is singular, and too costly to resolve with nested averages")]
        if not is_located and root.status != "flat":
            continue
        if condition := root.broken_margin():
            broken.append(condition)
        elif root.status == "flat" and request.all:
            return [not_reached(FLAT)]
        elif not any(_is_repeat(landscape, _Found(face, root), other) for other in admissible):
            admissible.append(_Found(face, root))
    if not admissible:
        found = f"every stationary point found breaks {' or '.join(dict.fromkeys(broken))}"
        return [no_solution(found if broken else "no stationary point was found within the bounds")]

    ranked, ties = _ranked(landscape, place, admissible, request.all)
    if any(root.status == "flat" for _, root in ranked[:ties]):
        return [not_reached(FLAT)]
    ranked = ranked if request.all else ranked[:1]
    solutions = [finish(root, request, [*landscape.order, "free_energy"]) for _, root in ranked]
    is_limit = np.array([bool(landscape.states[face].face.limit) for face, _ in ranked])
    labels = [0]
    if len(ranked) > 1:
        values = np.array([root.middle[: len(landscape.names)] for _, root in ranked], dtype=float).T
        labels = states(
            landscape, values, np.zeros(len(ranked), int), np.arange(len(ranked)) < ties, is_limit
        )
    for solution, (face, root), label in zip(solutions, ranked, labels, strict=True):
        solution.unknowns = face, list(map(to_mpf, root.y))
        solution.state, solution.limit = STATES[label], landscape.states[face].face.limit
    return solutions


def _is_repeat(landscape: Landscape, one: _Found, other: _Found) -> bool:
    if one.face == other.face:
        return one.root.coincides(other.root)
    if any(landscape.states[face].face.limit for face, _ in (one, other)):
        return False
    # A solution may happen to lie where two faces meet.
    rows = [landscape.names.index(name) for name in landscape.order]
    with one.root.arithmetic.active():
        apart = abs(one.root.middle[rows] - other.root.middle[rows])
        if not (apart <= one.root.radius[rows] + other.root.radius[rows]).all():
            return False
    for _, root in (one, other):
        root.settle(rows, 64)
    return all(mpmath.almosteq(one.root.value(row), other.root.value(row), 2**-50, 0) for row in rows)


def _deep_search(
    landscape: Landscape, place: Place, kind: str, known: list[Start]
) -> tuple[list[Start], int]:
    """The starts that a search in multiprecision gives, and the extra bits that they need."""
    starts, needed = [], 3 * place.height
    for face, system in enumerate(landscape.systems):
        given = [(face, FLOAT.convert(y)) for i, y in known if i == face]
        n, most = len(system.unknowns), SEARCH_BITS[system.averages]
        if n and (not most or (n > 1 and system.averages and given) or n > 12):
            starts += given
            continue
        first = (160 + 6 * place.height) // (2 if system.averages else 1)
        for bits in (first, 8 * first, 64 * first)[: 3 if n == 1 and not system.averages else 1]:
            arithmetic = multiprecision(kind, min(bits, most or bits) // 32 * 32)
            x = starting_inputs(
                landscape, arithmetic, place.column(landscape.inputs, arithmetic)[0][:, None]
            )[face]
            # Far samples are the costliest of all with averages, whose features narrow with them.
            reach = min(
                place.reach(arithmetic), place.reach(FLOAT) + place.height if system.averages else math.inf
            )
            found, _, blind = search(system, arithmetic, x, reach)
            needed = max(needed, arithmetic.bits * (bits > first))
            if not len(blind):
                break
        rough = arithmetic.floats(found[:n].T)
        starts += [(face, y) for y in found[:n].T]
        starts += [(face, y) for _, y in given if not any(np.allclose(z, y, 1e-4, 0) for z in rough)]
    return starts, needed


def _ranked(landscape: Landscape, place: Place, found: list[_Found], fully: bool) -> tuple[list[_Found], int]:
    """From best to worst, and how many tie for the best. Of those, the nearest to the model's start leads."""
    if len(found) == 1:
        return found, 1
    row = landscape.names.index("free_energy")
    rows = [landscape.names.index(name) for name in landscape.order]

    def order_of(root: Root) -> Array:
        return root.arithmetic.floats(root.middle[rows])[:, None]

    def compare(first: _Found, second: _Found) -> int:
        a, b = first.root, second.root
        while True:
            gap = mpmath.fsub(to_mpf(a.middle[row]), to_mpf(b.middle[row]), prec=64)
            error = max(a.error[row], b.error[row])
            if gap and mpmath.mag(gap) > error + 4:
                return landscape.sign * (1 if gap > 0 else -1)
            if error == -math.inf or are_images(landscape, order_of(a), order_of(b))[0]:
                return 0
            lack = max(a.lack_for_zero(error), b.lack_for_zero(error))
            coarser = a if a.error[row] == error else b
            if not lack or coarser.status == "flat" or not coarser.improve(lack):
                return 0

    best = min(found, key=cmp_to_key(compare))
    ties = [item for item in found if item is best or compare(item, best) == 0]
    start = FLOAT.run(landscape.start, place.column(landscape.inputs, FLOAT)[0][:, None])[: len(rows)]
    ties.sort(key=lambda item: (((order_of(item.root) - start) ** 2).sum(), -order_of(item.root)[0, 0]))
    rest = [item for item in found if not any(item is tie for tie in ties)] if fully else []
    return ties + sorted(rest, key=lambda item: landscape.sign * to_mpf(item.root.middle[row])), len(ties)
