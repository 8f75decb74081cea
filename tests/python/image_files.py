"""Image files that tests make."""

import io
import struct
import zlib

import numpy as np
from PIL import Image


def picture(height=37, width=53, channels=3, seed=0):
    """Smooth ramps with some noise, so that an encoder uses all its filters."""
    y, x, c = np.ogrid[:height, :width, :channels]
    noise = np.random.default_rng(seed).integers(0, 24, (height, width, channels))
    return ((y * (c + 2) + x * (5 - c) + noise * (y % 3)) % 256).astype(np.uint8)


def saved(image, kind, mode=None, **options):
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image)
    file = io.BytesIO()
    (image.convert(mode) if mode else image).save(file, kind, **options)
    return file.getvalue()


def by_pillow(data, mode="RGB"):
    return np.atleast_3d(Image.open(io.BytesIO(data)).convert(mode))


def png_chunk(kind, contents):
    body = kind + contents
    return struct.pack(">I", len(contents)) + body + struct.pack(">I", zlib.crc32(body))


def png(width, height, depth, colour, rows, chunks=b""):
    """`rows` are filtered already."""
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0))
    data = png_chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + header + chunks + data + png_chunk(b"IEND", b"")


def bmp(width, height, bits, compression, table, pixels):
    """`table` holds the palette or the masks."""
    offset = 54 + len(table)
    fields = (offset + len(pixels), 0, offset, 40, width, height, 1, bits, compression)
    return b"BM" + struct.pack("<IIIIiiHHI20x", *fields) + table + pixels
