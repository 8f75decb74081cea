"""Lists the files under a folder or a store's prefix."""

import collections
import itertools
import os
from dataclasses import dataclass, field

from feedline._file_systems import is_url, reporting
from feedline.datasets._image_folder import _is_folder, _is_visible
from feedline.errors import OpError

TFDS_INFO = "dataset_info.json"
SAVED_MANIFEST = "dataset.feedline"


@dataclass
class Listing:
    files: list[str] = field(default_factory=list)
    # The folders that are one dataset each, with their format and their files.
    datasets: list[tuple[str, str, list[str]]] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # A folder, and the cause.
    is_whole: bool = True


def _entries(folder: str, most: int | None) -> dict[str, bool]:
    """Whether each name is a folder."""
    if is_url(folder):
        from feedline._stores.remote import REMOTE

        return REMOTE.entries(folder)
    with reporting("list it"), os.scandir(folder) as found:
        return {entry.name: _is_folder(entry) for entry in itertools.islice(found, most)}


def list_folder(top: str, most: int | None) -> Listing:
    """Stops after about `most` names. A link is followed, but no folder is listed twice."""
    listing, pending, visited, names = Listing(), collections.deque([top]), set(), 0
    while pending and listing.is_whole:
        folder = pending.popleft()
        real = folder if is_url(folder) else os.path.realpath(folder)
        if real in visited:
            continue
        visited.add(real)
        try:
            entries = _entries(folder, most)
        except OpError as error:
            if folder == top:
                raise type(error)(f"{top!r}: {error}") from None
            listing.failures.append((folder, str(error)))
            continue
        files: list[str] = []
        folders: list[str] = []
        for name in sorted(filter(_is_visible, entries)):
            (folders if entries[name] else files).append(os.path.join(folder, name))
        if SAVED_MANIFEST in entries:
            listing.datasets.append((folder, "saved", []))
            folders = [each for each in folders if not os.path.basename(each).startswith("saved-")]
        elif TFDS_INFO in entries and "features.json" in entries:
            listing.datasets.append((folder, "tfds", files))
        else:
            listing.files += files
        pending += folders
        # A request to a store takes as long as many local names.
        names += len(entries) + (1000 if is_url(folder) else 10)
        if most is not None and names >= most:
            listing.is_whole = not pending and len(entries) < most
    return listing
