"""The literature's models by their textbook equations, in plain mpmath. Nothing here uses saddlekit."""

import mpmath
from mpmath import cosh, exp, findroot, log, mpf, ncdf, npdf, sqrt, tanh


def ridge(alpha, penalty, noise):
    """From the Marchenko–Pastur resolvent."""
    b = penalty + alpha - 1
    chi = (sqrt(b * b + 4 * penalty) - b) / (2 * penalty)
    k = alpha * (chi / (1 + chi)) ** 2
    return {"chi": chi, "m": 1 - penalty * chi, "mse": ((penalty * chi) ** 2 + k * noise) / (1 - k)}


def lasso(alpha, penalty, rho, noise, start):
    """State evolution for the noise tau and the threshold theta, with the risk in closed form."""

    def risk(x, tau, theta):
        low, high = (-theta - x) / tau, (theta - x) / tau
        active = ncdf(low) + ncdf(-high)
        edges = tau * ((theta + x) * npdf(high) + (theta - x) * npdf(low))
        return mpmath.matrix([(tau**2 + theta**2) * active + x * x * (1 - active) - edges, active])

    def residuals(tau, theta):
        mse, active = rho * risk(1, tau, theta) + (1 - rho) * risk(0, tau, theta)
        return alpha * tau**2 - noise - mse, theta * (alpha - active) - penalty

    tau, _ = findroot(residuals, start)
    return alpha * tau**2 - noise


def binary_channel(snr):
    """The overlap, its slope, and the mean of ln cosh, for a ±1 signal, by the trapezoid rule."""
    step = mpf(1) / (8 + 7 * int(sqrt(snr) + 1))
    nodes = [
        (npdf(k * step) * step, snr + sqrt(snr) * k * step) for k in range(-int(13 / step), int(13 / step))
    ]
    terms = ([w * tanh(h), w / cosh(h) ** 4, w * log(cosh(h))] for w, h in nodes)
    return [mpmath.fsum(column) for column in zip(*terms, strict=True)]


def cdma(snr, noise):
    """The load at which this effective snr is a solution, a measure of its slope, and the free energy."""
    m, slope, log_cosh = binary_channel(snr)
    load = (1 / snr - noise) / (1 - m)
    return load, load * slope * snr**2 - 1, snr * (1 + m) / 2 - log_cosh - log(snr * noise) / (2 * load)


def sourlas(field):
    """Likewise, by the conjugate field."""
    m, slope, log_cosh = binary_channel(field)
    return field / m**2, 2 * field * slope - m, field * (1 + m) / 2 - field * m / 6 - log_cosh


def spherical_glass(p):
    """The constant y that fixes the 1RSB solution at all temperatures, and the static transition."""
    y = findroot(lambda y: 2 / mpf(p) + 2 * y * (1 - y + log(y)) / (1 - y) ** 2, 0.35)
    return y, y * sqrt(p / (2 * y)) * (1 - y) ** (mpf(p) / 2 - 1)


def nematic(field):
    """The temperature, order and free energy at which the mean field S/T has this value."""
    moments = [mpmath.hyp1f1(k + 0.5, k + 1.5, 3 * field / 2) / (2 * k + 1) for k in (0, 1)]
    order = (3 * moments[1] / moments[0] - 1) / 2
    return order / field, order, order**2 / 2 - order / field * (log(moments[0]) - field / 2)


def chain(length, temperature, field):
    """Iterated from saturation along the field, which gives the equilibrium of a ferromagnet."""
    m = [0, *[mpmath.sign(field) or 1] * length, 0]
    for _ in range(60):
        for i in range(1, length + 1):
            m[i] = tanh(((m[i - 1] + m[i + 1]) / 2 + field) / temperature)
    return m[1:-1]


def poisson_tail(mean):
    """The chance of at least 2."""
    return 1 - (1 + mean) * exp(-mean)


def committee(alpha, R, S, C):
    """The free energy of two hidden units."""
    error = mpf(1) / 3 + (mpmath.asin(C / 2) - 2 * mpmath.asin(R / 2) - 2 * mpmath.asin(S / 2)) / mpmath.pi
    return 2 * alpha * error - log((1 + C - (R + S) ** 2) * (1 - C - (R - S) ** 2)) / 2


def committee_slopes(alpha, R, S, C):
    shared, apart = 1 / (1 + C - (R + S) ** 2), 1 / (1 - C - (R - S) ** 2)
    r, s, c = (2 * alpha / (mpmath.pi * sqrt(4 - x * x)) for x in (R, S, C))
    return (
        (R + S) * shared + (R - S) * apart - 2 * r,
        (R + S) * shared - (R - S) * apart - 2 * s,
        c + (apart - shared) / 2,
    )
