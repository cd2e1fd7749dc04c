"""Is an expression zero for all its inputs? Identities that SymPy cannot see show at random points."""

from __future__ import annotations

import numpy as np

from ..system import Program
from .base import FLOAT
from .multiprecision import multiprecision

BITS, BITS_WITH_AVERAGES = 1024, 192


def vanishes(program: Program, inputs: int, has_averages: bool) -> bool:
    points = np.random.default_rng(0).uniform(0.2, 0.9, (inputs, 2))
    for arithmetic in (FLOAT, multiprecision("arb", BITS_WITH_AVERAGES if has_averages else BITS)):
        x = arithmetic.convert(points)
        with arithmetic.active():
            size, error = map(arithmetic.log2, arithmetic.enclose(program, x, 0 * x))
        if not ((size <= error + 4) & (error < 30 - arithmetic.bits)).all():
            return False
    return True
