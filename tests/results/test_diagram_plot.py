import numpy as np
import pytest

import saddlekit as sk
from saddlekit.results.plots.figure import render

LANDAU = 'free_energy = "a*m**2/2 + b*m**4/4 + m**6/6"\nparameters = { a = 1, b = 1 }\norder.m = 1'


@pytest.fixture(scope="module")
def ax():
    ax = sk.Model.parse(LANDAU).diagram(("b", -2, 1), ("a", -0.5, 1.2), workers=1).draw(None)
    render(ax.figure, "pdf")
    return ax


def drawn(ax, kind):
    return [line for line in ax.lines if line.get_gid() == kind]


def test_kinds_of_line_differ_without_colour(ax):
    lines = [drawn(ax, kind)[0] for kind in ("first_order", "continuous", "spinodal")]
    assert len({(line.get_linestyle(), line.get_linewidth()) for line in lines}) == 3
    b, a = lines[0].get_data()
    np.testing.assert_allclose(a, 3 * b**2 / 16, atol=1e-7)


def test_the_tricritical_point_is_marked(ax):
    np.testing.assert_allclose(drawn(ax, "tricritical")[0].get_xydata(), [[0, 0]], atol=1e-9)


def test_each_label_stands_in_its_phase(ax):
    labels = {text.get_text(): ax.transLimits.inverted().transform(text.get_position()) for text in ax.texts}
    is_ordered = {text: a < 3 * min(b, 0) ** 2 / 16 for text, (b, a) in labels.items()}
    assert is_ordered == {"$m$ = 0": False, r"$m$ $\neq 0$": True}


def test_the_legend_hides_nothing(ax):
    assert not ax.figure.legends[0].get_window_extent().overlaps(ax.get_window_extent())
