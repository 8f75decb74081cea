"""Keeps an exception without the variables of the frames that it passed through."""

import traceback
from collections.abc import Iterator
from types import FrameType, FunctionType, TracebackType
from typing import Any

from feedline._frames import is_ours


def _arguments_of(error: BaseException) -> tuple[Any, ...]:
    """An OSError keeps its file's name apart from `args`."""
    if isinstance(error, OSError) and error.filename is not None:
        return error.errno, error.strerror, error.filename
    return error.args


def _made_of(kind: Any, arguments: tuple[Any, ...], attributes: dict[str, Any]) -> BaseException:
    """Its constructor is not called, since that may take other arguments than `args`."""
    made: BaseException = kind.__new__(kind, *arguments)
    if getattr(made, "filename", None) is None:
        made.args = arguments
    vars(made).update(attributes)
    if "__notes__" in attributes:
        vars(made)["__notes__"] = list(attributes["__notes__"])
    return made


def _copy_of(error: BaseException) -> BaseException:
    return _made_of(type(error), _arguments_of(error), vars(error))


def _stand_in() -> Iterator[None]:
    yield


def _frame_at(path: str, name: str, line: int) -> FrameType:
    """That of a generator, since any other would refer to its callers."""
    code = _stand_in.__code__.replace(co_filename=path, co_name=name, co_firstlineno=line)
    frame: FrameType = FunctionType(code, {})().gi_frame
    return frame


class Detached:
    def __init__(self, error: BaseException) -> None:
        self._model = _copy_of(error)
        self._calls = [
            (frame.f_code.co_filename, frame.f_code.co_name, line or 1)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if not is_ours(frame)
        ]

    def __getstate__(self) -> tuple[Any, ...]:
        """Pickling the exception itself would call its constructor."""
        model = self._model
        return type(model), _arguments_of(model), vars(model), self._calls

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        kind, arguments, attributes, self._calls = state
        self._model = _made_of(kind, arguments, attributes)

    def revive(self) -> BaseException:
        """A new copy. Its traceback shows the user's lines, from frames that have no variables."""
        inner = None
        for path, name, line in reversed(self._calls):
            inner = TracebackType(inner, _frame_at(path, name, line), -1, line)
        return _copy_of(self._model).with_traceback(inner)
