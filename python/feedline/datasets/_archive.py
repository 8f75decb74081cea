"""Unpacks a zip or a gzipped tar, which may be damaged or hostile.

It only ever makes folders and regular files, under names that it has checked. With no link on disk,
no name can lead elsewhere.
"""

import gzip
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from feedline._file_systems import reporting
from feedline.datasets._download import scratch_folder_in
from feedline.errors import DataLossError, OpError, ResourceExhaustedError

_MAX_BYTES = 1 << 30
_MAX_NAMES = 100_000  # Of the parts of all paths, since each part may make a folder.
_MAX_DEPTH = 64
_BLOCK = 1 << 16
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError),
    # What the two modules raise for an encrypted member, an unknown method or a garbled header.
    *(RuntimeError, ValueError, OverflowError),
    # One name for both a file and a folder.
    *(FileExistsError, NotADirectoryError, IsADirectoryError),
)

# A name, and the content or None for a folder.
_Member = tuple[str, IO[bytes] | None]


def unpack(archive: Path, target: Path) -> None:
    """Makes `target` from the archive's top folder of that name. It appears whole, or not."""
    with (
        scratch_folder_in(target.parent) as scratch,
        reporting(f"unpack '{archive}' to '{target}'"),
    ):
        try:
            _write_members(archive, Path(scratch))
        except OpError as error:
            raise type(error)(f"cannot unpack '{archive}': {error}") from None
        except _DAMAGE as error:
            raise DataLossError(f"cannot unpack '{archive}': {error}") from error
        unpacked = Path(scratch, target.name)
        if not unpacked.is_dir():
            raise DataLossError(f"'{archive}' has no folder {target.name!r}")
        try:
            os.rename(unpacked, target)
        except OSError:
            if not target.is_dir():  # Else another process was quicker.
                raise


def _write_members(archive: Path, root: Path) -> None:
    written, num_names = _Allowance(), 0
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        for name, content in _zip_members(file) if is_zip else _tar_members(file):
            parts = [part for part in name.split("/") if part not in ("", ".")]
            if name.startswith("/") or ".." in parts or "\\" in name or len(parts) > _MAX_DEPTH:
                raise DataLossError(f"the name {name!r} is not safe")
            num_names += max(len(parts), 1)
            if num_names > _MAX_NAMES:
                raise ResourceExhaustedError(f"it has more than {_MAX_NAMES} names")
            path = root.joinpath(*parts)
            (path if content is None else path.parent).mkdir(parents=True, exist_ok=True)
            if content is not None:
                with path.open("wb") as out:
                    shutil.copyfileobj(written.reading(content), out, _BLOCK)


def _zip_members(file: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
                raise _not_a_file(member.filename)
            # Python inflates the other methods with no bound on a step's output.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise DataLossError(f"{member.filename!r} is neither stored nor deflated")
            with archive.open(member) as content:
                yield member.filename, None if member.filename.endswith("/") else content


def _tar_members(file: IO[bytes]) -> Iterator[_Member]:
    # Headers can be of any size too, so the whole stream has an allowance of its own.
    stream = _Allowance().reading(gzip.GzipFile(fileobj=file))
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if not (member.isfile() or member.isdir()):
                raise _not_a_file(member.name)
            yield member.name, archive.extractfile(member)
    while stream.read(_BLOCK):  # The checksum comes last.
        pass


def _not_a_file(name: str) -> DataLossError:
    return DataLossError(f"{name!r} is a link or a device, not a file or a folder")


class _Allowance:
    """Counts the bytes that are really read, whatever sizes the archive states."""

    def __init__(self) -> None:
        self._used = 0

    def reading(self, source: Any) -> Any:
        self._source = source
        return self

    def read(self, size: int) -> bytes:
        block: bytes = self._source.read(size)
        self._used += len(block)
        if self._used > _MAX_BYTES:
            raise ResourceExhaustedError(f"it holds more than {_MAX_BYTES} bytes")
        return block
