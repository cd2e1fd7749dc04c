"""The density of states of a drawn regression problem: the prior's mass at each training loss.

Under the prior, the residual R = |y − Xw|² is a sum of independent squares, one for each singular value.
Its density is found exactly, by inverting its Laplace transform along a contour. No saddle-point
approximation or Legendre transform is made, so nothing forces its logarithm to be concave.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .regression import LOG_2PI, Data, Regression

QUANTITIES = ("entropy", "slope", "curvature")
ACCURACY = 1e-5  # of the rule with half the nodes; the full rule then has about twice the digits
_STEP, _BEND = 0.08, 0.4


@dataclass(frozen=True)
class States(Regression):
    """S(e) = ln(Ω(e)/√N)/N, with S′/α and S″/α, at each of the `points` (σ, ς, e).

    Ω/√N is the mass in a shell as wide as the thermal fluctuations of e. With that choice the corrections
    to S form a series in 1/N, with no term in (ln N)/N. The slope S′/α is the microcanonical β.
    """

    def measure(self, generators: Sequence[np.random.Generator]) -> np.ndarray:
        data = Data.draw(generators, self.size, self.rows)
        sigma, varsigma, loss = np.array(self.points).T
        rank, stretch = min(self.size, self.rows), 2 * sigma**2 * self.rows  # dR/de
        residual = stretch * (loss - LOG_2PI / 2 - np.log(sigma))
        values = []
        for s, truth, noise in zip(data.singular, data.truth, data.noise, strict=True):
            y = s * truth[:rank] + varsigma[:, None] * noise[:rank]
            floor = varsigma**2 * (noise[rank:] @ noise[rank:])  # what least squares leaves
            log, slope, curvature = log_density(s * s, y * y, residual - floor)
            entropy = (log + np.log(stretch / np.sqrt(self.size))) / self.size
            values.append(
                np.stack([entropy, slope * stretch / self.rows, curvature * stretch**2 / self.rows]).T
            )
        return np.array(values)


def log_density(variances: np.ndarray, offsets: np.ndarray, at: np.ndarray) -> np.ndarray:
    """ln p and its two derivatives at each of `at`, where p is the density of Σ (√offset + √variance z)².

    `offsets` has a row for each point. The result is NaN where p = 0, or where the integral is in doubt.
    """
    at = np.where(at > 0, at, np.nan)
    t = _crossing(variances, offsets, at)
    shrink = 1 / (1 + 2 * t[:, None] * variances)
    tilted, pulled = 2 * variances * shrink, offsets * shrink**2
    width = np.vecdot(tilted, tilted / 2 + 2 * pulled) ** -0.5
    height = t * at + np.sum(np.log(shrink) / 2 - t[:, None] * offsets * shrink, axis=-1)

    # A hyperbola through t, bent to the left, where exp(tR) ends the integrand however few the modes.
    reach = 2.8 if len(variances) >= 64 else 6.5
    u = np.arange(0, reach, _STEP)
    path = width[:, None] * (1j * np.sinh(u) - _BEND * (np.cosh(u) - 1))
    grown = 1 + path[..., None] * tilted[:, None]
    logs = np.log(abs(grown)).sum(-1) + 1j * np.angle(grown).sum(-1)
    exponent = path * (at[:, None] - np.sum(pulled[:, None] / grown, axis=-1)) - logs / 2
    terms = np.exp(exponent) * (np.cosh(u) + 1j * _BEND * np.sinh(u)) * np.where(u == 0, 0.5, 1)
    total, first, second = (np.sum(terms * path**k, axis=-1).real for k in range(3))
    doubt = abs(2 * terms[:, ::2].sum(-1).real - total) + abs(terms[:, -1]) / ACCURACY
    total = np.where(doubt < ACCURACY * total, total, np.nan)
    shift = first / total
    return np.array([height + np.log(total * width * _STEP / np.pi), t + shift, second / total - shift**2])


def _crossing(variances: np.ndarray, offsets: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Where the contour should cross the real axis, so that its terms do not cancel. Any point is exact."""
    edge = 1 / (2 * variances.max())
    low, high = np.full_like(at, -30.0), np.full_like(at, 200.0)
    for _ in range(24):
        middle = (low + high) / 2
        shrink = 1 / (1 + 2 * edge * np.expm1(middle)[:, None] * variances)
        above = np.vecdot(shrink, variances + offsets * shrink) > at
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return edge * np.expm1(low)
