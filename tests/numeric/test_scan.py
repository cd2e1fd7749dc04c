"""All solutions of one equation, wherever they hide."""

import numpy as np
import pytest

from saddlekit.numeric.arithmetic.base import FLOAT
from saddlekit.numeric.roots.search import search
from support.programs import ARITHMETICS, columns, system


def roots(equations, arithmetic, a):
    found = search(equations, arithmetic, columns(arithmetic, [1, a]), 40).x
    return sorted(arithmetic.floats(found[0]))


CASES = {
    "many scales": ("(x - a)*(x - 1)*(x - 1/a)*(x + 3)", "1e-9", [-3, 1e-9, 1, 1e9]),
    "a close pair": ("(x - 7/10)**2 - a**2", "1e-5", [0.7 - 1e-5, 0.7 + 1e-5]),
    "a near miss": ("(x - 7/10)**2 + a**2", "1e-5", []),
    "a close triple": ("(x - 2)*((x - 2)**2 - a**2)", "1e-3", [1.999, 2, 2.001]),
    "a pole": ("a/(x - 2) + 1", "1", [1]),
    "a steep step": ("tanh(a*(x - 3)) - 1/2", "1e4", [3 + np.arctanh(0.5) / 1e4]),
    "the edge of the domain": ("log(x - 2) + a", "12", [2 + np.exp(-12)]),
    "an asymptote": ("a/(1 + x**2)", "1", []),
}


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize("case", CASES)
def test_every_root_and_no_other(case, arithmetic):
    text, a, expected = CASES[case]
    assert roots(system(text), ARITHMETICS[arithmetic], a) == pytest.approx(expected, rel=1e-7, abs=0)


def test_bounds_are_inclusive_and_exclude_the_rest():
    assert roots(system("x*(x**2 - a)", positive=True), FLOAT, 4) == pytest.approx([0, 2])


def test_each_column_keeps_its_own_roots():
    a = np.linspace(-3, 3, 200)
    found, owner, _ = search(system("x**3 - 3*x - a"), FLOAT, np.array([0 * a, a]), 40)
    assert list(np.bincount(owner)) == list(np.where(abs(a) < 2, 3, 1))
    np.testing.assert_allclose(found[0] ** 3 - 3 * found[0], a[owner], atol=1e-9)
