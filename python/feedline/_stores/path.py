"""A URL with the few methods of `pathlib.Path` that finding a dataset needs."""

from dataclasses import dataclass
from typing import IO

from feedline._file_systems import look
from feedline._stores.remote import REMOTE


@dataclass(frozen=True)
class StorePath:
    url: str

    def __str__(self) -> str:
        return self.url

    def __fspath__(self) -> str:
        return self.url

    def __truediv__(self, name: str) -> "StorePath":
        return StorePath(f"{self.url.removesuffix('/')}/{name}") if name else self

    @property
    def name(self) -> str:
        return self.url.rstrip("/").rpartition("/")[2]

    def exists(self) -> bool:
        return look(REMOTE, self.url) is not None

    def is_file(self) -> bool:
        found = look(REMOTE, self.url)
        return found is not None and not found.is_directory

    def is_dir(self) -> bool:
        found = look(REMOTE, self.url)
        return found is not None and found.is_directory

    def open(self, mode: str) -> IO[bytes]:
        return REMOTE.open(self.url, mode)

    def read_bytes(self) -> bytes:
        with self.open("rb") as file:
            return file.read()

    def read_text(self, encoding: str) -> str:
        return self.read_bytes().decode(encoding)
