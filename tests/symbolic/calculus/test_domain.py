"""No simplification widens a domain."""

import pytest

import saddlekit as sk
from support.models import toy

CANCELLING = [
    "sqrt(x)**2 - x",
    "sqrt(x)*sqrt(x) - x",
    "exp(log(x)) - x",
    "log(x) - log(x)",
    "0*log(x)",
    "sin(asin(x - 2)) - x + 2",
    "0*acosh(x)",
    "(x**b)**2 - x",
    "c*sqrt(x)",
    "root*root - x",
]
PARAMETERS = "a = 1; b = 0.5; c = 0"
ROOT = '[define]; root = "sqrt(x)"'


def places(model, **values):
    return sorted(float(point["x"]) for point in model.solve(all=True, **values) if point.answered)


@pytest.mark.parametrize("zero", CANCELLING)
def test_a_free_energy_has_no_solution_where_it_is_not_real(zero):
    model = sk.Model.parse(toy(f"(x**2 - 4)**2 + {zero}", PARAMETERS, keys=ROOT))
    assert model.solve()["x"] == pytest.approx(2) and min(places(model)) >= 0
    assert sk.Model.parse(model.spec.text).spec.domain == model.spec.domain


@pytest.mark.parametrize("term", ["sqrt(a)**2", "log(a) - log(a)", "sqrt(a)", "x*sqrt(a)*x"])
def test_parameters_too(term):
    model = sk.Model.parse(toy(f"x**2 + {term}"))
    assert places(model) == [0] and not places(model, a=-1)


def test_a_whole_power_needs_no_sign():
    assert places(sk.Model.parse(toy("(x**2 - 4)**2 + c*x**b", PARAMETERS)), b=3) == [-2, 0, 2]


def test_a_pinned_unknown_hides_no_pole():
    model = sk.Model.parse(toy("x**2/(a - 1) + x**4", "a = 2"))
    assert places(model) == [0] and not places(model, a=1)


def test_an_observable_has_no_value_outside_its_domain():
    model = sk.Model.parse(toy("(x - a)**2", keys='[observables]; y = "sqrt(x)**2"'))
    assert model.solve(a=2)["y"] == 2 and "y" in model.solve(a=-2).undefined
    assert "w" in model.solve(a=-2, extra={"w": "exp(log(x))"}).undefined


@pytest.mark.parametrize("claim", ["sqrt(x)**2 == x", "exp(log(x)) == x", "x/x == 1"])
def test_a_claim_is_not_proved_where_it_has_no_value(claim):
    model = sk.Model.parse(toy("(x**2 - a)**2", "a = { value = 1, min = 0.5, max = 2 }"))
    assert model.prove(claims=claim, examples=10)[0].status == "undecided"


def test_an_average_over_a_cancelled_root_is_refused():
    with pytest.raises(sk.InputError, match="not real for every value of z"):
        sk.Model.parse(toy("gauss(sqrt(x + z)**4, z)"))
