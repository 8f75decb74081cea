"""The contact sheet: the images of some records, side by side in one PNG."""

import itertools
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _core, _dtypes, image, io
from feedline._cli.description import named_leaves
from feedline._cli.output import CommandError, shown_path
from feedline._dataset import Dataset
from feedline._ragged.tensor import RaggedTensor
from feedline._tensor import Tensor
from feedline.errors import OpError

MOST_IMAGES = 64
_CELL, _GAP, _BACKGROUND = 160, 4, 40
_END_OF_HEADER = 33  # A PNG's signature and first chunk.
_MARK = b"tEXtSoftware\0feedline inspect"

Pixels = NDArray[np.uint8]


def _images_of_tensor(tensor: Tensor) -> Iterator[Any]:
    shape = tensor.shape.as_list()
    if tensor.dtype is _dtypes.string:
        values = tensor.numpy()
        for data in [values] if isinstance(values, bytes) else values.flat:
            if _core.embedded_image_format(data):
                try:
                    yield io.decode_image(
                        data, 3, expand_animations=False, apply_exif_orientation=True
                    ).numpy()
                except OpError:
                    continue
    elif tensor.dtype is _dtypes.uint8 and len(shape) >= 2 and 0 not in shape:
        pixels = tensor.numpy()[..., None] if len(shape) == 2 else tensor.numpy()
        if pixels.shape[-1] in (1, 3, 4):
            yield pixels.reshape(-1, *pixels.shape[-3:])[0, :, :, :3]


def images_in(record: Any) -> Iterator[Pixels]:
    """The first of each of its values: encoded images, and arrays of bytes with their shape."""
    for _, value in named_leaves(record):
        if isinstance(value, Dataset):
            for step in itertools.islice(value, 1):
                yield from images_in(step)
        elif isinstance(value, (Tensor, RaggedTensor)):
            tensor = value if isinstance(value, Tensor) else value.values
            yield from map(_thumbnail, itertools.islice(_images_of_tensor(tensor), 1))


def _thumbnail(pixels: Pixels) -> Pixels:
    scale = _CELL / max(pixels.shape[:2])
    size = [max(1, round(side * scale)) for side in pixels.shape[:2]]
    resized = image.resize(pixels, size, "nearest" if scale > 1 else "area")
    return np.asarray(np.rint(resized.numpy()), np.uint8)


def check_target(path: str) -> None:
    """After `--sheet *.png`, the target would be one of the user's own images."""
    if not path.lower().endswith(".png"):
        raise CommandError(f"--sheet: the name must end in .png, got {shown_path(path)!r}")
    if io.gfile.exists(path):
        with io.gfile.GFile(path, "rb") as file:
            start = file.read(256)
        if start and _MARK not in start:
            raise CommandError(f"--sheet: {shown_path(path)!r} exists, and is not an earlier sheet")


def write(path: str, thumbnails: list[Pixels]) -> None:
    columns = math.ceil(math.sqrt(len(thumbnails)))
    rows, step = math.ceil(len(thumbnails) / columns), _CELL + _GAP
    sheet = np.full((rows * step + _GAP, columns * step + _GAP, 3), _BACKGROUND, np.uint8)
    for number, pixels in enumerate(thumbnails):
        height, width = pixels.shape[:2]
        top = _GAP + number // columns * step + (_CELL - height) // 2
        left = _GAP + number % columns * step + (_CELL - width) // 2
        sheet[top : top + height, left : left + width] = pixels
    png = io.encode_png(sheet).numpy()
    chunk = struct.pack(">I", len(_MARK) - 4) + _MARK + struct.pack(">I", zlib.crc32(_MARK))
    with io.gfile.GFile(path, "wb") as file:
        file.write(png[:_END_OF_HEADER] + chunk + png[_END_OF_HEADER:])
