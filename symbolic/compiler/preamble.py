"""What an emitted module needs before its own functions, for each library."""

from __future__ import annotations

import re
from dataclasses import dataclass

from saddlekit.numeric.arithmetic.functions import FUNCTIONS

_CUTS = '''
def cuts(landmarks):
    """Where an integrand changes fast: at the zeros of each a + b*z + c*z**2, and round them."""
    places = {0, -2, 2, -5, 5, -10, 10}
    for kind, a, b, c in landmarks:
        for level in [0] if kind == "kink" else [0, -1, 1, -4, 4, -16, 16, -64, 64]:
            half = -(b + (1 if b >= 0 else -1) * sqrt(max(b * b - 4 * (a - level) * c, 0))) / 2
            places |= {top / bottom for top, bottom in [(a - level, half), (half, c)] if bottom}
    return sorted(places)
'''

_NUMPY = '''
def number(x):
    return np.asarray(x, dtype=float)[()]

def vector(entries):
    return np.array(np.broadcast_arrays(*entries), dtype=float)

def matrix(rows):
    entries = vector([entry for row in rows for entry in row])
    return entries.reshape(len(rows), -1, *entries.shape[1:])

def solve(rows, right):
    system = np.moveaxis(matrix([[*row, b] for row, b in zip(rows, right)]), (0, 1), (-2, -1))
    try:
        return np.moveaxis(np.linalg.solve(system[..., :-1], system[..., -1:])[..., 0], -1, 0)
    except np.linalg.LinAlgError:
        return vector(right) * np.nan

def gauss(integrand, inputs, landmarks, doubt):
    """The averages of integrand(z, *inputs) over a standard normal z. The inputs are scalars."""
    def weighted(z):
        return np.array(integrand(z, *inputs), dtype=float) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    reach = 37.5  # where the density underflows
    points = [z for z in cuts(landmarks) if abs(z) < reach]
    return scipy.integrate.quad_vec(weighted, -reach, reach, epsrel=1e-12, limit=500, points=points)[0]
'''

_MPMATH = '''
def number(x):
    """A float means its shortest decimal."""
    return mpmath.mpmathify(str(x) if isinstance(x, float) else x)

def solve(rows, right):
    try:
        return mpmath.lu_solve(rows, right)
    except ZeroDivisionError:
        return [mpmath.nan] * len(right)

def gauss(integrand, inputs, landmarks, doubt):
    """The averages of integrand(z, *inputs) over a standard normal z."""
    @functools.cache
    def weighted(z):
        density = mpmath.npdf(z)
        return [value * density for value in integrand(z, *inputs)]
    reach = 10 + 3 * mpmath.sqrt(mpmath.mp.prec)  # far past where the density drops below the precision
    points = [-reach, *(z for z in cuts(landmarks) if abs(z) < reach), reach]
    count = len(weighted(mpmath.euler))
    return [mpmath.quad(lambda z: weighted(z)[i], points) for i in range(count)]
'''

_MODULES = {
    "functools.": "import functools",
    "mpmath.": "import mpmath",
    "np.": "import numpy as np",
    "scipy.integrate.": "import scipy.integrate",
    "scipy.special.": "import scipy.special",
}


@dataclass(frozen=True)
class Library:
    imports: dict[str, tuple[str, str]]  # each name, with its module and its name there
    helpers: str

    @property
    def functions(self) -> dict[str, str]:
        blocks = f"{self.helpers}{_CUTS}".split("\ndef ")[1:]
        return {block.partition("(")[0]: f"def {block.strip()}\n" for block in blocks}

    @property
    def names(self) -> set[str]:
        """All that a model's own names must not hide."""
        return {*self.imports, *self.functions, *(prefix.partition(".")[0] for prefix in _MODULES)}

    def preamble(self, code: str) -> tuple[str, list[str]]:
        """The imports and the functions that `code` uses, and no others."""
        used: set[str] = set()
        while new := _names_in(code) & self.functions.keys() - used:
            used |= new
            code += "".join(self.functions[name] for name in new)
        lines = [line for prefix, line in _MODULES.items() if re.search(rf"\b{re.escape(prefix)}\w", code)]
        wanted: dict[str, list[str]] = {}
        for name in sorted(_names_in(code) & self.imports.keys()):
            module, there = self.imports[name]
            wanted.setdefault(module, []).append(name if name == there else f"{there} as {name}")
        lines += [f"from {module} import {', '.join(names)}" for module, names in sorted(wanted.items())]
        return "\n".join(lines) + "\n", [source for name, source in self.functions.items() if name in used]


def _names_in(code: str) -> set[str]:
    return set(re.findall(r"(?<![\w.])\w+", re.sub(r'""".*?"""|".*?"|#.*', "", code)))


def _library(name: str, imports: dict[str, tuple[str, str]], helpers: str) -> Library:
    """With each function of the table: imported if the library has it, and otherwise defined."""
    for function in FUNCTIONS.values():
        formula = getattr(function, name)
        module, _, there = (function.callee(formula) or "").rpartition(".")
        if module:
            imports[function.name] = "numpy" if module == "np" else module, there
        else:
            helpers += f"\ndef {function.name}({function.arguments}):\n    return {formula}\n"
    return Library(imports, helpers)


_FROM_MPMATH = {name: ("mpmath", name) for name in ("pi", "mpf", "matrix")}
LIBRARIES = {
    "numpy": _library("numpy", {"pi": ("numpy", "pi")}, _NUMPY),
    "mpmath": _library("mpmath", _FROM_MPMATH | {"vector": ("builtins", "list")}, _MPMATH),
}
