"""Recognise solutions that a symmetry of the free energy relates, whose free energies tie exactly."""

from __future__ import annotations

import numpy as np

from ..arithmetic.base import Array
from ..system import Landscape

MOST_TRIED = 24


def are_images(landscape: Landscape, a: Array, b: Array) -> Array:
    """For each column of order parameters: does a proved symmetry, of signs and places, take b to a?"""
    related, untried = np.zeros(a.shape[1], bool), np.ones(a.shape[1], bool)
    for _ in range(MOST_TRIED):
        if not untried.any():
            break
        first = untried.argmax()
        untried[first] = False
        if (image := _image(a[:, first], b[:, first])) and landscape.is_symmetry(image):
            signs, places = np.array(image).T
            related |= _close(a, signs[:, None] * b[places]).all(axis=0)
            untried &= ~related
    return related


def _close(a: Array, b: Array) -> Array:
    return np.isclose(b, a, rtol=1e-9, atol=0)


def _image(a: Array, b: Array) -> tuple[tuple[int, int], ...]:
    """The signed permutation that takes b to a and moves the fewest, or none."""
    matches = _close(abs(a)[:, None], abs(b)[None, :])
    free = [j for j in range(len(a)) if not matches[j, j]]
    image = []
    for i in range(len(a)):
        j = i if matches[i, i] else next((j for j in free if matches[i, j]), None)
        if j is None:
            return ()
        free = [k for k in free if k != j]
        image.append((-1 if a[i] * b[j] < 0 else 1, j))
    return () if image == [(1, i) for i in range(len(a))] else tuple(image)
