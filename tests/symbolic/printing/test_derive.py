import json

import pytest
import sympy as sp
from latex2mathml.converter import convert

import saddlekit as sk
from saddlekit.cli.main import main
from saddlekit.symbolic.calculus.functions import Total
from support.random_models import close, value

alpha, Q, q, m, Qt, qt, mt = sp.symbols("alpha Q q m Qt qt mt")
D = Qt + qt + 1
# Murayama (2024), Eqs. 4.3-4.10.
PAPER = {
    "Qt": alpha * (1 / (Q - q) - (1 - 2 * m + q) / (Q - q) ** 2),
    "qt": alpha * (-1 / (Q - q) + (1 - 2 * m + Q) / (Q - q) ** 2),
    "mt": alpha / (Q - q),
    "Q": 1 / D + (qt + mt**2) / D**2,
    "q": 1 / D + (-Qt - 1 + mt**2) / D**2,
    "m": mt / D,
    "energy": (sp.log(2 * sp.pi * (Q - q)) + (1 - 2 * m + q) / (Q - q)) / 2,
    "entropy": Qt * Q / 2 + qt * q / 2 - mt * m - sp.log(D) / 2 + (qt + mt**2) / (2 * D),
}


def test_the_papers_equations_come_out_and_are_no_longer():
    equations = sk.load("linear_regression").derive(sigma=0)
    assert [str(equation.lhs) for equation in equations] == list(PAPER)[:6]
    for name, printed in PAPER.items():
        assert sp.cancel(equations[name] - printed) == 0
        assert sp.count_ops(equations[name]) <= sp.count_ops(printed)
    assert sp.cancel(equations["heat_capacity"] - alpha**2 / (2 * (1 - alpha))) == 0


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("curie_weiss", "m = tanh(beta*(h + m))"),
        ("sk", "q = gauss(tanh((h + sqrt(q)*z)/T)**2, z)"),
        ("sk", "energy = (q**2 - 1)/(2*T) - h*gauss(tanh((h + sqrt(q)*z)/T), z)"),
        ("sk", "diff(energy, T) == T*diff(entropy, T)"),
        ("hopfield_zero", "r = 1/(1 - C)**2"),
        ("sparse_regression", "where\n  s = alpha/(E + noise)"),
        ("sparse_regression", "stationarity\n  E = "),
    ],
)
def test_built_in_models_read_like_a_textbook(name, line):
    assert line in str(sk.load(name).derive())


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("curie_weiss", {"h": 0.1}),
        ("sk", {"h": 0.3, "T": 0.8}),
        ("hopfield", {}),
        ("hopfield_zero", {}),
        ("l1_error", {}),
        ("l1_recovery", {}),
        ("binary_perceptron", {}),
        ("teacher_perceptron", {}),
        ("sparse_regression", {"noise": 0.1}),
        ("tempered_regression", {"beta": 0.5, "varsigma": 0.3}),
    ],
)
def test_every_formula_shown_holds_on_the_solution(name, values):
    model = sk.load(name)
    equations, thermal = model.derive(values), model.spec.thermal
    slopes = {f"d_{x}": f"diff({x}, {thermal})" for x in model.spec.order if thermal}
    point = model.solve(values, extra=slopes).values
    for equation in equations:
        assert close(value(equation.rhs, point), value(equation.lhs, point), 8)
    for quantity in ("free_energy", *(("energy", "entropy", "heat_capacity") if thermal else ())):
        formula = equations[quantity].replace(Total, lambda x, _: sp.Symbol(f"d_{x}"))
        assert close(value(formula, point), point[quantity], 8)
    assert "\\" not in convert(equations.latex()) and ">&<" not in convert(equations.latex())


def test_a_definition_that_may_vanish_is_not_divided_by():
    text = 'free_energy = "x**2*gap**2/2 - x*y**2"\n[order]\nx=1\ny=1\n[define]\ngap = "1 + y**2 - 3*y**3"'
    assert [equation.lhs for equation in sk.Model.parse(text).derive()] == [0, 0]


def test_the_weights_of_a_mixture_share_one_denominator():
    text = 'free_energy = "m**2/2 - log(1 + exp(m) + exp(-2*m))"\n[order]\nm = 1'
    assert str(sk.Model.parse(text).derive()).partition("stationarity")[2].count("/") == 1


def test_a_notebook_gets_latex_without_html_or_the_users_text():
    title = r"title = '$\input{x}$ <b>'"
    equations = sk.Model.parse(f'{title}\nfree_energy = "m**2"\n[order]\nm = {{latex = "$$<b>"}}').derive()
    assert equations._repr_mimebundle_() == {} and not hasattr(equations, "_repr_html_")
    assert "input" not in equations._repr_latex_() and "<" not in equations._repr_latex_()


def test_json(capsys):
    assert main(["derive", "curie_weiss", "--at", "h=0", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["stationarity"][0]["right"] == "tanh(beta*m)"


def test_values_at_which_there_is_nothing_to_derive():
    with pytest.raises(sk.NoAnswer, match="not finite"):
        sk.load("sk").derive(T=0)
    with pytest.raises(sk.InputError, match="below its minimum"):
        sk.load("sk").derive(T=-1)
