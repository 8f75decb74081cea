"""Objects as Python files."""

import contextlib
import io
import os
import tempfile
import weakref
from collections.abc import Callable
from typing import Any

from feedline import _core


class ObjectReader(io.RawIOBase):
    """One version of an object, through the engine."""

    def __init__(self, url: str) -> None:
        self._object = _core.StoredObject.open(os.fsencode(url))
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = (0, self._position, self._object.size)[whence] + offset
        if position < 0:
            raise ValueError(f"the position {position} is negative")
        self._position = position
        return position

    def _take(self, most: int) -> bytes:
        size = min(most, self._object.size - self._position)
        data = self._object.read(self._position, size) if size > 0 else b""
        self._position += len(data)
        return data

    def readall(self) -> bytes:
        return self._take(self._object.size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _remove_draft(path: str, owner: int) -> None:
    if os.getpid() == owner:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)


class Draft:
    """A local file that becomes an object. So that appears whole, and an upload can be repeated."""

    def __init__(self, upload: Callable[[str], None]) -> None:
        descriptor, self.path = tempfile.mkstemp(prefix="feedline-draft-")
        os.close(descriptor)
        self._upload, self._owner = upload, os.getpid()
        self._published_size: int | None = None
        self.discard = weakref.finalize(self, _remove_draft, self.path, self._owner)

    def publish(self) -> None:
        """The file only grows, so its size tells whether there is anything new."""
        if os.getpid() != self._owner or not self.discard.alive:
            return
        if (size := os.path.getsize(self.path)) != self._published_size:
            self._upload(self.path)
            self._published_size = size


class ObjectWriter(io.BufferedWriter):
    """`flush` and `close` upload all that was written. So does the end of the program."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(io.FileIO(draft.path, "ab"))
        self._draft = draft
        # Made after the draft's own, it runs before that.
        weakref.finalize(self, _close_if_alive, weakref.ref(self))

    def flush(self) -> None:
        super().flush()
        self._draft.publish()

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._draft.discard()


def _close_if_alive(reference: "weakref.ref[ObjectWriter]") -> None:
    if (writer := reference()) is not None:
        writer.close()
