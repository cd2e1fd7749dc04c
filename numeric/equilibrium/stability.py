"""Stable or not? A replica saddle has no fixed signature, so the best solution sets the standard."""

from __future__ import annotations

import numpy as np

from ..arithmetic.base import FLOAT, Array, square
from ..system import Landscape, System


def downhill_directions(landscape: Landscape, system: System, values: Array) -> Array:
    """The number of negative eigenvalues of the Hessian at each solution, or −1 where it is not finite."""
    inputs = values[[system.row[name] for name in (*landscape.order, *landscape.parameters)]]
    with FLOAT.active():
        hessian = square(FLOAT.run(landscape.hessian, inputs))
        hessian = np.clip(hessian, -1e150, 1e150)  # an entropy's curvature is infinite at a bound
        finite = np.isfinite(hessian).all(axis=(1, 2))
        hessian[~finite] = 1
        for _ in range(3):  # scaling keeps the signature, and lets small eigenvalues show
            scale = 1 / np.sqrt(abs(hessian).max(axis=2) + 1e-300)
            hessian = hessian * scale[:, :, None] * scale[:, None, :]
        return np.where(finite, (np.linalg.eigvalsh(hessian) < -1e-14).sum(axis=1), -1)


def are_stable(landscape: Landscape, values: Array, point: Array, is_best: Array, face: Array) -> Array:
    """The solutions are sorted by point, and then from best to worst."""
    stable = np.array([bool(system.limit) for system in landscape.systems])[face]
    rivals = np.flatnonzero(~stable & np.isin(point, point[~is_best & ~stable]))
    if len(rivals):
        directions = downhill_directions(landscape, landscape.systems[0], values[:, rivals])
        stable[rivals] = directions == directions[np.searchsorted(point[rivals], point[rivals])]
    return stable
