"""Drawing a sweep: its equilibrium or all its branches, and the transitions on them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any, Literal

import numpy as np

from saddlekit.errors import InputError, SaddlekitError
from saddlekit.numeric.equilibrium.ranking import STATES
from saddlekit.results.plots import joining
from saddlekit.results.plots.columns import (
    LEGEND,
    Columns,
    Names,
    axis_label,
    listed,
    panels,
    point_columns,
    scale_of,
    sweep_columns,
    title_of,
)
from saddlekit.results.plots.figure import Axes
from saddlekit.results.point import Point
from saddlekit.results.points import Series

MOST_PANELS = 4  # by default
SUSPECT_JUMP = 1.6  # times both neighbouring steps
MARKERS = {
    "first_order": ("s", "black"),
    "continuous": ("o", "black"),
    "spinodal": ("o", "white"),
    "boundary": ("s", "white"),
    "zero": ("D", "white"),
    "peak": ("^", "white"),
}
STYLES: tuple[dict[str, Any], ...] = (
    {"linestyle": "-", "linewidth": 1.8},
    {"linestyle": (0, (4, 2)), "linewidth": 1.3},
    {"linestyle": (0, (1, 1.6)), "linewidth": 1.1},
)  # one for each of STATES


def draw_sweep(
    sweep: Series,
    ax: Axes | None,
    x: str | None = None,
    y: Names = None,
    label: str | None = None,
    marks: Sequence[Point] | Literal[False] | None = None,
    **style: Any,
) -> Axes:
    """A panel for each quantity in `y`, or all of them on the given axes. `style` goes to matplotlib's lines.

    `marks` are the transitions to show. By default `critical` finds those of a branch plot, and checks
    what looks like a jump in any other; False goes by the stored values alone.
    """
    model, x = sweep.model, x or sweep.over
    names = listed(y) or _telling(sweep)[: MOST_PANELS if ax is None else 1]
    sweep, columns = sweep_columns(sweep, [x, *names])
    if marks is None:
        marks = _transitions(sweep, _nodes(sweep, columns, []))
    found = [point for point in marks or () if point.answered]
    states = [state for point in found for state in (point, point.coexisting) if state]
    marked = point_columns(model, states, list(columns))
    columns = {name: np.concatenate([values, marked[name]]) for name, values in columns.items()}
    kinds = np.array([point.kind for point in found for state in (point, point.coexisting) if state])
    nodes = _nodes(sweep, columns, states)
    jumps = None if marks is False else marked[sweep.over][kinds == "first_order"].tolist()
    paths = _paths(sweep, nodes, jumps)

    axes = panels(len(names), title_of(model, sweep.settings)) if ax is None else [ax] * len(names)
    is_shared, is_fresh = ax is not None and len(names) > 1, not axes[0].has_data()
    across = np.where(np.isfinite(columns[x]), columns[x], np.nan)
    for panel, name in zip(axes, names, strict=True):
        legend = ", ".join(filter(None, (label, axis_label(model, name) if is_shared else None)))
        values = _levelled(columns[name])
        _draw_paths(panel, across, values, paths, legend, style)
        _draw_marks(panel, across[len(sweep) :], values[len(sweep) :], kinds, x == sweep.over)
        panel.update_datalim(np.c_[across, np.ones_like(across)], updatey=False)  # gaps at the ends show too
        shown = names if is_shared else [name]
        panel.set(xlabel=axis_label(model, x), ylabel=axis_label(model, *shown))
        if is_fresh and scale_of(np.concatenate([columns[k][: len(sweep)] for k in shown])) == "log":
            panel.set_yscale("log")
        if is_fresh and np.nanmin(across, initial=1) > 0 and _is_geometric(across[: len(sweep)]):
            panel.set_xscale("log")
            panel.tick_params("x", which="minor", labelbottom=False)  # they would overlap
        if not np.isfinite(values).any():
            panel.text(0.5, 0.5, "no answer", ha="center", transform=panel.transAxes)
    _add_legend(axes[0], ax is None, sorted(paths) if sweep.has_all else [], kinds)
    return axes[0]


def _telling(sweep: Series) -> list[str]:
    """The quantities that say most. Many order parameters are mostly conjugates."""
    spec = sweep.model.spec
    extra = [name for name in sweep.names if name not in (*spec.parameters, *spec.quantities)]
    order = spec.order if len(spec.order) <= 3 or not spec.observables else ()
    thermal = ("energy", "entropy") if spec.thermal else ()
    distinct: dict[bytes, str] = {}
    for name in (*extra, *spec.observables, *order, "free_energy", *thermal):
        distinct.setdefault(np.array(sweep[name], float).tobytes(), name)
    return list(distinct.values())


def _nodes(sweep: Series, columns: Columns, marks: Sequence[Point]) -> joining.Nodes:
    spec = sweep.model.spec
    limits = [point.limit for point in (*sweep, *marks)] if spec.limits else [""] * len(columns[sweep.over])
    return joining.Nodes(
        columns[sweep.over],
        joining.places([columns[name] for name in spec.order]),
        np.unique(limits, return_inverse=True)[1],
        np.logical_or.reduce([~np.isnan(columns[name]) for name in (*spec.order, "free_energy")]),
        len(sweep),
    )


def _transitions(sweep: Series, nodes: joining.Nodes) -> Sequence[Point] | Literal[False]:
    suspects = nodes.x
    if not sweep.has_all:
        edges = [
            nodes.x[np.take(curve, [step - 1, step + 2], mode="clip")]
            for curve in joining.single(nodes)
            for step in np.flatnonzero(joining.steepness(nodes, curve) > SUSPECT_JUMP)
        ]
        suspects = np.ravel(edges)
    if not len(suspects):
        return False
    try:
        found = sweep.model.critical(sweep.over, suspects.min(), suspects.max(), sweep.settings)
    except SaddlekitError:
        return False
    if sweep.has_all:
        return found
    return found.answered and [point for point in found if point.kind == "first_order"]


def _paths(sweep: Series, nodes: joining.Nodes, jumps: list[float] | None) -> dict[int, list[list[int]]]:
    """The stretches of curve in each state. A step between two states counts as the less stable."""
    if not sweep.has_all:
        pieces = [p for curve in joining.single(nodes) for p in joining.without_jumps(nodes, curve, jumps)]
        return {0: joining.completed(nodes, pieces, False)}
    ranks = [STATES.index(point.state) if point.answered else 0 for point in sweep]
    ranks += [0] * (len(nodes.x) - len(ranks))
    paths: dict[int, list[list[int]]] = {}
    pieces = [p for curve in joining.branches(nodes) for p in _parted(nodes, curve, ranks, jumps or [])]
    for curve in joining.completed(nodes, pieces, True):
        if len(curve) == 1:
            paths.setdefault(ranks[curve[0]], []).append(curve)
        for rank, run in groupby(pairwise(curve), lambda step: max(ranks[step[0]], ranks[step[1]])):
            steps = list(run)
            paths.setdefault(rank, []).append([steps[0][0], *(end for _, end in steps)])
    return paths


def _parted(nodes: joining.Nodes, curve: list[int], ranks: list[int], jumps: list[float]) -> list[list[int]]:
    """A hysteresis loop within one step of the grid leaves two equilibria that look like one branch."""
    x, is_best = nodes.x[curve], np.take(ranks, curve) == 0
    slack = 1e-9 * np.diff(x)
    across = np.any([(x[:-1] + slack < jump) & (jump < x[1:] - slack) for jump in jumps], axis=0)
    return joining.cut(curve, np.flatnonzero(across & is_best[:-1] & is_best[1:]).tolist())


def _levelled(values: np.ndarray) -> np.ndarray:
    """Without infinities, and without the rounding noise of a constant, which the axis would magnify."""
    finite = values[np.isfinite(values)]
    is_constant = len(finite) and np.ptp(finite) <= 1e-10 * abs(finite).max()
    return np.where(np.isfinite(values), finite[0] if is_constant else values, np.nan)


def _is_geometric(x: np.ndarray) -> bool:
    x = np.unique(x[np.isfinite(x)])
    if len(x) < 3 or x[-1] < 10 * x[0]:
        return False
    steps = np.diff(np.log(x))
    return bool(steps.max() < 2.5 * steps.min()) or np.median(x) < x[-1] / 100


def _draw_paths(
    ax: Axes,
    x: np.ndarray,
    y: np.ndarray,
    paths: dict[int, list[list[int]]],
    label: str,
    style: dict[str, Any],
) -> None:
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    style = normalize_kwargs(style, Line2D)
    if unknown := [key for key in style if not hasattr(Line2D, f"set_{key}")]:
        raise InputError(f"unknown plot option {unknown[0]!r}; use x, y, label, marks or a line property")
    for rank, curves in sorted(paths.items()):
        pieces: dict[bytes, np.ndarray] = {}
        for curve in curves:  # mirror images coincide in even quantities, and would fill each other's dashes
            piece = np.array([[*x[curve], np.nan], [*y[curve], np.nan]])
            pieces.setdefault(np.ldexp(np.frexp(piece)[0].round(6), np.frexp(piece)[1]).tobytes(), piece)
        across, up = np.hstack([np.empty((2, 0)), *pieces.values()])
        shown = np.isfinite(across + up)
        alone = shown & ~np.roll(shown, 1) & ~np.roll(shown, -1)
        dots = {"marker": ".", "markevery": alone.tolist()} if alone.any() and "marker" not in style else {}
        (line,) = ax.plot(across, up, label=label or None, **(STYLES[rank] | dots | style))
        style, label = style | {"color": line.get_color()}, ""


def _draw_marks(ax: Axes, x: np.ndarray, y: np.ndarray, kinds: np.ndarray, with_rules: bool) -> None:
    for kind in dict.fromkeys(kinds):
        ax.plot(x[kinds == kind], y[kinds == kind], **_mark_style(kind), zorder=3, gid=kind)
    for place in np.unique(x[(kinds == "first_order") | np.isnan(y)]) if with_rules else ():
        ax.axvline(place, color="0.75", linewidth=0.6, zorder=0)


def _mark_style(kind: str) -> dict[str, Any]:
    marker, face = MARKERS[kind]
    return {"linestyle": "none", "marker": marker, "color": "black", "markerfacecolor": face, "markersize": 5}


def _add_legend(ax: Axes, is_own: bool, ranks: list[int], kinds: np.ndarray) -> None:
    from matplotlib.lines import Line2D

    handles = ax.get_legend_handles_labels()[0]
    handles += [Line2D([], [], color="0.25", label=STATES[k], **STYLES[k]) for k in ranks if ranks != [0]]
    handles += [Line2D([], [], label=k.replace("_", " "), **_mark_style(k)) for k in dict.fromkeys(kinds)]
    if handles and is_own and (ranks or len(kinds)):
        columns = len(handles) if len(handles) <= ax.figure.figure.get_figwidth() else 3
        ax.figure.legend(
            handles=handles, loc="outside lower center", ncols=columns, columnspacing=1, **LEGEND
        )
    elif handles:
        ax.legend(handles=handles, **LEGEND)
