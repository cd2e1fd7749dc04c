"""`models`, `solve` and `sweep`."""

from __future__ import annotations

import argparse
from typing import Any

from saddlekit.cli.options import Parser, add_command, add_model, assignments, split_assignment
from saddlekit.cli.workers import add_workers, workers
from saddlekit.errors import InputError
from saddlekit.results.base import Result


def register(commands: Any) -> None:
    add_command(commands, "models", "list the built-in models", _models)

    parser = add_command(commands, "solve", "the equilibrium, or every admissible solution", _solve)
    _add_solving(parser)
    parser.add_argument("--hessian", action="store_true", help="give the Hessian's eigenvalues and signature")

    parser = add_command(commands, "sweep", "solve along a grid of one parameter", _sweep, plots=True)
    _add_solving(parser)
    parser.add_argument(
        "--over",
        required=True,
        action="append",
        metavar="NAME=START:END:COUNT[:log]",
        help="the grid, ends included",
    )
    parser.add_argument("--x", metavar="EXPR", help="the plot's horizontal axis, such as 1/alpha")
    add_vertical_axis(parser)
    add_workers(parser)
    parser.set_defaults(plot_options=lambda args: {"x": args.x, "y": args.y})


def add_digits(parser: Parser) -> None:
    parser.add_argument("--digits", type=int, metavar="N", help="significant digits of every quantity")
    parser.add_argument(
        "--arithmetic", choices=("arb", "mpmath"), default="arb", help="the multiprecision library"
    )


def add_vertical_axis(parser: Parser) -> None:
    parser.add_argument("--y", action="append", metavar="EXPR", help="a quantity to plot; repeats")


def _add_solving(parser: Parser) -> None:
    add_model(parser)
    add_digits(parser)
    parser.add_argument("--all", action="store_true", help="every admissible solution, the best first")


def single_range(args: argparse.Namespace, form: str) -> tuple[str, str]:
    if len(args.over) > 1:
        raise InputError("this command takes one --over; `diagram` takes two")
    return split_assignment(args.over[0], f"--over {form}")


def _models(args: argparse.Namespace) -> Result:
    from saddlekit.model import built_in_names, load
    from saddlekit.results.catalogue import Catalogue

    return Catalogue({name: load(name).spec for name in built_in_names()})


def _solve(args: argparse.Namespace) -> Result:
    if args.hessian and args.all:
        raise InputError("--hessian is for the equilibrium; in Python, each solution has .hessian()")
    options = {"digits": args.digits, "all": args.all, "arithmetic": args.arithmetic}
    found = args.load(args.model).solve(assignments(args), **options)
    return found.hessian() if args.hessian and found.answered else found


def _sweep(args: argparse.Namespace) -> Result:
    name, grid = single_range(args, "NAME=START:END:COUNT")
    options = {
        "digits": args.digits,
        "all": args.all,
        "arithmetic": args.arithmetic,
        "workers": workers(args),
    }
    return args.load(args.model).sweep(name, grid, assignments(args), **options)
