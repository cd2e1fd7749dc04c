"""Random landscapes in two order parameters, against a dense grid and the count of stationary points."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

import saddlekit as sk
from support.models import toy

MODEL = sk.Model.parse(
    toy(
        "(x**4 + y**4)/4 - (A*x**2 + B*y**2)/2 + C*x*y + D*x**2*y**2 - g*x - h*y",
        "A = 1; B = 1; C = 0; D = 0; g = 0; h = 0",
        "x = {}; y = {}",
    )
)


@settings(max_examples=12)
@example(137)  # a branch bulges out of the box that holds its two ends
@given(st.integers(0, 10**6))
def test_the_equilibrium_is_the_lowest_point_and_each_change_has_its_transition(seed):
    drawn = np.random.default_rng(seed).uniform([0.3, 0.3, -0.8, 0.1, -0.3], [1.5, 1.5, 0.8, 0.7, 0.3])
    A, B, C, D, g = drawn = drawn.round(3).tolist()
    values, fields = dict(zip("ABCDg", drawn, strict=True)), np.linspace(-0.99, 1, 40)
    every, transitions = MODEL.sweep("h", fields, values, all=True), MODEL.critical("h", -0.99, 1, values)
    _, best, counts = np.unique(every["h"], return_index=True, return_counts=True)
    x, y = np.meshgrid(*[np.linspace(-2.5, 2.5, 101)] * 2)
    height = (x**4 + y**4) / 4 - (A * x**2 + B * y**2) / 2 + C * x * y + D * x**2 * y**2 - g * x
    assert (every["free_energy"][best] <= [(height - h * y).min() + 1e-9 for h in fields]).all()
    assert (counts % 2 == 1).all()  # Morse's count, for a surface that rises on all sides
    assert transitions.answered

    def cells(kind):
        return {np.searchsorted(fields, point["h"]) - 1 for point in transitions if point.kind == kind}

    assert set(np.flatnonzero(np.diff(counts))) <= cells("spinodal")
    assert set(np.flatnonzero(np.diff(every["y"][best]) > 0.9)) <= cells("first_order")
