"""`io.TFRecordWriter`."""

import dataclasses
import os
import weakref
from typing import TYPE_CHECKING, Any

from feedline import _core
from feedline._credentials import hide_credentials
from feedline._file_systems import is_url, path_text
from feedline._missing import refuse_arguments
from feedline.errors import InvalidArgumentError, WrongTypeError

if TYPE_CHECKING:
    from feedline._stores.files import Draft

# In the order of the C++ enum.
_COMPRESSIONS = ("", "GZIP", "ZLIB")


def compression_number(caller: str, compression_type: Any) -> int:
    name = compression_type.decode() if isinstance(compression_type, bytes) else compression_type
    if name is not None and name not in _COMPRESSIONS:
        raise InvalidArgumentError(
            f"{caller}: compression_type must be one of {_COMPRESSIONS}, got {compression_type!r}"
        )
    return _COMPRESSIONS.index(name or "")


@dataclasses.dataclass
class TFRecordOptions:
    """`compression_type` is "", "GZIP" or "ZLIB". zlib's tuning hints have no effect."""

    compression_type: str | None = None
    flush_mode: int | None = None
    input_buffer_size: int | None = None
    output_buffer_size: int | None = None
    window_bits: int | None = None
    compression_level: int | None = None
    compression_method: int | None = None
    mem_level: int | None = None
    compression_strategy: int | None = None


def _close(writer: _core.TFRecordWriter, draft: "Draft | None") -> None:
    """A draft whose upload fails is kept, so that closing again can send it."""
    try:
        writer.close()
    except BaseException:
        if draft:
            draft.discard()
        raise
    if draft:
        draft.publish()
        draft.discard()


def _close_finally(writer: _core.TFRecordWriter, draft: "Draft | None") -> None:
    try:
        _close(writer, draft)
    finally:
        if draft:
            draft.discard()


class TFRecordWriter:
    """Writes a TFRecord file. `options` is a `TFRecordOptions` or its `compression_type`.

    Dropping the writer, or the end of the program, closes it too. For a URL it writes a temporary
    file, which `flush` and `close` upload.
    """

    def __init__(
        self, path: "str | bytes | os.PathLike[str]", options: TFRecordOptions | str | None = None
    ) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(options)
        refuse_arguments("TFRecordWriter", window_bits=options.window_bits)
        compression = compression_number("TFRecordWriter", options.compression_type)
        self._draft: Draft | None = None
        self._name = name = path_text(path)
        if is_url(name):
            from feedline._stores.remote import REMOTE

            self._draft = REMOTE.draft(name)
            name = self._draft.path
        self._writer = _core.TFRecordWriter(os.fsencode(name), compression)
        self._finally = weakref.finalize(self, _close_finally, self._writer, self._draft)

    def write(self, record: bytes | bytearray | memoryview | str) -> None:
        if isinstance(record, str):
            record = record.encode()
        if not isinstance(record, (bytes, bytearray, memoryview)):
            raise WrongTypeError(f"TFRecordWriter: expected bytes, got {type(record).__name__}")
        try:
            self._writer.write(bytes(record))
        except OSError:
            if self._draft:  # It lacks records, so it must never become the object.
                self._draft.discard()
            raise

    def flush(self) -> None:
        """Makes every record so far readable."""
        self._writer.flush()
        if self._draft:
            self._draft.publish()

    def close(self) -> None:
        self._finally.detach()
        _close(self._writer, self._draft)

    def __repr__(self) -> str:
        state = "" if self._finally.alive else ", closed"
        return f"<TFRecordWriter {hide_credentials(self._name)!r}{state}>"

    def __enter__(self) -> "TFRecordWriter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
