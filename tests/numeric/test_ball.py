"""Running error bounds must hold the true value."""

from fractions import Fraction

import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from saddlekit.numeric.arithmetic.base import FLOAT
from support.programs import ARITHMETICS, SPEC, enclosure, program

SIZES = st.builds(lambda n, k: Fraction(n, 997) * Fraction(10) ** k, st.integers(1, 996), st.integers(-12, 0))
TEXTS = [
    *(f"{name}(a)" for name in ("sqrt", "asin", "acos", "atanh", "log")),
    *(
        f"{name}(30*a - 1/7)"
        for name in ("exp", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh")
    ),
    "acosh(1 + a)",
    "log(1 - a)",
    "(1 + a)**(1/a)",
    "erf(9*a) + erfc(20*a)",
    "erfc(25*a)",
    "log(erfc(100*a - 5))",
    "log(cosh(a))",
    "(sqrt(1 + a) - 1)/a",
    "1/(exp(a) - 1 - a)",
    "(1 + a)**3 - 1 - 3*a",
]


@pytest.mark.parametrize("text", TEXTS)
def test_the_true_value_lies_in_the_ball(text):
    compiled, expr = program(text), SPEC.expression(text, "test")
    exact = sympy.lambdify(list(expr.free_symbols), expr, "mpmath")

    @settings(max_examples=15)
    @given(SIZES)
    def check(a):
        with mpmath.workdps(120):
            expected = exact(mpmath.mpf(a.numerator) / a.denominator)
            for name, arithmetic in ARITHMETICS.items():
                middle, radius = enclosure(arithmetic, compiled, a)
                assert not abs(middle - expected) > radius, name

    check()
    middle, radius = enclosure(FLOAT, compiled, "0.3")
    assert radius < 1e-11 * abs(middle)


def test_a_divisor_that_may_be_zero_leaves_no_bound():
    for arithmetic in ARITHMETICS.values():
        assert not mpmath.isfinite(sum(enclosure(arithmetic, program("1/(a - 1/3)"), "1/3")))
