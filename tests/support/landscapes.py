"""Seeded free energies in 1 to 6 variables, as model text, with their true global minima.

A seed fixes a family and a size, and any 66 seeds in a row hold each pair once. The oracle solves the plain
landscape. A disguise then changes its coordinates, units, names and starts, and the minima follow exactly.
"""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

import saddlekit as sk
from support.global_minimum import DECIMAL, MP, Doubtful, Minimum, Term, minima

MOST_VARIABLES = 6
MINIMISED = 'extremum = "min"'
NAMES = ("a", "b", "m", "q", "r", "s", "u", "v", "w", "x", "y", "z", "phi", "psi", "rho", "Q", "M", "eta")
# An answer has 12 digits. Near 0 it is judged against the unit of the variable, or of f.
RELATIVE, ABSOLUTE = 1e-10, 1e-13


def _number(rng, low, high, signed=False):
    return f"{rng.uniform(low, high):{'+' * signed}.3f}"


def _from(centre):
    return f"(x - {centre})".replace("- -", "+ ")


def _range(rng, least, most, bounded=0.4):
    """Finite, half-infinite or infinite."""
    return [sign + _number(rng, least, most) if rng.random() < bounded else None for sign in ("-", "")]


def _quartic(rng):
    odd = f"{_number(rng, -0.3, 0.3, True)}*x**3 {_number(rng, -0.3, 0.3, True)}*x"
    return Term(f"x**4/4 - {_number(rng, 0.3, 1)}*x**2 {odd}", *_range(rng, 3, 10, 0.2))


def _even(rng):
    texts = (
        f"x**4/4 - {_number(rng, 0.2, 1)}*x**2",
        f"x**2/2 - {_number(rng, 0.8, 1.5)}*log(cosh({_number(rng, 0.7, 1.4)}*x))",
        f"x**6/6 - {_number(rng, 0.4, 0.7)}*x**4 + {_number(rng, 0.3, 0.8)}*x**2",
    )
    return Term(str(rng.choice(texts)))


def _wells(rng, widths=(0.2, 1)):
    text, wells = f"{_number(rng, 0.1, 0.5)}*x**2", []
    for _ in range(rng.integers(1, 4)):
        centre, width = _number(rng, -3, 3), f"{np.exp(rng.uniform(*np.log(widths))):.5f}"
        ratio = f"({_from(centre)}/{width})**2"
        text += f" - {_number(rng, 0.5, 3)}" + (
            f"*exp(-{ratio}/2)" if rng.random() < 0.7 else f"/(1 + {ratio})"
        )
        wells.append((centre, width))
    return Term(text, *_range(rng, 4, 10), wells=tuple(wells))


def _narrow(rng):
    return _wells(rng, (1e-4, 3e-2))


def _washboard(rng):
    wave = f"{rng.choice(['cos', 'sin'])}({_number(rng, 2, 8)}*x {_number(rng, -3, 3, True)})"
    bowl = f"{_number(rng, 0.08, 0.4)}*{_from(_number(rng, -3, 3))}**2"
    return Term(f"{bowl} - {_number(rng, 0.3, 1.5)}*{wave}", *_range(rng, 4, 11))


def _bounded(rng):
    """Often least on a bound."""
    low, high = _range(rng, 0.3, 2, 1)
    tilt = f"{_number(rng, -0.5, 0.5, True)}*x"
    choices = (
        Term(f"-{_number(rng, 0.1, 1)}*x**2 {tilt}", low, high),
        Term(f"x**3 - x**2 + {_number(rng, 0.1, 0.45)}*x", "0"),
        Term(f"{_number(rng, 0.3, 1)}*{_from(_number(rng, -1, 3))}**2", None, high),
        Term(_quartic(rng).text, low, high),
        Term(f"exp(x) - {_number(rng, 0.2, 2)}*x + x**2/5", low),
    )
    return choices[rng.integers(len(choices))]


def _kinked(rng):
    """Often least on a kink."""
    at, slope = _number(rng, -1.5, 1.5), _number(rng, 0.3, 2)
    smooth = _quartic(rng).text if rng.random() < 0.5 else f"{_from(_number(rng, -2, 2))}**2/2"
    kinks = (
        f"+ {slope}*abs{_from(at)}",
        f"+ max({slope}*{_from(at)}, 0)",
        f"+ max({slope}*{_from(at)}, -{_from(at)}/2)",
        f"+ min({slope}*{_from(at)}, 0)/2",
    )
    return Term(
        f"{smooth} {rng.choice(kinks, p=[0.4, 0.2, 0.25, 0.15])}", *_range(rng, 2, 6, 0.3), kinks=(at,)
    )


SMOOTH = (_quartic, _wells, _washboard)
# The terms that each family draws from.
FAMILIES = {
    "quartics": (_quartic,),
    "wide wells": (_wells,),
    "narrow wells": (_narrow,),
    "washboards": (_washboard,),
    "bounds": (_bounded,),
    "kinks": (_kinked,),
    "medley": (*SMOOTH, _narrow, _bounded, _kinked),
    "exact ties": (_even,),  # f(x) = f(-x)
    "near ties": (_even,),  # the same, tilted by 1e-9 to 1e-4
    "sheared": SMOOTH,  # each term is in x_i + a x_j
    "sheared kinks": (_kinked, _quartic),
}


def _couplings(rng, size, connected):
    """None, a chain, a tree or all pairs."""
    graphs = (
        [(i - 1, i) for i in range(1, size)],
        [(int(rng.integers(i)), i) for i in range(1, size)],
        list(combinations(range(size), 2)),
    )
    pairs = graphs[rng.integers(3)] if connected or rng.random() < 0.85 else []
    most = rng.choice([0.1, 0.3, 0.6]) * (size - 1) / max(len(pairs), 1)
    return {pair: rng.choice(["+", "-"]) + _number(rng, most / 5, most) for pair in pairs}


class Plain(NamedTuple):
    family: str
    terms: list[Term]
    couplings: dict[tuple[int, int], str]
    shears: dict[int, tuple[int, str]]  # term i is in x_i + a x_j, for some j < i
    minima: list[Minimum]


@lru_cache(maxsize=8)
def plain(seed):
    """The first draw of which the oracle is sure."""
    family, size = list(FAMILIES)[seed % len(FAMILIES)], 1 + seed % MOST_VARIABLES
    for attempt in count():
        rng, shears = np.random.default_rng([seed, attempt]), {}
        terms = [rng.choice(FAMILIES[family])(rng) for _ in range(size)]
        if family == "near ties":
            terms[0] = Term(f"{terms[0].text} {rng.choice([-1, 1]) * 10.0 ** -rng.integers(4, 10):+.9f}*x")
        if family.startswith("sheared"):
            terms = [Term(term.text, kinks=term.kinks, wells=term.wells) for term in terms]
            shears = {i: (int(rng.integers(i)), _number(rng, -1, 1, True)) for i in range(1, size)}
        couplings = {} if shears else _couplings(rng, size, family.endswith("ties"))
        try:
            return Plain(family, terms, couplings, shears, minima(terms, couplings))
        except Doubtful:
            continue


@dataclass(frozen=True)
class Landscape:
    seed: int
    family: str
    disguises: tuple[str, ...]
    text: str
    names: tuple[str, ...]  # in the order of each minimum's place, whatever the order of declaration
    minima: tuple[Minimum, ...]  # several only if they tie exactly
    units: tuple[float, ...]  # of each variable, then of f

    def holds(self, values):
        """Whether these values of the variables and of `free_energy` are a global minimum."""
        found = [float(values[name]) for name in (*self.names, "free_energy")]
        truths = np.array([[*one.place, one.value] for one in self.minima], float)
        return bool(np.isclose(found, truths, RELATIVE, ABSOLUTE * np.array(self.units)).all(1).any())


def landscape(seed, spelling=0, declared=False):
    """Another `spelling` is the same function with other names, starts and order of declaration.

    With `declared`, each variable says `extremum = "min"`.
    """
    base, rng = plain(seed), np.random.default_rng([seed, 0, 1])
    size = len(base.terms)
    options = ("rescaled x", "rescaled f", "shifted x", "shifted f", "parameters")
    disguises = [name for name in options if rng.random() < 0.25]
    powers = rng.choice([-6, 6, 0], size, p=[0.4, 0.4, 0.2]) * ("rescaled x" in disguises)
    scales = [Decimal(f"1e{power}") for power in powers]
    shifts = (rng.choice([-10_000, 10_000], size) * ("shifted x" in disguises)).tolist()
    unit = Decimal(rng.choice(["1e-6", "1e6"]) if "rescaled f" in disguises else 1)
    offset = 10_000 * ("shifted f" in disguises)

    names, order, starts = [f"x{i}" for i in range(size)], range(size), [None] * size
    speller = np.random.default_rng([seed, spelling, 2])
    if spelling or speller.random() < 0.5:
        disguises.append("respelled")
        names, order = speller.permutation(NAMES)[:size].tolist(), speller.permutation(size)
        starts = [_number(speller, float(t.low or -8), float(t.high or 8)) for t in base.terms]

    parameters = {}
    energy = _expression(base, [_coordinate(*given) for given in zip(names, scales, shifts, strict=True)])
    if "parameters" in disguises:
        energy = _with_parameters(energy, parameters, rng)
    energy += f" + {offset}" if offset else ""
    energy = energy if unit == 1 else f"{unit:e}*({energy})"
    lines = [f'free_energy = "{energy}"']
    if parameters:
        lines += ["[parameters]", *(f"{name} = {value}" for name, value in parameters.items())]
    lines.append("[order]")
    for i in order:
        given = {"start": starts[i], "min": base.terms[i].low, "max": base.terms[i].high}
        keys = [f"{key} = {(Decimal(at) + shifts[i]) * scales[i]:f}" for key, at in given.items() if at]
        lines.append(f"{names[i]} = {{ {', '.join(keys + [MINIMISED] * declared)} }}")

    def moved(minimum):
        x = list(minimum.place)
        for i, (j, slope) in base.shears.items():
            x[i] -= MP.mpf(slope) * x[j]
        place = (
            (at + shift) * MP.mpf(str(scale)) for at, shift, scale in zip(x, shifts, scales, strict=True)
        )
        return Minimum((minimum.value + offset) * MP.mpf(str(unit)), tuple(place))

    text, units = "\n".join(lines) + "\n", tuple(map(float, (*scales, unit)))
    return Landscape(
        seed, base.family, tuple(disguises), text, tuple(names), tuple(map(moved, base.minima)), units
    )


def _coordinate(name, scale, shift):
    """The plain variable, in terms of the model's."""
    text = name + ("" if scale == 1 else f"/{scale:e}") + (f" {-shift:+}" if shift else "")
    return name if text == name else f"({text})"


def _expression(base, x):
    sheared = {i: f"({x[i]} {slope}*{x[j]})" for i, (j, slope) in base.shears.items()}
    terms = [re.sub(r"\bx\b", sheared.get(i, x[i]), term.text) for i, term in enumerate(base.terms)]
    text = " + ".join(terms + [f"{value}*{x[i]}*{x[j]}" for (i, j), value in base.couplings.items()])
    return re.sub(r"(?:\+ )?(?<= )([-+])(?=\d)", r"\1 ", text)


def _with_parameters(text, parameters, rng):
    def named(match):
        if rng.random() < 0.5:
            return match[0]
        parameters[name := f"c{len(parameters)}"] = match[0]
        return name

    return DECIMAL.sub(named, text)


class Verdict(NamedTuple):
    outcome: str  # "right", "declined" or "wrong"
    search: str
    detail: str


def judge(case):
    """Solve it. To deny that there is a solution is wrong, and so is any error but a refusal."""
    try:
        point = sk.Model.parse(case.text).solve()
    except sk.SaddlekitError as error:
        return Verdict("declined", "absent", str(error))
    except Exception as error:
        return Verdict("wrong", "absent", f"{type(error).__name__}: {error}")
    search = point.record().get("search", "absent")
    if point.status != "ok":
        outcome = "wrong" if point.status == "no_solution" else "declined"
        return Verdict(outcome, search, f"{point.status}: {point.reason}")
    values = {name: point.values.get(name, np.nan) for name in (*case.names, "free_energy")}
    shown = ", ".join(f"{name} = {float(value):.12g}" for name, value in values.items())
    return Verdict("right" if case.holds(values) else "wrong", search, shown)
