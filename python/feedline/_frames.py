"""Finds the user's code on the call stack."""

import os
import sys
import traceback
from types import FrameType

_PACKAGE = os.path.dirname(__file__) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def callers() -> list[FrameType]:
    """The frames above the caller's, innermost first."""
    return [frame for frame, _ in traceback.walk_stack(sys._getframe(2))]


def calling_module() -> str:
    """For a check that a method makes: the name of the module that called the method."""
    frame = sys._getframe(2).f_back
    return "" if frame is None else str(frame.f_globals.get("__name__", ""))


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PACKAGE)


def is_library(path: str) -> bool:
    """Whether a source file is Feedline's, Python's or an installed package's."""
    return path.startswith((_PACKAGE, _STANDARD_LIBRARY, "<frozen")) or "-packages" + os.sep in path


def user_stacklevel() -> int:
    """The `stacklevel` with which the caller's warning points at the code that called Feedline."""
    return next((level for level, frame in enumerate(callers(), 1) if not is_ours(frame)), 1)


def user_line() -> str:
    """The innermost "file:line" that is not in a library, or else just not in Feedline."""
    outside = [frame for frame in callers() if not is_ours(frame)]
    for frame in outside:
        path = frame.f_code.co_filename
        if not is_library(path):
            return f"{path}:{frame.f_lineno}"
    return f"{outside[0].f_code.co_filename}:{outside[0].f_lineno}" if outside else "?"
