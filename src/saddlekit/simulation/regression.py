"""Simulations of Bayesian linear regression, in the canonical and the microcanonical ensemble."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from saddlekit.errors import InputError, NoAnswer
from saddlekit.numeric.parallel import Workers
from saddlekit.numeric.simulation import states
from saddlekit.numeric.simulation.regression import QUANTITIES, Regression
from saddlekit.simulation.declaration import Declaration
from saddlekit.simulation.estimate import with_error
from saddlekit.simulation.places import Places
from saddlekit.simulation.result import Simulation
from saddlekit.simulation.study import Study

RANGE = 1e30  # noise widths and β stay within this factor of 1, so that float64 holds their powers
WINDOW = 4  # the singularity is felt within this many rows of M = N


class Canonical(Study):
    names: Sequence[str] = QUANTITIES

    def __init__(self, declaration: Declaration, workers: Workers) -> None:
        super().__init__(declaration, workers)
        sigma = declaration.expression("assumed_noise")
        defaults = {"assumed_noise": sigma, "true_noise": sigma, "tempering": "1"}
        self.expressions = {key: declaration.expression(key, text) for key, text in defaults.items()}
        self.laws = declaration.theory(QUANTITIES)
        self.points = cache(self._points)

    def _points(self, places: Places) -> np.ndarray:
        """σ, ς and β at each point."""
        columns = [places.evaluate(text) for text in self.expressions.values()]
        for (key, text), column in zip(self.expressions.items(), columns, strict=True):
            zero = "" if key == "tempering" else "be 0 or "
            for value in column:
                if not (1 / RANGE <= value <= RANGE or (zero and value == 0)):
                    raise InputError(
                        f"to simulate, {text} must {zero}lie in {1 / RANGE:g} to {RANGE:g}, not {value:g}"
                    )
        return np.stack(columns, axis=1)

    def experiment(self, places: Places, points: Sequence[int], size: int, rows: int) -> Regression:
        return Regression(size, rows, _tuples(self.points(places)[points]))

    def theory(self, places: Places) -> np.ndarray:
        self.points(places)  # bad values are refused before anything is solved
        return self.predicted(places, self.laws)[:, 0]

    def asymptotic(self, places: Places, size: int, rows: np.ndarray) -> np.ndarray:
        sigma, _, beta = self.points(places).T
        outside = np.hypot(rows - size, 2 * size * sigma / np.sqrt(beta)) >= WINDOW
        if not outside.all():
            self.remarks.append(
                "Where M is within a few rows of N and N·σ is small, N rounds the singularity before the "
                "noise does. The theory is for N·σ ≫ 1, and corrections are no series in 1/N."
            )
        return outside[:, None] | np.isin(self.names, ("m", "q", "Q"))

    def concluded(self, result: Simulation, places: Places) -> Simulation:
        """For σ → 0 at M = N the energy is ½ ln(2πe σ²/σ_N), where σ_N is the noise that matches N."""
        sigma, varsigma, beta = self.points(places)[0]
        matched = sigma == varsigma and beta == 1
        if (
            matched
            and not result.over
            and np.all(result.rows == result.sizes)
            and sigma * result.sizes[-1] < 1e-3
        ):
            with suppress(InputError, NoAnswer):
                slope, error = result.exponent("energy", logarithmic=True)
                exponent = " ± ".join(with_error(2 * slope, 2 * error))
                remark = (
                    f"By the energy's growth with ln N, the rounding reaches to σ ∝ N^−x, x = {exponent}."
                )
                return replace(result, remarks=[*result.remarks, remark])
        return result


class Microcanonical(Canonical):
    """The density of states of drawn data, at the losses that the theory pairs with each β."""

    names = states.QUANTITIES
    default_size, default_samples = (50, 100, 200), 50  # the slope scatters too little to hide its 1/N

    def __init__(self, declaration: Declaration, workers: Workers) -> None:
        super().__init__(declaration, workers)
        if "loss" not in self.laws:
            raise InputError(
                "the microcanonical ensemble needs the model's `loss`, as in tempered_regression"
            )
        alpha, beta = declaration.expression("ratio"), self.expressions["tempering"]
        loss, free_energy = self.laws["loss"], self.laws["free_energy"]
        laws = {"loss": loss, "entropy": f"({alpha})*(({beta})*({loss}) - ({free_energy}))", "slope": beta}
        if declaration.parameter("tempering"):
            laws["curvature"] = f"1/diff({loss}, {beta})"
        self.transform = cache(lambda places: self.solutions(places, laws)[:, 0])

    def experiment(self, places: Places, points: Sequence[int], size: int, rows: int) -> Regression:
        table = np.column_stack([self.points(places)[:, :2], self.transform(places)[:, 0]])
        return states.States(size, rows, _tuples(table[points]))

    def theory(self, places: Places) -> np.ndarray:
        if not self.points(places)[:, 0].all():
            raise InputError(f"the loss is infinite when {self.expressions['assumed_noise']} is 0")
        found = self.transform(places)
        return np.pad(found[:, 1:], [(0, 0), (0, 4 - found.shape[1])], constant_values=np.nan)

    def concluded(self, result: Simulation, places: Places) -> Simulation:
        losses = self.transform(places)[:, 0]
        remark = (
            "The entropy is S(e), its slope S′/α is β, and its curvature S″/α is negative where S is concave."
        )
        result = replace(result, title=f"{result.title}, microcanonical", remarks=[remark, *result.remarks])
        if result.over is None:
            return replace(result, values={**result.values, "loss": losses[0]})
        is_thermal = result.over == self.declaration.parameter("tempering")
        return replace(result, over="loss", grid=losses) if is_thermal else result


def _tuples(table: np.ndarray) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, table.tolist()))
