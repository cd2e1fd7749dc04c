"""Removable singularities, against mpmath on the formula as written, at 300 digits."""

from fractions import Fraction

import mpmath
import pytest

import saddlekit as sk
from saddlekit.questions.derive import code
from saddlekit.symbolic.calculus.removable import regularise
from saddlekit.symbolic.calculus.stable import stabilise
from saddlekit.symbolic.compiler import graph
from saddlekit.symbolic.compiler.codegen import Program
from saddlekit.symbolic.compiler.lowering import Lowering
from support.models import agrees, kinds, toy, wrong
from support.programs import ARITHMETICS, SPEC, enclosure

FORMULAS = [
    "sinh(a)/a",
    "sin(a)/a",
    "(exp(a) - 1)/a",
    "log(1 + a)/a",
    "(1 - cos(a))/a**2",
    "coth(a) - 1/a",
    "a/tanh(a)",
    "a/(exp(a) - 1)",
    "log(sinh(3*a)/sinh(a))",
    "log(sinh(a)/a)/a**2",
    "erf(a)/a + atanh(a/4)/atan(a)",
    "(asin(a/4) - asinh(a/4))/a**3",
    "(sqrt(1 + a) - 1)/tan(a)",
    "a/(2**a - 1) + a/(sin(1 + a/4) - sin(1))",
    "sin(pi*(1 + a))/log(1 + a)",
]
HEISENBERG = toy(
    "m**2/2 - T*log(sinh(m/T)/(m/T))", "T = 0.5", "m = { min = -1, max = 1 }", 'temperature = "T"'
)


@pytest.mark.parametrize("text", FORMULAS)
def test_values_and_derivatives_keep_their_digits(text):
    nodes = [Lowering()(stabilise(regularise(SPEC.expression(text))))]
    nodes += [slope := graph.derivative(nodes[0], "a"), graph.derivative(slope, "a")]
    programs = [Program([graph.variable("a")], [node]) for node in nodes]
    for a in (0, Fraction(1, 2**30), Fraction(-15, 64), Fraction(3, 4), 3):
        with mpmath.workdps(300):
            beside = mpmath.mpmathify(a) + mpmath.mpf(10) ** -60
            exact = mpmath.diffs(eval(f"lambda a: {text}", vars(mpmath).copy()), beside, 2, h=1e-50)
            for program, expected in zip(programs, list(exact), strict=True):
                for name, arithmetic in ARITHMETICS.items():
                    if a or name != "mpmath":  # which raises an error at 0/0, even where that is not used
                        middle, radius = enclosure(arithmetic, program, Fraction(a))
                        assert abs(middle - expected) <= radius + 1e-45, (name, a)
                        lost = 20 if abs(a) > 0.1 else 10
                        assert radius < 2.0 ** (lost - arithmetic.bits) * (1 + abs(expected))


def test_a_true_pole_stays():
    for text in ("cos(a)/a", "sinh(a)/a**2", "abs(a)/a", "exp(1/a)"):
        assert regularise(SPEC.expression(text)) == SPEC.expression(text)


def test_the_heisenberg_magnet():
    model = sk.Model.parse(HEISENBERG)
    hot = model.solve(digits=20)
    assert hot.certified and hot["m"] == hot["free_energy"] == hot["heat_capacity"] == 0
    assert agrees(hot.hessian().eigenvalues[0], Fraction(1, 3), 20)
    [curie] = model.critical("T", 0.1, 1, digits=20)
    assert "m = 1/tanh(m/T) - T/m" in model.derive().text()
    assert kinds([curie]) == ["continuous"] and agrees(curie["T"], Fraction(1, 3), 20)
    # Langevin's function is x/3 − x³/45 + …, and 1 − 1/x where sinh overflows.
    assert not wrong(model.solve(T="1/3 - 1e-20"), {"m": mpmath.sqrt(5e-20)}, 10)
    assert not wrong(model.solve(T=1e-4), {"m": (1 + mpmath.sqrt(1 - 4e-4)) / 2}, 12)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_emitted_code_has_the_limit():
    names = {}
    exec(code(sk.Model.parse(HEISENBERG), {}, "numpy"), names)
    assert names["jacobian"]([0.0])[0, 0] == pytest.approx(1 / 3, rel=1e-14)
    exec(code(sk.Model.parse(HEISENBERG), {}, "mpmath"), names)
    assert float(names["residual"]([1e-9])[0]) == pytest.approx(1e-9 / 3, rel=1e-14)


@pytest.mark.parametrize(
    ("term", "a", "limit"),
    [
        ("sinh(a)/a", 0, 1),
        ("(2**a - 2)/(a - 1)/log(2)", 1, 2),
        ("a*log(a)", 0, 0),
        ("(1 - a)*log(1 - a)", 1, 0),
    ],
)
def test_the_limit_in_a_parameter(term, a, limit):
    model = sk.Model.parse(toy(f"(x - 1 - {term})**2"))
    assert agrees(model.solve(a=a)["x"], 1 + limit, 12)


def test_a_minimum_on_a_shifted_singularity():
    point = sk.Model.parse(toy("sinh(x - a)/(x - a)", "a = 1.5")).solve(digits=25)
    assert not wrong(point, {"x": 1.5, "free_energy": 1}, 25)


def test_an_average_across_the_singularity():
    """E sinh(az)/(az) = ∫₀¹ exp(a²t²/2) dt."""
    point = sk.Model.parse(toy("(x - gauss(sinh(a*z)/(a*z), z))**2")).solve()
    assert agrees(point["x"], mpmath.quad(lambda t: mpmath.exp(t**2 / 2), [0, 1]), 10)


def test_a_minimum_where_x_log_x_has_its_limit():
    model = sk.Model.parse(toy("-a*x*log(x) + 2*x", order="x = { min = 0, max = 1 }"))
    assert not wrong(model.solve(), {"x": 0, "free_energy": 0}, 12)
    assert all(point["x"] > 0 for point in model.solve(a=-1, all=True))


def test_the_coleman_weinberg_potential_has_its_symmetric_state():
    model = sk.Model.parse(toy("a*x**2 + x**4*log(x**2)"))
    assert not wrong(model.solve(), {"x": 0, "free_energy": 0}, 12)
    jump, _ = found = model.critical("a", 0.1, 1)
    assert kinds(found) == ["first_order", "spinodal"] and agrees(jump["a"], mpmath.exp(-1), 10)
    assert sk.Model.parse(toy("x**2*(1 - log(x))", order="x = { max = 1 }")).solve()["x"] == 0
