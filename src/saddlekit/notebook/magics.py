"""`%%saddle` and `%saddle`. Nothing numerical is imported until one of them runs."""

from __future__ import annotations

import argparse
import keyword
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING
from unicodedata import normalize

from IPython.core.error import UsageError
from IPython.core.magic import (
    Magics,
    line_cell_magic,
    magics_class,
    needs_local_scope,
    no_var_expand,
    output_can_be_silenced,
)

import saddlekit
from saddlekit.cli.main import build_parser, execute
from saddlekit.cli.options import Parser, assignments
from saddlekit.errors import InputError, suggestion
from saddlekit.notebook.cell import located
from saddlekit.notebook.line import pointed, split

if TYPE_CHECKING:
    from saddlekit.model import Model
    from saddlekit.results.base import Result


@magics_class
class SaddleMagics(Magics):
    @no_var_expand
    @needs_local_scope
    @output_can_be_silenced
    @line_cell_magic
    def saddle(self, line: str, cell: str | None = None, local_ns: dict | None = None) -> Result | None:
        """As a cell magic, bind the cell's model to NAME, and show its equations:

            %%saddle NAME [--at NAME=VALUE] [--quiet]
            free_energy = "m**2/2 - log(2*cosh(beta*m))/beta"
            [parameters]
            beta = 2
            [order]
            m = { min = -1, max = 1 }

        As a line magic, run a command of the command line, and return its result:

            point = %saddle solve MODEL --at beta=1+1e-40 --digits 50

        MODEL is a variable, a built-in name or a path. `%saddle --help` lists the commands.
        """
        line = line.strip().removesuffix(";")
        if cell is None:
            return self._command(f"%saddle {line or '--help'}", {**self.namespace, **(local_ns or {})})
        return self._define(f"%%saddle {line}", cell)

    def _command(self, line: str, namespace: Mapping[str, object]) -> Result | None:
        with _brief(line):
            if (args := _parsed(command_parser(), line)) is None:
                return None
            args.load = partial(model_named, namespace=namespace)
            result = execute(args)
            if args.json:
                print(result.to_json())
            return result

    def _define(self, line: str, cell: str) -> Result | None:
        with _brief(line):
            if (args := _parsed(cell_parser(), line)) is None:
                return None
            if not args.name.isidentifier() or keyword.iskeyword(args.name):
                raise InputError(f"{args.name!r} cannot name a Python variable")
            try:
                model = saddlekit.Model.parse(cell, args.name)
            except InputError as error:
                raise UsageError(located(str(error), args.name, cell)) from None
            self.namespace[normalize("NFKC", args.name)] = model  # as Python spells identifiers
            return None if args.quiet else model.derive(assignments(args))

    @property
    def namespace(self) -> dict[str, object]:
        return self.shell.user_ns if self.shell else {}


@cache
def command_parser() -> Parser:
    return build_parser("%saddle")


def cell_parser() -> Parser:
    parser = Parser(prog="%%saddle", description="bind the cell's model to a name", allow_abbrev=False)
    parser.add_argument("name", metavar="NAME", help="the variable that will hold the model")
    parser.add_argument(
        "--at", action="append", default=[], metavar="NAME=VALUE", help="show the equations at this value"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="do not show the equations")
    return parser


def models_in(namespace: Mapping[str, object]) -> dict[str, Model]:
    if "saddlekit.model" not in sys.modules:
        return {}
    return {k: v for k, v in namespace.items() if isinstance(v, saddlekit.Model) and not k.startswith("_")}


def model_named(name: str, namespace: Mapping[str, object]) -> Model:
    """Only a variable that holds a model hides a built-in one: `sk` is often this package."""
    from saddlekit.model import Model, built_in_names, load

    variable = namespace.get(normalize("NFKC", name))
    if isinstance(variable, Model):
        return variable
    if name in built_in_names() or os.path.isfile(name) or not name.isidentifier():
        return load(name)
    if isinstance(variable, str | os.PathLike):
        return load(variable)
    if name in namespace:
        raise InputError(f"{name!r} is of type {type(variable).__name__}, and is not a model")
    hint = suggestion(name, [*models_in(namespace), *built_in_names()])
    raise InputError(f"{name!r} is not a model in this notebook, a built-in model or a file; {hint}")


def _parsed(parser: Parser, line: str) -> argparse.Namespace | None:
    """None where help was asked for, and has been printed."""
    try:
        return parser.parse_args(split(line)[1:])
    except SystemExit:
        return None


@contextmanager
def _brief(line: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise UsageError(pointed(str(error), line)) from None
