"""The Hessian at a solution. Its entries have their digits, so Weyl's bound holds for its eigenvalues."""

from __future__ import annotations

from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

import mpmath

from saddlekit.errors import NoAnswer
from saddlekit.results.hessian import Hessian
from saddlekit.symbolic.calculus.averages import partial

if TYPE_CHECKING:
    from saddlekit.results.point import Point

ATTEMPTS = 4


def hessian(point: Point, digits: int | None) -> Hessian:
    model, digits = point.model, digits or point.digits
    order = model.derivation.order
    if not point.answered or point.limit or point.kind:
        raise NoAnswer("a Hessian needs a stationary point from solve or sweep")
    pairs = list(combinations_with_replacement(range(len(order)), 2))
    entries = {f"{i}:{j}": partial(model.derivation.gradient[i], order[j]) for i, j in pairs}
    working = digits + 10
    for _ in range(ATTEMPTS):
        solutions = [
            p
            for p in model.solve(point.given, digits=working, all=True, extra=entries)
            if p.answered and not p.limit
        ]
        if not solutions:
            raise NoAnswer("the solution was not reached at the precision that the Hessian needs")
        with mpmath.workdps(working + 10):
            same = min(solutions, key=lambda p: sum(abs(p[x.name] - point[x.name]) for x in order))
            matrix = mpmath.zeros(len(order))
            for i, j in pairs:
                matrix[i, j] = matrix[j, i] = same[f"{i}:{j}"]
            eigenvalues = sorted(mpmath.eigsy(matrix, eigvals_only=True))
            least = mpmath.mnorm(matrix, "f") * mpmath.mpf(10) ** (digits + 3 - working)
        unresolved = sum(abs(value) <= least for value in eigenvalues)
        # Each row of exact zeros accounts for an eigenvalue that is exactly zero.
        if unresolved == sum(not any(row) for row in matrix.tolist()):
            return Hessian(
                point, [value if abs(value) > least else mpmath.mp.zero for value in eigenvalues], digits
            )
        spread = max(abs(mpmath.mag(value)) for value in same.values.values() if value)
        working = 2 * working + spread
    raise NoAnswer("an eigenvalue of the Hessian is zero, or too near it to resolve")
