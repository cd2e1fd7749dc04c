"""Telling solutions apart."""

from __future__ import annotations

import numpy as np

from ..arithmetic.base import Arithmetic, Array
from ..system import System


def distinct(system: System, arithmetic: Arithmetic, x: Array, owner: Array) -> tuple[Array, Array]:
    """Without repeats, and sorted by owner."""
    order = np.argsort(owner, kind="stable")
    x, owner = x[:, order], owner[order]
    kept = np.ones(len(owner), bool)
    for shift in range(1, len(owner)):
        if not len(i := np.flatnonzero(owner[shift:] == owner[:-shift])):
            break
        i = i[kept[i] & kept[i + shift]]
        kept[i[coincide(system, arithmetic, x[:, i], x[:, i + shift])] + shift] = False
    return x[:, kept], owner[kept]


def coincide(system: System, arithmetic: Arithmetic, a: Array, b: Array, bits: float = 0) -> Array:
    """Whether they agree in so many bits: by default, those that a search resolves."""
    n = len(system.unknowns)
    if n == 0 or not a.size:
        return np.ones(a.shape[1], bool)
    size = abs(a[:n]) + abs(b[:n])
    # A component that is zero carries the rounding of the equations.
    loose = [i for i in range(n) if i not in system.signed]
    size[loose] += (1 + size.max(axis=0)) * arithmetic.ball.unit * 2 ** (3 * arithmetic.bits // 4)
    apart = arithmetic.log2((a[:n] - b[:n]) / (size + arithmetic.ball.floor))
    return np.all(apart < -(bits or 0.45 * (arithmetic.bits if n == 1 else 53)), axis=0)
