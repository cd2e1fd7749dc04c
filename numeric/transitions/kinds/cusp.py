"""A cusp, or critical point: two folds meet, and the determinant touches zero along the branch."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...arithmetic.base import Array
from ...continuation.branches import Branch, changes
from ...equilibrium.ranking import EQUILIBRIUM
from ...roots.refinement import Root
from ..event import Event, Kind, between
from ..family import Family
from .first_order import Coexistence
from .fold import LARGEST_DETERMINANT, Fold
from .touch import Touch


class Cusp(Touch):
    def unfolded(self, family: Family, event: Event, root: Root) -> Iterator[tuple[Kind, Array]]:
        """Two folds, and between them two states that coexist, √3 times as far out."""
        with root.arithmetic.active():
            if (reach := self.reach(event, root)) is None:
                return
            centre, reach, place = root.y[:-1], reach[:-1], root.y[-1:]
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
        is_steep[a + 1 : b] |= abs(u[:n, a : b + 1] - u[:n, [b]]).max() < 0.12
    for a, b in pairwise(np.flatnonzero(~is_steep).tolist()) if n <= LARGEST_DETERMINANT else ():
        if b > a + 1 and branch.rising[a] == branch.rising[b] and abs(u[:, a] - u[:, b]).max() < 0.7:
            yield a, b


def within(branch: Branch, a: int, b: int) -> Event:
    event = between(
        Cusp(branch.face, Fold(branch.face)), branch, a, b, abs(np.arange(len(branch.rising)) - (a + b) / 2)
    )
    event.state = branch.state[abs(branch.u - branch.u[:, [a]]).max(axis=0) < 0.7].min()
    event.other = np.append(branch.free[:, b], np.linalg.det(branch.jacobian[b]))
    return event
