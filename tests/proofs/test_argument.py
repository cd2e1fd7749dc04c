"""The symbolic prover alone, with no numerical search to catch its mistakes."""

from importlib.resources import files

import pytest

from saddlekit.proofs.claims import claims_of
from saddlekit.proofs.deduction.argument import argue
from saddlekit.symbolic.language.reader import read
from saddlekit.symbolic.reduction.stationarity import Derivation

MATCHED = {"varsigma": "sigma"}
NOISELESS = {"sigma": 0, "varsigma": 0}
WRITTEN = {
    "landau": 'free_energy = "a*m**2/2 + b*m**4/4"\nparameters = {a = -1, b = {min = 0}}\norder.m = 1',
    # The gradient holds m**p/m, whose denominator vanishes on the branch m = 0.
    "power": 'free_energy = "m**2/2 - m**p/p"\nparameters.p = {value = 3, min = 2}\norder.m.min = 0',
    # At h = 0 the first equation fixes y, and no longer x.
    "degenerate": 'free_energy = "h*(x - 1)**2/2 + x*y**3 + (y - h)**2"\nparameters.h = 1\n'
    "order = {x = 1, y = 1}",
    "cubic": 'free_energy = "x**4/4 - x**2/2 - x/10 + y**3/3 - 2*y"\norder = {x = 1, y = 1}',
}


def argument(model, claim, at=None):
    spec = read(WRITTEN.get(model) or (files("saddlekit.models") / f"{model}.toml").read_text())
    return argue(Derivation(spec), claims_of(spec, at, claim, only=())[0])


@pytest.mark.parametrize(
    ("model", "claim", "at"),
    [
        ("landau", "free_energy == a*m**2/4", None),
        ("landau", "free_energy <= 0", None),
        ("landau", "m*diff(m**2, a) == -m/b", None),
        ("landau", "sqrt(m**2) == abs(m)", None),
        ("cubic", "x**4*y**2 == 2*x**2 + x/5", None),
        ("curie_weiss", "1/cosh(beta*m + beta*h)**2 == 1 - m**2", None),
        ("curie_weiss", "diff(diff(m, h), h) == -2*beta**2*m*(1 - m**2)/(1 - beta*(1 - m**2))**3", None),
        ("curie_weiss", "m < 1", None),
        ("sk", "energy == -(1 - q**2)/(2*T)", {"h": 0}),
        ("hopfield", "r == q/(1 - C)**2", None),
        ("hopfield", "diff(entropy, T)/diff(energy, T) == 1/T", None),
        ("hopfield_zero", "m == 1 - erfc(m/sqrt(2*alpha*r))", None),
        (
            "linear_regression",
            "2*mse == sqrt((sigma**2 + alpha - 1)**2 + 4*sigma**2) - sigma**2 - alpha + 1",
            MATCHED,
        ),
        ("linear_regression", "energy == log(2*pi*exp(1)*(sigma**2 + mse))/2", MATCHED),
        ("linear_regression", "diff(mse, alpha) < 0", MATCHED),
        ("linear_regression", "entropy == alpha/2 + log(1 - alpha)/2", NOISELESS),
        ("linear_regression", "heat_capacity == alpha**2/(2*(1 - alpha))", NOISELESS),
    ],
)
def test_proves(model, claim, at):
    assert argument(model, claim, at).steps


@pytest.mark.parametrize(
    ("model", "claim", "at"),
    [
        ("landau", "a + b*m**2 == 0", None),  # false on m = 0
        ("landau", "m == 0", None),
        ("landau", "diff(m**2, a) == -1/b", None),
        ("landau", "free_energy < 0", None),
        ("landau", "m**2 > 0", None),
        ("landau", "sqrt(m**2) == m", None),
        ("landau", "sqrt(a**2*m**2) == -a*m", None),
        ("landau", "1/(m*(a + b*m**2)) == 7", None),  # nowhere a value
        ("power", "m**p/m**2*m == m**2", None),
        ("power", "m > 0", None),
        ("power", "m**p == 1", None),
        ("degenerate", "x == 1", {"h": 0}),
        ("cubic", "y == sqrt(2)", None),  # false on the other root
        ("cubic", "x > 0", None),
        ("curie_weiss", "m == tanh(beta*m)", None),  # true at the default h alone
        ("curie_weiss", "diff(m, h) == 0", {"h": 0}),  # true if h = 0 went in first
        ("curie_weiss", "diff(m, h) >= 0", None),  # false on the unstable branch
        ("sk", "q == gauss(tanh((h + q*z)/T)**2, z)", None),
        ("sk", "energy == -(1 - q**2)/(2*T)", None),
        ("linear_regression", "q == m", None),  # the default varsigma = sigma ties nothing
        ("linear_regression", "heat_capacity >= 0", None),
        ("linear_regression", "q == m + 1e-30", MATCHED),
        ("linear_regression", "diff(q, sigma) == diff(m, sigma)", MATCHED),  # varsigma is held
    ],
)
def test_finds_no_argument_for_a_false_claim(model, claim, at):
    assert argument(model, claim, at) is None


def test_steps_show_each_branch():
    steps = "\n".join(argument("landau", "free_energy <= 0").steps)
    assert "Where m = 0" in steps
    assert "Where m ≠ 0" in steps


def test_steps_name_their_methods_and_assumptions():
    envelope = argument("curie_weiss", "m == -diff(free_energy, h)")
    assert "envelope theorem" in envelope.steps[0]
    implicit = argument("curie_weiss", "1/diff(m, h) == 1/(beta*(1 - m**2)) - 1")
    assert any("implicit differentiation" in step for step in implicit.steps)
    assert {"diff(m, h) ≠ 0", "beta ≠ 0", "det(Hessian) ≠ 0"} <= set(implicit.assumptions)
