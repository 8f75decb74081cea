"""Files and folders, as in `tf.io.gfile`. A path or URL is text, bytes or a `pathlib.Path`."""

import contextlib as _contextlib
import os as _os
from collections.abc import Callable as _Callable
from collections.abc import Iterable as _Iterable
from collections.abc import Iterator as _Iterator

from feedline import _file_systems, _listing
from feedline import errors as _errors
from feedline._file_systems import AnyPath as _Path
from feedline._file_systems import locate as _locate
from feedline._file_systems import reporting as _reporting
from feedline._missing import module_getattr as _module_getattr
from feedline.io._gfile_object import GFile

__all__ = [
    "GFile",
    "copy",
    "exists",
    "glob",
    "isdir",
    "join",
    "listdir",
    "makedirs",
    "mkdir",
    "remove",
    "rename",
    "rmtree",
    "stat",
    "walk",
]


def exists(path: _Path) -> bool:
    return _file_systems.look(*_locate(path)) is not None


def isdir(path: _Path) -> bool:
    found = _file_systems.look(*_locate(path))
    return found is not None and found.is_directory


def stat(path: _Path) -> _file_systems.FileStatistics:
    """Its `length`, `mtime_nsec` and `is_directory`."""
    system, path = _locate(path)
    with _reporting(f"inspect {path!r}"):
        return system.stat(path)


def glob(pattern: "_Path | _Iterable[_Path]") -> list[str]:
    """The sorted matches of a POSIX pattern, or of each in a list in turn."""
    patterns = [pattern] if isinstance(pattern, (str, bytes, _os.PathLike)) else pattern
    return [path for each in patterns for path in _listing.matching_paths(each)]


def listdir(path: _Path) -> list[str]:
    """The sorted names in a folder."""
    system, path = _locate(path)
    if not isdir(path):
        raise _errors.NotFoundError(f"there is no folder {path!r}")
    with _reporting(f"list {path!r}"):
        return sorted(system.list(path), key=_os.fsencode)


def walk(
    top: _Path, topdown: bool = True, onerror: _Callable[[Exception], object] | None = None
) -> _Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, but it follows links. `onerror` gets the error for a missing folder."""
    top = _file_systems.path_text(top)
    try:
        names = listdir(top)
    except _errors.NotFoundError as error:
        if onerror is not None:
            onerror(error)
        return
    folders: list[str] = []
    files: list[str] = []
    kinds = _kinds_in(top)
    for name in names:
        is_folder = kinds[name] if name in kinds else isdir(join(top, name))
        (folders if is_folder else files).append(name)
    if topdown:
        yield top, folders, files
    for name in folders:
        yield from walk(join(top, name), topdown, onerror)
    if not topdown:
        yield top, folders, files


def _kinds_in(folder: str) -> dict[str, bool]:
    """One listing tells which names in a store are folders, where each look is a round trip."""
    if not _file_systems.is_url(folder):
        return {}
    from feedline._stores.remote import REMOTE

    return REMOTE.entries(folder)


def join(path: _Path, *paths: _Path) -> str:
    return _os.path.join(*map(_file_systems.path_text, (path, *paths)))


def mkdir(path: _Path) -> None:
    """Makes a folder in one that exists. It does nothing if the name is taken."""
    system, path = _locate(path)
    with _reporting(f"make the folder {path!r}"), _contextlib.suppress(FileExistsError):
        if path:
            system.make_folder(path)


def makedirs(path: _Path) -> None:
    """Makes a folder, and those above it that are missing."""
    path = _file_systems.path_text(path)
    if _file_systems.is_url(path):
        mkdir(path)
        return
    missing = []
    while path and not exists(path):
        missing.append(path)
        path = _os.path.dirname(path)
    if path and not isdir(path):
        raise _errors.FailedPreconditionError(f"{path!r} is not a folder")
    for folder in reversed(missing):
        mkdir(folder)


def remove(path: _Path) -> None:
    """Removes a file."""
    system, path = _locate(path)
    with _reporting(f"remove {path!r}"):
        system.remove(path)


def rmtree(path: _Path) -> None:
    """Removes a file, or a folder with all in it. It never follows a link."""
    system, path = _locate(path)
    with _reporting(f"remove {path!r}"):
        system.remove_tree(path)


def copy(src: _Path, dst: _Path, overwrite: bool = False) -> None:
    """Copies a file. `dst` names the copy, not its folder."""
    (system, src), dst = _locate(src), _target(dst, overwrite)
    if isdir(src):
        raise _errors.InvalidArgumentError(f"cannot copy {src!r}: it is a folder")
    with _reporting(f"copy {src!r} to {dst!r}"):
        (_locate(dst)[0] if _file_systems.is_url(dst) else system).copy(src, dst)


def rename(src: _Path, dst: _Path, overwrite: bool = False) -> None:
    """Moves a file or a folder."""
    (system, src), dst = _locate(src), _target(dst, overwrite)
    with _reporting(f"rename {src!r} to {dst!r}"):
        (_locate(dst)[0] if _file_systems.is_url(dst) else system).rename(src, dst)


def _target(path: _Path, overwrite: bool) -> str:
    _, path = _locate(path)
    if not overwrite and exists(path):
        raise _errors.AlreadyExistsError(f"{path!r} exists; pass overwrite=True to replace it")
    return path


__getattr__ = _module_getattr(__name__)
