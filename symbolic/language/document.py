"""A model's text as TOML, the way that people type it."""

from __future__ import annotations

import re
import tomllib
from decimal import Decimal
from typing import Any

from saddlekit import limits
from saddlekit.errors import InputError

from .syntax import NAME

# A string or a comment. One that is never closed runs to the end, so that no text is scanned twice.
_QUOTED = (
    r'"""(?:[^\\]|\\[\s\S])*?(?:"{3,5}|\\?\Z)|"(?:[^"\\\n]|\\.)*"?'
    r"|'''[\s\S]*?(?:'{3,5}|\Z)|'[^'\n]*'?|#.*"
)
_LOOSE = re.compile(rf"(?P<quoted>{_QUOTED})|(?P<name>{NAME.pattern})|(?P<minus>[−–])|[^\S\n]")
_LONG_KEY = re.compile(r"(?:\.[ \t]*+[\w-]++[ \t]*+){20}")


def parse_document(text: str, origin: str) -> dict[str, Any]:
    if len(text) > limits.FILE_BYTES:
        raise InputError(f"{origin}: a model has {limits.FILE_BYTES} bytes at most")
    text = re.sub("\r\n?", "\n", text)
    too_deep = InputError(f"{origin}: the nesting is past the limit")
    if _LONG_KEY.search(re.sub(_QUOTED, "s", text)):  # tomllib's time grows as the square of a key's parts
        raise too_deep
    try:
        return tomllib.loads(_LOOSE.sub(_strict, text), parse_float=Decimal)
    except RecursionError:
        raise too_deep from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{origin}: not valid TOML: {error}{_hint(text, str(error))}") from None
    except (ValueError, ArithmeticError):
        raise InputError(f"{origin}: a number is past the limit on size; put a long one in quotes") from None


def _strict(match: re.Match[str]) -> str:
    """TOML wants quotes round a Greek key, and knows no pasted minus sign or space."""
    if match["quoted"] or match[0].isascii():
        return match[0]
    return f'"{match[0]}"' if match["name"] else "-" if match["minus"] else " "


def _hint(text: str, message: str) -> str:
    place = re.search(r"\(at line (\d+), column \d+\)$", message)
    line = text.split("\n")[int(place[1]) - 1 if place else -1].strip()[:200]
    hint = ""
    if "overwrite" in message or "twice" in message or "uplicate" in message:
        hint = "this name is declared twice"
    elif line.startswith("```"):
        hint = "remove the lines with the Markdown fence"
    elif comma := re.search(r"=\s*([-−]?\d+),(\d+)", line):
        hint = f"write decimals with a point: {comma[1]}.{comma[2]}"
    elif re.search("[“”‘’]", line):
        hint = 'use straight quotes: "'
    elif "\\" in line:
        hint = "put text with a backslash in single quotes"
    elif line.count('"') == 1:
        hint = 'close the quote; an expression over several lines goes in triple quotes: """'
    elif bare := re.fullmatch(r"([^=]+?)\s*=\s*([^\"'{\[#]+)", line):
        hint = f'an expression goes in quotes: {bare[1]} = "{bare[2].strip()}"'
    return "".join(f"\n    {''.join(filter(str.isprintable, part))}" for part in (line, hint) if part)
