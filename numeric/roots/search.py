"""Look for all solutions of a system: a scan in one unknown, and otherwise many starts with deflation."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arithmetic.base import Arithmetic, Array
from ..system import System
from .distinct import distinct, is_on_face
from .multistart import multistart
from .scan import scan

BATCH_ENTRIES = 4_000_000  # of Jacobians at a time


class Found(NamedTuple):
    x: Array
    owner: Array  # the column of each solution
    blind: Array  # the columns for which this arithmetic could not see the whole range


def search(system: System, arithmetic: Arithmetic, x: Array, reach: float) -> Found:
    """The distinct solutions for the parameters in each column of x. Its unknowns are one start."""
    n = len(system.unknowns)
    if n == 0:
        return Found(x, np.arange(x.shape[1]), np.arange(0))
    if x.shape[1] > (most := max(1, BATCH_ENTRIES // (500 * n * n))):
        parts = {i: search(system, arithmetic, x[:, i : i + most], reach) for i in range(0, x.shape[1], most)}
        shifted = [(part.x, part.owner + i, part.blind + i) for i, part in parts.items()]
        return Found(*map(np.hstack, zip(*shifted, strict=True)))
    with arithmetic.active():
        points, owner, blind = (scan if n == 1 else multistart)(system, arithmetic, x, reach)
        kept = ~is_on_face(system, arithmetic, points, 0.8 * arithmetic.bits)
        return Found(*distinct(system, arithmetic, points[:, kept], owner[kept]), blind)
