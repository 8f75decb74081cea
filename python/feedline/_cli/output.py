"""What the command writes: lines for a person, or one JSON document."""

import json
import os
import sys
from typing import Any, TextIO

from feedline._credentials import hide_credentials

SUCCESS, BAD_DATA, CANNOT_START = 0, 1, 2


class CommandError(Exception):
    """Ends the command with one line of text."""

    def __init__(self, message: str, status: int = CANNOT_START) -> None:
        super().__init__(message)
        self.status = status


def printable(text: str) -> str:
    """One line, with no character that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def shown_path(path: str) -> str:
    # Between quotes, a URL is known not to end at a space.
    return hide_credentials(f"'{path}'")[1:-1]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size_text(size: float) -> str:
    if size < 1000:
        return counted(int(size), "byte")
    for unit in ("kB", "MB", "GB"):
        size /= 1000
        if size < 1000:
            return f"{size:.1f} {unit}"
    return f"{size / 1000:,.1f} TB"


def replace_closed_streams() -> None:
    """Python has no stream for a descriptor that the caller closed."""
    for name, descriptor in (("stdout", 1), ("stderr", 2)):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w", errors="replace", closefd=False))


class Output:
    """A command gives both its lines and its document, and this writes the one that is wanted."""

    def __init__(self, is_json: bool) -> None:
        self.is_json = is_json
        self._stream: TextIO = sys.stdout

    def line(self, text: str = "") -> None:
        if not self.is_json:
            encoding = self._stream.encoding or "ascii"
            line = printable(text).encode(encoding, "backslashreplace").decode(encoding)
            print(line, file=self._stream)

    def document(self, content: dict[str, Any]) -> None:
        if self.is_json:
            print(json.dumps(content, indent=2, allow_nan=False), file=self._stream)
        self.flush()

    def error(self, message: str) -> None:
        message = hide_credentials(message)
        self.document({"error": message})
        print(f"feedline: {printable(message)}", file=sys.stderr)

    def flush(self) -> None:
        self._stream.flush()

    def reserve_stdout(self) -> None:
        """Until the process ends, all else that is written to standard output goes to stderr."""
        sys.stdout.flush()
        self._stream = os.fdopen(os.dup(1), "w", encoding="ascii")
        os.dup2(2, 1)

    def abandon(self) -> None:
        """After the reader has gone, so that Python does not complain when it flushes at exit."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
