"""`datasets.image_folder`."""

import os
from collections.abc import Iterator

import numpy as np

from feedline import io
from feedline._dataset import Dataset
from feedline._file_systems import AnyPath, local_path, reporting
from feedline._tensor import Tensor
from feedline.errors import NotFoundError

_EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".webp"),
    # No decoder reads these. An error with the path is better than a class that is silently short.
    *(".tif", ".tiff", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".ppm", ".pgm"),
)
# What archivers, file servers and Python leave behind, besides names that start with a dot.
_LITTER = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "lost+found")


def _visible_entries(folder: str) -> list["os.DirEntry[str]"]:
    with reporting(f"list {folder!r}"), os.scandir(folder) as entries:
        visible = [e for e in entries if not e.name.startswith(".") and e.name not in _LITTER]
    return sorted(visible, key=lambda entry: os.fsencode(entry.name))


def images_under(top: str) -> Iterator[str]:
    """At any depth, in an order that only the names decide. Links are followed."""
    # A link to a folder above would repeat these images, and bring in the other classes.
    seen = {os.path.realpath(os.path.dirname(top))}
    pending = [top]
    while pending:
        folder = pending.pop()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        entries = _visible_entries(folder)
        pending += [entry.path for entry in reversed(entries) if _is_folder(entry)]
        for entry in entries:
            if entry.name.lower().endswith(_EXTENSIONS) and not _is_folder(entry):
                yield entry.path


def _is_folder(entry: "os.DirEntry[str]") -> bool:
    """Only a link costs a system call. One that leads nowhere is no folder."""
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


class ImageFolder(Dataset):
    class_names: list[str]
    file_paths: list[str]

    def __init__(self, path: AnyPath, channels: int) -> None:
        root = os.path.abspath(os.path.expanduser(local_path(path)))
        classes = [entry for entry in _visible_entries(root) if _is_folder(entry)]
        images = [list(images_under(entry.path)) for entry in classes]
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
        self.class_names, self.file_paths = [entry.name for entry in classes], paths


def image_folder(path: AnyPath, *, channels: int = 3) -> ImageFolder:
    """`(image, label)` for each image in a folder that has a folder for each class.

    An image is uint8, turned upright by its EXIF orientation. A label is an index into the result's
    `class_names`, which are sorted. The order is that of its `file_paths`, class after class, so
    use `global_shuffle` to train on it.
    """
    return ImageFolder(path, channels)
