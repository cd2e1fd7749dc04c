"""Telling solutions apart."""

from __future__ import annotations

import numpy as np

from ..arithmetic.base import Arithmetic, Array
from ..system import System


def distinct(
    system: System, arithmetic: Arithmetic, x: Array, owner: Array, known: int = 0
) -> tuple[Array, Array]:
    """Without repeats, and sorted by owner. The first `known` are all kept."""
    key = arithmetic.floats(x[0]) if system.unknowns else np.zeros(len(owner))
    order, kept = np.lexsort((key, owner)), np.ones(len(owner), bool)
    slack = 2.0**-12 * (
        abs(key) + 2.0**-12 * (1 + abs(arithmetic.floats(x[: len(system.unknowns)])).max(initial=0))
    )
    a = np.arange(len(owner))
    for shift in range(1, len(owner)):
        a = a[a + shift < len(owner)]
        i, j = order[a], order[a + shift]
        is_near = (owner[i] == owner[j]) & ~(key[j] - key[i] > slack[i])
        if not len(a := a[is_near]):
            break
        i, j = np.minimum(i, j)[is_near], np.maximum(i, j)[is_near]
        is_tried = kept[i] & kept[j] & (j >= known)
        kept[j[is_tried][coincide(system, arithmetic, x[:, i[is_tried]], x[:, j[is_tried]])]] = False
    order = np.flatnonzero(kept)[np.argsort(owner[kept], kind="stable")]
    return x[:, order], owner[order]


def is_on_face(system: System, arithmetic: Arithmetic, x: Array, bits: float) -> Array:
    """Whether a solution is within 2^−bits of a face, to whose system it belongs."""
    found = np.zeros(x.shape[1], bool)
    for pins in system.faces:
        gaps = x[list(pins)] - np.array([*pins.values()])[:, None]
        found |= np.all(arithmetic.log2(gaps) < -bits, axis=0)
    return found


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
