"""Metastable or unstable? A replica saddle has no fixed signature, so the best solution sets the standard."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arithmetic.base import FLOAT, Array, square

if TYPE_CHECKING:
    from saddlekit.symbolic.compiler.extended_systems import Landscape

STATES = ("equilibrium", "metastable", "unstable")
EQUILIBRIUM, METASTABLE, UNSTABLE = range(3)


def downhill_directions(landscape: Landscape, order: Array, parameters: Array) -> Array:
    """The number of negative eigenvalues of the Hessian in each column, or −1 where it is not finite."""
    with FLOAT.active():
        hessian = landscape.sign * square(FLOAT.run(landscape.hessian, np.vstack([order, parameters])))
        hessian = np.clip(hessian, -1e150, 1e150)  # an entropy's curvature is infinite at a bound
        finite = np.isfinite(hessian).all(axis=(1, 2))
        hessian[~finite] = 1
        for _ in range(3):  # scaling keeps the signature, and lets small eigenvalues show
            scale = 1 / np.sqrt(abs(hessian).max(axis=2) + 1e-300)
            hessian = hessian * scale[:, :, None] * scale[:, None, :]
        return np.where(finite, (np.linalg.eigvalsh(hessian) < -1e-14).sum(axis=1), -1)


def states(landscape: Landscape, values: Array, point: Array, is_best: Array, is_limit: Array) -> Array:
    """An index into STATES for each solution. They are sorted by point, and then from best to worst."""
    result = np.where(is_best, EQUILIBRIUM, METASTABLE)
    rivals = np.flatnonzero(~is_limit & np.isin(point, point[~is_best & ~is_limit]))
    if len(rivals):
        count = len(landscape.problem.spec.parameters)
        order, parameters = values[count : count + len(landscape.order), rivals], values[:count, rivals]
        directions = downhill_directions(landscape, order, parameters)
        standard = directions[np.searchsorted(point[rivals], point[rivals])]
        result[rivals[(directions != standard) & ~is_best[rivals]]] = UNSTABLE
    return result
