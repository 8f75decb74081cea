"""Exceptions that one path of a function raised while it was traced.

The graph has only their text, and fails with it for the elements that take that path. That error is
then turned back into the exception.
"""

import dis
import itertools
import weakref
from dataclasses import dataclass
from types import TracebackType

from feedline._detached import Detached
from feedline._frames import is_ours
from feedline._functions import context

INVALID_ARGUMENT = 1  # As in feedline/error.h.


@dataclass
class _Deferred:
    text: str
    error: Detached


_deferred: weakref.WeakValueDictionary[int, _Deferred] = weakref.WeakValueDictionary()
_numbers = itertools.count()


def _origin(error: Exception) -> TracebackType | None:
    """The innermost entry of its traceback that is not in Feedline."""
    origin, entry = None, error.__traceback__
    while entry is not None:
        origin = origin if is_ours(entry.tb_frame) else entry
        entry = entry.tb_next
    return origin


def is_deliberate(error: Exception) -> bool:
    """Whether it comes from a `raise` or an `assert` of the user's."""
    origin = _origin(error)
    if origin is None:
        return False
    return dis.opname[origin.tb_frame.f_code.co_code[origin.tb_lasti]] == "RAISE_VARARGS"


def defer(error: Exception) -> tuple[int, str]:
    """The code and the text for the graph."""
    place = ""
    if origin := _origin(error):
        code = origin.tb_frame.f_code
        place = f" in {code.co_name}+{origin.tb_lineno - code.co_firstlineno}"
    text = f"Python code raised {type(error).__name__}{place}: {error}".removesuffix(": ")
    text = text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
    deferred = _deferred[next(_numbers)] = _Deferred(text, Detached(error))
    context.keep(deferred)
    return INVALID_ARGUMENT, text


def recall(message: str) -> BaseException | None:
    """The exception that an error of the engine stands for, if any."""
    live = (each for reference in reversed(_deferred.valuerefs()) if (each := reference()))
    matches = [each for each in live if f": raise: {each.text}" in message]
    if not matches:
        return None
    deferred = max(matches, key=lambda each: len(each.text))
    return deferred.error.revive()
