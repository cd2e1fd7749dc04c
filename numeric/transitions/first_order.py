"""First-order events, where the equilibrium passes from one sheet to another."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations, product

import numpy as np

from ..equilibrium.ranking import EQUILIBRIUM, METASTABLE, UNSTABLE
from .bifurcation_diagram import Atlas, Sheet
from .event import BIFURCATIONS, Event, is_near


def exchanges(atlas: Atlas) -> Iterator[Event]:
    """Where the equilibrium passes from one sheet to another that exists beside it."""
    if len(atlas.sheets) < 2:
        return
    values, heights = atlas.values, atlas.table
    best, lowest = heights.argmin(axis=0), heights.min(axis=0)
    tied = heights <= atlas.ceiling(lowest)
    current = best[0]
    for k in range(1, len(values)):
        if not tied[current, k]:
            gaps = heights[current, : k + 1] - heights[best[k], : k + 1]
            # Back to where the old sheet was clearly better. Two that merely meet have no such place.
            clear = np.flatnonzero(~tied[best[k], :k] | ~np.isfinite(gaps[:k]))
            if len(clear) and np.isfinite(gaps[[clear[-1], k]]).all() and gaps[j := clear[-1]] < 0:
                where = values[j] + (values[k] - values[j]) * gaps[j] / (gaps[j] - gaps[k])
                # With their mirror images, of which one pair is listed.
                spans = np.isfinite(heights[:, [j, k]]).all(axis=1) & (tied[:, j] != tied[:, k])
                images = (np.flatnonzero(spans & tied[:, side])[:2] for side in (j, k))
                for pair in dict.fromkeys([(current, best[k]), *product(*images)]):
                    yield _coexistence(atlas, [atlas.sheets[sheet] for sheet in pair], where)
            current = best[k]


def hidden_jumps(atlas: Atlas, found: list[Event]) -> Iterator[Event]:
    """Beside a tricritical point the states are too close to rank, but a fold betrays the jump.

    In the normal form it lies three quarters of the way from the bifurcation to the fold.
    """
    best = [event for event in found if event.state != UNSTABLE and event.is_located]
    for fork, fold in permutations(best, 2):
        low, high = sorted((fork.where, fold.where))
        if fork.recipe[0] not in BIFURCATIONS or fold.recipe[0] != "fold" or high - low > 1e-5 * atlas.width:
            continue
        if fork.state != EQUILIBRIUM or abs(fork.order - fold.order).max() > 0.1 * (
            1 + abs(fork.order).max()
        ):
            continue
        fork.state = fold.state = METASTABLE
        if not any(event.kind == "first_order" and low <= event.where <= high for event in best):
            at = np.array([fork.where + 0.75 * (fold.where - fork.where)])
            sheets = [sheet for sheet in atlas.sheets if np.isfinite(sheet.height(at)[0][0])]
            orders = np.array([sheet.between(atlas.order(sheet.branch), at)[:, 0] for sheet in sheets])
            aims = fork.order, fork.order + 1.25 * (fold.order - fork.order)
            yield _coexistence(atlas, [sheets[abs(orders - aim).sum(axis=1).argmin()] for aim in aims], at[0])


def is_merger(event: Event) -> bool:
    """Two states that meet have free energies too close to rank, which can look like a crossing."""
    return is_near(event.order, event.other, 1e-4 if event.is_located else 1e-3)


def _coexistence(atlas: Atlas, sheets: list[Sheet], where: float) -> Event:
    sheets.sort(key=lambda sheet: atlas.is_limit(sheet.branch))
    at = np.array([where])
    first, second = (sheet.between(atlas.order(sheet.branch), at)[:, 0] for sheet in sheets)
    unknowns = (sheet.between(sheet.branch.x, at)[: len(sheet.branch.system.unknowns), 0] for sheet in sheets)
    around = np.concatenate(
        [sheet.branch.parameter[np.concatenate(sheet.locate(at)[:2])] for sheet in sheets]
    )
    recipe = ("coexistence", *(sheet.branch.face for sheet in sheets))
    return Event(
        "first_order",
        recipe,
        np.concatenate([*unknowns, at]),
        first,
        EQUILIBRIUM,
        (around.min(), around.max()),
        second,
    )
