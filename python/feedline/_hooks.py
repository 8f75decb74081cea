"""Gives the extension what it needs from this package."""

import contextlib
import warnings
from typing import Any

from feedline import _convert, _core, _dtypes, errors
from feedline._detached import Detached
from feedline._frames import user_stacklevel
from feedline._functions import raised
from feedline._tensor import Tensor

# In the order of the codes in feedline/error.h.
_ERRORS = (
    errors.UnknownError,
    errors.InvalidArgumentError,
    errors.WrongTypeError,
    errors.NotFoundError,
    errors.PermissionDeniedError,
    errors.UnavailableError,
    errors.DataLossError,
    errors.ResourceExhaustedError,
    errors.FailedPreconditionError,
    errors.DeadlineExceededError,
    errors.UnimplementedError,
)


def code_of(kind: type[errors.OpError]) -> int:
    """The engine's code for an I/O failure of that class."""
    return _ERRORS.index(kind if kind in _ERRORS else errors.UnavailableError)


def _to_value(value: Any, dtype: int) -> _core.Value | str:
    """A private copy of what user code gave, or else why it is not a tensor of that dtype."""
    if isinstance(value, Tensor):
        return value._value.copy()
    try:
        return _convert.from_python(value, _dtypes.by_number(dtype))
    except errors.OpError as error:
        return str(error)


def _make_error(code: int, message: str) -> BaseException:
    if (recalled := raised.recall(message)) is not None:
        return _annotate(recalled, message)
    return _ERRORS[code](message)


def _hand_over(holder: list[BaseException], note: str) -> BaseException:
    """Takes out an exception that the engine holds, and leaves a copy for any further use.

    Raising it ties it to the caller's variables. Were the iterator among them, it would be in a
    cycle that runs through C++, which Python cannot collect.
    """
    error = holder[0]
    with contextlib.suppress(Exception):  # Its class may refuse to be copied.
        holder[0] = Detached(error).revive()
    return _annotate(error, note)


def _annotate(error: BaseException, note: str) -> BaseException:
    """The exception to raise for one that user code raised in a stage."""
    if isinstance(error, StopIteration):
        # It would pass for the end of the data.
        replacement = errors.UnknownError(note)
        replacement.__cause__ = error
        return replacement
    if isinstance(error, errors.OpError) and not hasattr(error, "__notes__"):
        error.args = (f"{note.partition(': ')[0]}: {error}",)
    notes = vars(error).setdefault("__notes__", [])
    if note not in notes:
        notes.append(note)
    return error


def _warn(message: str) -> None:
    warnings.warn(message, errors.StallWarning, stacklevel=user_stacklevel())


def install() -> None:
    _core.set_hooks(Tensor, errors.OpError, _to_value, _make_error, _hand_over, _warn)
