"""`derive`: a model's equations and thermodynamic functions, to read or to run."""

from __future__ import annotations

from saddlekit.compiled import Compiled
from saddlekit.proofs.generated import generated_identities
from saddlekit.results.equations import Equations
from saddlekit.symbolic.calculus.averages import symbols_of
from saddlekit.symbolic.compiler.emit import emit
from saddlekit.symbolic.language.expressions import Source
from saddlekit.symbolic.language.setting import Values, substitutions
from saddlekit.symbolic.printing.textbook import Textbook


def derive(model: Compiled, values: Values) -> Equations:
    """With `values` put in, and every other parameter left as a symbol."""
    spec, known = model.spec, substitutions(model.spec, values)
    gone = {symbol for symbol in known if symbol.name != spec.thermal}
    claims = {k: spec.scope.relations(Source(text, k))[0] for k, text in generated_identities(spec).items()}
    identities = {
        k: r for k, r in claims.items() if gone.isdisjoint(symbols_of(r.left) | symbols_of(r.right))
    }
    return Equations(Textbook(model.derivation, known), identities)


def code(model: Compiled, values: Values, library: str) -> str:
    """A standalone module on "numpy" or "mpmath"."""
    return emit(model.derivation, substitutions(model.spec, values), library)
