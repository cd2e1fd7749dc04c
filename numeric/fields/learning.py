"""Learning curves of the regression field of order 1, for x uniform on [0, 1]: theory and simulation.

The error dI(N) is the mean Kullback-Leibler divergence from the truth to the prediction after N data.
"""

from __future__ import annotations

from collections.abc import Callable
from math import log, pi

import numpy as np

from . import regression
from .chain import Chain, Data
from .tape import Array

Truth = Callable[[Array], Array]
FRESH = 1024  # new inputs on which each sample's error is measured


def correlation_length(size: Array, stiffness: float | Array, noise: float) -> Array:
    return noise * np.sqrt(stiffness / size)


def dimension(length: Array) -> Array:
    """D = sum over the cosine modes of 1/(1 + (pi n length)^2)."""
    return (1 + 1 / (length * np.tanh(1 / length))) / 2


def bulk_error(size: Array, length: Array) -> Array:
    """The solution of the self-consistent flow dw/d ln N = -w (1 + w)/(2 + w), as dI = ln(1 + w)/2."""
    return np.arcsinh(1 / (4 * size * length))


def smooth_error(size: Array, stiffness: Array, noise: float, truth: Truth) -> Array:
    """Variance plus bias, mode by mode, for a fixed truth."""
    from scipy.fft import dct

    modes = np.arange(4096)
    power = dct(truth((modes + 0.5) / len(modes)), norm="ortho") ** 2 / len(modes)
    length = correlation_length(size, stiffness, noise)
    kept = 1 / (1 + (pi * modes * length[..., None]) ** 2)
    # The sum of kept^2 over every mode, in closed form.
    reach = 1 / length
    squares = (2 + reach / np.tanh(reach) + (reach / np.sinh(np.minimum(reach, 300))) ** 2) / 4
    return squares / (2 * size) + (1 - kept) ** 2 @ power / (2 * noise**2)


def linear_error(inputs: int, size: int) -> float:
    """dI of linear regression on standard normal inputs, with a flat prior and known noise."""
    from scipy.special import digamma

    return float(digamma((size + 1) / 2) - digamma((size + 1 - inputs) / 2)) / 2


def entropy(noise: float) -> float:
    """Of the true model. The energy is u = <Gamma_(N+1) - Gamma_N> = dI + entropy."""
    return log(2 * pi * np.e * noise**2) / 2


def bayes_sample(size: int, stiffness: float, noise: float, rng: np.random.Generator) -> float:
    """One sample of dI for a truth drawn from the prior. It needs no y, and each of N + 1 inputs takes its
    turn as the new one."""
    data = Data(np.sort(rng.random(size + 1)), np.zeros(size + 1))
    runs = Chain(data, 1, stiffness * noise**2 / data.span).left_out()
    return sum(float(np.log1p(variance).sum()) for _, _, variance in runs) / (2 * (size + 1))


def running_sample(
    size: int, stiffness: float, noise: float, truth: Truth | None, rng: np.random.Generator
) -> Array:
    """One sample of dI on fresh inputs under the fixed, the running and the evidence's stiffness; then ln of
    the last two. A truth of None is drawn from the prior."""
    x = np.concatenate([np.sort(rng.random(size)), (np.arange(FRESH) + rng.random()) / FRESH])
    if truth is None:
        order, values = np.argsort(x), np.empty(len(x))
        values[order] = np.cumsum(rng.normal(size=len(x)) * np.sqrt(np.diff(x[order], prepend=0) / stiffness))
    else:
        values = truth(x)
    data = Data(x[:size], values[:size] + noise * rng.normal(size=size))
    unit = data.span / noise**2  # stiffness per ratio
    problem = regression.Problem(data, 1, None, noise, 0.0)
    around = log(stiffness / unit) + np.log([1e-2, 1e3])
    ratios = np.exp([log(stiffness / unit), *(problem.scan(running, around).at for running in (True, False))])
    mean, variance = Chain(data, 1, ratios).at(x[size:])
    errors = np.log1p(variance) + (((mean - values[size:]) / noise) ** 2 - variance) / (1 + variance)
    return np.concatenate([errors.mean(-1) / 2, np.log(ratios[1:] * unit)])
