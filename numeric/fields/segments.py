"""The regression field as a Markov chain in the state (phi, phi', ...): the formulas for one step.

The noise has variance 1. The public formulas take the order k and flat lists of entries, as `tape.Lanes` runs
them. A `link` is (gap, softness, -y) and perhaps a weight: one datum, and the gap after it. An `ahead` is the
likelihood of a state from the data at and beyond it. `ends` are a segment's `ahead` at its right end, and the
posterior at its left end.
"""

from __future__ import annotations

from functools import cache
from math import factorial
from typing import NamedTuple

import numpy as np

from .gaussian import Entry, Factor, Normal, Vector, add, advance, dot, observe, posterior
from .tape import log


class Segment(NamedTuple):
    """A stretch of the chain with its interior integrated out."""

    likelihood: Factor  # of the state at its left end, from its data
    step: Normal  # the state at its right end, given that state and its data
    misfit: Entry = 0.0
    log_det: Entry = 0.0

    @classmethod
    def read(cls, k: int, entries: Vector) -> Segment:
        rest = iter(entries)
        return cls(Factor.read(rest, k, k + 1), Normal.read(rest, k, k + 1), *rest)

    def entries(self) -> list[Entry]:
        return [*self.likelihood.entries(), *self.step.entries(), self.misfit, self.log_det]

    def given(self, ahead: Factor) -> Segment:
        """The segment conditioned on the data beyond it too."""
        likelihood, step, misfit, log_det = self
        # Last term first: across a bare gap the residuals then come out triangular, and cost nothing to add.
        for weight, form in reversed(ahead.terms()):
            step, inflation, residual = observe(step, weight, form)
            likelihood, square = add(likelihood, weight * (1.0 / inflation), residual)
            misfit, log_det = misfit + square, log_det + log(inflation)
        return Segment(likelihood, step, misfit, log_det)

    def then(self, right: Segment) -> Segment:
        likelihood, step, misfit, log_det = self.given(right.likelihood)
        return Segment(likelihood, advance(step, right.step), misfit + right.misfit, log_det + right.log_det)


def ahead_size(k: int) -> int:
    return k * (k + 3) // 2


@cache
def _unit_gap(k: int) -> tuple[list[float], list[list[float]]]:
    """L D L^T of the covariance that (k-1)-fold integrated Brownian motion gains in unit length."""
    powers = np.arange(k)[::-1]
    scale = np.array([factorial(p) for p in powers])
    root = np.linalg.cholesky(1 / (np.add.outer(powers, powers) + 1) / np.outer(scale, scale))
    return (root.diagonal() ** 2).tolist(), (root / root.diagonal()).T.tolist()


def _gap(k: int, h: Entry, softness: Entry) -> Segment:
    """The prior over a distance h, to the left if h < 0. `softness` is 1/stiffness, with the sign of h."""
    pivots, lower = _unit_gap(k)
    taylor: list[Entry] = [1.0]
    variances, inverses = [h * softness], taylor.copy()
    for p in range(1, k):
        taylor.append(taylor[-1] * h * (1 / p))
        variances.insert(0, variances[0] * (h * h))
        inverses.append(inverses[-1] * (1.0 / h))
    covariance = Factor(
        [pivot * variance for pivot, variance in zip(pivots, variances, strict=True)],
        [[lower[j][i] * inverses[i - j] for i in range(j + 1, k)] for j in range(k)],
    )
    mean = [[0.0] * p + taylor[: k - p] + [0.0] for p in range(k)]
    return Segment(Factor.flat(k, k + 1), Normal(mean, covariance))


def _link(k: int, h: Entry, softness: Entry, minus_y: Entry, weight: Entry = 1.0) -> Segment:
    (_, *pivots), (_, *columns) = Factor.flat(k, k + 1)
    datum = Factor([weight, *pivots], [[0.0] * (k - 1) + [minus_y], *columns])
    return Segment(datum, _gap(k, h, softness).step)


def _ahead(k: int, entries: Vector) -> Factor:
    return Factor.read(iter(entries), k, k + 1)


def _across(gap: Segment, state: Normal, ahead: Factor) -> Normal:
    """The posterior after a gap, from the posterior before it."""
    return advance(state, gap.given(ahead).step)


def _summary(state: Normal) -> list[Entry]:
    return [state.mean[0][0], state.covariance.pivots[0]]


def begin(k: int, link: Vector) -> Vector:
    return _link(k, *link).entries()


def extend(k: int, segment: Vector, link: Vector) -> Vector:
    return Segment.read(k, segment).then(_link(k, *link)).entries()


def join(k: int, left: Vector, right: Vector) -> Vector:
    return Segment.read(k, left).then(Segment.read(k, right)).entries()


def root_ends(k: int, root: Vector) -> Vector:
    return Factor.flat(k, k + 1).entries() + posterior(_ahead(k, root)).entries()


def split(k: int, left: Vector, right: Vector, ends: Vector) -> Vector:
    """The ends of two neighbours, from those of their union."""
    rest = iter(ends)
    ahead, state = Factor.read(rest, k, k + 1), Normal.read(rest, k, 1)
    middle = Segment.read(k, right).given(ahead).likelihood
    after = _across(Segment.read(k, left), state, middle)
    return middle.entries() + state.entries() + ahead.entries() + after.entries()


def backward(k: int, link: Vector, ahead: Vector) -> Vector:
    return _link(k, *link).given(_ahead(k, ahead)).likelihood.entries()


def forward(k: int, link: Vector, ahead: Vector, state: Vector) -> Vector:
    return _across(_link(k, *link), Normal.read(iter(state), k, 1), _ahead(k, ahead)).entries()


def backward_with_step(k: int, link: Vector, ahead: Vector) -> Vector:
    """Also the map between the posterior means at the link's two ends."""
    likelihood, step, _, _ = _link(k, *link).given(_ahead(k, ahead))
    return likelihood.entries() + step.entries()[: k * (k + 1)]


def forward_mean(k: int, step: Vector, mean: Vector) -> Vector:
    return [dot(step[p * (k + 1) :], [*mean, 1.0]) for p in range(k)]


def between(k: int, behind: Vector, onward: Vector, ahead: Vector, state: Vector) -> Vector:
    """The mean and variance at a point with the gaps `behind` and `onward`, each (h, softness)."""
    here = _gap(k, *onward).given(_ahead(k, ahead)).likelihood
    return _summary(_across(_gap(k, *behind), Normal.read(iter(state), k, 1), here))


def later(k: int, link: Vector, ahead: Vector) -> Vector:
    """The likelihood at a datum from the later data alone."""
    return _gap(k, *link[:2]).given(_ahead(k, ahead)).likelihood.entries()


def both_sides(k: int, right: Vector, mirrored: Vector) -> Vector:
    """The mean and variance from `later` on the chain and on its mirror image."""
    likelihood = _ahead(k, right)
    for weight, form in _ahead(k, mirrored).terms():
        flipped = [entry * (-1.0) ** p for p, entry in enumerate(form[:k])]
        likelihood, _ = add(likelihood, weight, [*flipped, form[k]])
    return _summary(posterior(likelihood))
