"""Turns the user's paths into datasets: the files that belong together, and their format."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from feedline import _core, _listing
from feedline._cli import names, walk
from feedline._cli.output import CommandError, shown_path
from feedline._file_systems import is_url, locate, look
from feedline.errors import OpError

FORCED_FORMATS = ("tfrecord", "webdataset", "parquet", "csv", "jsonl", "text", "image", "wav")
MEDIA = ("image", "wav")
UNREAD = ("unknown", "document")
_TEXT = ("text", "csv", "jsonl")

_MOST_NAMES = 100_000
_MOST_OPENED = 64  # Of the files with like names, in a quick look.
_MOST_FAMILIES = 256  # With more, a quick look goes by extensions alone.
_MOST_IMAGE_SETS = 8
_REQUESTS_AT_ONCE = 16

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


@dataclass
class File:
    path: str
    is_named: bool  # By the user or a pattern, as against found in a folder.
    format: str = ""
    kind: _core.FileKind | None = None  # None if it was not opened, or could not be.
    failure: str = ""
    family: Hashable = None  # What it has in common with the other files of its dataset.

    @property
    def trouble(self) -> str:
        """Why a file whose format is in UNREAD cannot be read."""
        detail = self.kind.detail if self.kind else ""
        return self.failure or f"it is not a format that Feedline reads, but {detail}"


@dataclass
class Source:
    format: str  # One of FileKind's, or "tfds" or "saved".
    folder: str  # Of a dataset that is a folder; for images, of their classes or else "".
    files: list[File] = field(default_factory=list)
    is_whole: bool = True  # False if the listing stopped early.

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]


def evenly(items: Sequence[_Item], most: int) -> list[_Item]:
    """From the first on."""
    count = min(len(items), most)
    return [items[i * len(items) // count] for i in range(count)]


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _open(file: File) -> None:
    try:
        file.kind = _core.kind_of_file(os.fsencode(file.path))
        file.format = file.kind.format
    except OpError as error:
        file.format, file.failure = "unknown", str(error)


def _open_all(files: list[File]) -> None:
    if not any(is_url(file.path) for file in files):
        for file in files:
            _open(file)
        return
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        list(pool.map(_open, files))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _settled_format(file: File, usual: str | None, is_suspicious: bool) -> str:
    """A file that shows no format may be a damaged one of those that it is named like."""
    if file.kind is None:
        return (usual or "unknown") if not file.format else file.format
    found, suggested = file.kind.format, names.suggested_format(file.path)
    if found == "jsonl" and file.kind.detail and file.path.endswith(".json") and not file.is_named:
        return "document"  # Such as the settings or the annotations beside the data.
    expected = suggested or usual
    if expected is None or found not in ("empty", *_TEXT, *UNREAD):
        return found
    if found == "empty":
        return found if expected in ("csv", "jsonl", "idx") else expected
    if found in _TEXT:
        # A server's refusal, saved under the name of a shard, must not pass as sound data.
        doubts = is_suspicious or (expected == "image" and not file.is_named)
        is_a_guess = (found == "text" and expected in _TEXT) or suggested == "jsonl"
        return expected if doubts or is_a_guess else found
    is_nameless = file.kind.detail == "binary data" and expected not in _TEXT
    is_damaged_json = expected == "jsonl" and file.kind.detail.startswith("JSON")
    if expected == "image" or is_nameless or is_damaged_json:
        return expected
    return "unknown" if expected else found


def _group_by_name(files: list[File], is_quick: bool) -> dict[Hashable, list[File]]:
    for file in files:
        suggested = names.suggested_format(file.path)
        file.family = suggested if suggested in MEDIA else names.family_of(file.path)
    if is_quick and len({file.family for file in files}) > _MOST_FAMILIES:
        for file in files:
            if file.family not in MEDIA:
                file.family = (names.suggested_format(file.path), os.path.splitext(file.path)[1])
    return grouped(files, lambda file: file.family)


def _tell_formats(files: list[File], opens_all: bool, is_suspicious: bool) -> None:
    """Among many images or clips only some are opened, since their decoder will look anyway."""
    families = _group_by_name(files, is_quick=not opens_all)
    _open_all(
        [
            file
            for key, family in families.items()
            for file in (family if opens_all and key not in MEDIA else evenly(family, _MOST_OPENED))
        ]
    )
    for key, family in families.items():
        seen = Counter(file.format for file in family if file.format not in ("", "empty", *UNREAD))
        usual = str(key) if key in MEDIA else max(seen, key=seen.__getitem__, default=None)
        for file in family:
            file.format = _settled_format(file, usual, is_suspicious)


def _image_sets(files: list[File], top: str) -> list[Source]:
    """A set is what lies in the folders of one folder, which may be its classes."""

    def above(folder: str) -> str:
        return top if len(folder) <= len(top) else max(os.path.dirname(folder), top, key=len)

    by_folder = grouped(files, lambda file: max(os.path.dirname(file.path), top, key=len))
    loose = [Source("image", "", by_folder.pop(top))] if top in by_folder else []
    roots = {folder: above(folder) for folder in by_folder}
    while len(set(roots.values())) > _MOST_IMAGE_SETS:
        roots = {folder: above(root) for folder, root in roots.items()}
    return loose + [
        Source("image", root, [file for folder in folders for file in by_folder[folder]])
        for root, folders in grouped(by_folder, roots.__getitem__).items()
    ]


def _sets_of(files: list[File], top: str = "", is_one_set: bool = False) -> list[Source]:
    def key(file: File) -> Hashable:
        if file.format in ("idx", "empty", *UNREAD):
            return file.path
        return file.format, "" if is_one_set or file.format in MEDIA else file.family

    sources: list[Source] = []
    for group in grouped(files, key).values():
        is_tree = top and group[0].format == "image"
        sources += _image_sets(group, top) if is_tree else [Source(group[0].format, "", group)]
    return sources


class Finder:
    """`is_quick` bounds the work. `is_suspicious` takes what looks out of place for damage."""

    def __init__(self, forced_format: str | None, is_quick: bool, is_suspicious: bool) -> None:
        self._forced_format = forced_format
        self._is_quick, self._is_suspicious = is_quick, is_suspicious

    def find(self, paths: Sequence[str]) -> list[Source]:
        """Raises if any of the paths leads to nothing."""
        sources: list[Source] = []
        named: list[str] = []
        for path in dict.fromkeys(paths):
            # A file's own name comes first, since it may have brackets in it.
            if found := look(*locate(path)):
                folder, name = os.path.split(path)
                if found.is_directory:
                    sources += self._in_folder(path)
                elif name in (walk.TFDS_INFO, walk.SAVED_MANIFEST) and not self._forced_format:
                    sources += self._in_folder(folder or ".")
                else:
                    named.append(path)
            else:
                sources += self._matching(path)
        return self.of_files(named) + sources

    def of_files(self, paths: Iterable[str], is_one_set: bool = False) -> list[Source]:
        return _sets_of(self._opened(paths, is_named=True), is_one_set=is_one_set)

    def _matching(self, pattern: str) -> list[Source]:
        matches = _listing.matching_paths(pattern) if pattern else []
        if not matches:
            raise CommandError(f"no file or folder matches {shown_path(pattern)!r}")
        # In a store each look is a round trip, so a name that suggests a file is taken for one.
        folders = dict.fromkeys(
            path
            for path in matches
            if not (is_url(path) and names.suggested_format(path))
            and (found := look(*locate(path)))
            and found.is_directory
        )
        files = (path for path in matches if path not in folders)
        inside = [source for folder in folders for source in self._in_folder(folder)]
        return self.of_files(files, is_one_set=True) + inside

    def _in_folder(self, folder: str) -> list[Source]:
        top = folder if folder.endswith("://") else folder.rstrip("/") or "/"
        listing = walk.list_folder(top, _MOST_NAMES if self._is_quick else None)
        sources = [
            Source(form, path, [File(each, is_named=False) for each in files])
            for path, form, files in listing.datasets
        ]
        sources += _sets_of(self._opened(listing.files, is_named=False), top)
        for source in sources:
            source.is_whole = listing.is_whole
        unlisted = [File(path, True, "unknown", failure=cause) for path, cause in listing.failures]
        return sources + _sets_of(unlisted)

    def _opened(self, paths: Iterable[str], is_named: bool) -> list[File]:
        files = [File(path, is_named) for path in paths]
        _tell_formats(files, not self._is_quick, self._is_suspicious)
        for file in files if self._forced_format else ():
            file.format = self._forced_format or file.format
        return files
