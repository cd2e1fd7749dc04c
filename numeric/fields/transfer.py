"""The density field of order 1 beyond one loop, exactly: on data by a transfer matrix, in the bulk by its
ground state."""

from __future__ import annotations

from math import lgamma, log, sqrt

import numpy as np
from scipy.linalg import eigh

from saddlekit.errors import NoAnswer

from .lattice import Saddle
from .tape import Array

MOST_ENTRIES = 3e7  # cells × field values


def exact(saddle: Saddle) -> tuple[float, Array]:
    """ln E and the predictive density. The saddle only places the grid in the field."""
    lattice, g = saddle.lattice, saddle.g
    counts, size, kick = lattice.counts, lattice.size, saddle.coupling**-0.5
    step = min(0.1, kick / 2, 0.5 * sqrt(saddle.propagator.min()), 0.3 / sqrt(1 + counts.max()))
    # exp(-exp(-g)) is a hard wall below; above, only the data and the prior hold the field.
    low = max((g - 9 * np.sqrt(saddle.propagator)).min(), g.min() - 8)
    high = (g + 9 * np.sqrt(saddle.propagator) + 30 * np.minimum(saddle.propagator, 1 + 1 / size)).max()
    if (high - low) / step * len(g) > MOST_ENTRIES:
        raise NoAnswer("the transfer matrix is too large here: use fewer cells")
    values = np.arange(low, high, step)
    expected = np.exp(-values)
    # The kernel must reach the saddle's own steps, which dense data can make many times the prior's.
    reach = min(int((9 * kick + abs(np.diff(g)).max()) / step) + 1, (len(values) - 1) // 2)
    kernel = np.exp(-((np.arange(-reach, reach + 1) * step / kick) ** 2) / 2) * (
        step / kick / sqrt(2 * np.pi)
    )

    def sweep(cells: range) -> tuple[Array, float]:
        """The logarithm of the message arriving at each cell, and of the total."""
        arriving, total = np.zeros((len(g), len(values))), 0.0
        for cell in cells:
            weight = arriving[cell] - expected - counts[cell] * values
            total += (top := weight.max())
            message = np.exp(weight - top)
            if cell != cells[-1]:
                arriving[cell + cells.step] = np.log(np.convolve(message, kernel, "same") + 1e-300)
        return arriving, total + log(message.sum() * step)

    marginal, total = sweep(range(len(g)))
    marginal += sweep(range(len(g) - 1, -1, -1))[0] - expected - np.outer(counts, values)
    marginal = np.exp(marginal - marginal.max(1, keepdims=True))
    predictive = marginal @ expected / marginal.sum(1) / (size * lattice.spacing)
    if not abs(predictive.sum() * lattice.spacing - 1) < 1e-7:  # an identity of the exact theory
        raise NoAnswer("the transfer matrix does not converge here: the data are too sparse or too dense")
    return total - size * log(lattice.spacing) - lgamma(size), predictive


def ground_state(g: float) -> tuple[float, float]:
    """The bulk free energy per correlation length, and <f>: the lowest level of -(g/2) d^2/df^2 + W/g."""
    width = sqrt(g)
    step = min(width / 3, 0.4)
    f = np.arange(-min(8 * width, log(1 + 40 * g) + 2), 8 * width + 8 * g, step)
    apart = np.subtract.outer(np.arange(len(f)), np.arange(len(f)))
    # The second derivative of the sinc interpolant, which converges exponentially.
    kinetic = np.where(apart, 2 * (-1.0) ** apart / np.maximum(apart**2, 1), np.pi**2 / 3) / step**2
    level, state = eigh(g / 2 * kinetic + np.diag((np.expm1(-f) + f) / g), subset_by_index=(0, 0))
    return float(level[0]), float(state[:, 0] ** 2 @ f)
