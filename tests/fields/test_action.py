"""What SymPy derives from the two actions, and that the solvers obey it."""

from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
from numpy.polynomial import Polynomial
from pytest import approx

import saddlekit as sk
from saddlekit.fields import action, density, regress
from saddlekit.numeric.fields.lattice import Lattice
from saddlekit.symbolic.calculus.variational import L, N, P, Q, chi, l, sigma, x, y

ORDERS = pytest.mark.parametrize("k", [1, 2, 3])
X, Y = np.array([0, 0.7, 1.5, 2.1, 3]), np.array([0.3, 1, 0.2, 0.9, -0.5])
COUPLINGS = {l: 0.05, sigma: 0.5, N: 5, L: 3}


def pieces(function, knots, k):
    """The polynomials of degree 2k - 1 between the knots."""
    grids = [np.linspace(a, b, 2 * k) for a, b in pairwise(knots)]
    return [Polynomial.fit(grid, function(grid), 2 * k - 1) for grid in grids]


def evaluate(expression, unknown, piece, at, values=()):
    derivatives = {unknown.diff(x, n): piece.deriv(n)(at) for n in range(7)}
    return float(expression.xreplace({**derivatives, **dict(values)}).subs(COUPLINGS))


def integrated(equation, unknown, k, left, right, at, values):
    """An equation's integral across a datum, where P_N has weight 1/N."""
    top = unknown.diff(x, 2 * k)
    jump = right.deriv(2 * k - 1)(at) - left.deriv(2 * k - 1)(at)
    return evaluate(equation.coeff(top) * jump + equation.diff(P) / N, unknown, left, at, values)


@ORDERS
def test_the_derived_equations(k):
    theory = action("density", k)
    f = theory.field
    assert sp.expand(theory.field_equation) == (-1) ** k * l * f.diff(x, 2 * k) - N * sp.exp(-f) + N * P
    assert theory.boundary_conditions == [(-1) ** i * l * f.diff(x, k + i) for i in range(k)]
    assert theory.fluctuation_operator == (-1) ** k * l * chi.diff(x, 2 * k) + N * sp.exp(-f) * chi
    assert theory.correlation_length ** (2 * k) == l / (N * Q)


@ORDERS
def test_the_posterior_mean_solves_the_field_equation_with_free_ends(k):
    theory, fit = action("regression", k), regress(X, Y, k, 0.05, 0.5)
    curve = pieces(fit.mean, [-1, *X, 4], k)
    for i, at in enumerate(X):
        residual = integrated(theory.field_equation, theory.field, k, *curve[i : i + 2], at, {y: Y[i]})
        assert residual == approx(0, abs=1e-8)
    for condition in theory.boundary_conditions:
        assert evaluate(condition, theory.field, curve[0], -1) == approx(0, abs=1e-8)
        assert evaluate(condition, theory.field, curve[-1], 4) == approx(0, abs=1e-8)
    assert fit.correlation_length == approx(float(theory.correlation_length.subs(COUPLINGS)))


@ORDERS
def test_the_posterior_variance_inverts_the_fluctuation_operator(k):
    """The response to a unit source at one datum is the Green function, whose diagonal is the variance."""
    source = regress(X, 0.25 * np.eye(5)[2], k, 0.05, 0.5)
    green, operator = pieces(source.mean, [-1, *X, 4], k), action("regression", k).fluctuation_operator
    forces = [integrated(operator, chi, k, *green[i : i + 2], at, {}) for i, at in enumerate(X)]
    assert forces == approx(np.eye(5)[2], abs=1e-8)
    assert source.variance(X[2]) == approx(source.mean(X[2]))


@ORDERS
def test_the_lattice_solves_the_derived_equation_and_has_its_operator(k):
    theory, h = action("density", k), 0.1
    counts = np.random.default_rng(k).poisson(3, 30).astype(float)
    lattice = Lattice(counts, 3, k)
    saddle = lattice.solve(lattice.coupling(0.05))

    def on_grid(expression, unknown, values):
        inner = slice(k, -k)
        top, here, field, data = sp.symbols("top here field data")
        names = {unknown.diff(x, 2 * k): top, theory.field: field, chi: here, P: data}
        function = sp.lambdify(
            (top, here, field, data), expression.xreplace(names).subs({l: 0.05, N: counts.sum()})
        )
        share = counts[inner] / counts.sum() / h
        return function(np.diff(values, 2 * k) / h ** (2 * k), values[inner], saddle.field[inner], share)

    assert on_grid(theory.field_equation, theory.field, saddle.field) == approx(0, abs=1e-7)
    root = sum(np.diag(saddle.root[d, : 30 - d], -d) for d in range(k + 1))
    wave = np.sin(np.arange(30))
    assert h * on_grid(theory.fluctuation_operator, chi, wave) == approx((root @ root.T @ wave)[k:-k])


@ORDERS
def test_the_densitys_correlation_length(k):
    fit = density((np.arange(1000) + 0.5) / 500, (0, 2), k, 0.3, cells=50)
    length = action("density", k).correlation_length.subs({l: 0.3, N: 1000, Q: 0.5})
    assert fit.correlation_length == approx(float(length))


def test_a_users_own_lagrangian():
    t, m = sp.symbols("t m", positive=True)
    q = sp.Function("q")(t)
    theory = action(q.diff(t) ** 2 / 2 + m**2 * q**2 / 2, field=q)
    assert (theory.field_equation, theory.correlation_length.doit()) == (m**2 * q - q.diff(t, 2), 1 / m)
    with pytest.raises(sk.InputError, match="derivative"):
        action(q**2, field=q)


def test_display():
    assert r"l \phi^{(4)}" in action("regression", 2)._repr_mimebundle_()["text/latex"]
    assert "0 = l*f'" in repr(action("density"))
