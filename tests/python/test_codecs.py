"""Image formats where TensorFlow is no oracle, bad files, and crops pushed into decoding."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps, ImageSequence

import feedline as tf
from image_files import bmp, by_pillow, picture, png, saved

RGB, RGBA = picture(), picture(channels=4)
FILES = {kind: saved(RGB, kind) for kind in ("jpeg", "png", "bmp", "gif", "webp")}
JPEG = FILES["jpeg"]


def still(data, channels=3, **options):
    return tf.io.decode_image(data, channels, expand_animations=False, **options).numpy()


def assert_equal(ours, theirs):
    np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("kind", FILES)
def test_every_decoder_reads_every_format(kind):
    data = FILES[kind]
    image = still(data)
    assert np.abs(image.astype(int) - by_pillow(data)).max() <= (8 if kind == "jpeg" else 0)
    for decode in (tf.io.decode_jpeg, tf.io.decode_png, tf.io.decode_bmp):
        assert_equal(decode(data, 3).numpy(), image)
    for decode in (tf.io.decode_gif, tf.io.decode_webp):
        assert_equal(decode(data).numpy(), image[None])
    assert tf.io.decode_image(data).ndim == (4 if kind in ("gif", "webp") else 3)
    assert_equal(tf.io.decode_and_crop_jpeg(data, [3, 17, 20, 9]).numpy(), image[3:23, 17:26])
    assert tf.io.extract_jpeg_shape(data).numpy().tolist() == [37, 53, 3]
    assert_equal(still(data, 4), np.dstack([image, np.full((37, 53), 255, np.uint8)]))
    luma = image @ [0.299, 0.587, 0.114]
    assert np.abs(still(data, 1)[..., 0] - luma).mean() < 1


@pytest.mark.parametrize("mode", ["1", "L", "P"])
def test_opaque_is_255_at_every_depth(mode):
    data = saved(Image.fromarray(RGB).quantize(4), "png", mode)
    assert_equal(still(data, 4), by_pillow(data, "RGBA"))


PALETTE = bytes(range(0, 256, 4))
BMPS = {
    **{mode: saved(RGBA, "bmp", mode) for mode in ("1", "L", "P", "RGB")},
    "4 bits, top down": bmp(5, -2, 4, 0, PALETTE, bytes(range(1, 200, 25))),
    "555": bmp(2, 2, 16, 0, b"", bytes(range(3, 250, 31))),
    "565": bmp(2, 2, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), bytes(range(3, 250, 31))),
    "runs of 8": bmp(4, 2, 8, 1, PALETTE, b"\4\7\0\0\0\3\1\2\3\0\1\5\0\0\0\1"),
    "runs of 4": bmp(6, 2, 4, 2, PALETTE, b"\6\x7a\0\0\0\4\x12\x34\2\x56\0\0\0\1"),
    "OS/2": b"BM" + struct.pack("<IIIIHHHH", 34, 0, 26, 12, 1, 2, 1, 24) + b"abc\0def\0",
}


@pytest.mark.parametrize("kind", BMPS)
def test_bmp(kind):
    assert_equal(still(BMPS[kind]), by_pillow(BMPS[kind]))


def test_bmp_runs_may_skip_pixels():
    data = bmp(3, -3, 8, 1, b"", b"\1\7\0\2\1\1\1\x09\0\1")
    assert still(data, 1)[..., 0].tolist() == [[7, 0, 0], [0, 0, 9], [0, 0, 0]]


def moving_square():
    frames = np.zeros((4, 20, 30, 4), np.uint8)
    for i, frame in enumerate(frames):
        frame[3 * i : 3 * i + 8, 5 * i : 5 * i + 8] = (250 - 60 * i, 40 * i, 90, 255)
    return [Image.fromarray(frame) for frame in frames]


@pytest.mark.parametrize(
    ("kind", "options"),
    [("webp", {"lossless": True}), *(("gif", {"disposal": each}) for each in (1, 2, [1, 3, 3, 1]))],
)
def test_animations(kind, options):
    first, *rest = moving_square()
    data = saved(first, kind, save_all=True, append_images=rest, **options)
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    expected = np.stack([frame.convert("RGBA") for frame in frames])
    expected *= expected[..., 3:] > 0
    assert len(expected) == 4
    assert_equal(tf.io.decode_image(data, 4).numpy(), expected)
    assert_equal(tf.io.decode_gif(data).numpy(), expected[..., :3])
    assert_equal(still(data), expected[0, ..., :3])
    with pytest.raises(tf.errors.InvalidArgumentError, match="animated"):
        tf.io.decode_jpeg(data)


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(RGB, kind, exif=exif)
    assert_equal(still(data), still(FILES[kind]))
    stored = Image.fromarray(still(data))
    stored.info["exif"] = exif.tobytes()
    upright = np.asarray(ImageOps.exif_transpose(stored))
    assert_equal(still(data, apply_exif_orientation=True), upright)
    assert_equal(tf.io.decode_jpeg(data, apply_exif_orientation=True).numpy(), upright)


def test_phone_photos_turn_upright(shared_data):
    paths = sorted(shared_data.glob("image-formats/exif-orientation/*.jpg"))
    assert len(paths) == 13
    for path in paths:
        options = {"dct_method": "INTEGER_ACCURATE", "apply_exif_orientation": True}
        ours = tf.io.decode_jpeg(path.read_bytes(), **options).numpy()
        assert_equal(ours, np.asarray(ImageOps.exif_transpose(Image.open(path))))


def test_shared_webp_and_bmp_files(shared_data):
    folder = shared_data / "image-formats"
    paths = [*folder.glob("webp/*.webp"), *folder.glob("bmp/*.bmp")]
    assert len(paths) == 21
    for path in paths:
        data = path.read_bytes()
        if path.suffix == ".webp":
            assert_equal(still(data, 4), by_pillow(data, "RGBA"))
        else:
            assert_equal(
                still(data), by_pillow(path.with_suffix(".png").read_bytes(), "RGBA")[..., :3]
            )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><title>404</title>", "look like HTML"),
        (b"cats/1.JPG", "a file's name, 'cats/1.JPG'"),
        (b"Not Found", "text: 'Not Found'"),
        (saved(RGB, "tiff"), "TIFF"),
        (b"\0\1\xfe", "starting 00 01 fe"),
        (png(2, 1, 8, 0, b"\5ab"), "unknown filter 5"),
        (png(2, 2, 8, 0, b"\0ab"), "PNG is not valid"),
        (png(2, 1, 8, 3, b"\0ab"), "palette"),
        (FILES["png"][:99] + b"??" + FILES["png"][101:], "IDAT chunk fails its checksum"),
        (bmp(1, 1, 24, 4, b"", b"abcd"), "compression 4"),
        (b"\xff\xd8\xff\xd9", "JPEG is not valid"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_content_is_named(data, cause):
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        tf.io.decode_jpeg(data)


def test_the_error_for_html_has_its_path(tmp_path):
    path = tmp_path / "cat.jpg"
    path.write_text("<html>Gone</html>")
    files = tf.data.Dataset.from_tensor_slices([str(path)])
    for finish in (lambda image: image, lambda image: image[:2, :2]):
        with pytest.raises(tf.errors.InvalidArgumentError, match="HTML") as caught:
            list(files.map(tf.io.read_file).map(tf.io.decode_jpeg).map(finish))
        assert str(path) in str(caught.value)


@pytest.mark.parametrize("kind", [*FILES, "progressive"])
def test_a_file_that_is_cut_short_is_refused(kind):
    data = FILES.get(kind) or saved(RGB, "jpeg", progressive=True)
    for size in range(16, len(data) - 4, 23):
        with pytest.raises(tf.errors.InvalidArgumentError, match="cut short"):
            tf.io.decode_and_crop_jpeg(data[:size], [0, 0, 1, 1])


def test_a_cut_jpeg_is_recovered_when_asked():
    data = saved(picture(96, 32), "jpeg")
    cut = data[: (data.index(b"\xff\xda") + len(data)) // 2]
    recovered = tf.io.decode_jpeg(cut, try_recover_truncated=True).numpy()
    assert_equal(recovered[:16], still(data)[:16])
    assert (recovered[-16:] == 128).all()


def claiming(kind, side):
    data = bytearray(FILES[kind])
    if kind == "png":
        return png(side, side, 8, 2, bytes(100))
    if kind == "jpeg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    else:
        layout, at = {"bmp": ("<ii", 18), "gif": ("<HH", 6), "webp": ("<HH", 26)}[kind]
        struct.pack_into(layout, data, at, side, side)
    return bytes(data)


@pytest.mark.parametrize("kind", FILES)
def test_a_tiny_file_cannot_claim_a_huge_image(kind):
    with pytest.raises(tf.errors.InvalidArgumentError, match="claims 16000 by 16000"):
        still(claiming(kind, 16000))
    if kind != "webp":  # Its sides have 14 bits.
        with pytest.raises(tf.errors.ResourceExhaustedError, match="image_pixels"):
            still(claiming(kind, 60000))
        assert tf.io.extract_jpeg_shape(claiming(kind, 60000)).numpy()[0] == 60000


@pytest.mark.parametrize(
    ("kind", "options"),
    [("jpeg", {"progressive": True}), ("png", {"optimize": True}), ("gif", {}), ("webp", {})],
)
def test_a_large_blank_image_is_believed(kind, options):
    data = saved(Image.new("L", (2100, 2100)), kind, **options)
    assert still(data, 1).shape == (2100, 2100, 1)


def test_the_limit_counts_the_frames_that_are_decoded():
    first, *rest = moving_square()
    data = saved(first, "gif", save_all=True, append_images=rest)
    limits = tf.get_limits()
    tf.set_limits(image_pixels=4 * 20 * 30 - 1)
    try:
        assert still(data).shape == (20, 30, 3)
        with pytest.raises(tf.errors.ResourceExhaustedError, match="2400 pixels"):
            tf.io.decode_gif(data)
    finally:
        tf.set_limits(**limits)


def test_endless_scans_are_refused():
    data = saved(RGB, "jpeg", progressive=True)
    scan = data[data.rindex(b"\xff\xda") : -2]
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than 100 scans"):
        still(data[:-2] + scan * 5000 + data[-2:])


def test_damage_that_libjpeg_forgives_prints_nothing(scripts):
    data = JPEG[:-300] + b"\xff\xd9"
    assert scripts.quiet(f"print(tf.io.decode_jpeg({data!r}).shape)") == "(37, 53, 3)\n"


def mapped(files, function, optimize=True):
    tf.random.set_seed(5)
    options = tf.data.Options()
    options.optimize = optimize
    return tf.data.Dataset.from_tensor_slices(files).map(function).with_options(options)


def decoded(data):
    return tf.io.decode_jpeg(data, channels=3)


def shaped(data):
    image = tf.io.decode_image(data, 3, expand_animations=False)
    image.set_shape([37, None, 3])
    return image


def distorted(image):
    begin, size, _ = tf.image.sample_distorted_bounding_box(
        tf.shape(image), tf.zeros([0, 0, 4]), use_image_if_no_bounding_boxes=True
    )
    return tf.slice(image, begin, size)


def middle(image):
    half = tf.shape(image, out_type=tf.int64)[1] // 2
    return image[half:-1, half:]


PUSHED = {
    "distorted": lambda data: distorted(decoded(data)),
    "slice": lambda data: tf.slice(decoded(data), [17, 16, 0], [-1, 16, -1]),
    "one channel": lambda data: decoded(data)[3:9, :, 1:2],
    "ellipsis": lambda data: decoded(data)[-9:, ..., :2],
    "past the edge": lambda data: decoded(data)[-99:5, 30:99],
    "empty": lambda data: decoded(data)[9:3],
    "traced bounds": lambda data: middle(decoded(data)),
    "any rank": lambda data: tf.io.decode_image(data)[0:8, 5:30],
    "set_shape": lambda data: distorted(shaped(data)),
    "scaled": lambda data: distorted(tf.cast(shaped(data), tf.float32) / 127.5 - 1),
    "converted": lambda data: middle(tf.image.convert_image_dtype(decoded(data), tf.float32)),
    "upright": lambda data: middle(tf.io.decode_jpeg(data, apply_exif_orientation=True)),
    "bounding box": lambda data: tf.image.crop_to_bounding_box(decoded(data), 1, 31, 20, 17),
    "random": lambda data: tf.image.random_crop(decoded(data), [16, 15, 3]),
    "central": lambda data: tf.image.central_crop(shaped(data), 0.4),
    "resized": lambda data: tf.image.random_resized_crop(decoded(data), [8, 8]),
}
NOT_PUSHED = {
    "a step": lambda data: decoded(data)[::2],
    "the whole too": lambda data: (image := decoded(data), image[:4]),
    "two crops": lambda data: ((image := decoded(data))[:4], image[4:]),
    "by channel": lambda data: (tf.cast(decoded(data), tf.int32) - [1, 2, 3])[:4, :, 1:],
}


@pytest.mark.parametrize("name", [*PUSHED, *NOT_PUSHED])
def test_pushing_a_crop_changes_no_byte(name):
    exif = Image.Exif()
    exif[0x0112] = 6
    files = [*FILES.values(), saved(RGB, "jpeg", "CMYK"), saved(RGB, "jpeg", exif=exif)]
    files += [saved(RGB, "jpeg", subsampling=each, progressive=True) for each in range(3)]
    function = (PUSHED | NOT_PUSHED)[name]
    ours, plain = (mapped(files, function, optimize) for optimize in (True, False))
    is_pushed = any(f"decode_{each}+" in ours.explain() for each in ("jpeg", "image"))
    assert is_pushed == (name in PUSHED)
    results = [tf.nest.flatten(list(each.as_numpy_iterator())) for each in (ours, plain)]
    for a, b in zip(*results, strict=True):
        assert_equal(a, b)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda data: tf.slice(decoded(data), [30, 0, 0], [8, 8, 3]), "do not fit shape"),
        (lambda data: tf.ensure_shape(decoded(data), [9, 9, 3])[:2], "expected shape"),
    ],
)
def test_a_pushed_crop_keeps_its_checks(function, cause):
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        list(mapped([JPEG], function))


def test_ignore_errors_drops_a_file_whose_shape_alone_is_used():
    files = [JPEG[:-200], JPEG]
    assert len(list(mapped(files, lambda data: tf.shape(decoded(data))).ignore_errors())) == 1


def test_crops_of_shared_jpegs(shared_data):
    folders = ("go-image/*.jpeg", "jpeg-reftest/*.jpg", "jpeg-reftest/mozilla/*.jpg")
    paths = [path for each in folders for path in (shared_data / "image-formats").glob(each)]
    assert len(paths) > 50
    random = np.random.default_rng(0)
    for path in sorted(paths):
        data = path.read_bytes()
        whole = decoded(data).numpy()
        for _ in range(2 if len(data) > 50_000 else 20):
            corner = random.integers(0, whole.shape[:2])
            size = random.integers(0, whole.shape[:2] - corner) + 1
            crop = tf.io.decode_and_crop_jpeg(data, [*corner, *size], 3).numpy()
            assert_equal(crop, whole[corner[0] :, corner[1] :][: size[0], : size[1]])
