"""`feedline profile`."""

import argparse
import importlib.machinery
import importlib.util
import math
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from feedline._cli.output import (
    BAD_DATA,
    CANNOT_START,
    SUCCESS,
    CommandError,
    Output,
    counted,
    printable,
)
from feedline._credentials import hide_credentials
from feedline._dataset import Dataset
from feedline._iterator import Iterator

DEFAULT_SECONDS = 10
_OWN_FOLDER = os.path.dirname(__file__)


@dataclass
class _Run:
    steps: int = 0
    seconds: float = 0
    first_step_seconds: float | None = None
    ending: str = "seconds"  # Or "steps", "data", "interrupt" or "error".
    error: str | None = None


def _tell_failure(error: BaseException) -> str:
    """Prints the traceback, from the user's own code on, if it passes through any."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((_OWN_FOLDER, "<frozen")):
        frames = frames.tb_next
    if frames:
        text = "".join(traceback.format_exception(type(error), error, frames))
        for line in hide_credentials(text).rstrip("\n").split("\n"):
            print(printable(line), file=sys.stderr)
    return hide_credentials(f"{type(error).__name__}: {error}")


def _as_user_code(what: str, call: Callable[[], Any]) -> Any:
    try:
        return call()
    except (Exception, SystemExit) as error:
        raise CommandError(f"{what} raised {_tell_failure(error)}", CANNOT_START) from None


def _import_file(path: str) -> ModuleType:
    """Under its own name, so that worker processes can import it too."""
    path = os.path.abspath(path)
    name = os.path.splitext(os.path.basename(path))[0]
    if name in sys.modules or name == "__main__" or "." in name:
        name = "_feedline_profiled"
    loader = importlib.machinery.SourceFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, os.path.dirname(path))
    sys.argv = [path]  # The command's own arguments would upset a file that parses them.
    loader.exec_module(module)
    return module


def _dataset_of(path: str, name: str) -> Dataset:
    module = _as_user_code(f"importing {path!r}", lambda: _import_file(path))
    function = getattr(module, name, None)
    if not callable(function):
        own = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        raise CommandError(f"{path!r} has no function {name!r}; it has {', '.join(own) or 'none'}")
    dataset = _as_user_code(f"{name}()", function)
    if not isinstance(dataset, Dataset):
        kind = f"{type(dataset).__module__}.{type(dataset).__qualname__}".removeprefix("builtins.")
        raise CommandError(f"{name}() must return one Feedline dataset, but returned a {kind}")
    return dataset


def _consume(elements: Iterator, seconds: float, steps: float, step_time: float) -> _Run:
    """A timer stops the iterator, since the wait for one element has no bound."""
    run, is_late = _Run(), threading.Event()

    def stop() -> None:
        is_late.set()
        elements._stop()

    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), stop)
    began = time.monotonic()
    timer.start()
    try:
        for _ in elements:
            run.steps += 1
            if run.steps == 1:
                run.first_step_seconds = time.monotonic() - began
            if (step_time and is_late.wait(step_time)) or run.steps >= steps:
                break
        run.ending = "steps" if run.steps >= steps else "seconds" if is_late.is_set() else "data"
    except KeyboardInterrupt:
        run.ending = "interrupt"
    except (Exception, SystemExit) as error:
        run.ending, run.error = "error", _tell_failure(error)
    finally:
        run.seconds = time.monotonic() - began
        timer.cancel()
    return run


def _can_write(report: Path) -> bool:
    if report.is_char_device():
        return os.access(report, os.W_OK)
    return (report.is_file() or not report.exists()) and os.access(report.parent, os.W_OK)


def _check_arguments(options: argparse.Namespace) -> tuple[str, str]:
    path, _, name = options.target.rpartition(":")
    if not path or not name.isidentifier():
        raise CommandError(f"expected FILE.py:FUNCTION, got {options.target!r}")
    if not os.path.isfile(path):
        raise CommandError(f"there is no file {path!r}")
    if 0 in (options.seconds, options.steps):
        raise CommandError("--seconds and --steps must be more than 0")
    report = options.output
    if not os.path.basename(report) or not _can_write(Path(report)):
        raise CommandError(f"the report cannot be written to {report!r}")
    if os.path.exists(report) and os.path.samefile(report, path):
        raise CommandError(f"the report would replace {path!r}")
    return path, name


def _print_result(output: Output, result: dict[str, Any]) -> None:
    rate = result["steps_per_second"]
    ending = {"data": ", the whole dataset", "interrupt": ", interrupted"}.get(result["ending"], "")
    output.line(
        f"Ran         {counted(result['steps'], 'step')} in {result['seconds']:.2f} s{ending}"
    )
    if result["steps"]:
        output.line(f"Rate        {rate:,.{0 if rate >= 100 else 2}f} steps a second")
        output.line(f"First step  {result['first_step_seconds']:.3f} s")
    if result["steps"] or result["ending"] in ("seconds", "interrupt"):
        output.line(f"Bottleneck  {result['bottleneck']['summary']}")
        for advice in result["bottleneck"]["advice"]:
            output.line(f"Advice      {advice}")
    output.line(f"Report      {result['report']}")


def run(options: argparse.Namespace, output: Output) -> int:
    path, name = _check_arguments(options)
    report = os.path.abspath(options.output)  # The user's code may change the folder.
    if output.is_json:
        output.reserve_stdout()
    dataset = _dataset_of(path, name)
    seconds = options.seconds or (math.inf if options.steps else DEFAULT_SECONDS)
    with iter(dataset) as elements:
        ran = _consume(elements, seconds, options.steps or math.inf, options.step_time)
        stats = elements.stats()
        elements.report(report)
    if not ran.steps and ran.ending in ("data", "seconds"):
        ran.error = "the dataset is empty" if ran.ending == "data" else "no element came in time"
    result = {
        "steps": ran.steps,
        "seconds": ran.seconds,
        "steps_per_second": ran.steps / ran.seconds,
        "first_step_seconds": ran.first_step_seconds,
        "wait_seconds": stats["wait_seconds"],
        "ending": ran.ending,
        "bottleneck": stats["bottleneck"],
        "report": report,
        "error": ran.error,
    }
    _print_result(output, result)
    output.document(result)
    if ran.error:
        print(f"feedline: {printable(ran.error)}", file=sys.stderr)
    return 130 if ran.ending == "interrupt" else BAD_DATA if ran.error else SUCCESS
