"""Reads the arguments, runs a command, and turns its failures into exit statuses."""

import argparse
import ast
import contextlib
import math
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import feedline
from feedline._cli import inspect, profile, sources, verify
from feedline._cli.output import CANNOT_START, SUCCESS, CommandError, Output, replace_closed_streams
from feedline.errors import OpError

_PATH_HELP = "a file, a folder, a pattern or a URL"
_DTYPE = re.compile(r"(?<![\w'\"])tf\.(\w+)")  # The readers' messages spell dtypes so.


class _Answered(Exception):
    """The arguments ask only for `text`, which is the help or the version."""

    def __init__(self, key: str, text: str) -> None:
        self.key, self.text = key, text


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
        self.add_argument("--json", action="store_true", help="write one JSON document")

    def print_help(self, file: Any = None) -> NoReturn:
        raise _Answered("help", self.format_help())

    def error(self, message: str) -> NoReturn:
        raise CommandError(f"{message} (see '{self.prog} --help')")


class _Version(argparse.Action):
    def __call__(self, *unused: Any, **more: Any) -> NoReturn:
        raise _Answered("version", feedline.__version__)


def _amount(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number that is 0 or more, got {text!r}")


def _whole_number(text: str) -> int:
    if text.isdecimal() and len(text) < 19:
        return int(text)
    raise argparse.ArgumentTypeError(f"expected a whole number, got {text!r}")


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals or not name.isidentifier():
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    try:
        return name, ast.literal_eval(_DTYPE.sub(r"'\1'", value))
    except (ValueError, SyntaxError):
        return name, "\t" if value == r"\t" else value


def _add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=_PATH_HELP)
    parser.add_argument(
        "--format", choices=sources.FORCED_FORMATS, help="read every file as this format"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        dest="settings",
        metavar="NAME=VALUE",
        help="an argument of datasets.csv, jsonl, parquet or webdataset, such as skip_lines=2",
    )


def _make_parser() -> _Parser:
    parser = _Parser(
        prog="feedline",
        description="Look inside datasets, check them, and profile input pipelines.",
        epilog="The exit status is 0 for success, 1 for bad data or a failed pipeline, and 2 for "
        "wrong usage or if the command cannot start.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: Any, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        added.set_defaults(run=run)
        return added

    each = command("inspect", inspect.run, "show format, count, schema, records and parsing code")
    _add_source_arguments(each)
    each.add_argument(
        "-n",
        "--records",
        type=_whole_number,
        default=3,
        metavar="N",
        help="how many records to show (default: 3)",
    )
    each.add_argument(
        "--all", action="store_true", help="read everything, for an exact count and schema"
    )
    each.add_argument("--sheet", metavar="OUT.png", help="write a contact sheet of the images")

    _add_source_arguments(command("verify", verify.run, "check every record and every image"))

    each = command("profile", profile.run, "run a pipeline, and report its bottleneck")
    each.add_argument(
        "target", metavar="FILE.py:FUNCTION", help="a function of no arguments that gives a dataset"
    )
    each.add_argument(
        "--seconds",
        type=_amount,
        metavar="S",
        help=f"stop after this long (default: {profile.DEFAULT_SECONDS}, unless --steps is given)",
    )
    each.add_argument("--steps", type=_whole_number, metavar="N", help="stop after N elements")
    each.add_argument(
        "--step-time",
        type=_amount,
        default=0,
        metavar="S",
        help="wait S seconds after each element, as a model would",
    )
    each.add_argument(
        "-o",
        "--output",
        default="feedline-report.html",
        metavar="OUT.html",
        help="where the report goes (default: %(default)s)",
    )
    return parser


def _run(arguments: Sequence[str], output: Output) -> int:
    try:
        options = _make_parser().parse_args(arguments)
        return int(options.run(options, output))
    except _Answered as answer:
        for line in answer.text.splitlines():
            output.line(f"feedline {line}" if answer.key == "version" else line)
        output.document({answer.key: answer.text})
        return SUCCESS
    except BrokenPipeError:
        raise
    except (CommandError, OpError, OSError, ImportError) as error:
        output.error(str(error))
        return error.status if isinstance(error, CommandError) else CANNOT_START
    except KeyboardInterrupt:
        output.document({"error": "interrupted"})
        # At once, since an exit would wait for any thread that a silent store holds up.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
        raise


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status."""
    replace_closed_streams()
    given = list(sys.argv[1:] if arguments is None else arguments)
    # A usage error is JSON too, so this cannot wait for the parser.
    output = Output("--json" in given[: given.index("--") if "--" in given else None])
    try:
        return _run(given, output)
    except BrokenPipeError:
        output.abandon()
        return 128 + signal.SIGPIPE
