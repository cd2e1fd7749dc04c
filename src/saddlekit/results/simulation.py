"""Finite-size averages beside the theory."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from saddlekit.errors import InputError, NoAnswer, suggestion
from saddlekit.numeric.simulation import statistics
from saddlekit.results.base import Result
from saddlekit.results.simulation_estimate import THEORY_DIGITS, Estimate
from saddlekit.results.table import Cell, Table, numeral

EVOLUTION_DIGITS = 4  # state evolution stops once these have settled


class Exponent(NamedTuple):
    value: float
    error: float


@dataclass(frozen=True, repr=False)
class Simulation(Result):
    """`result["mse"]` is the estimate at the one size, or extrapolated to N = ∞ from several."""

    title: str
    values: dict[str, float]  # the parameters that stay fixed
    over: str | None  # the parameter that is swept, if any
    grid: np.ndarray
    sizes: tuple[int, ...]
    rows: np.ndarray  # M, by point and size
    samples: int
    seed: int
    # By point and size. After several sizes comes one more column, for N = ∞.
    measured: dict[str, Estimate]
    series: dict[str, np.ndarray]  # by point, the fitted coefficients of 1, 1/N and 1/N²
    paths: Estimate | None = None  # the error of message passing by point, size and step
    remarks: Sequence[str] = ()

    def __getitem__(self, name: str) -> Estimate:
        return self._find(name)[self._points, -1]

    @property
    def estimates(self) -> dict[str, Estimate]:
        return {name: self[name] for name in self.measured}

    def at(self, size: int) -> dict[str, Estimate]:
        """The estimates at one of the sizes."""
        return {name: found[self._points, self._column(size)] for name, found in self.measured.items()}

    def trajectory(self, size: int | None = None) -> Estimate:
        """The error of message passing from step 0, beside state evolution; by default at the largest N."""
        if self.paths is None:
            raise InputError("only message passing has a trajectory")
        return self.paths[self._points, self._column(size or self.sizes[-1])]

    @cached_property
    def tolerance(self) -> float:
        """The deviation that chance exceeds, anywhere in this result, in one run of a thousand."""
        count = sum(np.isfinite(estimate.deviation).sum() for estimate in self.estimates.values())
        return statistics.tolerance(self.samples, max(1, count))

    @property
    def rejected(self) -> list[str]:
        """The quantities that lie further from the theory than chance allows."""
        return [
            name for name, found in self.estimates.items() if np.any(abs(found.deviation) > self.tolerance)
        ]

    @property
    def agrees(self) -> bool | None:
        """Whether the theory lies within the errors; None if it is not rejected, but not all judged."""
        if self.rejected:
            return False
        return True if self._judged and not self._unjudged else None

    @property
    def _judged(self) -> bool:
        return any(np.isfinite(found.deviation).any() for found in self.estimates.values())

    @property
    def _unjudged(self) -> list[str]:
        """The quantities with samples and a theory, but somewhere no sound estimate."""
        return [
            name
            for name, found in self.measured.items()
            if np.any(np.isfinite(found.mean[:, 0] + found.theory[:, -1]) & ~found.reliable[:, -1])
        ]

    @property
    def answered(self) -> bool:
        return any(np.isfinite(estimate.mean).any() for estimate in self.measured.values())

    def exponent(self, name: str, *, logarithmic: bool = False, point: int = 0) -> Exponent:
        """Fit mean ∝ N^x, or mean = constant + x ln N if `logarithmic`, and give x with its error."""
        found = self._find(name)[point, : len(self.sizes)]
        if len(self.sizes) < 3:
            raise InputError("an exponent needs at least three sizes, so that the fit can be tested")
        if not np.all(found.reliable & (found.error > 0) & (logarithmic | (found.mean * found.mean[0] > 0))):
            raise NoAnswer(f"{name} has no reliable mean of one sign at every size")
        y, spread = (found.mean, found.error)
        if not logarithmic:
            y, spread = np.log(abs(y)), spread / abs(y)
        line, errors, holds = statistics.polynomial_fit(np.log(self.sizes), y, spread, 1)
        if not holds:
            raise NoAnswer(f"{name} follows no single {'logarithm' if logarithmic else 'power'} of N here")
        return Exponent(float(line[1]), float(errors[1]))

    def table(self) -> Table:
        several = len(self.sizes) > 1
        lead = [*self._swept, "quantity", *(["N"] if several else [])]
        rows: list[list[Cell]] = []
        for point, name, column, found in self._entries():
            size = [self._size_cell(column)] if several else []
            rows.append([*self._point_cell(point), name, *size, *found.shown()])
        if self.paths is not None and self.over is None:
            path, size = self.trajectory(), [self._size_cell(len(self.sizes) - 1)] if several else []
            for step in sorted({0, *np.geomspace(1, len(path.mean) - 1, 10).round().astype(int)}):
                rows.append([f"mse, step {step}", *size, *path[step].shown(EVOLUTION_DIGITS)])
        settings = [f"{name} = {value:.10g}" for name, value in self.values.items()]
        settings += [] if several else [f"N = {self.sizes[0]}"]
        settings += [f"M = {self.rows.flat[0]}"] if not several and np.ptp(self.rows) == 0 else []
        title = f"{self.title}: {', '.join(settings)}; {self.samples} samples, seed {self.seed}"
        return Table([*lead, "mean", "error", "theory", "deviation"], rows, title, self.notes)

    def data(self) -> Table:
        def line(point: int, name: str, column: int, step: int | None, found: Estimate) -> list[Cell]:
            rows = numeral(self.rows[point, column]) if column < len(self.sizes) else None
            when = [] if self.paths is None else [None if step is None else numeral(step)]
            numbers = found.cells(THEORY_DIGITS if step is None else EVOLUTION_DIGITS).values()
            return [*self._point_cell(point), name, self._size_cell(column), rows, *when, *numbers]

        lines = [line(point, name, column, None, found) for point, name, column, found in self._entries()]
        if self.paths is not None:
            lines += [
                line(i, "mse", j, t, self.paths[i, j, t]) for i, j, t in np.ndindex(self.paths.mean.shape)
            ]
        step = [] if self.paths is None else ["step"]
        return Table(
            [*self._swept, "quantity", "N", "M", *step, "mean", "error", "theory", "deviation"], lines
        )

    def to_dict(self) -> dict[str, Any]:
        points = [self._point_dict(point) for point in range(len(self.rows))]
        run = {"samples": self.samples, "seed": self.seed, "extrapolated": len(self.sizes) > 1}
        body = points[0] if self.over is None else {"points": points}
        return {**body, **run, "agrees": self.agrees, "notes": self.notes}

    def draw(self, ax: Any, **options: Any) -> Any:
        from saddlekit.results.plots.simulation import draw

        return draw(self, ax, **options)

    @property
    def notes(self) -> list[str]:
        notes = list(self.remarks)
        finite = {name: found[:, : len(self.sizes)] for name, found in self.measured.items()}
        if names := [name for name, found in finite.items() if np.isnan(found.mean).any()]:
            notes.append(f"No finite value in some samples: {', '.join(names)}.")
        if names := [name for name, f in finite.items() if np.any(np.isfinite(f.mean) & ~f.reliable)]:
            notes.append(
                f"Rare samples rule {', '.join(names)}, where marked: the true mean may lie far off."
            )
        if names := [n for n, f in finite.items() if np.any(f.reliable.all(-1) & np.isnan(self[n].mean))]:
            notes.append(
                f"Not extrapolated, since no series in 1/N holds at these sizes: {', '.join(names)}."
            )
        if self._judged and not self.rejected:
            scope = (
                "" if self.agrees else f" where it can be judged (not for all of {', '.join(self._unjudged)})"
            )
            notes.append(
                f"The theory agrees{scope}: no deviation passes the {self.tolerance:.1f} that chance allows."
            )
        elif self.rejected:
            advice = "Try larger sizes." if self.sizes[1:] else "Give several sizes to remove it."
            notes.append(
                f"The theory misses {', '.join(self.rejected)} by more than the {self.tolerance:.1f} "
                f"standard errors that chance allows. It is wrong, or N is still felt. {advice}"
            )
        return notes

    def _point_dict(self, point: int) -> dict[str, Any]:
        def entry(found: Estimate, digits: int = THEORY_DIGITS) -> dict[str, Any]:
            return {**found.cells(digits), "reliable": found.reliable}

        def estimates(column: int) -> dict[str, Any]:
            return {name: entry(found[point, column]) for name, found in self.measured.items()}

        sizes = []
        for column, size in enumerate(self.sizes):
            sizes.append(
                {"size": size, "rows": int(self.rows[point, column]), "estimates": estimates(column)}
            )
            if self.paths is not None:
                steps = range(self.paths.mean.shape[-1])
                sizes[-1]["trajectory"] = [
                    entry(self.paths[point, column, t], EVOLUTION_DIGITS) for t in steps
                ]
        values = {**self.values, **dict.fromkeys(self._swept, self.grid[point])}
        return {
            "values": {k: numeral(v, 15) for k, v in values.items()},
            "estimates": estimates(-1),
            "sizes": sizes,
        }

    def _entries(self) -> Iterator[tuple[int, str, int, Estimate]]:
        for point in range(len(self.rows)):
            for name, found in self.measured.items():
                for column in range(found.mean.shape[1]):
                    yield point, name, column, found[point, column]

    def _find(self, name: str) -> Estimate:
        if name not in self.measured:
            raise InputError(f"{name!r} was not measured; {suggestion(str(name), self.measured)}")
        return self.measured[name]

    def _column(self, size: int) -> int:
        if size not in self.sizes:
            raise InputError(f"size {size} was not run; the sizes are {', '.join(map(str, self.sizes))}")
        return self.sizes.index(size)

    @property
    def _points(self) -> int | slice:
        return 0 if self.over is None else slice(None)

    @property
    def _swept(self) -> list[str]:
        return [] if self.over is None else [self.over]

    def _point_cell(self, point: int) -> list[Cell]:
        return [numeral(self.grid[point]) for _ in self._swept]

    def _size_cell(self, column: int) -> Cell:
        return numeral((*self.sizes, math.inf)[column])
