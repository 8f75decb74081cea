"""The few operations that `io.gfile` and file patterns need from a place that stores files."""

import contextlib
import errno
import os
import re
import stat
from collections.abc import Iterator
from typing import IO, NamedTuple, Protocol, TypeAlias

from feedline import errors

AnyPath: TypeAlias = "str | bytes | os.PathLike[str] | os.PathLike[bytes]"

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")

_ERRORS: dict[int | None, type[errors.OpError]] = {
    errno.ENOENT: errors.NotFoundError,
    errno.EEXIST: errors.AlreadyExistsError,
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), errors.PermissionDeniedError),
    **dict.fromkeys((errno.EINVAL, errno.ENAMETOOLONG), errors.InvalidArgumentError),
    **dict.fromkeys(
        (errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY, errno.EBUSY, errno.ETXTBSY),
        errors.FailedPreconditionError,
    ),
    **dict.fromkeys(
        (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE), errors.ResourceExhaustedError
    ),
    errno.EFBIG: errors.OutOfRangeError,
    errno.EXDEV: errors.UnimplementedError,
}


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


class FileSystem(Protocol):
    """Paths are whole, with their scheme. Every method reports a failure as an `OSError`."""

    def open(self, path: str, mode: str) -> IO[bytes]:
        """`mode` is "rb", "wb" or "ab"."""

    def stat(self, path: str) -> FileStatistics: ...

    def list(self, folder: str) -> list[str]:
        """The names in a folder, in any order."""

    def make_folder(self, path: str) -> None:
        """Its parent must exist, and it must not."""

    def remove(self, path: str) -> None:
        """A file, not a folder."""

    def remove_tree(self, path: str) -> None:
        """A file, or a folder with all in it. A link is removed, never followed."""

    def copy(self, source: str, target: str) -> None:
        """Replaces `target`."""

    def rename(self, source: str, target: str) -> None:
        """Replaces `target`."""


class _Local:
    def open(self, path: str, mode: str) -> IO[bytes]:
        return open(path, mode)

    def stat(self, path: str) -> FileStatistics:
        found = os.stat(path)
        return FileStatistics(found.st_size, found.st_mtime_ns, stat.S_ISDIR(found.st_mode))

    def list(self, folder: str) -> list[str]:
        return os.listdir(folder)

    def make_folder(self, path: str) -> None:
        os.mkdir(path)

    def remove(self, path: str) -> None:
        os.remove(path)

    def remove_tree(self, path: str) -> None:
        import shutil

        # With a final slash, a link would be taken for the folder that it points to.
        path = path.rstrip("/") or path
        if stat.S_ISDIR(os.lstat(path).st_mode):
            shutil.rmtree(path)
        else:
            os.remove(path)

    def copy(self, source: str, target: str) -> None:
        import shutil

        is_new = not os.path.exists(target)
        with contextlib.suppress(shutil.SameFileError):
            shutil.copyfile(source, target)
        if is_new:
            shutil.copymode(source, target)

    def rename(self, source: str, target: str) -> None:
        os.replace(source, target)


_LOCAL = _Local()


def is_url(path: str) -> bool:
    return _SCHEME.match(path) is not None


def path_text(path: AnyPath) -> str:
    """Bytes that are not UTF-8 become lone surrogates, which turn back into the same bytes."""
    try:
        text = os.fsdecode(path)
    except TypeError:
        raise errors.WrongTypeError(f"expected a path, got {path!r}") from None
    if "\0" in text:
        raise errors.InvalidArgumentError(f"a path cannot contain a NUL byte, got {text!r}")
    return text


def local_path(path: AnyPath) -> str:
    """Call it before `Path`, which would take "gs://bucket" for the local folder "gs:/bucket"."""
    text = path_text(path)
    if is_url(text):
        raise errors.UnimplementedError(f"{text!r} is a URL, and this needs a local path")
    return text


def locate(path: AnyPath) -> tuple[FileSystem, str]:
    """The file system that holds `path`, and the path as text."""
    text = path_text(path)
    if not is_url(text):
        return _LOCAL, text
    from feedline._stores.remote import REMOTE

    return REMOTE, text


def tells_of_store_fault(error: OSError) -> bool:
    """Only stores raise Feedline's own errors, and all but one say nothing of what is there."""
    return isinstance(error, errors.OpError) and not isinstance(error, errors.NotFoundError)


def look(system: FileSystem, path: str) -> FileStatistics | None:
    """None for a URL that is absent, or a local path that cannot be reached for any reason."""
    try:
        return system.stat(path)
    except OSError as error:
        if tells_of_store_fault(error):
            raise
        return None


@contextlib.contextmanager
def reporting(action: str) -> Iterator[None]:
    """Gives an `OSError` the class that TensorFlow gives it, and the text "cannot <action>"."""
    try:
        yield
    except errors.OpError:
        raise
    except OSError as error:
        kind = _ERRORS.get(error.errno, errors.UnavailableError)
        raise kind(f"cannot {action}: {error.strerror or error}") from error
