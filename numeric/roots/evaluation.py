"""The results of a system's programs, as records. Each column of x holds unknowns and then parameters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arithmetic.base import Arithmetic, Array, square
from ..system import System


class Linearisation(NamedTuple):
    residual: Array
    jacobian: Array  # by point, equation, and unknown or moving parameter

    @staticmethod
    def of(system: System, packed: Array) -> Linearisation:
        n = len(system.unknowns)
        return Linearisation(packed[:n], packed[n:].T.reshape(packed.shape[1], n, n + system.moving))


class Report(NamedTuple):
    jacobian: Array  # square
    values: Array  # by the system's rows

    @staticmethod
    def of(system: System, packed: Array) -> Report:
        entries = len(system.unknowns) ** 2
        return Report(square(packed[:entries]), packed[entries:])


class Bounds(NamedTuple):
    low: Array
    high: Array


def linearise(system: System, arithmetic: Arithmetic, x: Array, deflated: bool = False) -> Linearisation:
    """Deflation gives the Newton step of residual/y for each split unknown y, so that the solution at zero,
    which belongs to another system, does not attract.
    """
    found = Linearisation.of(system, arithmetic.run(system.linearised, x))
    for i in system.split if deflated else ():
        found.jacobian[:, i, i] -= found.residual[i] / (x[i] + arithmetic.ball.floor)
    return found


def reported(system: System, arithmetic: Arithmetic, x: Array) -> Array:
    return Report.of(system, arithmetic.run(system.report, x)).values


def enclosed_report(system: System, arithmetic: Arithmetic, x: Array, radii: Array) -> tuple[Report, Report]:
    """The middles and the radii."""
    middle, radius = arithmetic.enclose(system.report, x, radii)
    return Report.of(system, middle), Report.of(system, radius)


def bounds(system: System, arithmetic: Arithmetic, x: Array, steady: bool = False) -> Bounds:
    packed, n = arithmetic.run(system.steady_bounds if steady else system.bounds, x), len(system.unknowns)
    return Bounds(packed[:n], packed[n:])


def height(system: System, values: Array) -> Array:
    """From reported values: the potential, signed so that lower is better. Without one, all solutions tie."""
    if system.potential is None:
        return np.zeros(values.shape[1:])
    return system.potential.sign * values[system.row[system.potential.name]]
