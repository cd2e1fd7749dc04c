"""The Krawczyk test: a box that holds exactly one solution, and every reported value on that box.

In Arb, for equations in closed form, it is a proof. In the other arithmetics it is an error estimate.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arithmetic.base import Arithmetic, Array, apply, square

if TYPE_CHECKING:
    from saddlekit.symbolic.compiler.system import System


class Enclosure(NamedTuple):
    holds: Array
    box: Array  # the radius of each input
    middle: Array
    radius: Array


def krawczyk(system: System, arithmetic: Arithmetic, x: Array, rounding: Array, jacobian: Array) -> Enclosure:
    """`rounding` is the radius of each parameter, and `jacobian` need only be near that at x."""
    n, unit = len(system.unknowns), arithmetic.ball.unit
    box = np.empty(x.shape, x.dtype)
    box[:n], box[n:] = 0 * unit, rounding
    if n == 0:
        return Enclosure(np.ones(x.shape[1], bool), box, *arithmetic.enclose(system.report, x, box))
    residual, doubt = arithmetic.enclose(system.residual, x, box)
    inverse = arithmetic.inverse(jacobian[:, :, :n])
    shift = abs(apply(inverse, residual)) + apply(abs(inverse), doubt)
    needed = shift + unit * unit * abs(x[:n]) + arithmetic.ball.floor
    # A second try widens the sides that are too thin beside the others.
    for _ in range(1 if arithmetic.dtype is float or n == 1 else 2):
        box[:n] = arithmetic.convert(1.25 * needed)
        middle, radius = arithmetic.enclose(system.report, x, box)
        leak = abs(np.eye(n) - inverse @ square(middle[: n * n])) + abs(inverse) @ square(radius[: n * n])
        needed = shift + apply(leak, box[:n])
        if (holds := (needed < box[:n]).all(axis=0)).all():
            break
        needed = np.maximum(2 * needed, box[:n])
    return Enclosure(holds, box, middle[n * n :], radius[n * n :])
