"""What every kind of simulation provides: a prediction, and the experiment that tests it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from saddlekit.numeric.parallel import Workers
from saddlekit.numeric.simulation.sampling import Experiment
from saddlekit.simulation.declaration import Declaration
from saddlekit.simulation.places import Places
from saddlekit.simulation.result import Simulation


class Study(ABC):
    names: Sequence[str]
    default_size: int | Sequence[int] = 200
    default_samples = 200

    def __init__(self, declaration: Declaration, workers: Workers) -> None:
        self.declaration, self.workers = declaration, workers
        self.remarks: list[str] = []

    @abstractmethod
    def experiment(self, places: Places, points: Sequence[int], size: int, rows: int) -> Experiment:
        """What measures `names` at some of the points."""

    @abstractmethod
    def theory(self, places: Places) -> np.ndarray:
        """The prediction, in the shape of one sample of the experiment at all the points."""

    def asymptotic(self, places: Places, size: int, rows: np.ndarray) -> np.ndarray:
        """By point and name, whether corrections at this size can be a series in 1/N."""
        return np.ones((len(rows), len(self.names)), bool)

    def resolution(self, places: Places, entries: int) -> np.ndarray:
        """The least error of a mean over so many entries of the signal, by point."""
        return np.zeros(len(places.grid))

    def concluded(self, result: Simulation, places: Places) -> Simulation:
        """The result, with whatever this kind of study can add to it."""
        return result

    def solutions(self, places: Places, expressions: Mapping[str, str], every: bool = False) -> np.ndarray:
        """By point, solution and expression."""
        table, reasons = places.solve(expressions, every, self.workers)
        if reasons:
            self.remarks.append(f"Where the theory is blank, the model has no solution: {reasons[0]}")
        return table

    def predicted(self, places: Places, expressions: Mapping[str, str], every: bool = False) -> np.ndarray:
        """By point, solution and name, with NaN for the names that have no expression."""
        found = self.solutions(places, expressions, every)
        table = np.full((*found.shape[:2], len(self.names)), np.nan)
        table[..., [self.names.index(name) for name in expressions]] = found
        return table
