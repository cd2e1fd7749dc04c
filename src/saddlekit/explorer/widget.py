"""`model.explore()`: sliders for the parameters, over the branches and their transitions."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import ipywidgets as widgets
import numpy as np

from saddlekit.errors import InputError, NoAnswer, SaddlekitError
from saddlekit.explorer.canvas import Canvas, View
from saddlekit.explorer.controls import Control, controls, short
from saddlekit.explorer.turns import Turns
from saddlekit.results.digits import decimal
from saddlekit.results.plots.columns import Names
from saddlekit.results.point import Point
from saddlekit.results.points import Series, Sweepable
from saddlekit.results.table import Cell, Table
from saddlekit.symbolic.language.setting import Values, parameter_name, setting

POINTS, POINTS_WITH_AVERAGES = 160, 60
BETWEEN_TRANSITIONS = 12  # points at least
MOST_PANELS = 6
SHOWN_DIGITS = 8


class Explorer(widgets.VBox):
    """`sliders[name]` is a parameter's slider. `sweep`, `transitions` and `point` are what is on show."""

    def __init__(self, model: Sweepable, along: Sequence[Any], y: Names, given: Mapping[str, Any]) -> None:
        spec = model.spec
        if not spec.parameters:
            raise InputError(f"{spec.origin} has no parameters to explore")
        self.model = model
        if len(along) == 2 or len(along) > 4:
            raise InputError('give the axis as a name, or with its range: explore("alpha", 0.1, 3)')
        over = parameter_name(spec, along[0] if along else spec.thermal or next(iter(spec.parameters)))
        starts: dict[str, Any] = {}
        ranges = {over: along[1:]} if along[1:] else {}
        for key, entry in given.items():
            name, is_range = parameter_name(spec, key), isinstance(entry, tuple | list)
            if is_range and name in ranges:
                raise InputError(f"the range of {name} is given twice")
            (ranges if is_range else starts)[name] = entry
        self._controls = controls(spec, starts, ranges)
        self.sliders = {name: control.slider for name, control in self._controls.items()}
        names = _plotted(model, y)
        self.axis = _small(widgets.Dropdown(options=list(spec.parameters), value=over, description="along"))
        self.ends = [_small(widgets.FloatText(description=word)) for word in ("from", "to")]
        options = list(dict.fromkeys([*names, *spec.quantities]))
        self.panels = [_small(widgets.Dropdown(options=options, value=k, description="show")) for k in names]
        self.logarithmic = widgets.Checkbox(description="log", indent=False, layout={"width": "4em"})
        self.image = widgets.Image(format="png", layout={"max_width": "100%", "align_self": "flex-start"})
        self.readout = widgets.HTML(layout={"align_self": "flex-start"})
        self.readout.add_class("jp-RenderedHTMLCommon")  # the theme's style for tables
        self._canvas = Canvas(len(names))
        self._solved: Any = None  # the question that `sweep` and `transitions` answer
        self._show_span()
        self._redraw()  # a mistake in the arguments is raised here; later ones go to the readout

        menus = widgets.HBox(
            [self.axis, *self.ends, *self.panels, self.logarithmic], layout={"flex_flow": "row wrap"}
        )
        super().__init__([*(c.row for c in self._controls.values()), menus, self.image, self.readout])
        turns = Turns(self._react)
        rows = (widget for control in self._controls.values() for widget in control.row.children)
        for widget in (*rows, *menus.children):
            widget.observe(turns, "value")

    @property
    def values(self) -> Values:
        """The sliders' setting, as `model.solve` takes it."""
        return {name: control.value for name, control in self._controls.items()}

    @property
    def _along(self) -> Control:
        return self._controls[self.axis.value]

    def _react(self, changes: list[Any]) -> None:
        moved = {change.owner for change in changes}
        for control in self._controls.values():
            if control.tie and control.slider in moved:
                control.tie.value = False
        try:
            if self.axis in moved:
                self._show_span()
            elif moved.intersection(self.ends):
                self._along.set_span(*(box.value for box in self.ends))
            self._redraw()
        except BaseException as error:
            # A callback's error goes to a log that nobody sees, and the old curves would pass for new.
            self.image.layout.visibility = "hidden"
            reason = "interrupted" if isinstance(error, KeyboardInterrupt) else error
            self.readout.value = Table((), (), notes=[f"not redrawn: {reason}"]).html()
            if not isinstance(error, SaddlekitError | KeyboardInterrupt):
                raise
        else:
            self.image.layout.visibility = "visible"

    def _show_span(self) -> None:
        for box, end in zip(self.ends, self._along.span, strict=True):
            box.value, box.step = end, self._along.slider.step

    def _redraw(self) -> None:
        values, along = self.values, self._along
        if followers := [control for control in self._controls.values() if control.follows]:
            known = setting(self.model.spec, values).values
            for control in followers:
                control.show(float(known[control.name]))
        others = {name: value for name, value in values.items() if name != along.name}
        if self._solved != (question := (along.name, along.span, others)):
            self._solved = None
            self._solve(along, others)
            self._solved = question
        self.point = self.model.solve(values)
        names = [panel.value for panel in self.panels]
        view = View(along.span, along.is_log, self.logarithmic.value)
        self.image.value = self._canvas.picture(self.sweep, self.transitions, self.point, names, view)
        self.readout.value = self._table(names).html()

    def _solve(self, along: Control, others: Values) -> None:
        count = POINTS_WITH_AVERAGES if self.model.has_averages else POINTS
        grid = (np.geomspace if along.is_log else np.linspace)(*along.span, count + 1)
        # On its own bound a parameter needs equations of its own, and is often singular.
        inside = [short(value) for value in grid if value not in along.bounds]
        self.transitions: Sequence[Point] = ()
        try:
            self.transitions = self.model.critical(along.name, inside[0], inside[-1], others)
            self._notes = [] if self.transitions else ["no transition in this range"]
        except NoAnswer as error:
            self._notes = [str(error)]
        # Branches may live only between two transitions that the grid would step over.
        for low, high in pairwise(float(point[along.name]) for point in self.transitions if point.answered):
            if np.ptp(np.searchsorted(grid, [low, high])) < BETWEEN_TRANSITIONS:
                inside += map(short, np.linspace(low, high, BETWEEN_TRANSITIONS + 2)[1:-1])
        self.sweep: Series = self.model.sweep(along.name, sorted(set(inside)), others, all=True, workers=1)
        if gaps := self.sweep[along.name][np.isnan(self.sweep["free_energy"])].tolist():
            self._notes.append(f"no answer at {len(gaps)} of the points, from {gaps[0]:g} to {gaps[-1]:g}")

    def _table(self, names: list[str]) -> Table:
        columns = [k for k in dict.fromkeys([self.sweep.over, *names]) if k in self.sweep.names]
        labelled = [("at the sliders", self.point)]
        for point in self.transitions:
            labelled += [(point.kind.replace("_", " "), point)]
            labelled += [("coexists with", point.coexisting)] if point.coexisting else []
        rows: list[list[Cell]] = [
            [label, *(decimal(point[k], SHOWN_DIGITS) if k in point.values else None for k in columns)]
            for label, point in labelled
        ]
        reasons = [f"{label}: {point.reason}" for label, point in labelled if not point.answered]
        return Table(["", *columns], rows, notes=[*reasons, *self._notes])

    def __repr__(self) -> str:
        return f"Explorer along {self.axis.value}, with sliders for {', '.join(self.sliders)}"

    def _repr_mimebundle_(self, **keys: Any) -> dict[str, Any]:
        """With the picture, for viewers that run no widgets."""
        return super()._repr_mimebundle_(**keys) | {"image/png": base64.b64encode(self.image.value).decode()}


def _plotted(model: Sweepable, y: Names) -> list[str]:
    spec = model.spec
    if y is None:
        # Many order parameters are mostly conjugates, and then an observable says more.
        first = next(iter(spec.observables if len(spec.order) > 3 and spec.observables else spec.order))
        return [first, "heat_capacity" if spec.thermal else "free_energy"]
    names = [str(name) for name in (y if isinstance(y, list | tuple) else [y])]
    if not 1 <= len(names) <= MOST_PANELS:
        raise InputError(f"y names from 1 to {MOST_PANELS} quantities, not {len(names)}")
    return names


def _small(widget: widgets.Widget) -> widgets.Widget:
    widget.style.description_width, widget.layout.width = (
        "3em",
        "13em" if isinstance(widget, widgets.Dropdown) else "9em",
    )
    return widget
