"""`io.gfile.GFile`."""

import os
from typing import IO, Any

from feedline._credentials import hide_credentials
from feedline._file_systems import AnyPath, locate, reporting
from feedline.errors import (
    InvalidArgumentError,
    OutOfRangeError,
    PermissionDeniedError,
    WrongTypeError,
)

_MODES = ("r", "w", "a", "r+", "w+", "a+")
_LARGE_READ = 1 << 24


class GFile:
    """A file that opens on its first use. It gives UTF-8 text, or bytes if `mode` has a "b".

    As in TensorFlow: sizes and offsets count bytes in either case, lines lose every carriage
    return, and the first write empties the file unless `mode` has an "a".
    """

    _reader: IO[bytes] | None = None
    _writer: IO[bytes] | None = None

    def __init__(self, name: AnyPath, mode: str = "r") -> None:
        if mode.replace("b", "") not in _MODES:
            raise InvalidArgumentError(f"GFile: mode must be one of {_MODES}, got {mode!r}")
        self._system, self._path = locate(name)
        self._name, self._mode = name, mode
        self._may_read = "r" in mode or "+" in mode
        self._may_write = "r" not in mode or "+" in mode

    def __repr__(self) -> str:
        return f"<GFile {hide_credentials(self._path)!r}, mode={self._mode!r}>"

    @property
    def name(self) -> AnyPath:
        return self._name

    @property
    def mode(self) -> str:
        return self._mode

    def size(self) -> int:
        with reporting(f"inspect {self._path!r}"):
            return self._system.stat(self._path).length

    def read(self, n: int = -1) -> Any:
        if n < -1:
            raise InvalidArgumentError(f"GFile.read: cannot read {n} bytes")
        with reporting(f"read {self._path!r}"):
            # Python allocates all that it is asked for, however small the file is.
            count = min(n, self.size()) if n > _LARGE_READ else n
            return self._result(self._reading().read(count))

    def readline(self) -> Any:
        with reporting(f"read {self._path!r}"):
            return self._result(self._reading().readline().replace(b"\r", b""))

    def readlines(self) -> list[Any]:
        return list(self)

    def write(self, file_content: str | bytes | bytearray | memoryview) -> None:
        data = file_content.encode() if isinstance(file_content, str) else file_content
        if not isinstance(data, (bytes, bytearray, memoryview)):
            raise WrongTypeError(f"GFile.write: expected text or bytes, got {type(data).__name__}")
        with reporting(f"write {self._path!r}"):
            self._writing().write(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        """Moves the position for reading. Writing always goes on at the end."""
        if whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
            raise InvalidArgumentError(f"GFile.seek: whence must be 0, 1 or 2, got {whence!r}")
        with reporting(f"read {self._path!r}"):
            reader, size = self._reading(), self.size()
            position = (0, reader.tell(), size)[whence] + offset
            if position < 0:
                raise InvalidArgumentError(f"GFile.seek: the position {position} is negative")
            reader.seek(min(position, size))
        if position > size:
            raise OutOfRangeError(f"GFile.seek: {self._path!r} ends before offset {position}")

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        with reporting(f"open {self._path!r}"):
            return (self._reading() if self._may_read else self._writing()).tell()

    def flush(self) -> None:
        if self._writer is not None:
            with reporting(f"write {self._path!r}"):
                self._writer.flush()

    def close(self) -> None:
        reader, writer, self._reader, self._writer = self._reader, self._writer, None, None
        if reader is not None:
            reader.close()
        if writer is not None:
            with reporting(f"write {self._path!r}"):
                writer.close()

    def __enter__(self) -> "GFile":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        for file in (self._reader, self._writer):
            if file is not None:
                file.close()

    def __iter__(self) -> "GFile":
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    next = __next__

    def _reading(self) -> IO[bytes]:
        if self._reader is None:
            if not self._may_read:
                raise PermissionDeniedError(f"{self._path!r} is not open for reading")
            self._reader = self._system.open(self._path, "rb")
        return self._reader

    def _writing(self) -> IO[bytes]:
        if self._writer is None:
            if not self._may_write:
                raise PermissionDeniedError(f"{self._path!r} is not open for writing")
            self._writer = self._system.open(self._path, "ab" if "a" in self._mode else "wb")
        return self._writer

    def _result(self, data: bytes) -> str | bytes:
        return data if "b" in self._mode else data.decode()
