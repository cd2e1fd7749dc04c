"""A new measure is one record: two of them go the whole road here."""

import math

import mpmath
import pytest
from matplotlib.mathtext import MathTextParser

import saddlekit as sk
from saddlekit.numeric.quadrature.measures import MEASURES, Measure
from saddlekit.questions.derive import code
from saddlekit.symbolic.printing.latex import to_latex
from saddlekit.symbolic.printing.text import to_text

UNIFORM = Measure("uniform", weight="1", mass="2", reach="1", latex=r"\frac{dz}{2}", support=(-1, 1))
WAITING = Measure("waiting", weight="exp(-x)", mass="1", reach="x", latex="e^{-z} dz", support=(0, math.inf))
MODEL = """free_energy = "q**2 - {0}(log(cosh(1/2 + sqrt(q)*z)), z) + {0}(abs(z - q), z)/8"
order = {{ q = {{ start = 0.2, min = 0 }} }}
observables = {{ odd = "{0}(tanh(z), z)", mixed = "gauss({0}(y**2*z**2, z), y)" }}"""


@pytest.mark.parametrize("measure", [UNIFORM, WAITING], ids=lambda measure: measure.name)
def test_a_measure_added_by_one_entry(measure, monkeypatch):
    monkeypatch.setitem(MEASURES, measure.name, measure)
    density = {"uniform": lambda z: 0.5, "waiting": lambda z: mpmath.exp(-z)}[measure.name]

    def mean(f, *kinks):
        return mpmath.quad(lambda z: f(z) * density(z), sorted([*measure.support, *kinks]))

    def slope(q):
        smooth = mean(lambda z: z * mpmath.tanh(0.5 + mpmath.sqrt(q) * z)) / (2 * mpmath.sqrt(q))
        return 2 * q - smooth + mean(lambda z: mpmath.sign(q - z), q) / 8

    model = sk.Model.parse(MODEL.format(measure.name))
    point = model.solve(digits=20)
    with mpmath.workdps(25):
        assert abs(slope(point["q"])) < 1e-19
        assert abs(point["odd"] - mean(mpmath.tanh)) < 1e-19
        assert abs(point["mixed"] - mean(lambda z: z * z)) < 1e-19
    assert model.solve()["q"] == pytest.approx(float(point["q"]), rel=1e-10)
    for library in ("numpy", "mpmath"):
        names = {}
        exec(code(model, {}, library), names)
        assert float(names["residual"]([0.3])[0]) == pytest.approx(float(slope(mpmath.mpf(0.3))), rel=1e-9)
    f = model.spec.free_energy
    assert model.spec.expression(to_text(f)) == f and measure.name in str(model.derive())
    assert MathTextParser("path").parse(f"${to_latex(f)}$").width > 0
