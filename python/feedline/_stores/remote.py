"""The `FileSystem` of URLs."""

import datetime
import functools
import io
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from typing import IO, Any

from feedline import errors
from feedline._file_systems import FileStatistics, is_url, look
from feedline._stores import service
from feedline._stores.drivers import Driver
from feedline._stores.files import Draft, ObjectReader, ObjectWriter

_BUFFER_BYTES = 1 << 16


def _nanoseconds(info: dict[str, Any]) -> int:
    time = next(
        filter(None, map(info.get, ("mtime", "LastModified", "last_modified", "created"))), 0
    )
    seconds = time.timestamp() if isinstance(time, datetime.datetime) else time
    return int(seconds * 1e9) if isinstance(seconds, (int, float)) else 0


class Remote:
    """Its errors are Feedline's own, and only `NotFoundError` means that something is absent."""

    def open(self, path: str, mode: str) -> IO[bytes]:
        if mode == "rb":
            return io.BufferedReader(ObjectReader(path), _BUFFER_BYTES)
        draft = self.draft(path)
        if mode == "ab" and look(self, path):
            with self.open(path, "rb") as old, open(draft.path, "wb") as copy:
                shutil.copyfileobj(old, copy)
        return ObjectWriter(draft)

    def stat(self, path: str) -> FileStatistics:
        info = service.current().run(f"inspect {path!r}", path, lambda driver: driver.info(path))
        return FileStatistics(info["size"] or 0, _nanoseconds(info), info["type"] == "directory")

    def entries(self, folder: str) -> dict[str, bool]:
        """The names in a folder, and whether each is a folder."""
        try:
            return service.current().run(f"list {folder!r}", folder, lambda d: d.entries(folder))
        except errors.NotFoundError:
            # Some S3 servers keep a folder after its last object, which s3fs will not list, and
            # may take for an empty file.
            if (found := look(self, folder)) and found.length == 0:
                return {}
            raise

    def list(self, folder: str) -> list[str]:
        return [*self.entries(folder)]

    def files_under(self, top: str) -> Iterator[str]:
        """As paths from `top`."""
        for name, is_folder in self.entries(top).items():
            if is_folder:
                yield from (f"{name}/{inner}" for inner in self.files_under(_join(top, name)))
            else:
                yield name

    def make_folder(self, path: str) -> None:
        """With its parents. In an object store there is nothing to make."""
        service.current().run(f"make the folder {path!r}", path, lambda d: _make_folder(d, path))

    def remove(self, path: str) -> None:
        if self.stat(path).is_directory:
            raise errors.FailedPreconditionError(f"cannot remove {path!r}: it is a folder")
        self._remove_file(path)

    def remove_tree(self, path: str) -> None:
        async def remove_folder(driver: Driver) -> bool:
            # fsspec's `rm` would take such a name for a pattern, and remove whatever matches.
            is_safe = path.startswith("file://") or not re.search(r"[*?[]", path)
            if driver.has_folders and is_safe:
                await driver.call("rm", path, recursive=True)
            return driver.has_folders and is_safe

        if not self.stat(path).is_directory:
            self._remove_file(path)
        elif not service.current().run(f"remove {path!r}", path, remove_folder):
            for name in self.files_under(path):
                self._remove_file(_join(path, name))

    def copy(self, source: str, target: str) -> None:
        """Either may be local."""
        if _identity(source) == _identity(target):
            self.stat(source if is_url(source) else target)
            return
        if not is_url(source):
            self.upload(target, source)
            return
        with self.open(source, "rb") as original:
            if is_url(target):
                draft = self.draft(target)
                with open(draft.path, "wb") as copy:
                    shutil.copyfileobj(original, copy, 1 << 20)
                draft.publish()
                return
            # A download that fails must leave the target as it was.
            with tempfile.TemporaryDirectory(dir=os.path.dirname(target) or ".") as beside:
                with open(partial := os.path.join(beside, "partial"), "wb") as copy:
                    shutil.copyfileobj(original, copy, 1 << 20)
                os.replace(partial, target)

    def rename(self, source: str, target: str) -> None:
        """Copies, and then removes."""
        if not (is_url(source) and is_url(target)):
            raise errors.UnimplementedError(
                f"cannot rename {source!r} to {target!r}: only one is a URL; copy it instead"
            )
        if _identity(target).startswith(_identity(source)):
            raise errors.InvalidArgumentError(
                f"cannot rename {source!r} to {target!r}, itself or a place inside it"
            )
        if self.stat(source).is_directory:
            self.make_folder(target)
            for name in self.files_under(source):
                self.copy(_join(source, name), _join(target, name))
        else:
            self.copy(source, target)
        self.remove_tree(source)

    def draft(self, path: str) -> Draft:
        """A store that cannot be written, or lacks its package, is reported now."""
        parent = path.rpartition("/")[0]
        service.current().run(f"write {path!r}", path, lambda d: _make_folder(d, parent))
        return Draft(functools.partial(self.upload, path))

    def upload(self, path: str, local: str) -> None:
        async def put(driver: Driver) -> None:
            await _make_folder(driver, path.rpartition("/")[0])
            await driver.call("put_file", path, local)

        if threading.current_thread() is service.current().thread:
            # The garbage collector has closed a writer on the thread that would have to serve it.
            os.link(local, kept := f"{local}.{os.path.getsize(local)}")
            threading.Thread(
                target=self._upload_and_remove, args=(path, kept), daemon=False
            ).start()
            return
        service.current().run(f"write {path!r}", path, put, size=os.path.getsize(local))

    def _upload_and_remove(self, path: str, local: str) -> None:
        try:
            self.upload(path, local)
        finally:
            os.remove(local)

    def _remove_file(self, path: str) -> None:
        service.current().run(f"remove {path!r}", path, lambda d: d.call("rm_file", path))


def _identity(path: str) -> str:
    """The same for every spelling of a place. It ends with a slash."""
    scheme, _, rest = path.partition("://") if is_url(path) else ("file", "", path)
    scheme = {"gcs": "gs", "s3a": "s3", "local": "file"}.get(scheme, scheme)
    rest = os.path.realpath(rest) if scheme == "file" else rest
    return f"{scheme}:{_join(rest.lstrip('/'), '')}"


def _join(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}"


async def _make_folder(driver: Driver, url: str) -> None:
    if url.startswith(("http:", "https:")):
        raise errors.UnimplementedError("HTTP is only read")
    if driver.has_folders and url.partition("://")[2]:
        await driver.call("makedirs", url, exist_ok=True)


REMOTE = Remote()
