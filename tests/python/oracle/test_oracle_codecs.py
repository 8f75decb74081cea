"""Decoding and encoding images."""

import inspect
import itertools

import numpy as np
import pytest
import tensorflow
from differential import TENSORFLOW_ERRORS, assert_same, check, check_op, check_refused, each

import feedline
from image_files import picture, png, png_chunk, saved

DECODERS = [f"decode_{each}" for each in ("image", "jpeg", "and_crop_jpeg", "png", "gif", "bmp")]
RGB = picture()
JPEG, PNG, GIF, BMP = (saved(RGB, kind) for kind in ("jpeg", "png", "gif", "bmp"))
DEEP = picture(channels=4).astype(np.uint16) * 251


def assert_decodes_alike(decode, data, note=None):
    ours, theirs = (decode(tf.io, data).numpy() for tf in (feedline, tensorflow))
    np.testing.assert_array_equal(ours, theirs, strict=True, err_msg=str(note))


@pytest.mark.parametrize(
    "name", [*DECODERS, "encode_jpeg", "encode_png", "extract_jpeg_shape", "is_jpeg"]
)
def test_signature(name):
    def parameters(tf):
        found = inspect.signature(getattr(tf.io, name)).parameters.values()
        mirrored = [each for each in found if each.kind != each.KEYWORD_ONLY]
        return [(each.name, getattr(each.default, "name", each.default)) for each in mirrored]

    assert parameters(feedline) == parameters(tensorflow)


@each(
    (lambda tf, x: tf.io.decode_jpeg(x), JPEG),
    (lambda tf, x: tf.io.decode_jpeg(x, channels=3), PNG),
    (lambda tf, x: tf.io.decode_png(x, channels=1, dtype=tf.uint16), PNG),
    (lambda tf, x: tf.io.decode_png(x), GIF),
    (lambda tf, x: tf.io.decode_gif(x), GIF),
    (lambda tf, x: tf.io.decode_gif(x), JPEG),
    (lambda tf, x: tf.io.decode_bmp(x, 4), BMP),
    (lambda tf, x: tf.io.decode_image(x), GIF),
    (lambda tf, x: tf.io.decode_image(x, 3, expand_animations=False), GIF),
    (lambda tf, x: tf.io.decode_and_crop_jpeg(x, [5, 0, 9, 53], 3), JPEG),
    (lambda tf, x: tf.io.extract_jpeg_shape(x, tf.int64), saved(RGB, "jpeg", "CMYK")),
    (lambda tf, x: tf.io.is_jpeg(x), [JPEG, PNG, b"\xff\xd8"]),
)
def test_traced(case):
    function, data = case
    check_op(function, np.array(data, object), blurs=(list,))


@pytest.mark.parametrize("dtype", ["uint16", "float32", "float64", "float16", "int32"])
def test_dtypes(dtype):
    for data in (JPEG, GIF):
        check(lambda tf, x=data: tf.io.decode_image(x, dtype=tf.as_dtype(dtype)))
    # In float16, TensorFlow turns the brightest values of a PNG into infinity.
    wide = "float32" if dtype == "float16" else dtype
    for data in (PNG, tensorflow.io.encode_png(DEEP).numpy()):
        expected = tensorflow.io.decode_image(data, dtype=wide).numpy().astype(dtype)
        ours = feedline.io.decode_image(data, dtype=feedline.as_dtype(dtype)).numpy()
        np.testing.assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"channels": 3},
        {"ratio": 2},
        {"ratio": 8},
        {"fancy_upscaling": False},
        {"dct_method": "INTEGER_ACCURATE"},
    ],
    ids=str,
)
def test_jpeg(options):
    files = [saved(RGB, "jpeg", mode) for mode in ("L", "CMYK")]
    files += [saved(RGB, "jpeg", subsampling=i, progressive=i == 1) for i in range(3)]
    for data in files:
        assert_decodes_alike(lambda io, x: io.decode_jpeg(x, **options), data)


def test_acceptable_fraction():
    data = saved(picture(200, 64), "jpeg")
    cut = data[: len(data) * 2 // 3]
    assert_decodes_alike(lambda io, x: io.decode_jpeg(x, acceptable_fraction=0.4), cut)
    check_refused(lambda tf: tf.io.decode_jpeg(cut, acceptable_fraction=0.8), "cut short")


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize(("colour", "samples"), [(0, 1), (2, 3), (4, 2), (6, 4)])
def test_png_filters_and_channels(depth, colour, samples):
    random = np.random.default_rng(colour)
    for first in range(5):
        rows = random.integers(0, 256, (12, 1 + 9 * samples * depth // 8), np.uint8)
        rows[:, 0] = (first + np.arange(12)) % 5
        # The first pixel's colour is the transparent one.
        key = rows[0, 1:].view(f">u{depth // 8}")[:samples].astype(">u2").tobytes()
        chunks = png_chunk(b"tRNS", key) if first % 2 and samples % 2 else b""
        if first == 4 and depth == 8:
            chunks = png_chunk(b"sRGB", b"\0")
        data = png(9, 12, depth, colour, rows.tobytes(), chunks)
        for options in itertools.product((0, 1, 3, 4), ("uint8", "uint16")):
            assert_decodes_alike(lambda io, x, given=options: io.decode_png(x, *given), data)


@each(
    lambda tf: tf.io.decode_png(png(2, 1, 8, 0, b"\0abcdef")),
    lambda tf: tf.io.decode_png(png(2, 1, 8, 3, b"\0\0\7", png_chunk(b"PLTE", b"abc"))),
    lambda tf: tf.io.decode_png(png(1, 1, 8, 0, b"\0a", png_chunk(b"tEXt", b"a\0b")[:-1] + b"?")),
    lambda tf: tf.io.decode_png(PNG + b"more"),
    lambda tf: tf.io.decode_jpeg(JPEG + b"more"),
    lambda tf: tf.io.decode_jpeg(JPEG[:-300] + JPEG[-2:]),
    lambda tf: tf.io.decode_gif(GIF[:-1]),
)
def test_flaws_that_are_forgiven(case):
    check(case)


@each(
    lambda tf: tf.io.encode_jpeg(RGB),
    lambda tf: tf.io.encode_jpeg(RGB[..., :1], "grayscale", quality=0),
    lambda tf: tf.io.encode_jpeg(RGB, progressive=True, chroma_downsampling=False),
    lambda tf: tf.io.encode_jpeg(RGB, optimize_size=True, density_unit="cm", x_density=7),
    lambda tf: tf.io.encode_jpeg(RGB, quality=100, xmp_metadata="<x/>"),
)
def test_encode_jpeg(case):
    check(case)


@pytest.mark.parametrize("image", [RGB, RGB[..., :1], DEEP, DEEP[..., :2]])
def test_encode_png(image):
    batch = np.stack([image, image[::-1]])
    for level in (-1, 0, 9):
        files = feedline.io.encode_png(batch, level).numpy()
        assert_same(
            [tensorflow.io.decode_png(x, dtype=image.dtype).numpy() for x in files], [*batch]
        )


@each(
    (lambda tf: tf.io.decode_jpeg(JPEG, channels=2), "channels"),
    (lambda tf: tf.io.decode_jpeg(JPEG, ratio=3), "ratio"),
    (lambda tf: tf.io.decode_jpeg(JPEG, dct_method="FLOAT"), "dct_method"),
    (lambda tf: tf.io.decode_jpeg([JPEG]), "contents"),
    (lambda tf: tf.io.decode_jpeg(tf.constant(3)), "string"),
    (lambda tf: tf.io.decode_png(PNG, dtype=tf.float32), "dtype"),
    (lambda tf: tf.io.decode_and_crop_jpeg(JPEG, [0, 0, 38, 1]), "crop_window"),
    (lambda tf: tf.io.decode_and_crop_jpeg(JPEG, [0, 0, 0, 1]), "crop_window"),
    (lambda tf: tf.io.decode_and_crop_jpeg(JPEG, [0, 0, 1]), "crop_window"),
    (lambda tf: tf.io.extract_jpeg_shape(JPEG[:50]), "cut short"),
    (lambda tf: tf.io.encode_jpeg(RGB, "grayscale"), "shape"),
    (lambda tf: tf.io.encode_jpeg(RGB[:0]), "no pixels"),
    (lambda tf: tf.io.encode_jpeg(RGB, quality=101), "quality"),
    (lambda tf: tf.io.encode_png(RGB[0]), "shape"),
    (lambda tf: tf.io.encode_png(RGB, 10), "compression"),
    (lambda tf: tf.io.encode_png(RGB / 255), "uint8"),
)
def test_refused(case):
    check_refused(*case)


def test_shared_formats(shared_data):
    files = (shared_data / "image-formats").rglob("*")
    paths = sorted(path for path in files if path.suffix in (".png", ".gif", ".jpg", ".jpeg"))
    paths += shared_data.glob("image-formats/bmp/[vy]*.bmp")  # Those with no palette.
    assert len(paths) == 302
    for path in paths:
        data = path.read_bytes()
        if path.name.startswith("x"):
            with pytest.raises(TENSORFLOW_ERRORS):
                tensorflow.io.decode_image(data)
            with pytest.raises(feedline.errors.InvalidArgumentError):
                feedline.io.decode_image(data)
            continue
        assert_decodes_alike(lambda io, x: io.decode_image(x), data, path)
        if path.suffix == ".png":
            assert_decodes_alike(lambda io, x: io.decode_png(x, 1), data, path)
            assert_decodes_alike(lambda io, x: io.decode_png(x, 3, "uint16"), data, path)


@pytest.mark.parametrize("pattern", ["flowers/*/*.jpg", "photos/*.JPEG", "horse2zebra/*/*.jpg"])
def test_shared_photos(shared_data, pattern):
    paths = sorted(shared_data.glob(pattern))
    assert len(paths) >= 200
    for path in paths:
        assert_decodes_alike(lambda io, x: io.decode_jpeg(x, 3), path.read_bytes(), path)
