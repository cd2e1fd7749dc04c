"""The interval Newton step of Hansen and Sengupta, on a batch of boxes.

Between a box's centre c and a solution c + d, r(c) + J·d = 0 for some J in the range of the Jacobian.
Matrices are by box, equation and unknown; vectors are by box and equation.
"""

from __future__ import annotations

import numpy as np

from ..arithmetic.base import Arithmetic, Array
from ..arithmetic.interval import Interval

WEIGHINGS = 4  # steps of the power method, in search of weights that make a diagonal dominant


def is_finite(matrix: Interval) -> Array:
    return np.all((matrix.lo > -np.inf) & (matrix.hi < np.inf), axis=(1, 2))


def narrowed(matrix: Interval, right: Interval, d: Interval) -> tuple[Interval, Array]:
    """Each equation solved for its own unknown, and the boxes in which some equation cannot hold."""
    kind, own = type(d), np.arange(d.lo.shape[1])
    diagonal = matrix[:, own, own]
    if len(own) > 1:
        terms = matrix * d[:, None, :]
        terms.lo[:, own, own] = terms.hi[:, own, own] = 0
        right = right + terms.total(2)
    new, is_solved = -right / diagonal, diagonal.lacks_zero
    lo = np.where(is_solved & (new.lo > d.lo), new.lo, d.lo)
    hi = np.where(is_solved & (new.hi < d.hi), new.hi, d.hi)
    return kind(lo, hi), np.any((right + diagonal * d).lacks_zero | (lo > hi), axis=1)


def preconditioned(arithmetic: Arithmetic, matrix: Interval, *more: Interval) -> list[Interval]:
    """Each matrix times the inverse of the first one's middle. They are NaN where that has none."""
    kind, usable = type(matrix), is_finite(matrix)
    middle = arithmetic.convert(np.where(usable[:, None, None], (matrix.lo + matrix.hi) / 2, 0))
    middle[~usable] = arithmetic.convert(np.eye(middle.shape[1]))
    inverse, slack = arithmetic.inverse(middle), 2 * (middle.shape[1] + 3) * arithmetic.ball.unit
    products = []
    for factor in (matrix, *more):
        centre, radius = (factor.lo + factor.hi) / 2, (factor.hi - factor.lo) / 2
        centre, radius = inverse @ centre, abs(inverse) @ (radius + slack * (abs(centre) + radius))
        products.append(kind.guarded(centre - radius, centre + radius))
    return products


def is_dominant(arithmetic: Arithmetic, matrix: Interval) -> Array:
    """Whether the diagonal dominates with some weights, so that each matrix in the range is regular."""
    own, size = np.arange(matrix.lo.shape[1]), abs(matrix)
    has_pivots = np.all(size.lo[:, own, own] > 0, axis=1)
    if len(own) == 1:
        return has_pivots & is_finite(matrix)
    pivots = np.where(has_pivots[:, None], size.lo[:, own, own], 1)
    leak = arithmetic.floats(size.hi / pivots[:, :, None])
    leak[:, own, own] = 0
    weights, dominates = np.ones((len(leak), len(own), 1)), np.zeros(len(leak), bool)
    for _ in range(WEIGHINGS):
        leaked = leak @ weights
        dominates |= np.all(leaked < 0.999 * weights, axis=(1, 2))
        weights = 1 + 1.001 * leaked
    return has_pivots & dominates & is_finite(matrix)


def is_regular(arithmetic: Arithmetic, matrix: Interval) -> Array:
    """A box on which the Jacobian's range is regular holds at most one solution."""
    return is_dominant(
        arithmetic, preconditioned(arithmetic, matrix)[0] if matrix.lo.shape[1] > 1 else matrix
    )
