"""`io.TFRecordWriter`."""

import dataclasses
import os
import weakref
from typing import Any

from feedline import _core
from feedline._missing import refuse_arguments
from feedline.errors import InvalidArgumentError, WrongTypeError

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


class TFRecordWriter:
    """Writes a TFRecord file. `options` is a `TFRecordOptions` or its `compression_type`.

    Dropping the writer, or the end of the program, closes it too.
    """

    def __init__(
        self, path: "str | bytes | os.PathLike[str]", options: TFRecordOptions | str | None = None
    ) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(options)
        refuse_arguments("TFRecordWriter", window_bits=options.window_bits)
        compression = compression_number("TFRecordWriter", options.compression_type)
        self._writer = _core.TFRecordWriter(os.fsencode(path), compression)
        weakref.finalize(self, self._writer.close)

    def write(self, record: bytes | bytearray | memoryview | str) -> None:
        if isinstance(record, str):
            record = record.encode()
        if not isinstance(record, (bytes, bytearray, memoryview)):
            raise WrongTypeError(f"TFRecordWriter: expected bytes, got {type(record).__name__}")
        self._writer.write(bytes(record))

    def flush(self) -> None:
        """Makes every record so far readable."""
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()

    def __enter__(self) -> "TFRecordWriter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
