"""`datasets.image_folder`."""

import os
from collections.abc import Collection, Iterator
from pathlib import PurePath

import numpy as np

from feedline import io
from feedline._dataset import Dataset
from feedline._file_systems import AnyPath, is_url, path_text, reporting
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, NotFoundError

_EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".webp"),
    # No decoder reads these. An error with the path is better than a class that is silently short.
    *(".tif", ".tiff", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".ppm", ".pgm"),
)
# What archivers, file servers and Python leave behind, besides names that start with a dot.
_LITTER = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "lost+found")


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _LITTER


def _stored_entries(url: str) -> tuple[list[str], list[str]]:
    """The URLs of the visible files in a store's folder, and of the folders."""
    from feedline._stores.remote import REMOTE

    entries = REMOTE.entries(url)
    files: list[str] = []
    folders: list[str] = []
    for name in sorted(filter(_is_visible, entries), key=os.fsencode):
        (folders if entries[name] else files).append(f"{url.removesuffix('/')}/{name}")
    return files, folders


def _stored_files_under(url: str) -> Iterator[str]:
    files, folders = _stored_entries(url)
    yield from files
    for folder in folders:
        yield from _stored_files_under(folder)


def _visible_entries(folder: str) -> list["os.DirEntry[str]"]:
    with reporting(f"list {folder!r}"), os.scandir(folder) as entries:
        visible = [e for e in entries if _is_visible(e.name)]
    return sorted(visible, key=lambda entry: os.fsencode(entry.name))


def _folders_above(path: str) -> frozenset[str]:
    """The real paths of those that hold it, both as it is written and where it really is."""
    written = (PurePath(os.path.realpath(parent)) for parent in PurePath(path).parents)
    holders = [PurePath(os.path.realpath(path)).parent, *written]
    return frozenset(str(each) for holder in holders for each in (holder, *holder.parents))


def _files_under(top: str, classes: Collection[str], owners: dict[str, str]) -> Iterator[str]:
    """At any depth, in an order that only the names decide.

    A link is followed unless it leads upwards or into another of `classes`, which are real paths.
    `owners` records the `top` from which each real folder was reached.
    """
    if is_url(top):
        yield from _stored_files_under(top)
        return
    own = os.path.realpath(top)
    pending = [(top, _folders_above(top))]
    while pending:
        folder, above = pending.pop()
        real = os.path.realpath(folder)
        lineage = [real, *map(str, PurePath(real).parents)]
        if real in above or next((each for each in lineage if each in classes), own) != own:
            continue
        if real in owners:
            if owners[real] == top:
                continue
            raise InvalidArgumentError(
                f"image_folder: both {owners[real]!r} and {top!r} lead to {real!r}, so its images "
                "would have two labels"
            )
        owners[real] = top
        entries, above = _visible_entries(folder), above.union(lineage)
        pending += [(entry.path, above) for entry in reversed(entries) if _is_folder(entry)]
        yield from (entry.path for entry in entries if not _is_folder(entry))


def _is_image(path: str) -> bool:
    return path.lower().endswith(_EXTENSIONS)


def images_under(top: str) -> Iterator[str]:
    return filter(_is_image, _files_under(top, (), {}))


def _is_folder(entry: "os.DirEntry[str]") -> bool:
    """Only a link costs a system call. One that leads nowhere is no folder."""
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def _class_folders(root: str) -> list[str]:
    """A link that cannot be a class is an error, since to drop it would shift the later labels."""
    if is_url(root):
        return _stored_entries(root)[1]
    entries = _visible_entries(root)
    for link in (entry.path for entry in entries if entry.is_symlink()):
        if not os.path.exists(link):
            raise NotFoundError(
                f"image_folder: {link!r} may be a class, but is a link to {os.readlink(link)!r}, "
                "which is not there"
            )
        if os.path.realpath(link) in _folders_above(link):
            raise InvalidArgumentError(
                f"image_folder: the class {link!r} is a link to a folder that holds all the classes"
            )
    return [entry.path for entry in entries if _is_folder(entry)]


def _images_by_class(folders: list[str]) -> list[list[str]]:
    classes = {os.path.realpath(folder) for folder in folders}
    owners: dict[str, str] = {}
    images = []
    for folder in folders:
        files = list(_files_under(folder, classes, owners))
        images.append(list(filter(_is_image, files)))
        if files and not images[-1]:
            raise NotFoundError(
                f"image_folder: the class {folder!r} has files, such as {files[0]!r}, but none has "
                "the extension of an image; rename them, or move the folder if it is no class"
            )
    return images


class ImageFolder(Dataset):
    class_names: list[str]
    file_paths: list[str]

    def __init__(self, path: AnyPath, channels: int) -> None:
        if not is_url(root := path_text(path)):
            root = os.path.abspath(os.path.expanduser(root))
        classes = _class_folders(root)
        images = _images_by_class(classes)
        paths = [path for of_class in images for path in of_class]
        if not paths:
            raise NotFoundError(
                f"image_folder: no folder in {root!r} holds an image; it needs one for each class"
            )
        labels = np.repeat(np.arange(len(classes), dtype=np.int64), [len(i) for i in images])

        def read_image(path: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
            data = io.read_file(path)
            upright = io.decode_image(
                data, channels, expand_animations=False, apply_exif_orientation=True
            )
            return upright, label

        files = Dataset.from_tensor_slices(([os.fsencode(path) for path in paths], labels))
        vars(self).update(vars(files.map(read_image)))
        self.class_names, self.file_paths = [os.path.basename(each) for each in classes], paths


def image_folder(path: AnyPath, *, channels: int = 3) -> ImageFolder:
    """`(image, label)` for each image in a folder that has a folder for each class.

    An image is uint8, turned upright by its EXIF orientation. A label is an index into the result's
    `class_names`, which are sorted. The order is that of its `file_paths`, class after class, so
    use `global_shuffle` to train on it.
    """
    return ImageFolder(path, channels)
