"""Where the Jacobian is singular along a branch: at a fold, a crossing or a cusp."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..continuation.branches import Branch, changes
from .event import Event, between
from .kinds import branch_point, cusp, fold


def on_branch(branch: Branch) -> Iterator[Event]:
    """At a fold an eigenvalue changes sign and the branch turns. At a crossing, just one of those happens."""
    if not (n := len(branch.system.unknowns)):
        return
    eigenvalues = np.linalg.eigvals(np.nan_to_num(branch.jacobian))
    negative = (eigenvalues.real < 0).sum(axis=1)
    nearest = np.take_along_axis(eigenvalues, abs(eigenvalues).argmin(axis=1)[:, None], axis=1)[:, 0]
    rising = branch.rising.copy()
    for a, b in ((a, b) for a, b in cusp.stretches(branch) if negative[a] == negative[b]):
        rising[a + 1 : b] = 0
        if branch.admits(a, b):
            yield cusp.within(branch, a, b)
    turns = changes(rising)
    for a, b in dict.fromkeys(turns + changes((negative + 1) * abs(rising))):
        count, is_turn = abs(negative[a] - negative[b]), (a, b) in turns
        # A complex pair that crosses the imaginary axis makes nothing singular.
        pair = nearest[[a, b]]
        passes_zero = pair.real.prod() <= 0 and abs(pair.imag).max() <= abs(pair[0] - pair[1])
        if branch.admits(a, b) and is_turn and count % 2:
            yield fold.within(branch, a, b)
        elif branch.admits(a, b) and (count % 2 or is_turn or passes_zero):
            test = branch.tangent[n] if is_turn else nearest.real
            kind, auxiliary = branch_point.crossing(branch.face, branch.jacobian[a], max(count, 1))
            yield between(kind, branch, a, b, test, auxiliary)
