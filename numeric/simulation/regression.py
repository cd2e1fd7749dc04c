"""Exact posterior averages of Bayesian linear regression on drawn data.

The design X = U diag(s) Vᵀ is drawn entry by entry. The true coefficients, the noise and any further rows
are isotropic and independent of X, so they are drawn directly as components along V and U. Only the
singular values are then computed, and every σ and β is a sum over modes in which nothing cancels.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

QUANTITIES = ("free_energy", "energy", "entropy", "mse", "loss", "m", "q", "Q")
NEXT_ROWS = 16  # choices of the (M+1)-th sample over which the energy is averaged
LOG_2PI = np.log(2 * np.pi)


@dataclass(frozen=True)
class Data:
    """Drawn data sets, along the first axis. Components beyond min(M, N) lie outside the span of X."""

    design: np.ndarray  # X times √N
    singular: np.ndarray  # of X, falling
    truth: np.ndarray  # Vᵀv
    noise: np.ndarray  # Uᵀε for noise of unit width
    next_rows: np.ndarray  # rows of Vᵀx

    @classmethod
    def draw(cls, generators: Sequence[np.random.Generator], size: int, rows: int) -> Data:
        count, ends = len(generators), np.cumsum([rows * size, size, rows, NEXT_ROWS * size])
        normal = np.empty((count, ends[-1]))
        for generator, out in zip(generators, normal, strict=True):
            generator.standard_normal(out=out)
        design, truth, noise, next_rows = np.split(normal, ends[:-1], axis=1)
        design, root = design.reshape(count, rows, size), np.sqrt(size)
        return cls(design, _singular(design) / root, truth, noise, next_rows.reshape(count, -1, size) / root)


def _singular(design: np.ndarray) -> np.ndarray:
    """Singular values. The Gram matrix is quicker, but squares the condition, so needs an oblong design."""
    short, long = sorted(design.shape[1:])
    if long - short < 8 + long // 20:
        return np.linalg.svdvals(design)
    wide = design if design.shape[1] == short else design.mT
    return np.sqrt(np.linalg.eigvalsh(wide @ wide.mT)[:, ::-1])


@dataclass(frozen=True)
class Regression:
    """The QUANTITIES at each of the `points` (σ, ς, β), all from one factorisation of each sample."""

    size: int
    rows: int
    points: tuple[tuple[float, ...], ...]

    def measure(self, generators: Sequence[np.random.Generator]) -> np.ndarray:
        data = Data.draw(generators, self.size, self.rows)
        points = np.array(self.points)
        parts = np.array_split(points, 1 + len(points) // 64)  # so that a long sweep takes no more memory
        return np.concatenate([posterior(data, *part.T) for part in parts], axis=1)


def posterior(data: Data, sigma: np.ndarray, varsigma: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """The QUANTITIES by sample and point. Sums run over the modes of X, on the last axis."""
    _, rows, size = data.design.shape
    rank = min(rows, size)
    tau = sigma**2 / beta  # the noise variance that the tempered likelihood assumes
    s, truth = data.singular[:, None], data.truth[:, None, :rank]
    noise = varsigma[:, None] * data.noise[:, None, :rank]
    unseen = np.vecdot(data.truth[:, rank:], data.truth[:, rank:])[:, None]  # of v, where X is blind
    unfit = np.vecdot(data.noise[:, rank:], data.noise[:, rank:])[:, None] * varsigma**2  # of y, beyond X

    y = s * truth + noise
    precision = 1 / (tau[:, None] + s * s)
    dual = y * precision
    mean = s * dual
    variance = tau[:, None] * precision
    miss = variance * truth - s * noise * precision  # v − ⟨w⟩, in a form that survives σ → 0

    # Raising the likelihood to the power β changes its normalisation by this much for each row.
    tempering = np.where(beta == 1, 0, (beta - 1) * (LOG_2PI + 2 * np.log(sigma)) + np.log(beta))
    surprise = np.vecdot(y, dual) - np.log(precision).sum(-1)
    misfit = tau * np.vecdot(dual, dual) + np.vecdot(s * s, precision)
    if rows > rank:
        surprise += (rows - rank) * np.log(tau) + unfit / tau
        misfit += unfit / tau
    free_energy = (LOG_2PI + tempering + surprise / rows) / 2
    loss = (LOG_2PI + 2 * np.log(sigma) + misfit / (beta * rows)) / 2
    mse = (np.vecdot(miss, miss) + unseen) / size
    spread = (variance.sum(-1) + (size - rank)) / size
    m, q = np.vecdot(truth, mean) / size, np.vecdot(mean, mean) / size

    # ln Z_M − ln Z_{M+1} is the log loss of predicting one more row, here averaged over that row's noise.
    inside, outside = data.next_rows[..., :rank], data.next_rows[..., rank:]
    width = tau[:, None] + variance @ (inside * inside).mT + np.vecdot(outside, outside)[:, None]
    error = (miss @ inside.mT + np.vecdot(outside, data.truth[:, None, rank:])[:, None]) ** 2
    log_loss = np.log(width) + (varsigma[:, None] ** 2 + error) / width
    # `error` has mean `mse` exactly, so this term has mean zero and removes most of the scatter.
    log_loss -= (error - mse[..., None]) / (tau + spread)[..., None]
    energy = (LOG_2PI + tempering + log_loss.mean(-1)) / 2
    entropy = rows / size * (energy - free_energy)
    return np.stack([free_energy, energy, entropy, mse, loss, m, q, q + spread], axis=-1)
