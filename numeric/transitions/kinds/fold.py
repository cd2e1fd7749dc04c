"""A fold, or spinodal: the branch turns back where the Jacobian has a null vector."""

import numpy as np

from ...arithmetic.base import Array
from ...continuation.branches import Branch
from ...system import System
from ..event import Event, Kind, between
from ..family import Equations

LARGEST_DETERMINANT = 3  # beyond it, Jv = 0 and |v| = 1 are cheaper
BLURRED_NODES = 8  # on each side of a fold, where the signature is uncertain


class Fold(Kind):
    name = "spinodal"

    def test(self, state: Equations) -> Array:
        return state.determinant(state.slopes(state.residuals)[:, :-1])

    def equations(self, state: Equations) -> System:
        jacobian = state.slopes(state.residuals)[:, :-1]
        if len(jacobian) <= LARGEST_DETERMINANT:
            return super().equations(state)
        v = state.terms(*(names := [f"v:{i}" for i in range(len(jacobian))]))
        return state.extended(state.residuals, jacobian @ v, v[None] @ v - state.terms(1), auxiliary=names)


def auxiliary(null: Array) -> Array:
    return null[: len(null) * (len(null) > LARGEST_DETERMINANT)]


def within(branch: Branch, a: int, b: int) -> Event:
    null = np.linalg.svd(np.nan_to_num(branch.jacobian[a]))[2][-1]
    event = between(Fold(branch.face), branch, a, b, branch.tangent[-1], auxiliary(null))
    event.state = branch.state[max(a - BLURRED_NODES, 0) : b + BLURRED_NODES + 1].min()
    return event
