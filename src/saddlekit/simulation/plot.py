"""Drawing a simulation: against the swept parameter, the step of message passing, or else 1/N."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from saddlekit.errors import InputError
from saddlekit.results.plots.columns import listed, panels, scale_of
from saddlekit.results.plots.figure import COLOURS, plain
from saddlekit.simulation.estimate import Estimate, Measurements

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

MOST_PANELS = 6


def draw(result: Measurements, ax: Axes | None, y: str | Sequence[str] | None = None) -> Axes:
    """A panel for each quantity in `y`, or the first of them on the given axes."""
    names = listed(y)
    if ax is not None and len(names) > 1:
        raise InputError("one set of axes takes one quantity; leave out `ax` to get a panel for each")
    for name in names:
        result[name]
    if not names:
        names = [name for name, found in result.measured.items() if np.isfinite(found.mean).any()] or ["mse"]
        single = ax is not None or result.paths is not None
        names = (["mse"] if "mse" in names else names[:1]) if single else names[:MOST_PANELS]
    axes = panels(len(names), result.title) if ax is None else [ax]
    for panel, name in zip(axes, names, strict=False):
        if result.over is not None:
            _against_parameter(panel, result, result.measured[name])
        elif result.paths is not None and name == "mse":
            _against_step(panel, result)
        else:
            _against_size(panel, result, result.measured[name][0], result.series[name][0])
        panel.set_ylabel(name)
    entries = {label: h for p in axes for h, label in zip(*p.get_legend_handles_labels(), strict=True)}
    if len(names) == 1:
        axes[0].legend(entries.values(), entries, frameon=False, fontsize="small")
    else:
        axes[0].figure.legend(entries.values(), entries, loc="outside lower center", ncols=6, frameon=False)
    return axes[0]


def points(ax: Axes, x: ArrayLike, y: ArrayLike, error: ArrayLike, colour: str, label: str) -> None:
    ax.errorbar(x, y, error, fmt="o", markersize=3.5, elinewidth=1, color=colour, label=label)


def _estimates(ax: Axes, x: np.ndarray, found: Estimate, colour: str, label: str) -> None:
    """Means that rare samples rule are hollow, and have no bar."""
    sound = found.reliable
    points(ax, x[sound], found.mean[sound], found.error[sound], colour, label)
    if (rare := ~sound & np.isfinite(found.mean)).any():
        ax.plot(x[rare], found.mean[rare], "o", ms=3.5, color=colour, mfc="none", label="rare samples")


def _against_parameter(ax: Axes, result: Measurements, found: Estimate) -> None:
    order = np.argsort(result.grid)
    x = result.grid[order]
    ax.plot(x, found.theory[order, -1], color="black", linewidth=1, label="theory")
    for (column, size), colour in zip(enumerate(result.sizes), cycle(COLOURS)):
        _estimates(ax, x, found[order, column], colour, f"N = {size}")
    means = found.mean[:, : len(result.sizes)]
    ax.set(xlabel=plain(str(result.over)), xscale=scale_of(x), yscale=scale_of(means))


def _against_step(ax: Axes, result: Measurements) -> None:
    predicted = result.trajectory().theory
    steps = np.arange(len(predicted))
    ax.plot(steps, predicted, color="black", linewidth=1, label="state evolution")
    for size, colour in zip(result.sizes, cycle(COLOURS)):
        _estimates(ax, steps, result.trajectory(size), colour, f"message passing, N = {size}")
    ax.set(xlabel="step", yscale=scale_of(predicted))
    if ax.get_yscale() == "log":  # exact recovery would stretch the axis down to the rounding error
        ax.set_ylim(np.nanmin(predicted) / 3, np.nanmax(predicted) * 2)
    ax.locator_params(axis="x", integer=True)


def _against_size(ax: Axes, result: Measurements, found: Estimate, series: np.ndarray) -> None:
    count = len(result.sizes)
    x = 1 / np.array(result.sizes)
    if np.isfinite(found.theory[-1]):
        ax.axhline(found.theory[-1], color="black", linewidth=1, label="theory")
    if np.any(abs(found.theory - found.theory[-1]) > 0):
        ax.plot(x, found.theory[:count], "k_", markersize=12, label="theory at M/N")
    _estimates(ax, x, found[:count], COLOURS[0], "simulation")
    if count > 1 and np.isfinite(found.mean[-1]):
        points(ax, 0, found.mean[-1], found.error[-1], COLOURS[1], "extrapolated")
        fine = np.linspace(0, x.max())
        ax.plot(fine, np.polyval(series[::-1], fine), "--", color=COLOURS[1], linewidth=0.8)
    ax.set(xlabel="1/N", xlim=(-0.06 * x.max(), 1.1 * x.max()))
    ax.locator_params(axis="x", nbins=5)
