"""The density field on a grid: the least action, and one loop around it.

With G cells of width h, the code works in g = f - ln(N h), so that exp(-g) is a cell's expected count, and in
`coupling` = stiffness / h^(2k-1). Then S = coupling |D^k g|^2 / 2 + sum exp(-g) + n.g + constant.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import comb, log, pi

import numpy as np
from scipy.linalg import lapack

from saddlekit.errors import NoAnswer

from .tape import Array

STIFFEST = 1e10  # of coupling G/N; beyond it the counts are lost in the rounding of the Hessian
CHANCE = 3.0  # standard deviations of a cell's count


def count(u: Array, low: float, high: float, cells: int, shared: bool) -> Array:
    """The data in each cell. Sharing each between the two nearest centres is exact for a piecewise linear
    field."""
    if not shared:
        return np.histogram(u, cells, (low, high))[0].astype(float)
    position = np.clip((u - low) * (cells / (high - low)) - 0.5, 0, cells - 1)
    left = position.astype(np.intp)
    right = np.bincount(left, position - left, cells)
    counts = np.bincount(left, minlength=cells).astype(float) - right
    counts[1:] += right[:-1]
    return counts


@lru_cache(maxsize=32)
def _differences(k: int, cells: int) -> tuple[Array, Array]:
    """The stencil of the k-th difference D, and the lower band of D^T D."""
    stencil = np.array([(-1.0) ** p * comb(k, p) for p in range(k + 1)])
    band = np.zeros((k + 1, cells), order="F")
    for offset in range(k + 1):
        for p in range(k + 1 - offset):
            band[offset, p : p + cells - k] += stencil[p] * stencil[p + offset]
    return stencil, band


@dataclass(frozen=True)
class Lattice:
    counts: Array
    length: float
    k: int

    @cached_property
    def size(self) -> float:
        return float(self.counts.sum())

    @property
    def spacing(self) -> float:
        return self.length / len(self.counts)

    @property
    def stiffest(self) -> float:
        """The greatest coupling that rounding allows."""
        return STIFFEST * self.size / len(self.counts)

    def coupling(self, stiffness: float) -> float:
        return stiffness / self.spacing ** (2 * self.k - 1)

    def _hessian(self, coupling: float, expected: Array) -> Array:
        """H / coupling, in which the band is whole numbers and so keeps its flat modes exactly."""
        hessian = _differences(self.k, len(expected))[1].copy("F")
        hessian[0] += expected / coupling
        return hessian

    def factor(self, coupling: float, expected: Array) -> Array:
        """The Hessian's Cholesky factor, as a lower band."""
        root, failed = lapack.dpbtrf(self._hessian(coupling, expected), 1, overwrite_ab=1)
        if failed:
            raise self.unresolved()
        return root * coupling**0.5

    def solve(self, coupling: float, start: Array | None = None, tolerance: float = 1e-13) -> Saddle:
        """Newton's method, until the action is within about `tolerance` of its least. S is convex."""
        counts = self.counts
        stencil, _ = _differences(self.k, len(counts))
        reverse = coupling * stencil[::-1]

        def evaluate(g: Array) -> tuple[float, Array, Array]:
            rough, expected = np.correlate(g, stencil), np.exp(np.minimum(-g, 100))
            return coupling / 2 * rough.dot(rough) + expected.sum() + counts.dot(g), rough, expected

        g = np.full(len(counts), log(len(counts) / self.size)) if start is None else start
        action, rough, expected = evaluate(g)
        for _ in range(300):
            gradient = np.correlate(rough, reverse, "full") - expected + counts
            _, step, failed = lapack.dpbsv(self._hessian(coupling, expected), gradient, 1, overwrite_ab=1)
            if failed:
                break
            step /= coupling
            decrement = gradient.dot(step)
            if decrement < tolerance * (1 + 1e-6 * self.size):
                return Saddle(self, coupling, g - step, action - decrement / 2)
            for _ in range(60):
                trial = evaluate(moved := g - step)
                # Near the end the fall is hidden by rounding, and the full step is right.
                if trial[0] <= action + 1e-8 + 1e-13 * abs(action):
                    break
                step /= 2
            g, (action, rough, expected) = moved, trial
        raise self.unresolved()

    def unresolved(self) -> NoAnswer:
        return NoAnswer(
            f"the density of order {self.k} cannot be resolved on {len(self.counts)} cells: its peaks are "
            "too narrow beside its range. Try a lower order, scale 'asinh', or leaving out outliers and ties"
        )


@dataclass(frozen=True)
class Saddle:
    """The field of least action."""

    lattice: Lattice
    coupling: float
    g: Array
    reduced_action: float

    @cached_property
    def root(self) -> Array:
        return self.lattice.factor(self.coupling, self.expected)

    @property
    def stiffness(self) -> float:
        return self.coupling * self.lattice.spacing ** (2 * self.lattice.k - 1)

    @cached_property
    def expected(self) -> Array:
        return np.exp(-self.g)

    @property
    def field(self) -> Array:
        """f = -ln Q."""
        return self.g + log(self.lattice.size * self.lattice.spacing)

    @property
    def action(self) -> float:
        size = self.lattice.size
        return self.reduced_action + size * (log(size * self.lattice.spacing) - 1)

    @cached_property
    def log_evidence(self) -> float:
        """To one loop, with the constant mode integrated exactly."""
        lattice, k = self.lattice, self.lattice.k
        measure = (len(self.g) - k) * log(self.coupling) - k * (k - 1) * log(lattice.spacing)
        modes = log(lattice.size) + (k - 1) * log(2 * pi)
        return float((measure + modes) / 2 - self.action - np.log(self.root[0]).sum())

    @property
    def rounding(self) -> float:
        """An estimate of the error in the evidence: how far eliminating from the other end moves it."""
        mirrored = self.lattice.factor(self.coupling, self.expected[::-1])
        return abs(float(np.log(mirrored[0] / self.root[0]).sum()))

    @property
    def resolution(self) -> float:
        """The shortest correlation length, in cells."""
        return float(self.coupling / self.expected.max()) ** (0.5 / self.lattice.k)

    def has_peak_within(self, reach: int) -> bool:
        """Whether the density somewhere falls by half within so many cells on both sides, beyond chance."""
        e = self.expected
        mirrored = np.concatenate([e[reach:0:-1], e, e[-2 : -reach - 2 : -1]])
        sides = np.maximum(mirrored[: len(e)], mirrored[-len(e) :])
        return bool((e - sides > np.maximum(e / 2, CHANCE * np.sqrt(e))).any())

    @cached_property
    def propagator(self) -> Array:
        """The diagonal of C = H^-1. Takahashi's recurrence for C[i, i+d], d <= k, is a banded solve."""
        k, cells = self.lattice.k, len(self.g)
        width, reach = k + 1, k * (k + 1)
        system = np.zeros((cells, width, reach + 1))
        for p in range(1, width):
            ratio = self.root[p, :-p] / self.root[0, :-p]
            system[:-p, 0, p] = ratio
            for d in range(1, width):
                system[:-p, d, min(p, d) * width + abs(p - d) - d] += ratio
        constants = np.zeros((cells, width))
        constants[:, 0] = self.root[0] ** -2
        band, _ = lapack.dtbtrs(system.reshape(-1, reach + 1).T, constants.ravel(), "L", "T", "U")
        return band[::width]

    @property
    def log_variance(self) -> Array:
        """Of ln Q. Normalising Q removes the constant mode's 1/N."""
        return np.maximum(self.propagator - 1 / self.lattice.size, 0)

    @property
    def degrees_of_freedom(self) -> float:
        return float(self.expected @ self.log_variance)

    @property
    def predictive_ratio(self) -> Array:
        """The predictive density over the most probable one. It needs a small propagator."""
        mean_shift = lapack.dpbtrs(self.root, self.expected * self.propagator / 2, 1)[0]  # of f
        return 1 - mean_shift + self.propagator / 2

    @property
    def quick_left_out(self) -> float:
        """The leave-one-out log loss to first order, which is optimistic where data are sparse."""
        return float(self.lattice.counts @ (self.field + self.log_variance)) / self.lattice.size

    def left_out(self) -> float:
        """The leave-one-out log loss, by a refit for each occupied cell."""
        lattice, total = self.lattice, 0.0
        for cell in np.flatnonzero(lattice.counts):
            fewer = lattice.counts.copy()
            fewer[cell] -= min(1, fewer[cell])
            refit = Lattice(fewer, lattice.length, lattice.k).solve(self.coupling, self.g, 1e-8)
            total += lattice.counts[cell] * refit.field[cell]
        return total / lattice.size
