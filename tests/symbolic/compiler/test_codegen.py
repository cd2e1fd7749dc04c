"""Generated code against an independent evaluator, over random expressions."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings

from saddlekit.numeric.arithmetic.base import FLOAT
from saddlekit.numeric.arithmetic.multiprecision import multiprecision, to_mpf
from saddlekit.symbolic.calculus.stable import stabilise
from saddlekit.symbolic.compiler import graph
from saddlekit.symbolic.compiler.codegen import Program, Writer
from saddlekit.symbolic.compiler.lowering import Lowering
from saddlekit.symbolic.printing.text import standard
from support.random_models import NAMES, SYMBOLS, at, close, parsed, points, texts

INPUTS = [graph.variable(name) for name in NAMES]


def run(nodes, point):
    return FLOAT.run(Program(INPUTS, nodes), np.array(point, float)[:, None])[:, 0]


def lowered(text):
    return Lowering()(stabilise(parsed(text)))


@settings(max_examples=80)
@given(texts(kinks=True), points)
def test_code_agrees_in_each_arithmetic(text, point):
    node = lowered(text)
    with mpmath.workdps(60):
        expected = at(parsed(text), point)
        assert close(run([node], point)[0], expected, 10)
        for kind in ("arb", "mpmath"):
            arithmetic = multiprecision(kind, 160)
            with arithmetic.active():
                inputs = arithmetic.array(map(Fraction, point))[:, None]
                found = to_mpf(arithmetic.run(Program(INPUTS, [node]), inputs)[0, 0])
            assert close(found, expected, 35)


@settings(max_examples=50)
@given(texts(), points)
def test_jacobians_agree_with_numerical_derivatives(text, point):
    expr = parsed(text)
    gradient = Lowering()(stabilise(expr).diff(SYMBOLS[0]))  # as the equations are derived
    found = run([graph.derivative(lowered(text), "m"), *graph.jacobian([gradient], NAMES)[0]], point)
    with mpmath.workdps(25):
        for slope, orders in zip(found, [(1, 0, 0), (2, 0, 0), (1, 1, 0), (1, 0, 1)], strict=True):
            assert close(slope, mpmath.diff(lambda *x: at(expr, x), point, orders), 8)


@settings(max_examples=50)
@given(texts(), points)
def test_stabilising_changes_no_value(text, point):
    with mpmath.workdps(40):
        assert close(at(standard(stabilise(parsed(text))), point), at(parsed(text), point), 25)


@pytest.mark.parametrize(
    ("text", "value", "slope"),
    [
        ("log(2*cosh(m))", 800, 1),
        ("log(exp(m) + exp(-q*m))", 800, 1),
        ("sinh(m)/cosh(m)", 1, 0),
        ("exp(m)/(1 + exp(m))", 1, 0),
        ("log(H(m/20))", -804.6084420137538, -40.02496884720726 / 20),
    ],
)
def test_tails_do_not_overflow(text, value, slope):
    node = lowered(text)
    assert run([node, graph.derivative(node, "m")], (800, 1, 1)) == pytest.approx([value, slope])


@pytest.mark.parametrize("size", [2, 5])
def test_a_linear_solve_and_its_derivative(size):
    m, q, _ = INPUTS
    matrix = [
        [m * graph.constant(size) if i == j else q ** (i + 2 * j) for j in range(size)] for i in range(size)
    ]
    solution = graph.solve(matrix, [m**i for i in range(size)])

    def expected(m, q=0.5):
        rows = [[m * size if i == j else q ** (i + 2 * j) for j in range(size)] for i in range(size)]
        return np.linalg.solve(rows, [m**i for i in range(size)])

    assert run(solution, (1.5, 0.5, 0)) == pytest.approx(expected(1.5))
    slopes = run([graph.derivative(node, "m") for node in solution], (1.5, 0.5, 0))
    assert slopes == pytest.approx(expected(1.5 + 1e-20j).imag / 1e-20)


def test_equal_parts_are_one_node_and_replacing_folds_constants():
    m, q, _ = INPUTS
    assert (m + q) * (m + q) is (m + q) ** 2
    assert graph.replace([m * q + m], {"q": graph.ZERO}) == [m]


def test_a_long_sum_needs_no_recursion():
    total = graph.total(INPUTS[0] / (INPUTS[1] + graph.constant(k)) for k in range(1, 3001))
    assert run([graph.derivative(total, "m")], (1, 0, 0))[0] == pytest.approx(float(mpmath.harmonic(3000)))


def test_no_name_can_hide_a_function_or_be_a_keyword():
    writer = Writer()
    wishes = ["lambda", "lambda_", "gauss", "__import__", "z:0"]
    assert [writer.identifier(w, w) for w in wishes] == [
        "lambda_",
        "lambda__",
        "gauss_",
        "v__import__",
        "z_0",
    ]
