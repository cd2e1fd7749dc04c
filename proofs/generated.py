"""The identities that every model with a temperature must satisfy."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from saddlekit.symbolic.calculus.averages import symbols_of
from saddlekit.symbolic.language.spec import Spec
from saddlekit.symbolic.printing.latex import symbol_latex

MOST_PAIRED = 5  # of more parameters, each is paired with the temperature only


class Generated(NamedTuple):
    """`text` is in the model language, and `latex` writes f, u and s for the thermodynamic functions."""

    name: str
    text: str
    latex: str


def generated_identities(spec: Spec) -> list[Generated]:
    """Empty without a temperature. A name that the model uses for an identity of its own gains a `_`."""
    found, taken = [], set(spec.identities)
    for name, text, latex in (*_thermal(spec), *_maxwell(spec)) if spec.thermal else ():
        while name in taken:
            name += "_"
        taken.add(name)
        found.append(Generated(name, text, latex))
    return found


def _latex(spec: Spec, name: str) -> str:
    return "{" + symbol_latex(name, spec) + "}"


def _slope(top: str, bottom: str) -> str:
    return rf"\frac{{\partial {top}}}{{\partial {bottom}}}"


def _thermal(spec: Spec) -> Iterator[tuple[str, str, str]]:
    t = str(spec.thermal)
    x = _latex(spec, t)
    du, ds = f"diff(energy, {t})", f"diff(entropy, {t})"
    if spec.inverse:
        yield "balance", f"free_energy == energy - entropy/{t}", rf"f = u - \frac{{s}}{x}"
        yield "first_law", f"{t}*{du} == {ds}", f"{x} {_slope('u', x)} = {_slope('s', x)}"
        yield "entropy_slope", f"{ds}/{du} == {t}", f"{_slope('s', 'u')} = {x}"
        latex = rf"s = {x} \left({_slope(f'({x} f)', x)} - f\right)"
        yield "legendre", f"entropy == {t}*(diff({t}*free_energy, {t}) - free_energy)", latex
    else:
        yield "balance", f"free_energy == energy - {t}*entropy", f"f = u - {x} s"
        yield "first_law", f"{du} == {t}*{ds}", f"{_slope('u', x)} = {x} {_slope('s', x)}"
        yield "entropy_slope", f"{ds}/{du} == 1/{t}", rf"{_slope('s', 'u')} = \frac{{1}}{x}"
        latex = f"u = f - {x} {_slope('f', x)}"
        yield "legendre", f"energy == free_energy - {t}*diff(free_energy, {t})", latex


def _maxwell(spec: Spec) -> Iterator[tuple[str, str, str]]:
    t, used = str(spec.thermal), symbols_of(spec.free_energy)
    others = [name for name, p in spec.parameters.items() if name != t and p.symbol in used]

    def mixed(inner: str, outer: str) -> tuple[str, str]:
        latex = _slope("", _latex(spec, outer)) + _slope("f", _latex(spec, inner))
        return f"diff(diff(free_energy, {inner}), {outer})", latex

    factor, shown = (f"{t}**2*", f"{_latex(spec, t)}^2 ") if spec.inverse else ("-", "-")
    for name in others:
        text, latex = mixed(name, t)
        latex = f"{_slope('s', _latex(spec, name))} = {shown}{latex}"
        yield f"maxwell_{t}_{name}", f"diff(entropy, {name}) == {factor}{text}", latex
    for a, b in combinations(others, 2) if len(others) <= MOST_PAIRED else ():
        texts, latexes = zip(mixed(a, b), mixed(b, a), strict=True)
        yield f"maxwell_{a}_{b}", " == ".join(texts), " = ".join(latexes)
