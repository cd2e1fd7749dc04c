"""What the search for transitions needs of a compiled model, beyond its systems."""

from __future__ import annotations

from typing import Any, Protocol

from ..system import Landscape, System

Level = tuple[Any, bool]  # an expression of the compiler's, and whether to differentiate it along the branch


class Family(Landscape, Protocol):
    """A landscape whose first moving parameter can be solved for."""

    @property
    def positive(self) -> list[bool]:
        """For each order parameter, whether zero bounds it from below."""

    def outline(self, face: int, *levels: Level) -> System: ...
    def fold(self, face: int) -> System: ...
    def coexistence(self, face: int, other_face: int, merging: tuple[str, int] | None = None) -> System: ...
