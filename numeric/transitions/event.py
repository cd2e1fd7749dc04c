"""A special point as float64 sees it, with the extended system that pins it down."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arithmetic.base import Array
from ..system import System
from .family import Family

BIFURCATIONS = ("probe", "double_probe", "crossing")  # the recipes of points where branches meet


@dataclass
class Event:
    """`recipe` is a method of `Landscape` with its arguments, and `y` are the unknowns of that system."""

    kind: str
    recipe: tuple[Any, ...]
    y: Array  # the last is the parameter
    order: Array
    state: int
    span: tuple[float, float]  # of the parameter, within which it lies
    other: Array = field(default_factory=lambda: np.empty(0))  # the order parameters of a coexisting state
    height: float | None = None  # once its equations are solved
    edge: float = 0  # for a branch that ends at a limit: the bound, and how far y is from it
    gap: float = 0

    @property
    def is_located(self) -> bool:
        return self.height is not None

    @property
    def where(self) -> float:
        return self.span[0] if self.gap else self.y[-1]

    def system(self, landscape: Family) -> System:
        return getattr(landscape, self.recipe[0])(*self.recipe[1:])


def is_near(a: Array, b: Array, tolerance: float) -> bool:
    return bool((abs(a - b) <= tolerance * (abs(a) + abs(b)) + tolerance**2).all())
