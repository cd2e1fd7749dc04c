"""Is an expression zero for all its inputs? Identities that SymPy cannot see show at random points."""

from __future__ import annotations

import numpy as np

from ..system import Program
from .base import FLOAT
from .multiprecision import multiprecision

BITS = (1024, 192)  # by the depth of the Gaussian averages; nested ones are too costly


def vanishes(program: Program, inputs: int, averages: int) -> bool:
    if averages >= len(BITS):
        return False
    points = np.random.default_rng(0).uniform(0.2, 0.9, (inputs, 2))
    for arithmetic in (FLOAT, multiprecision("arb", BITS[averages])):
        x = arithmetic.convert(points)
        with arithmetic.active():
            size, error = map(arithmetic.log2, arithmetic.enclose(program, x, 0 * x))
        if not ((size <= error + 4) & (error < 30 - arithmetic.bits)).all():
            return False
    return True
