"""Downloads a file whose checksum is known."""

import hashlib
import http.client
import os
import tempfile
import urllib.request
from pathlib import Path
from typing import IO

from feedline._file_systems import reporting
from feedline.datasets._progress import ProgressBar
from feedline.errors import DataLossError, UnavailableError

_TIMEOUT_SECONDS = 30
_MAX_BYTES = 1 << 30


def scratch_folder_in(parent: Path) -> "tempfile.TemporaryDirectory[str]":
    """Where to make something that is then published in `parent`, by a rename."""
    with reporting(f"write to '{parent}'"):
        parent.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=parent, prefix=".partial-")


def fetch(url: str, sha256: str, path: Path) -> Path:
    """Saves `url` as `path`, which appears only once it is whole and its checksum is right."""
    with scratch_folder_in(path.parent) as folder:
        partial = Path(folder, path.name)
        try:
            with partial.open("wb") as out:
                found = _copy(url, out, path.name)
        except (OSError, http.client.HTTPException) as error:
            raise UnavailableError(
                f"cannot download {url} ({error}); you can put the file in '{path.parent}' yourself"
            ) from error
        if found != sha256:
            raise DataLossError(f"the download of {url} has SHA-256 {found}, not {sha256}")
        os.replace(partial, path)
    return path


def _copy(url: str, out: IO[bytes], name: str) -> str:
    digest = hashlib.sha256()
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        length = response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else 0
        bar = ProgressBar(name, total)
        try:
            while block := response.read(1 << 16):
                digest.update(block)
                out.write(block)
                bar.show(out.tell())
                if out.tell() > _MAX_BYTES:
                    raise DataLossError(f"the download of {url} is past {_MAX_BYTES} bytes")
        finally:
            bar.end()
    if out.tell() < total:  # Reading in blocks takes a closed connection for the end.
        raise ConnectionError(f"it ended after {out.tell()} of {total} bytes")
    return digest.hexdigest()
