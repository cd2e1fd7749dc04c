"""What the search for transitions needs of a compiled model, beyond its systems."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Protocol

from ..arithmetic.base import Array
from ..system import Landscape, System

Level = tuple[Hashable, bool]  # an expression of the compiler's, and whether to take its derivative
OTHER = "'"  # marks the names of the second of two coexisting states


class Equations(Protocol):
    """Those of one state, or of two. Each array holds the compiler's terms, which add and multiply."""

    unknowns: list[str]
    residuals: Array
    margins: Array
    probes: Array

    @property
    def double_probes(self) -> Array:
        """For each block of the Jacobian across the face: the sum of its minors, and its determinant."""

    def terms(self, *values: str | int) -> Array:
        """Variables by name, and constants."""

    def level(self, level: Level) -> Array: ...
    def difference(self, name: str, merging: bool = False) -> Array:
        """Between two states. With `merging`, the potential's is in a form that does not cancel."""

    def slopes(self, terms: Array) -> Array:
        """A row for each term: its derivatives in the unknowns, and then in the moving parameter."""

    def determinant(self, matrix: Array) -> Array: ...
    def extended(
        self,
        *terms: Array,
        auxiliary: Sequence[str] = (),
        probes: Array | None = None,
        regular: bool = False,
        own: Sequence[str] = (),
        free: int = 1,
    ) -> System:
        """All `terms` vanish, in the unknowns, the `auxiliary` ones and `free` moving parameters.

        `own` are parameters of the solver's. Derivatives are reported only at a `regular` point.
        """


class Family(Landscape, Protocol):
    """A landscape whose moving parameters can be solved for."""

    positive: list[bool]  # for each order parameter, whether zero is its lower bound

    def __hash__(self) -> int: ...
    def outline(self, face: int, *levels: Level) -> System:
        """With the order parameters, the potential, its slope and each level as the only outputs."""

    def equations(self, *faces: int) -> Equations: ...
