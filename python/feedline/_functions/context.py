"""What this thread is tracing."""

import abc
import functools
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from feedline._frames import user_line
from feedline.errors import FailedPreconditionError

# How the text of a symbolic tensor ends.
TRACED_MARK = ", traced>"


class UntraceableError(TypeError):
    """Ends a trace that needs a value. The function then runs as Python."""


class Wrapper(abc.ABC):
    """An object of Feedline's through which the engine calls a user's code."""

    @abc.abstractmethod
    def wrapped(self) -> Any:
        """All that its results depend on. The rest of it is record-keeping."""


@dataclass
class Attempt:
    """One try at tracing a function."""

    # Why it cannot be traced. It counts even if the function catches the exception.
    obstacle: str | None = None
    # The Python objects that the graph calls, and refers to only weakly.
    kept: list[Any] = field(default_factory=list)


@dataclass
class Run:
    """One call of a function that is being traced, and the context in which it is made."""

    # The answers to its first branches on tensors. With None, the first branch ends the call.
    forced: list[bool] | None
    answers: list[bool] = field(default_factory=list)
    # Each value that it branched on, and the answer, by identity.
    known: dict[int, tuple[object, bool]] = field(default_factory=dict)
    # Each result of `value == integer`, with those two, by identity.
    equalities: dict[int, tuple[object, object, int]] = field(default_factory=dict)
    line: str | None = None  # Of its first branch.

    def __enter__(self) -> "Run":
        local.runs.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        local.runs.pop()


class _Local(threading.local):
    def __init__(self) -> None:
        self.attempts: list[Attempt] = []
        self.runs: list[Run] = []
        self.draws = 0  # How many random ops have been applied.
        self.in_fallback = False


local = _Local()


def untraceable(use: str, line: str | None = None) -> Exception:
    """The exception to raise when a symbolic tensor is asked for its value."""
    if not local.attempts:
        return FailedPreconditionError(
            f"this code {use}, but the tensor is from a traced function and has no value"
        )
    attempt = local.attempts[-1]
    attempt.obstacle = attempt.obstacle or f"at {line or user_line()} it {use}"
    return UntraceableError(attempt.obstacle)


def notice_text(strings: Iterable[Any]) -> None:
    """Ends the trace if a symbolic tensor was formatted into one of `strings`."""
    if local.attempts and any(isinstance(each, str) and TRACED_MARK in each for each in strings):
        raise untraceable("formats a tensor into text")


def note_equality(result: object, value: object, number: int) -> None:
    if local.runs:
        local.runs[-1].equalities[id(result)] = result, value, number


def keep(*objects: Any) -> None:
    """Has the dataset whose function is being traced keep `objects` alive."""
    if local.attempts:
        local.attempts[-1].kept += objects


def name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")
