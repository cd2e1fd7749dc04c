"""A slider for each parameter, with a range that suits its default and its bounds."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets
from sympy import Expr

from saddlekit.errors import InputError
from saddlekit.questions.grid import interval
from saddlekit.symbolic.language.setting import Value, Values, exact_value, setting
from saddlekit.symbolic.language.spec import Spec


class Control:
    """A parameter that is an expression in others follows them, until its own slider is moved."""

    def __init__(
        self, name: str, about: str, slider: widgets.FloatSlider, start: Expr, bounds: tuple[float, float]
    ) -> None:
        self.name, self.slider, self.bounds = name, slider, bounds
        self.start, self.start_position = start, slider.value
        self.tie = (
            widgets.Checkbox(True, description=f"= {start}", indent=False) if start.free_symbols else None
        )
        slider.description, slider.tooltip, slider.readout_format = name, about or name, ".4g"
        slider.style.description_width, slider.layout.width = "8em", "28em"
        self.row = widgets.HBox([slider, *filter(None, [self.tie])])

    @property
    def follows(self) -> bool:
        return bool(self.tie and self.tie.value)

    @property
    def value(self) -> Value:
        """Exact: the value given at the start, or the short decimal that the slider shows."""
        if self.follows or (not self.tie and self.slider.value == self.start_position):
            return self.start
        return short(self.slider.value)

    @property
    def is_log(self) -> bool:
        return isinstance(self.slider, widgets.FloatLogSlider)

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.slider.min, self.slider.max
        return (short(10**low), short(10**high)) if self.is_log else (low, high)

    def set_span(self, low: float, high: float) -> None:
        _check_span(self.name, low, high, self.bounds, self.is_log)
        if self.is_log:
            low, high = math.log10(low), math.log10(high)
        self.slider.max = max(high, self.slider.max)  # so that the ends never cross
        self.slider.min, self.slider.max, self.slider.step = low, high, _step(low, high)

    def show(self, value: float) -> None:
        """Move the slider after the parameters that this one follows."""
        low, high = self.span
        if not low <= value <= high and (value > 0 or not self.is_log):
            self.set_span(min(low, value), max(high, value))
        self.slider.value = value


def short(value: float) -> float:
    """A slider's steps add up to numbers like 0.30000000000000004."""
    return float(f"{value:.12g}")


def controls(spec: Spec, given: Values, ranges: Mapping[str, Any]) -> dict[str, Control]:
    """`given` are first values, and a range is (low, high), (low, high, step) or (low, high, "log")."""
    spans = {name: _given_span(spec, name, entry) for name, entry in ranges.items()}
    starts = {name: p.value for name, p in spec.parameters.items()}
    starts |= {name: exact_value(spec, name, entry) for name, entry in given.items()}
    for name, start in starts.items():
        if start is None or (name in spans and start.is_number):
            low, high = spans.get(name) or _span(1.0, *spec.parameters[name].span({}))
            if start is None or not low <= start <= high:
                middle = math.sqrt(low * high) if "log" in ranges.get(name, ()) else (low + high) / 2
                starts[name] = exact_value(spec, name, short(middle))
    values = setting(spec, starts).values

    made = {}
    for name, parameter in spec.parameters.items():
        value, bounds = float(values[name]), spec.parameters[name].span(values)
        low, high = spans.get(name) or _span(value, *bounds)
        step = (*ranges.get(name, ()), None, None, None)[2]
        if step == "log":
            low, high = math.log10(low), math.log10(high)
            slider = widgets.FloatLogSlider(value, min=low, max=high, step=(high - low) / 100)
        else:
            is_whole = parameter.symbol in spec.exponents and values[name].is_Integer and low == int(low)
            step = step or (1 if is_whole else _step(low, high))
            slider = widgets.FloatSlider(value, min=low, max=high, step=step)
        made[name] = Control(name, parameter.about, slider, starts[name], bounds)
    return made


def _given_span(spec: Spec, name: str, entry: Any) -> tuple[float, float]:
    is_step = len(entry) == 3 and (entry[2] == "log" or (isinstance(entry[2], int | float) and entry[2] > 0))
    if len(entry) != 2 and not is_step:
        raise InputError(f'{name}: a range is (low, high), (low, high, step) or (low, high, "log")')
    low, high = map(float, interval(spec, name, *entry[:2]))
    _check_span(name, low, high, spec.parameters[name].span({}), "log" in entry)
    return low, high


def _check_span(name: str, low: float, high: float, bounds: tuple[float, float], is_log: bool) -> None:
    if not 0 < high - low < math.inf:
        raise InputError(f"the range of {name} must ascend, but runs from {low:g} to {high:g}")
    if low < bounds[0] or high > bounds[1]:
        raise InputError(f"the range of {name} must lie within its bounds, {bounds[0]:g} to {bounds[1]:g}")
    if is_log and low <= 0:
        raise InputError(f"a logarithmic range of {name} must lie above 0")


def _span(value: float, least: float, most: float) -> tuple[float, float]:
    """Out to a few times the value, and across zero only where the value gives no sign."""
    if math.isfinite(most - least) and most - least <= 100 * max(abs(value), 1):
        return least, most
    value = min(max(value, least), most)
    reach = float(f"{max(4 * abs(value), min(10 * abs(value), 1)) or 1:.2g}")
    return max(least, 0.0 if value > 0 else -reach), min(most, 0.0 if value < 0 else reach)


def _step(low: float, high: float) -> float:
    return 10.0 ** math.floor(math.log10((high - low) / 50))
