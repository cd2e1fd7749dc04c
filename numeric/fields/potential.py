"""Wetterich's flow for the bulk density field of order 1, in the local potential approximation.

With U = W/g + U1 and W = exp(-f) + f - 1, the flow is dU1/ds = -M / (pi (s^2 + M)), M = exp(-f) + g U1''.
"""

from __future__ import annotations

from functools import cache, lru_cache
from math import log, pi, sqrt
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.integrate import odeint

from saddlekit.errors import NoAnswer

from .lattice import Saddle
from .tape import Array

CUTOFF, LAST = 1e4, 1e-3  # the scale s runs from one to the other
STRONGEST = 20.0  # of g
SCALES = np.geomspace(CUTOFF, LAST, 29)


class Flow(NamedTuple):
    field: Array
    potentials: Array  # U at each of SCALES
    energy: float  # min U at s = 0: the free energy per correlation length
    mean: float  # argmin U


@lru_cache(maxsize=64)
def flow(g: float, step: float = 0.05) -> Flow:
    f = np.arange(-8, 10 + g, step)
    mass, coupling = np.exp(-f), np.pad(np.full(len(f) - 2, g / step**2), 1)  # U1'' = 0 at both ends

    def curvature(u: Array) -> Array:
        return mass + coupling * np.convolve(u, [1, -2, 1], "same")

    def rate(u: Array, log_scale: float) -> Array:
        s, m = np.exp(log_scale), curvature(u)
        return -s / pi * m / (s**2 + m)

    def jacobian(u: Array, log_scale: float) -> Array:
        s = np.exp(log_scale)
        row = -(s**3) / pi * coupling / (s**2 + curvature(u)) ** 2
        return np.array([np.roll(row, 1), -2 * row, np.roll(row, -1)])

    # Above the cutoff one loop is exact. Starting from 0 would bias the energy by 1/(pi CUTOFF).
    start = np.sqrt(mass) * np.arctan(np.sqrt(mass) / CUTOFF) / pi
    path, report = odeint(
        rate, start, np.log(SCALES), Dfun=jacobian, ml=1, mu=1, rtol=1e-9, atol=1e-11, full_output=True
    )
    if report["tcur"][-1] > log(LAST) + 1e-9:
        raise NoAnswer(f"the flow at g = {g:g} could not be integrated")
    potentials = path + (np.expm1(-f) + f) / g
    near = slice((least := int(np.argmin(potentials[-1]))) - 3, least + 4)
    # Only U1 is interpolated: W/g is large at weak coupling, and known.
    smooth, at = Chebyshev.fit(f[near], path[-1, near], 6), float(f[least])
    for _ in range(6):
        at -= (smooth.deriv()(at) - np.expm1(-at) / g) / (smooth.deriv(2)(at) + np.exp(-at) / g)
    return Flow(f, potentials, float(smooth(at) + (np.expm1(-at) + at) / g + LAST / pi), float(at))


def converged(g: float) -> tuple[float, float]:
    """The energy and the mean, extrapolated to a grid of step 0."""
    coarse, fine = flow(g, 0.1), flow(g)
    return (4 * fine.energy - coarse.energy) / 3, (4 * fine.mean - coarse.mean) / 3


@cache
def _deficit() -> Chebyshev:
    """(1/2 - e)/g, which is smooth in sqrt(g)."""

    def values(roots: Array) -> Array:
        return np.array([(0.5 - flow(float(root) ** 2).energy) / root**2 for root in roots])

    return Chebyshev.interpolate(values, 5, (0, sqrt(STRONGEST)))


def evidence_correction(saddle: Saddle) -> float:
    """ln E_LPA - ln E_1, treating each cell as bulk at its own rate. It ignores the ends and the data's
    discreteness. Emptier cells than the flow reaches count as at STRONGEST: they add little."""
    per_cell = np.sqrt(saddle.expected / saddle.coupling)  # h / xi
    g = np.minimum(1 / np.sqrt(saddle.coupling * saddle.expected), STRONGEST)
    return float(per_cell @ (g * _deficit()(np.sqrt(g))))
