"""The regression posterior as a dense Gaussian process with flat polynomial modes, in 120 digits."""

from math import comb, factorial

import mpmath
import numpy as np


def dense(x, y, k, stiffness, noise, queries=()):
    """The mean and variance at the queries, and the effective action."""
    with mpmath.workdps(120):
        origin = mpmath.mpf(min([*x, *queries]))
        x, queries = ([mpmath.mpf(float(v)) - origin for v in values] for values in (x, queries))

        def kernel(s, t):
            low, apart = min(s, t), abs(s - t)
            terms = (comb(k - 1, j) * apart ** (k - 1 - j) * low ** (k + j) / (k + j) for j in range(k))
            return sum(terms) / factorial(k - 1) ** 2 / stiffness

        def column(t):
            return [kernel(s, t) for s in x] + [t**p / factorial(p) for p in range(k)]

        n = len(x)
        system = mpmath.zeros(n + k)
        for i, t in enumerate(x):
            for j, value in enumerate(column(t)):
                system[i, j] = system[j, i] = value
            system[i, i] += mpmath.mpf(noise) ** 2
        inverse, values = system**-1, mpmath.matrix([*map(float, y)] + [0] * k)
        weights = inverse * values
        action = mpmath.fdot(values, weights) + mpmath.log(abs(mpmath.det(system)))
        columns = [mpmath.matrix(column(t)) for t in queries]
        mean = [mpmath.fdot(c, weights) for c in columns]
        variance = [kernel(t, t) - mpmath.fdot(c, inverse * c) for t, c in zip(queries, columns, strict=True)]
        action = (action + (n - k) * mpmath.log(2 * mpmath.pi)) / 2
        return np.array(mean, dtype=float), np.array(variance, dtype=float), float(action)


FIVE_POINTS = [0.9, 0.1, 0.4, 0.4, 0.7], [0.3, 1.0, 0.2, 0.6, -0.5]
