"""Keeps an exception without the variables of the frames that it passed through."""

import traceback
from collections.abc import Iterator
from types import FrameType, FunctionType, TracebackType

from feedline._frames import is_ours


def _copy_of(error: BaseException) -> BaseException:
    """Its constructor is not called, since that may take other arguments than `args`."""
    copy = type(error).__new__(type(error), *error.args)
    copy.args = error.args
    vars(copy).update(vars(error))
    if "__notes__" in vars(copy):
        vars(copy)["__notes__"] = list(vars(copy)["__notes__"])
    return copy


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

    def revive(self) -> BaseException:
        """A new copy. Its traceback shows the user's lines, from frames that have no variables."""
        inner = None
        for path, name, line in reversed(self._calls):
            inner = TracebackType(inner, _frame_at(path, name, line), -1, line)
        return _copy_of(self._model).with_traceback(inner)
