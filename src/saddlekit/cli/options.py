"""Options that several commands share. Nothing here imports a numerical library, so `--help` is quick."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn

from saddlekit.errors import InputError, suggestion
from saddlekit.results.base import Result

Run = Callable[[argparse.Namespace], "Result"]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if wrong := re.search(r"invalid choice: '(.*?)' \(choose from (.*)\)", message):
            choices = wrong[2].replace("'", "").split(", ")
            message = (
                f"{message[: wrong.start()]}invalid choice {wrong[1]!r}; {suggestion(wrong[1], choices)}"
            )
        elif re.match(r"unrecognized arguments: \w+=", message):
            message += "; put --at before each NAME=VALUE"
        raise InputError(f"{message} (see `{self.prog} --help`)")


def add_command(commands: Any, name: str, summary: str, run: Run, *, plots: bool = False) -> Parser:
    """A command with the output options. `run` returns its result, which the caller prints and saves."""
    parser: Parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(run=run, plot=None, plot_options=lambda args: {})
    parser.add_argument("--json", action="store_true", help="print JSON, with numbers as decimal strings")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the result to a .csv, .json or .txt")
    if plots:
        parser.add_argument("--plot", metavar="FILE", help="draw the result in a .png, .svg or .pdf")
    return parser


def add_model(parser: Parser) -> None:
    """MODEL and `--at`. `args.load(args.model)` gives the model, and `assignments(args)` the values."""
    parser.add_argument("model", metavar="MODEL", help="a built-in name or a path")
    parser.add_argument(
        "--at", action="append", default=[], metavar="NAME=VALUE", help="set a parameter exactly; repeats"
    )


def assignments(args: argparse.Namespace) -> dict[str, str]:
    values: dict[str, str] = {}
    for text in args.at:
        name, value = split_assignment(text, "--at NAME=VALUE")
        if "=" in value:
            raise InputError(f"--at sets one parameter; repeat it for each, not {text!r}")
        if name in values:
            raise InputError(f"--at sets {name} twice")
        values[name] = value
    return values


def split_assignment(text: str, form: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise InputError(f"expected {form}, but got {text!r}")
    return name, value
