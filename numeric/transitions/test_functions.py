"""Events on one branch, where a test function changes sign between two nodes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..arithmetic.base import Array
from ..continuation.branches import Branch, changes
from .bifurcation_diagram import Atlas
from .event import Event


def on_branch(atlas: Atlas, branch: Branch) -> Iterator[Event]:
    system, found = branch.system, []
    for name, kind, rows in (
        ("probe", "continuous", system.probe_rows),
        ("edge", "boundary", system.margin_rows),
    ):
        for i, row in enumerate(rows):
            recipe = (name, branch.face, i)
            found += [
                event_between(atlas, kind, recipe, branch, a, b, branch.reported[row])
                for a, b in zeros(branch, row)
            ]
    for i in range(sum(name.startswith("minors:") for name in system.row)):
        row, size = system.row[f"minors:{i}"], abs(branch[f"determinant:{i}"])
        for a, b in zeros(branch, row):
            if 2 * size[a : b + 1].min() < size[[max(a - 1, 0), min(b + 1, len(size) - 1)]].max():
                recipe = ("double_probe", branch.face, i)
                found.append(event_between(atlas, "continuous", recipe, branch, a, b, branch.reported[row]))
    if system.unknowns:
        found += _singular_points(atlas, branch)
    return filter(None, found)


def zeros(branch: Branch, row: int) -> Iterator[tuple[int, int]]:
    """Sign changes, but not those through a pole, towards which the values grow."""
    size, last = abs(branch.reported[row]), len(branch.parameter) - 1
    for a, b in changes(branch.signs[row]):
        before, after = size[max(a - 1, 0)], size[min(b + 1, last)]
        if not (size[a] >= before and size[b] >= after and size[a] * size[b] > 1.5 * before * after):
            yield a, b


def event_between(
    atlas: Atlas, kind: str, recipe: tuple[Any, ...], branch: Branch, a: int, b: int, test: Array
) -> Event | None:
    """Between two nodes, where the test function's chord crosses zero."""
    if not branch.is_admissible[a : b + 1].any():
        return None
    around = branch.parameter[max(a - 1, 0) : b + 2]
    # The signature is uncertain right beside a fold.
    reach = 8 if kind == "spinodal" else 0
    state = branch.state[max(a - reach, 0) : b + reach + 1].min()
    share = np.nan_to_num(test[a] / (test[a] - test[b]), nan=0.5)
    if b > a + 1:  # the signs between are uncertain, but the values still tell roughly where
        a, share = a + int(np.nan_to_num(abs(test[a:b]), nan=np.inf).argmin()), 0
    y, order = (v[:, a] + share * (v[:, b] - v[:, a]) for v in (branch.x, atlas.order(branch)))
    return Event(
        kind, recipe, y[: len(branch.system.unknowns) + 1], order, state, (around.min(), around.max())
    )


def _singular_points(atlas: Atlas, branch: Branch) -> Iterator[Event | None]:
    """At a fold an eigenvalue changes sign and the branch turns. At a crossing, just one of those happens."""
    n = len(branch.system.unknowns)
    eigenvalues = np.linalg.eigvals(np.nan_to_num(branch.jacobian))
    negative = (eigenvalues.real < 0).sum(axis=1)
    nearest = np.take_along_axis(eigenvalues, abs(eigenvalues).argmin(axis=1)[:, None], axis=1)[:, 0]
    rising = branch.rising.copy()
    for a, b in ((a, b) for a, b in _cusps(branch) if negative[a] == negative[b]):
        rising[a + 1 : b] = 0
        event = event_between(
            atlas,
            "continuous",
            ("inflection", branch.face),
            branch,
            a,
            b,
            abs(np.arange(len(rising)) - (a + b) / 2),
        )
        nearby = abs(branch.u - branch.u[:, [a]]).max(axis=0) < 0.7
        yield event and replace(
            event,
            state=branch.state[nearby].min(),
            other=np.append(branch.x[:n, b], np.linalg.det(branch.jacobian[b])),
        )
    turns = changes(rising)
    for a, b in dict.fromkeys(turns + changes((negative + 1) * abs(rising))):
        count = abs(negative[a] - negative[b])
        # A complex pair that crosses the imaginary axis makes nothing singular.
        pair = nearest[[a, b]]
        passes_zero = pair.real.prod() <= 0 and abs(pair.imag).max() <= abs(pair[0] - pair[1])
        if count % 2 == 0 and (a, b) not in turns and not passes_zero:
            continue
        test = branch.tangent[n] if (a, b) in turns else nearest.real
        left, _, right = np.linalg.svd(np.nan_to_num(branch.jacobian[a]))
        if (a, b) in turns and count % 2:
            event = event_between(atlas, "spinodal", ("fold", branch.face), branch, a, b, test)
            auxiliary = right[-1] if event and len(event.system(atlas.landscape).unknowns) > n + 1 else []
        else:
            null = left[:, n - max(count, 1) :]
            pivots = _pivots(null)
            event = event_between(atlas, "continuous", ("crossing", branch.face, pivots), branch, a, b, test)
            basis = np.delete(null @ np.linalg.inv(null[list(pivots)]), pivots, axis=0)
            auxiliary = [*basis.ravel(), *np.zeros(len(pivots))]
        yield event and replace(event, y=np.concatenate([event.y[:n], auxiliary, event.y[n:]]))


def _cusps(branch: Branch) -> Iterator[tuple[int, int]]:
    """Short stretches on which the branch is all but vertical, or folds twice, and then goes on as before."""
    n = len(branch.system.unknowns)
    is_steep = (abs(branch.tangent[n]) < 3e-5) | (branch.rising == 0)
    for (a, _), (_, b) in pairwise(changes(branch.rising)):
        is_steep[a + 1 : b] |= abs(branch.u[:n, a] - branch.u[:n, b]).max() < 0.12
    for a, b in pairwise(np.flatnonzero(~is_steep).tolist()) if n <= 3 and is_steep.any() else ():
        if (
            b > a + 1
            and branch.rising[a] == branch.rising[b]
            and abs(branch.u[:, a] - branch.u[:, b]).max() < 0.7
        ):
            yield a, b


def _pivots(basis: Array) -> tuple[int, ...]:
    """The rows in which the columns are most independent."""
    chosen = []
    for _ in range(basis.shape[1]):
        chosen.append(int((basis * basis).sum(axis=1).argmax()))
        row = basis[chosen[-1]]
        basis = basis - np.outer(basis @ row, row) / (row @ row)
    return tuple(sorted(chosen))
