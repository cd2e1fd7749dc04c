"""`glm`: the Bayes-optimal replica free energy of a generalised linear model, written out as a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import tomli_w

from saddlekit.composition.catalogue import as_channel, as_prior, as_table
from saddlekit.composition.consistency import check
from saddlekit.composition.ingredients import Channel, Expression, Prior, renamed, text
from saddlekit.composition.scalar import Scalar, check_names
from saddlekit.errors import InputError, suggestion
from saddlekit.model import Model

PREAMBLE = """\
# y ~ channel(X x), where X has alpha*N rows of N entries with variance 1/N, and x is drawn from the prior.
# The free energy is -ln p(y | X)/N. E is the error of the posterior mean, q its overlap with x, and qh the
# signal-to-noise ratio of the equivalent scalar channel.
"""


def glm(prior: Prior | str | Iterable, channel: Channel | str | Mapping, **defaults: Expression) -> Model:
    """The model of y ~ channel(Xx), for a signal x with independent entries from the prior.

    `prior` is "gaussian", "gauss_bernoulli" or "binary"; a list of equally likely values, or a dict from
    values to probabilities; or a `Prior`. `channel` is "gaussian", "sign", "probit" or "abs"; or a `Channel`.
    The model has the parameter `alpha`, and those of its parts: the share `rho` of nonzero entries, and
    the variance `noise`. Keywords set their defaults.

    >>> round(glm("gaussian", "gaussian", noise=0.01).solve(alpha=0.5)["mse"], 10)
    0.5096223724
    """
    prior, channel = as_prior(prior), as_channel(channel)
    parameters = _parameters(prior, channel, defaults)
    model = _model(prior, channel, parameters, at_zero=True)
    if any(parameter.value is None for parameter in model.spec.parameters.values()):
        return model
    check(scalar := Scalar(prior, channel, {name: model.evaluate(name) for name in parameters}))
    # Only a channel that is blind to the sign has a solution at qh = 0, for which the slower form is needed.
    return model if scalar.is_sign_blind else _model(prior, channel, parameters, at_zero=False)


def _model(prior: Prior, channel: Channel, parameters: dict[str, Any], at_zero: bool) -> Model:
    power = prior.moment(2)
    document = {
        "title": f"Generalised linear model: {prior.name} prior, {channel.name} channel",
        "free_energy": "information - qh*E/2 + alpha*surprise",
        "equilibrium": "lowest",
        "parameters": parameters,
        "order": {
            "E": {"start": f"({power})/4", "min": 0, "max": power, "about": "mean square error"},
            "qh": {"start": 1, "min": 0, "latex": r"\hat{q}"},
        },
        "define": {
            "information": renamed(prior.mutual_information(at_zero=at_zero), A="qh"),
            "surprise": renamed(channel.output_entropy(), V="E"),
        },
        "observables": {"mse": "E", "q": f"{power} - E"},
        **_limits(prior, channel),
        "simulation": {
            "kind": "amp",
            "ratio": "alpha",
            "theory": {"overlap": "q"},
            "prior": as_table(prior),
            "channel": as_table(channel),
        },
    }
    try:
        written = tomli_w.dumps(document)
    except TypeError as error:
        raise InputError(
            f"a parameter is declared with something that a model cannot hold: {error}"
        ) from None
    return Model.parse(PREAMBLE + written, "glm")


def _parameters(prior: Prior, channel: Channel, defaults: Mapping[str, Expression]) -> dict[str, Any]:
    declared: dict[str, Any] = {"alpha": {"value": 1, "min": 0, "about": "rows of X for each unknown"}}
    for name, entry in (*prior.parameters.items(), *channel.parameters.items()):
        entry = dict(entry) if isinstance(entry, Mapping) else {"value": text(entry)}
        if declared.setdefault(name, entry) != entry:
            raise InputError(f"the parameter {name!r} is declared twice, in different ways")
    check_names(declared)
    for name, value in defaults.items():
        if name not in declared:
            raise InputError(f"this model has no parameter {name!r}; {suggestion(name, declared)}")
        declared[name]["value"] = text(value)
    return declared


def _limits(prior: Prior, channel: Channel) -> dict[str, Any]:
    """Without noise, perfect recovery competes with the stationary points, though it is not one of them."""
    if not channel.noise or not (prior.entropy if channel.outputs else prior.dimension):
        return {}
    conditions = [] if channel.noise == "0" else [f"{channel.noise} <= 0"]
    if not channel.outputs:  # exact real outputs pin the signal once they outnumber its continuous entries
        conditions.append(f"alpha > {prior.dimension}")
    state = {
        "free_energy": prior.entropy if channel.outputs else "-inf",
        "conditions": conditions,
        "values": {"E": 0, "qh": "inf", "mse": 0, "q": prior.moment(2)},
    }
    return {"limits": {"perfect_recovery": state}}
