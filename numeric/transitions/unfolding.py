"""Structure too fine for float64, beside a cusp or an imperfect crossing, found from its normal form."""

from __future__ import annotations

from collections.abc import Iterator

import mpmath
import numpy as np

from ..arithmetic.base import FLOAT, Array
from ..equilibrium.ranking import EQUILIBRIUM
from ..roots.evaluation import linearise
from ..roots.refinement import Root
from ..system import System
from .bifurcation_diagram import Atlas
from .event import Event

Guess = tuple[str, "System", Array]  # a kind of point, its system, and a start


def near_crossing(atlas: Atlas, event: Event, crossing: Root) -> Iterator[Guess]:
    """Two branches that just miss each other fold at a distance that is a root of the imperfection."""
    face = event.recipe[1]
    system, n = atlas.landscape.fold(face), len(atlas.landscape.systems[face].unknowns)
    x = np.vstack([event.y[:n, None], atlas.place.beneath(event.y[-1:, None], atlas.landscape.inputs)])
    null = np.linalg.svd(linearise(atlas.landscape.systems[face], FLOAT, x)[1][0, :, :n])[2][-1]
    imperfection = max(abs(crossing.value(row)) for row in crossing.system.probe_rows)
    for size in (side * mpmath.root(imperfection, k) for k in (3, 2) for side in (1, -1)):
        with crossing.arithmetic.active():
            y = crossing.y[:n] + crossing.arithmetic.number(size) * null
        yield (
            "spinodal",
            system,
            np.array([*y, *null[: len(system.unknowns) - n - 1], crossing.y[-1]], object),
        )


def near_cusp(atlas: Atlas, event: Event, inflection: Root) -> Iterator[Guess]:
    """If the determinant is quadratic along the branch, the folds are at its zeros, and the states that
    coexist are √3 times as far out. `event.other` is a node nearby, with its determinant last.
    """
    face, (*node, determinant) = event.recipe[1], event.other
    ratio = inflection.value(inflection.system.probe_rows[0]) / determinant
    if ratio >= 0:
        return
    with inflection.arithmetic.active():
        centre, place = inflection.y[:-1], inflection.y[-1:]
        reach = (np.array(node) - centre) * inflection.arithmetic.number(mpmath.sqrt(-ratio / (1 - ratio)))
        folds = [np.concatenate([centre + side * reach, place]) for side in (1, -1)]
        both = np.concatenate([centre - 3**0.5 * reach, centre + 3**0.5 * reach, place])
    yield from (("spinodal", atlas.landscape.fold(face), start) for start in folds)
    if event.state == EQUILIBRIUM:
        yield "first_order", atlas.landscape.coexistence(face, face), both
