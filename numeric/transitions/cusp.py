"""A cusp, or critical point: two folds meet, and the determinant touches zero along the branch."""

from collections.abc import Iterator
from itertools import pairwise

import mpmath
import numpy as np

from ..arithmetic.base import Array
from ..continuation.branches import Branch, changes
from ..equilibrium.ranking import EQUILIBRIUM
from ..roots.refinement import Root
from ..system import System
from .event import Event, Kind, between
from .family import Equations, Family
from .first_order import Coexistence
from .fold import LARGEST_DETERMINANT, Fold


class Cusp(Kind):
    name = "continuous"

    def equations(self, state: Equations) -> System:
        """The determinant is least along the branch. At a true cusp it is zero there too."""
        slopes = state.slopes(state.residuals)
        determinant = state.determinant(slopes[:, :-1])
        along = state.determinant(np.vstack([state.slopes(determinant), slopes]))
        return state.extended(state.residuals, along, probes=determinant)

    def unfolded(self, family: Family, event: Event, root: Root) -> Iterator[tuple[Kind, Array]]:
        """If the determinant is quadratic along the branch, the folds are at its zeros, and the states that
        coexist are √3 times as far out. `event.other` is a node nearby, with its determinant last.
        """
        if (ratio := root.value(root.system.probe_rows[0]) / event.other[-1]) >= 0:
            return
        with root.arithmetic.active():
            centre, place = root.y[:-1], root.y[-1:]
            reach = (event.other[:-1] - centre) * root.arithmetic.number(mpmath.sqrt(-ratio / (1 - ratio)))
            folds = [np.concatenate([centre + side * reach, place]) for side in (1, -1)]
            both = np.concatenate([centre - 3**0.5 * reach, centre + 3**0.5 * reach, place])
        yield from ((Fold(self.face), start) for start in folds)
        if event.state == EQUILIBRIUM:
            yield Coexistence(self.face, self.face), both


def stretches(branch: Branch) -> Iterator[tuple[int, int]]:
    """Short ones on which the branch is all but vertical, or folds twice, and then goes on as before."""
    n, u = len(branch.system.unknowns), branch.u
    is_steep = (abs(branch.tangent[n]) < 3e-5) | (branch.rising == 0)
    for (a, _), (_, b) in pairwise(changes(branch.rising)):
        is_steep[a + 1 : b] |= abs(u[:n, a] - u[:n, b]).max() < 0.12
    for a, b in pairwise(np.flatnonzero(~is_steep).tolist()) if n <= LARGEST_DETERMINANT else ():
        if b > a + 1 and branch.rising[a] == branch.rising[b] and abs(u[:, a] - u[:, b]).max() < 0.7:
            yield a, b


def within(branch: Branch, a: int, b: int) -> Event:
    event = between(Cusp(branch.face), branch, a, b, abs(np.arange(len(branch.rising)) - (a + b) / 2))
    event.state = branch.state[abs(branch.u - branch.u[:, [a]]).max(axis=0) < 0.7].min()
    event.other = np.append(branch.x[: len(event.y) - 1, b], np.linalg.det(branch.jacobian[b]))
    return event
