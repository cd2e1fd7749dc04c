"""A name, or a user's `latex`, as one mathematical symbol.

What comes out is in a small subset that LaTeX, MathJax, latex2mathml and matplotlib all read. A user's
text is parsed and written anew, so none of it reaches them as a command.
"""

from __future__ import annotations

import re
import unicodedata

_GREEK_WORDS = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma
sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
_CHARACTERS = dict(zip("αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_WORDS.split(), strict=True))
_LIKE_LATIN = str.maketrans("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo")
_LETTERS = {*_CHARACTERS.values(), "varepsilon", "vartheta", "varphi", "varrho", "varpi", "varkappa", "ell"}
_SIGNS = """hbar infty star ast dagger prime perp parallel pm mp cdot times circ langle rangle uparrow
downarrow partial nabla max min ln log"""
_ACCENTS = ("grave", "acute", "hat", "tilde", "bar", "breve", "dot", "ddot", "check")
_MARKS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030c", _ACCENTS, strict=True))
_FONTS = ("mathrm", "mathit", "mathbf", "mathsf", "mathcal", "mathbb", "mathfrak", "boldsymbol")
_WRAPPERS = {name: name for name in (*_MARKS.values(), *_FONTS, "vec", "overline", "widehat", "widetilde")}
_WRAPPERS |= {"text": "mathrm", "textrm": "mathrm", "operatorname": "mathrm", "bm": "boldsymbol"}
_ACCENTED = re.compile(r"(.+?)_?(hat|tilde|bar|dot|star|prime)")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
LONGEST = 100  # characters of a user's LaTeX


def from_name(name: str) -> str:
    """alpha → α, q0 → q₀, q_hat → q̂, T_c → T with a subscript, and any other word upright."""
    accented = _ACCENTED.fullmatch(name)
    if accented and _is_letter(accented[1]):
        stem, accent = _word(accented[1]), accented[2]
        return rf"{stem}^{{\{accent}}}" if accent in ("star", "prime") else rf"\{accent}{{{stem}}}"
    indexed = re.fullmatch(r"([^_\d]+)(?:_([^_]+)|([0-9]+))", name)
    if indexed and (_is_letter(indexed[1]) or indexed[3] or _ACCENTED.fullmatch(indexed[1])):
        return f"{from_name(indexed[1])}_{{{_word(indexed[2] or indexed[3])}}}"
    return _word(name)


def _is_letter(word: str) -> bool:
    return word in _LETTERS or sum(not unicodedata.combining(c) for c in word) == 1


def _word(word: str) -> str:
    if word in _LETTERS:
        return f"\\{word}"
    letters: list[str] = []
    for c in unicodedata.normalize("NFD", word).translate(_LIKE_LATIN):
        if c in _MARKS and letters:
            letters[-1] = rf"\{_MARKS[c]}{{{letters[-1]}}}"
        elif c in _CHARACTERS:
            letters.append(f"\\{_CHARACTERS[c]} ")
        else:  # plain LaTeX has no other alphabets
            letters.append(r"\_" if c == "_" else c if c.isascii() and c.isalnum() else f"u{ord(c):04X}")
    text = "".join(letters).strip()
    return text if (len(letters) == 1 and word != "_") or word.isdecimal() else rf"\mathrm{{{text}}}"


def from_latex(text: str) -> str | None:
    """The symbol in `text`, or None if that holds anything but letters, accents, fonts and scripts."""
    if len(text) > LONGEST:
        return None
    text = re.sub(r"\{ *\\rm\b([^{}]*)\}", r"{\\mathrm{\1}}", text.strip("$ "))
    tokens = _TOKEN.findall(text)[::-1]
    try:
        symbol = _sequence(tokens)
    except (ValueError, IndexError):
        return None
    return None if tokens else symbol


def _sequence(tokens: list[str]) -> str:
    items = []
    while tokens and tokens[-1] != "}":
        item, scripts = _item(tokens), {}
        while tokens and tokens[-1] in ("_", "^", "'"):
            mark = tokens.pop()
            if mark in scripts or (mark != "_" and "^" in scripts):
                raise ValueError
            scripts["_" if mark == "_" else "^"] = r"\prime" if mark == "'" else _argument(tokens)
        items.append(item + "".join(f"{mark}{{{script}}}" for mark, script in scripts.items()))
    if not items:
        raise ValueError
    return "".join(item + " " * bool(re.search(r"\\[A-Za-z]+$", item)) for item in items).strip()


def _argument(tokens: list[str]) -> str:
    grouped, item = tokens[-1] == "{", _item(tokens)
    return item[1:-1] if grouped else item


def _item(tokens: list[str]) -> str:
    token = tokens.pop()
    if token == "{":
        inner = _sequence(tokens)
        tokens.pop()
        return f"{{{inner}}}"
    if token[0] == "\\":
        if token[1:] in _WRAPPERS:
            return f"\\{_WRAPPERS[token[1:]]}{{{_argument(tokens)}}}"
        if token[1:] in (*_LETTERS, *_SIGNS.split(), ",", "_"):
            return token
    elif token in _CHARACTERS or (token.isascii() and token.isalnum()):
        return _word(token)
    elif token in "+-*/(),.|":
        return token
    raise ValueError
