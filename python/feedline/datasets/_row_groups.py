"""Has pyarrow read Parquet files, through Feedline's file systems."""

import contextlib
import functools
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from feedline import _file_systems
from feedline.datasets import _arrow_types


class DamageError(Exception):
    """pyarrow refused a file's content."""


class _WatchedFile(io.RawIOBase):
    """Keeps a failure to read, which pyarrow may report as it does bad content."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        try:
            return self._file.read(size)
        except Exception as error:
            self.failure = error
            raise

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()


@contextlib.contextmanager
def _opened(path: str, metadata: Any = None) -> Iterator[Any]:
    pa = _arrow_types.import_pyarrow()
    system, name = _file_systems.locate(path)
    with _file_systems.reporting(f"read {path!r}"), system.open(name, "rb") as file:
        watched = _WatchedFile(file)
        try:
            # With no pre-buffering, only the calling thread touches the file.
            yield pa.parquet.ParquetFile(
                pa.PythonFile(watched, "r"),
                metadata=metadata,
                pre_buffer=False,
                page_checksum_verification=True,
            )
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            if watched.failure is not None:
                raise watched.failure from None
            raise DamageError(" ".join(str(error).split())) from None


class Footer(NamedTuple):
    metadata: Any
    leaves: list[_arrow_types.Leaf]


def read_footer(path: str) -> Footer:
    with _opened(path) as file:
        row = _arrow_types.import_pyarrow().struct(list(file.schema_arrow))
        return Footer(file.metadata, list(_arrow_types.leaves_of(_arrow_types.plain_type(row))))


@functools.lru_cache(maxsize=32)
def _footer_of(path: str, version: int) -> Footer:
    return read_footer(path)


@dataclass(frozen=True)
class Decoder:
    """`ParquetTable::decode`, whose contract is in src/stages/parquet/parquet.h."""

    fields: tuple[tuple[str, ...], ...]

    def __call__(
        self, name: bytes, version: Any, group: Any, wanted: Any, most: Any, array: Any, schema: Any
    ) -> tuple[int, str]:
        pa, path = _arrow_types.import_pyarrow(), os.fsdecode(name)
        keys = {field for field, is_wanted in zip(self.fields, wanted, strict=True) if is_wanted}
        try:
            metadata, leaves = _footer_of(path, int(version))
            indices = [i for i, leaf in enumerate(leaves) if leaf.keys in keys]
            chunks = metadata.row_group(int(group))
            size = sum(_decoded_size(chunks.column(i), leaves[i]) for i in indices)
            if size > most:
                return size, ""
            with _opened(path, metadata) as file:
                table = file.reader.read_row_group(int(group), indices, use_threads=False)
                plain = pa.schema(list(_arrow_types.plain_type(pa.struct(list(table.schema)))))
                if table.schema != plain:
                    table = table.cast(plain)
                batches = table.combine_chunks().to_batches()
        except DamageError as error:
            return 0, str(error)
        if len(batches) != 1:
            return table.nbytes, "it has no rows, or over 2 GiB of text in a column"
        batches[0]._export_to_c(int(array), int(schema))
        return table.nbytes, ""


def _decoded_size(chunk: Any, leaf: _arrow_types.Leaf) -> int:
    """As near as the footer tells. A run of equal numbers is stored in almost nothing."""
    has_width = _arrow_types.import_pyarrow().types.is_primitive(leaf.type)
    bits = leaf.type.bit_width if has_width else 32
    return int(max(chunk.total_uncompressed_size, chunk.num_values * bits // 8))
