"""File patterns, for `io.gfile.glob` and `Dataset.list_files`."""

import fnmatch
import os
import posixpath
import re
from typing import Any

from feedline import _dtypes
from feedline._dataset import Dataset
from feedline._file_systems import (
    AnyPath,
    FileSystem,
    locate,
    look,
    path_text,
    reporting,
    tells_of_store_fault,
)
from feedline._ops.create import convert_to_tensor
from feedline.errors import InvalidArgumentError

_SPECIAL = re.compile(r"[*?[\\]")
_ESCAPE_OR_SET = re.compile(r"\\(.)|\[([!^]?)(\]?(?:\[:[a-z]+:\]|\\.|[^]\\])*)\]", re.DOTALL)
_CLASSES = {
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:space:]": " \t-\r",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9A-Fa-f",
}


def _in_python_dialect(match: re.Match[str]) -> str:
    """POSIX has backslashes, `[^a]` and `[[:digit:]]`, which Python's `fnmatch` lacks."""
    escaped, negation, members = match.groups()
    if escaped is not None:
        return f"[{escaped}]" if escaped in "*?[" else escaped
    for name, ranges in _CLASSES.items():
        members = members.replace(name, ranges)
    # Without a backslash, only its place in the set makes one of these an ordinary character.
    literals = re.findall(r"\\(.)", members, re.DOTALL)
    first, last = ("]" if "]" in literals else ""), ("-" if "-" in literals else "")
    members = re.sub(r"\\(?:[]-]|(.))", r"\1", members, flags=re.DOTALL)
    return f"[{'!' if negation else ''}{first}{members}{last}]"


def _names_in(system: FileSystem, folder: str) -> list[str]:
    """A folder that is not there has no matches, nor has a local one that may not be read."""
    with reporting(f"list {folder!r}"):
        try:
            return system.list(folder)
        except OSError as error:
            if tells_of_store_fault(error):
                raise
            if isinstance(error, (NotADirectoryError, PermissionError)) or not look(system, folder):
                return []
            raise


def matching_paths(pattern: AnyPath) -> list[str]:
    """Sorted. No wildcard crosses a slash, and `*` matches hidden files too."""
    system, pattern = locate(pattern)
    special = _SPECIAL.search(pattern)
    # In an address on the web, a question mark starts the query.
    if special is None or re.match(r"https?://.*\?", pattern):
        return [pattern] if look(system, pattern) else []
    start = pattern.rfind("/", 0, special.start()) + 1
    paths = [pattern[:start] or "./"]
    for part in filter(None, pattern[start:].split("/")):
        if _SPECIAL.search(part):
            part = _ESCAPE_OR_SET.sub(_in_python_dialect, part)
            matches = re.compile(fnmatch.translate(part)).match
            paths = [
                posixpath.join(folder, name)
                for folder in paths
                for name in filter(matches, _names_in(system, folder))
            ]
        else:
            paths = [posixpath.join(folder, part) for folder in paths]
            paths = [path for path in paths if look(system, path)]
    return sorted(paths, key=os.fsencode)


def list_files(file_pattern: Any, shuffle: bool | None = None, seed: int | None = None) -> Dataset:
    """The paths that match a pattern, or any of a list of them. They are listed now."""
    given = convert_to_tensor(file_pattern, _dtypes.string)
    if given.ndim not in (0, 1):
        raise InvalidArgumentError(
            f"list_files: expected a pattern or a list of them, got shape {given.shape}"
        )
    patterns = [path_text(each) for each in (given.numpy() if given.ndim else [given.numpy()])]
    paths = sorted(os.fsencode(path) for each in patterns for path in matching_paths(each))
    if not paths:
        raise InvalidArgumentError(
            f"list_files: no files matched {', '.join(map(repr, patterns)) or 'an empty list'}"
        )
    dataset = Dataset.from_tensor_slices(paths)
    return dataset.shuffle(len(paths), seed) if shuffle is None or shuffle else dataset
