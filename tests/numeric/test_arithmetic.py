"""The three arithmetics behave alike, and fail with NaN rather than an exception."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest

from saddlekit.numeric.arithmetic.base import to_float
from saddlekit.numeric.arithmetic.multiprecision import to_mpf
from support.programs import ARITHMETICS, columns, program

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=ARITHMETICS)
def arithmetic(request):
    with ARITHMETICS[request.param].active():
        yield ARITHMETICS[request.param]


@pytest.mark.parametrize("text", ["log(a)", "sqrt(a)", "a**(1/3)", "1/(a + 2)", "atanh(a/3 - 1)"])
def test_a_column_outside_the_domain_spoils_no_other(arithmetic, text):
    found = arithmetic.floats(arithmetic.run(program(text), columns(arithmetic, [1], [-2], [2])))[0]
    assert list(np.isfinite(found)) == [True, False, True]


def test_a_singular_matrix_spoils_no_other(arithmetic):
    matrices = arithmetic.convert(np.array([[[1.0, 2], [2, 4]], [[0, 2], [1e-200, 0]]]))
    found = arithmetic.floats(arithmetic.solve(matrices, arithmetic.convert(np.ones((2, 2, 1)))))[:, :, 0]
    assert not np.isfinite(found[0]).any() and list(found[1]) == pytest.approx([1e200, 0.5])


@pytest.mark.parametrize("size", [2, 5, 8])
def test_the_radius_of_an_ill_conditioned_solution_holds_it(arithmetic, size):
    ratio = arithmetic.enclosing_functions["ratio"]
    hilbert = [[ratio(1, i + j + 1) for j in range(size)] for i in range(size)]
    found = arithmetic.solve_within(True, hilbert, [ratio(int(i == 0), 1) for i in range(size)])
    middle, radius = (to_mpf(np.asarray(part).item()) for part in arithmetic.split(found[0]))
    assert abs(middle - size**2) <= radius < 0.1


def test_numbers_beyond_float64():
    assert to_float(10**400, 3) == np.inf and to_float(-(10**400), 10**399) == -10
    for arithmetic in (ARITHMETICS["arb"], ARITHMETICS["mpmath"]):
        tiny = arithmetic.array([Fraction(1, 2**5000), 0])
        assert list(arithmetic.log2(tiny)) == [-5000, -np.inf] and to_mpf(tiny[0]) == mpmath.ldexp(1, -5000)
