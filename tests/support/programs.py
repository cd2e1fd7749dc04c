"""Compiled expressions and systems for the numerical tests to work on."""

from fractions import Fraction

import numpy as np

import saddlekit as sk
from saddlekit.numeric.arithmetic.base import FLOAT
from saddlekit.numeric.arithmetic.multiprecision import multiprecision, to_mpf
from saddlekit.numeric.arithmetic.place import Place
from saddlekit.symbolic.calculus.stable import stabilise
from saddlekit.symbolic.compiler import graph
from saddlekit.symbolic.compiler.codegen import Program
from saddlekit.symbolic.compiler.lowering import Lowering
from saddlekit.symbolic.compiler.system import Range, System
from support.models import toy

ARITHMETICS = {"float": FLOAT, "arb": multiprecision("arb", 100), "mpmath": multiprecision("mpmath", 100)}
SPEC = sk.Model.parse(toy("x**2 + y0**2 + a", order="x = 1; y0 = 1")).spec


def node(text):
    return Lowering()(stabilise(SPEC.expression(text, "test")))


def program(text):
    """Of the one input a."""
    return Program([graph.variable("a")], [node(text)])


def enclosure(arithmetic, compiled, a):
    middle, radius = Place({"a": Fraction(a)}).column(["a"], arithmetic)
    return [to_mpf(part[0, 0]) for part in arithmetic.enclose(compiled, middle[:, None], radius[:, None])]


def system(*residuals, moving=0, positive=False):
    """Equations in x, or in x and y0, with the parameter a."""
    ranges = {"x": Range([graph.ZERO])} if positive else {}
    return System(["x", "y0"][: len(residuals)], list(map(node, residuals)), ["a"], moving, ranges=ranges)


def columns(arithmetic, *points):
    with arithmetic.active():
        return np.array([arithmetic.array(map(Fraction, point)) for point in points]).T
