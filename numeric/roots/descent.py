"""Projected descent from many starts: the cheap check on a minimisation whose search is not complete.

Any admissible point with a lower potential refutes a minimum, and the lowest points are starts for Newton.
"""

from __future__ import annotations

import numpy as np

from ..arithmetic.base import FLOAT, Array
from ..system import System
from .chart import Chart
from .evaluation import bounds, linearise

STARTS, STEPS = 96, 60


def descend(system: System, parameters: Array, given: Array, more: int = STARTS) -> tuple[Array, Array]:
    """The ends of the descents, lowest first, and their heights. The residuals must point uphill.

    They start from the `given` unknowns, and from `more` scattered ones.
    """
    n = len(system.unknowns)
    x = np.vstack(
        [np.hstack([np.zeros((n, more)), given]), np.repeat(parameters, more + given.shape[1], axis=1)]
    )
    low, high = bounds(system, FLOAT, x)
    spread = np.random.default_rng(0).logistic(size=(n, more))
    x[:n, :more] = Chart(FLOAT, low[:, :more], high[:, :more]).point(spread)
    x[:n] = np.clip(x[:n], low, high)

    def heights(x: Array) -> Array:
        height, error = FLOAT.enclose(system.height, x, abs(x) * FLOAT.ball.unit)
        is_inside = np.all(FLOAT.run(system.fences, x) >= 0, axis=0)
        return np.where(is_inside, np.nan_to_num(height[0] + error[0], nan=np.inf, posinf=np.inf), np.inf)

    height, length = heights(x), np.ones(x.shape[1])
    for _ in range(STEPS // (1 + 3 * system.cost)):
        residual, jacobian = linearise(system, FLOAT, x)
        trial = x.copy()
        stiffness = abs(jacobian[:, :, :n]).sum(axis=2).T  # a step of Gershgorin's length is stable
        trial[:n] = np.clip(x[:n] - length * residual / np.where(stiffness > 0, stiffness, 1), low, high)
        new = heights(trial)
        is_lower = new < height
        x[:, is_lower], height[is_lower] = trial[:, is_lower], new[is_lower]
        length *= np.where(is_lower, 1.5, 0.3)
    order = np.argsort(height)
    return x[:, order], height[order]
