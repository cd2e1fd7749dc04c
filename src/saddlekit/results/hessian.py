"""A solution with the eigenvalues of its Hessian."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import mpmath
from mpmath import mpf

from saddlekit.compiled import Extra
from saddlekit.errors import NoAnswer
from saddlekit.results.base import Result
from saddlekit.results.digits import decimal
from saddlekit.results.table import Table
from saddlekit.symbolic.calculus.averages import partial
from saddlekit.symbolic.reduction.stationarity import Derivation

SIGNS = ("positive", "negative", "zero")
ATTEMPTS = 4


class Hessian(Result):
    def __init__(self, point: Result, eigenvalues: list[mpf], digits: int) -> None:
        self.point, self.eigenvalues, self.digits = point, eigenvalues, digits
        positive, negative = sum(v > 0 for v in eigenvalues), sum(v < 0 for v in eigenvalues)
        self.signature = (positive, negative, len(eigenvalues) - positive - negative)

    def table(self) -> Table:
        table = self.point.table()
        rows = [[f"eigenvalue {i}", decimal(v, self.digits)] for i, v in enumerate(self.eigenvalues, 1)]
        counts = ", ".join(f"{count} {sign}" for count, sign in zip(self.signature, SIGNS, strict=True))
        return replace(
            table,
            rows=[*table.rows, *([*row, None] for row in rows)],
            notes=[*table.notes, f"Hessian: {counts}"],
        )

    def to_dict(self) -> dict[str, Any]:
        eigenvalues = [decimal(value, self.digits) for value in self.eigenvalues]
        hessian = {"eigenvalues": eigenvalues, **dict(zip(SIGNS, self.signature, strict=True))}
        return {"points": [record | {"hessian": hessian} for record in self.point.to_dict()["points"]]}


def eigenvalues(
    derivation: Derivation, evaluate: Callable[[int, Extra], Mapping[str, mpf]], digits: int
) -> list[mpf]:
    """`evaluate` gives expressions at the solution, to so many digits. Weyl's bound carries those over."""
    order = derivation.order
    pairs = list(combinations_with_replacement(range(len(order)), 2))
    entries = {f"{i}:{j}": partial(derivation.gradient[i], order[j]) for i, j in pairs}
    working = digits + 10
    for _ in range(ATTEMPTS):
        values = evaluate(working, entries)
        if entries.keys() - values.keys():
            raise NoAnswer("the free energy has no second derivative at this solution")
        with mpmath.workdps(working + 10):
            matrix = mpmath.zeros(len(order))
            for i, j in pairs:
                matrix[i, j] = matrix[j, i] = values[f"{i}:{j}"]
            found = sorted(mpmath.eigsy(matrix, eigvals_only=True))
            least = mpmath.mnorm(matrix, "f") * mpf(10) ** (digits + 3 - working)
        # Each row of exact zeros accounts for an eigenvalue that is exactly zero.
        if sum(abs(value) <= least for value in found) == sum(not any(row) for row in matrix.tolist()):
            return [value if abs(value) > least else mpf(0) for value in found]
        working = 2 * working + max(abs(mpmath.mag(value)) for value in values.values() if value)
    raise NoAnswer("an eigenvalue of the Hessian is zero, or too near it to resolve")
