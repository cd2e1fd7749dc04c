"""A zero or a peak of a quantity that the user names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..continuation.branches import Branch
from ..system import System
from .event import Event, Kind, between
from .family import Equations, Level


@dataclass(frozen=True)
class Zero(Kind):
    level: Level
    name = "zero"

    def equations(self, state: Equations) -> System:
        return state.extended(state.residuals, state.level(self.level), regular=True)


class Peak(Zero):
    name = "peak"


def on_branch(branch: Branch, levels: Sequence[Level]) -> Iterator[Event]:
    """Where a level is a derivative, only the zeros that are maxima."""
    for i, level in enumerate(levels):
        row, kind = branch.system.row[f"level:{i}"], (Peak if level[1] else Zero)(branch.face, level)
        for a, b in branch.zeros(row):
            falls = branch.signs[row, a] * (branch.parameter[b] - branch.parameter[a]) > 0
            if not level[1] or (falls and branch.rising[a] * branch.rising[b] >= 0):
                yield between(kind, branch, a, b, branch.reported[row])
