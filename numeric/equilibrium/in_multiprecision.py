"""Answer one point in multiprecision: which candidates are solutions, which is best, and its digits."""

from __future__ import annotations

import math
from functools import cmp_to_key
from typing import NamedTuple

import mpmath
import numpy as np

from ..arithmetic.base import FLOAT, Arithmetic, Array
from ..arithmetic.multiprecision import multiprecision, to_mpf
from ..arithmetic.place import Place
from ..effort import effort
from ..roots.refinement import Root
from ..roots.search import search
from ..system import Landscape
from .ranking import STATES, best_first, states
from .solution import Request, Solution, finish, no_solution, not_reached
from .stability import are_stable
from .symmetry import are_images

Start = tuple[int, Array]  # a face, and values of its unknowns
FLAT = "the solutions are not isolated: the free energy has a flat direction, so fix one order parameter"


class _Found(NamedTuple):
    face: int
    root: Root


def starting_inputs(landscape: Landscape, arithmetic: Arithmetic, parameters: Array) -> list[Array]:
    """For each face, the model's own start above the parameters in each column."""
    inputs = np.vstack([arithmetic.run(landscape.start, parameters), parameters])
    faces = range(len(landscape.systems))
    starts = (arithmetic.run(landscape.coordinates(face), inputs) for face in faces)
    # A start on a singular bound has no coordinates.
    return [
        np.vstack([arithmetic.convert(np.where(arithmetic.log2(y) < np.inf, y, 1)), parameters])
        for y in starts
    ]


def settle(
    landscape: Landscape, place: Place, starts: list[Start], searches: bool, request: Request
) -> list[Solution]:
    """The equilibrium, or all admissible solutions. With `searches`, look beyond the given starts."""
    # Many rivals are compared first, at a low precision, so that only the winner pays for its digits.
    bits = request.bits if len(starts) == 1 or request.all else min(request.bits, 96)
    bits += 16 * any(system.cost > 1 for system in landscape.systems)  # a second try would cost far more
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
        if not searches and (root.status != "regular" or root.attempts > 1) and root.effort.search_bits:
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

    ranked, ties = _ranked(landscape, place, admissible)
    if any(root.status == "flat" for _, root in ranked[:ties]):
        return [not_reached(FLAT)]
    ranked = ranked if request.all else ranked[:1]
    essential = [*landscape.order, *(landscape.potential or ())[:1]]
    solutions = [finish(root, request, essential) for _, root in ranked]
    values = np.array([root.middle[: len(landscape.names)] for _, root in ranked], dtype=float).T
    is_best, faces = np.arange(len(ranked)) < ties, np.array([face for face, _ in ranked])
    labels = states(is_best, are_stable(landscape, values, 0 * faces, is_best, faces))
    for solution, (face, root), label in zip(solutions, ranked, labels, strict=True):
        solution.unknowns = face, np.array([*map(to_mpf, root.y)], object)
        solution.state, solution.limit = STATES[label], landscape.systems[face].limit
    return solutions


def _is_repeat(landscape: Landscape, one: _Found, other: _Found) -> bool:
    if one.face == other.face:
        return one.root.coincides(other.root)
    if any(landscape.systems[face].limit for face, _ in (one, other)):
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
        n, most = len(system.unknowns), effort(system.cost).search_bits
        if n and (not most or (n > 1 and system.cost and given) or n > 12):
            starts += given
            continue
        first = (160 + 6 * place.height) // (2 if system.cost else 1)
        for bits in (first, 8 * first, 64 * first)[: 3 if n == 1 and not system.cost else 1]:
            arithmetic = multiprecision(kind, min(bits, most or bits) // 32 * 32)
            x = starting_inputs(
                landscape, arithmetic, place.column(landscape.inputs, arithmetic)[0][:, None]
            )[face]
            # Far samples are the costliest of all with averages, whose features narrow with them.
            reach = min(
                place.reach(arithmetic), place.reach(FLOAT) + place.height if system.cost else math.inf
            )
            found, _, blind = search(system, arithmetic, x, reach)
            needed = max(needed, arithmetic.bits * (bits > first))
            if not len(blind):
                break
        rough = arithmetic.floats(found[:n].T)
        starts += [(face, y) for y in found[:n].T]
        starts += [(face, y) for _, y in given if not any(np.allclose(z, y, 1e-4, 0) for z in rough)]
    return starts, needed


def _ranked(landscape: Landscape, place: Place, found: list[_Found]) -> tuple[list[_Found], int]:
    """From best to worst, and how many tie for the best. Of those, the nearest to the model's start leads."""
    if len(found) == 1 or not landscape.potential:
        return found, len(found)
    row, sign = landscape.names.index(landscape.potential.name), landscape.potential.sign
    rows = [landscape.names.index(name) for name in landscape.order]

    def order_of(root: Root) -> Array:
        return root.arithmetic.floats(root.middle[rows])[:, None]

    def compare(first: _Found, second: _Found) -> int:
        a, b = first.root, second.root
        while True:
            gap = mpmath.fsub(to_mpf(a.middle[row]), to_mpf(b.middle[row]), prec=64)
            error = max(a.error[row], b.error[row])
            if gap and mpmath.mag(gap) > error + 4:
                return sign * (1 if gap > 0 else -1)
            if error == -math.inf or are_images(landscape, order_of(a), order_of(b))[0]:
                return 0
            lack = max(a.lack_for_zero(error), b.lack_for_zero(error))
            coarser = a if a.error[row] == error else b
            if not lack or coarser.status == "flat" or not coarser.improve(lack):
                return 0

    best = min(found, key=cmp_to_key(compare))
    is_best = np.array([item is best or compare(item, best) == 0 for item in found])
    heights = np.argsort(np.argsort([sign * to_mpf(root.middle[row]) for _, root in found], kind="stable"))
    order, inputs = np.hstack([order_of(root) for _, root in found]), place.column(landscape.inputs, FLOAT)[0]
    ranking = best_first(landscape, 0 * heights, heights, is_best, order, inputs[:, None])
    return [found[i] for i in ranking], int(is_best.sum())
