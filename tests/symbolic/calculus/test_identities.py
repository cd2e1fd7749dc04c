import pytest

import saddlekit as sk
from saddlekit.symbolic.calculus.identities import is_identically_zero
from saddlekit.symbolic.calculus.stable import stabilise
from support.models import toy
from support.programs import SPEC

TRUE = [
    "tanh((a - x)/3) + tanh(x/3 - a/3)",
    "1/(1 + exp(a)) + 1/(1 + exp(-a)) - 1",
    "log(1 + exp(a)) - log(2*cosh(a/2)) - a/2",
    "tanh(2*a) - 2*tanh(a)/(1 + tanh(a)**2)",
    "log(H(-a)) - log(1 + erf(a/sqrt(2))) + log(2)",
    "2*atanh(a) - log((1 + a)/(1 - a))",
    "gauss(log(cosh(a + x*z)) - log(cosh(a - x*z)), z)",
    "gauss(1/(1 + exp(a*z)), z) - 1/2",
    "gauss(erf(z/sqrt(2))**2, z) - 1/3",
    "gauss(z*sinh(a*z), z) - a*exp(a**2/2)",
]
FALSE = [
    "1 + erf(20*(a - 3))",
    "1 + tanh(1000*(a - 3))",
    "abs(a) - a",
    "sqrt(a**2) - a",
    "atan(a) + atan(1/a) - pi/2",
    "exp(log(a**2)/2) - a",
    "gauss(step(z + a - 50), z)",
]


@pytest.mark.parametrize("text", TRUE + FALSE)
def test_only_identities_are_proved(text):
    assert is_identically_zero(stabilise(SPEC.expression(text))) == (text in TRUE)


def test_a_term_that_is_tiny_at_most_parameters_makes_no_face():
    text = toy("q**2/2 + q**4/4 - q*(1 + erf(20*(T - 3)))", "T = 4", "q = { min = 0, max = 2 }")
    model = sk.Model.parse(text)
    assert [float(point["q"]) for point in model.solve(all=True, digits=20)] == [1]
    assert model.solve(T=2.5)["q"] == pytest.approx(2.088487583762545e-45, rel=1e-10)
