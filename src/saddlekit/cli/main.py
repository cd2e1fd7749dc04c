"""The entry point: parse, run, then print and save."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import saddlekit
from saddlekit.cli.options import Parser, given
from saddlekit.errors import SaddlekitError
from saddlekit.results.base import Result
from saddlekit.results.plots.figure import image_format

# Each has `register(commands)`, and imports what it computes with only when it runs.
COMMAND_MODULES = ("derive", "solve", "iterate", "phases", "fields", "prove", "simulate", "paper")


def build_parser(prog: str = "saddlekit") -> Parser:
    parser = Parser(prog=prog, description=saddlekit.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"saddlekit {saddlekit.__version__}")
    parser.set_defaults(load=lambda name: saddlekit.load(name))
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in COMMAND_MODULES:
        import_module(f"saddlekit.cli.{module}").register(commands)
    return parser


def execute(args: argparse.Namespace) -> Result:
    """Run a parsed command, and write the files that it names."""
    if args.plot:
        image_format(args.plot)
    result: Result = args.run(args)
    if args.output:
        result.save(args.output)
    if args.plot:
        result.save(args.plot, **given(args, *args.plot_options))
    return result


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # results hold Greek, which a locale's encoding may lack
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        args = build_parser().parse_args(argv)
        result = execute(args)
        if args.json or not args.output:
            print(result.to_json() if args.json else result, flush=True)
        return 0 if result.answered else 1
    except SaddlekitError as error:
        print(f"saddlekit: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("saddlekit: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
