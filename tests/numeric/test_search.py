"""All solutions of several equations, by many starts and deflation."""

import numpy as np
import pytest

from saddlekit.numeric.arithmetic.base import FLOAT
from saddlekit.numeric.roots.search import search
from support.programs import ARITHMETICS, columns, system


def roots(equations, a, arithmetic=FLOAT):
    found = search(equations, arithmetic, columns(arithmetic, [1, 1, a]), 40).x
    return np.array(sorted(arithmetic.floats(found[:2]).T.tolist()))


@pytest.mark.parametrize("arithmetic", ["float", "arb"])
def test_a_circle_meets_a_hyperbola_four_times(arithmetic):
    found = roots(system("x**2 + y0**2 - 5", "x*y0 - a"), 2, ARITHMETICS[arithmetic])
    np.testing.assert_allclose(found, [[-2, -1], [-1, -2], [1, 2], [2, 1]], rtol=1e-7)


def test_the_nine_stationary_points_of_himmelblaus_function():
    first, second = "(x**2 + y0 - a)", "(x + y0**2 - 7)"
    found = roots(system(f"2*x*{first} + {second}", f"{first} + 2*y0*{second}"), 11)
    assert len(found) == 9 and np.isclose(found, [3, 2]).all(axis=1).sum() == 1


def test_unknowns_of_very_different_sizes():
    found = roots(system("x*y0 - 1", "x - a**2*y0", positive=True), "1e-7")
    np.testing.assert_allclose(found, [[1e-7, 1e7]], rtol=1e-7)


def test_curves_that_do_not_meet_have_no_solution():
    assert not len(roots(system("x**2 + y0**2 - 1", "x*y0 - a"), "0.501"))


def test_a_search_is_repeatable():
    equations = system("x**3 - y0", "y0**3 - a*x")
    assert len(roots(equations, 2)) == 3 and (roots(equations, 2) == roots(equations, 2)).all()
