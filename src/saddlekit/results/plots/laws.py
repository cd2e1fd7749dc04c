"""Drawing scaling laws, each beside computed values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import mpmath
import numpy as np

from saddlekit.errors import InputError, suggestion
from saddlekit.results.plots.columns import LEGEND, axis_label, listed, panels

if TYPE_CHECKING:
    from saddlekit.numeric.scaling import Law
    from saddlekit.results.laws import Laws

MOST_PANELS = 4  # by default
DEPTHS = (1, 2, 3, 4, 6, 8)  # t = 10^−depth


def draw_laws(laws: Laws, ax: Any, y: str | Sequence[str] | None = None) -> Any:
    """A panel for each quantity in `y`, or all on the given axes. A power is shown without its constant."""
    model, spec = laws.model, laws.model.spec
    order = spec.order if len(spec.order) <= 3 or not spec.observables else ()
    ranked = dict.fromkeys([*spec.observables, *order, *(k for k in spec.quantities if k not in spec.order)])
    varying = [name for name in ranked if (law := laws.laws[name]) and law.amplitude]
    names = listed(y) or (varying or list(ranked))[: MOST_PANELS if ax is None else 1]
    if unknown := [name for name in names if name not in laws.laws]:
        raise InputError(f"unknown quantity {unknown[0]!r}; {suggestion(unknown[0], laws.laws)}")
    axes = panels(len(names), model.title) if ax is None else [ax] * len(names)
    is_shared = ax is not None and len(names) > 1
    drawn = [_draw_law(laws, name, panel) for panel, name in zip(axes, names, strict=True)]
    for panel, own in zip(axes, drawn, strict=True):
        labels, are_powers = zip(*(drawn if is_shared else [own]), strict=True)
        panel.set(xscale="log", yscale="log" if all(are_powers) else "linear", ylabel=", ".join(labels))
        panel.set_xlabel(
            "$t$ = " + axis_label(model, str(laws.approach).removeprefix("t = ").removesuffix(" → 0"))
        )
        panel.legend(**LEGEND)
    return axes[0]


def _draw_law(laws: Laws, name: str, ax: Any) -> tuple[str, bool]:
    """Returns the axis label, and whether the law is a power."""
    law, symbol = laws.laws[name], axis_label(laws.model, name)
    is_power = bool(law and law.amplitude and (law.exponent or law.log_power < 0))
    constant = (law.constant or 0) if law else 0
    offset = constant if is_power else 0
    with mpmath.workdps(laws.digits + 100):
        # A constant that is known to fewer digits than the gap to it would show as a floor.
        floor = abs(offset) * mpmath.mpf(10) ** -(laws.digits + 8)
        gaps = [np.nan if (v := laws.curve(name, depth)) is None else v - offset for depth in DEPTHS]
        values = np.array([gap if abs(gap) >= floor else np.nan for gap in gaps], float)
    t = np.logspace(-DEPTHS[0], -DEPTHS[-1], 60)
    predicted = _varying(law, t) + float(constant - offset) if law else np.full(len(t), np.nan)
    if is_power:
        values, predicted = abs(values), abs(predicted)
    (dots,) = ax.plot(10.0 ** -np.array(DEPTHS), values, "o", markersize=4, label=f"{symbol}, computed")
    ax.plot(t, predicted, color=dots.get_color(), linewidth=1, label=_formula(laws, name))
    if offset:
        symbol = f"|{symbol} − limit|"
    elif is_power and law and _varying(law, t)[0] < 0:
        symbol = f"|{symbol}|"
    return symbol, is_power


def _varying(law: Law, t: np.ndarray) -> np.ndarray:
    is_whole = isinstance(law.log_power, Fraction) and law.log_power.denominator == 1
    logarithm = np.log(t) if is_whole else -np.log(t)
    return float(law.amplitude) * t ** float(law.exponent) * logarithm ** float(law.log_power)


def _formula(laws: Laws, name: str) -> str:
    """With its long decimals cut short."""
    return re.sub(r"\d+\.\d{5,}(e[-+]?\d+)?", lambda match: f"{float(match[0]):.4g}", laws.formula(name))
