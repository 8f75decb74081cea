"""The image ops, apart from the codecs, against TensorFlow."""

import inspect

import numpy as np
import pytest
import tensorflow
from differential import (
    STATIC,
    UNKNOWN_DIMS,
    UNKNOWN_RANK,
    assert_knows_as_much,
    assert_same,
    check_op,
    check_refused,
    each,
    eagerly,
    mapped,
)

import feedline

METHODS = ["nearest", "bilinear", "bicubic", "area"]
METHODS += ["lanczos3", "lanczos5", "gaussian", "mitchellcubic"]
ADDED = {"affine", "random_resized_crop", "stateless_random_resized_crop"}


def noise(*shape, dtype="uint8"):
    """The worst case for resizing, since every pixel is an edge."""
    values = np.random.default_rng(shape).random(shape)
    scale = 1 if dtype.startswith("float") else np.iinfo(dtype).max
    return (values * scale).astype(dtype)


def assert_near(function, *inputs, within):
    ours, theirs = (eagerly(tf, function, inputs).numpy() for tf in (feedline, tensorflow))
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=0, atol=within)


def test_signatures():
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    for name, ours in inspect.getmembers(feedline.image, inspect.isfunction):
        if ours.__module__.startswith("feedline._image") and name not in ADDED:
            assert parameters(ours) == parameters(getattr(tensorflow.image, name)), name
    for name, value in vars(tensorflow.image.ResizeMethod).items():
        if name.isupper():
            assert getattr(feedline.image.ResizeMethod, name) == value


SIZES = [
    ((375, 500, 3), (224, 224)),
    ((9, 1300, 3), (5, 224)),
    ((37, 41, 3), (100, 333)),
    ((3, 2999, 1), (2, 1777)),
    ((2001, 2, 2), (2050, 3)),
    ((2, 19, 23, 4), (7, 50)),
    ((90, 80, 5), (1, 1)),
    ((1, 1, 3), (5, 4)),
    ((9, 11, 40), (9, 11)),
]


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_resize(method, antialias):
    exact = method == "nearest" or (method == "bilinear" and not antialias)
    for shape, size in SIZES:
        for dtype in ("uint8", "float32"):
            assert_near(
                lambda tf, x, size=size: tf.image.resize(x, size, method, antialias=antialias),
                noise(*shape).astype(dtype),
                within=0 if exact else 1e-3,
            )


def test_resize_of_a_photograph(shared_data):
    image = feedline.io.decode_jpeg((shared_data / "photos/n01806143_peacock.JPEG").read_bytes())
    for method in METHODS:
        assert_near(
            lambda tf, x, method=method: tf.image.resize(x, [224, 224], method, antialias=True),
            image.numpy(),
            within=1e-3,
        )


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "float16", "float64"])
@pytest.mark.parametrize("method", ["nearest", "bilinear", "area"])
def test_resize_of_other_dtypes(dtype, method):
    image = (noise(9, 14, 3) // 2).astype(dtype)
    assert_near(lambda tf, x: tf.image.resize(x, [13, 6], method), image, within=1e-3)


@each(
    lambda tf, x: tf.image.flip_left_right(x),
    lambda tf, x: tf.image.flip_up_down(x),
    lambda tf, x: tf.image.transpose(x),
    lambda tf, x: tf.image.rot90(x, -1),
    lambda tf, x: tf.image.crop_to_bounding_box(x, 1, 2, 5, 4),
    lambda tf, x: tf.image.pad_to_bounding_box(x, 1, 2, 9, 15),
    lambda tf, x: tf.image.central_crop(x, 0.6),
    lambda tf, x: tf.image.resize(x, [5, 17]),
    lambda tf, x: tf.image.resize(x, tf.shape(x)[-3:-1] * 2, "nearest"),
    lambda tf, x: tf.image.resize(x, [20, 20], preserve_aspect_ratio=True),
    lambda tf, x: tf.image.resize_with_crop_or_pad(x, 4, 15),
    lambda tf, x: tf.image.resize_with_pad(x, 13, 13),
    lambda tf, x: tf.image.grayscale_to_rgb(x[..., :1]),
)
def test_geometry(case):
    check_op(case, noise(7, 10, 3), blurs=(STATIC, UNKNOWN_DIMS))
    batch = [noise(2, 8, 5, 2, dtype="float32").repeat(2, axis=2)]
    assert_same(eagerly(feedline, case, batch), eagerly(tensorflow, case, batch))


@each(
    lambda tf, x: tf.image.flip_left_right(x),
    lambda tf, x: tf.image.rot90(x),
    lambda tf, x: tf.image.crop_to_bounding_box(x, 1, 2, 5, 4),
    lambda tf, x: tf.image.resize_with_crop_or_pad(x, 4, 15),
    lambda tf, x: tf.image.rgb_to_hsv(x) * 0,
)
def test_unknown_rank(case):
    check_op(case, noise(7, 10, 3, dtype="float32"), blurs=(UNKNOWN_RANK,))


@each(
    lambda tf, x, n: tf.image.rot90(x, n),
    lambda tf, x, n: tf.image.crop_to_bounding_box(x, n, 0, n + 1, 4),
    lambda tf, x, n: tf.image.pad_to_bounding_box(x, n, 1, 12, n + 12),
    lambda tf, x, n: tf.image.resize(x, [n, 6]),
    lambda tf, x, n: tf.image.central_crop(x, tf.cast(n, tf.float32) / 4),
    lambda tf, x, n: tf.image.resize_with_crop_or_pad(x, n, n * 5),
    lambda tf, x, n: tf.image.resize_with_pad(x, n * 4, 9),
)
def test_traced_sizes(case):
    check_op(case, noise(7, 10, 3), np.int32(3), blurs=(STATIC,))


def test_sizes_round_as_in_tensorflow():
    cases = [
        lambda tf, x: tf.image.resize(x, [41, 29], "nearest", preserve_aspect_ratio=True),
        lambda tf, x: tf.image.resize_with_pad(x, 41, 29, "nearest"),
        lambda tf, x: tf.image.resize_with_crop_or_pad(x, 41, 30),
        lambda tf, x: tf.image.central_crop(x, 0.875),
    ]
    for height, width in np.random.default_rng(0).integers(10, 90, (40, 2)):
        for case in cases:
            assert_near(case, noise(height, width, 1), within=0)


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
@pytest.mark.parametrize("size", [(6, 9), (1, 1)])
def test_crop_and_resize(method, size):
    boxes = [[0, 0, 1, 1], [0.1, 0.2, 0.7, 0.9], [0.9, 0.8, 0.2, 0.1], [-0.3, 0.5, 1.2, 1.7]]
    check_op(
        lambda tf, x: tf.image.crop_and_resize(x, boxes, [1, 0, 1, 0], size, method, 7.5),
        noise(2, 11, 13, 3),
        blurs=(UNKNOWN_DIMS,),
    )


@pytest.mark.parametrize("size", [(1, 1), (8, 8), (7, 13), (41, 47)])
def test_large_reductions(size):
    """On a flat image, the rounding errors of a long sum all lean one way."""
    white = np.full((1500, 2000, 1), 255, np.uint8)
    assert_near(lambda tf, x: tf.image.resize(x, size, "area"), white, within=0)
    for method in ("bilinear", "lanczos5"):
        assert_near(
            lambda tf, x, method=method: tf.image.resize(x, size, method, antialias=True),
            white,
            within=1e-3,
        )


@pytest.mark.parametrize("saturate", [False, True])
def test_convert_image_dtype(saturate):
    dtypes = ["uint8", "int8", "uint16", "int16", "int32", "int64", "float32", "float64"]
    for source in dtypes:
        image = noise(4, 5, 3, dtype=source)
        if saturate and not source.startswith("u"):
            image[0] *= -1
        for target in dtypes:
            ours, theirs = (
                tf.image.convert_image_dtype(image, target, saturate)
                for tf in (feedline, tensorflow)
            )
            assert_same(ours, theirs)


COLOURS = (
    lambda tf, x: tf.image.adjust_brightness(x, 0.2),
    lambda tf, x: tf.image.adjust_brightness(x, -0.3),
    lambda tf, x: tf.image.adjust_contrast(x, 1.7),
    lambda tf, x: tf.image.adjust_saturation(x, 0.4),
    lambda tf, x: tf.image.adjust_saturation(x, 2.5),
    lambda tf, x: tf.image.adjust_hue(x, 0.3),
    lambda tf, x: tf.image.adjust_hue(x, -0.85),
    lambda tf, x: tf.image.rgb_to_grayscale(x),
)


def colours(*batch):
    """Noise, with greys and ties among its channels."""
    image = noise(*batch, 9, 13, 3)
    image[..., 0, :, :] = image[..., 0, :, :] // 128 * 255
    return image


@each(*COLOURS)
def test_colour(case):
    assert_near(case, colours(), within=1)
    assert_near(case, (colours(2) / 255).astype("float32"), within=2e-6)
    assert_near(case, (colours() / 255).astype("float64"), within=2e-6)


@each(
    lambda tf, x: tf.image.rgb_to_hsv(x),
    lambda tf, x: tf.image.hsv_to_rgb(x),
    lambda tf, x: tf.image.rgb_to_hsv(x[0, 1, 2]),
    lambda tf, x: tf.image.per_image_standardization(x),
    lambda tf, x: tf.image.per_image_standardization(x[0] * 0 + 1),
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_colour_of_floats(case, dtype):
    assert_near(case, (colours(2) / 255).astype(dtype), within=2e-6)


@each(
    *COLOURS[::2],
    lambda tf, x: tf.image.rgb_to_grayscale(x),
    lambda tf, x: tf.image.per_image_standardization(x),
    lambda tf, x: tf.image.random_crop(x, [4, 5, 3]),
    lambda tf, x: tf.image.random_flip_up_down(x),
    lambda tf, x: tf.image.random_hue(x, 0.1),
    lambda tf, x: tf.image.stateless_random_crop(x, [4, 5, 3], [1, 2]),
    lambda tf, x: tuple(tf.image.sample_distorted_bounding_box(tf.shape(x), [[[0, 0, 1, 1.0]]])),
)
def test_static_shapes(case):
    image = colours()
    for blur in (STATIC, UNKNOWN_DIMS):
        traced = tensorflow.function(lambda x: case(tensorflow, x), autograph=False)
        theirs = traced.get_concrete_function(tensorflow.TensorSpec(blur(image.shape), "uint8"))
        assert_knows_as_much(mapped(case, [(image,)], blur).element_spec, theirs.structured_outputs)


@each(
    (lambda tf: tf.image.resize(noise(4, 4), [2, 2]), "(4, 4)"),
    (lambda tf: tf.image.resize(noise(4, 4, 1), [0, 2]), "positive"),
    (lambda tf: tf.image.resize(noise(4, 4, 1), [2, 2, 1]), "2 values"),
    (lambda tf: tf.image.resize(noise(4, 4, 1), [2.5, 2]), "integers"),
    (lambda tf: tf.image.resize(noise(0, 4, 1), [2, 2]), "empty"),
    (lambda tf: tf.image.resize(noise(4, 4, 1), [2, 2], "cubic"), "'cubic'"),
    (lambda tf: tf.image.crop_to_bounding_box(noise(4, 4, 1), 2, 0, 3, 1), "does not fit"),
    (lambda tf: tf.image.crop_to_bounding_box(noise(4, 4, 1), -1, 0, 3, 1), "does not fit"),
    (lambda tf: tf.image.pad_to_bounding_box(noise(4, 4, 1), 2, 0, 5, 5), "does not fit"),
    (lambda tf: tf.image.central_crop(noise(4, 4, 1), 1.5), "(0, 1]"),
    (lambda tf: tf.image.random_crop(noise(4, 4, 1), [5, 4, 1]), "does not fit"),
    (lambda tf: tf.image.stateless_random_flip_up_down(noise(4, 4, 1), 3), "seed"),
    (lambda tf: tf.image.sample_distorted_bounding_box([4, 4, 1], np.zeros((0, 0, 4))), "no box"),
    (lambda tf: tf.image.sample_distorted_bounding_box([4, 4, 1], [[[0, 0, 2, 1.0]]]), "[0, 1]"),
    (lambda tf: tf.image.crop_and_resize(noise(1, 4, 4, 1), [[0, 0, 1, 1]], [1], [2, 2]), "index"),
    (lambda tf: tf.image.adjust_hue(noise(4, 4, 4), 0.1), "3 channels"),
    (lambda tf: tf.image.adjust_hue(noise(4, 4, 3), 1.5), "[-1, 1]"),
    (lambda tf: tf.image.rgb_to_hsv(tf.constant(noise(4, 4, 3))), "floats"),
    (lambda tf: tf.image.grayscale_to_rgb(noise(4, 4, 3)), "1 channel"),
    (lambda tf: tf.image.random_hue(noise(4, 4, 3), 0.6), "max_delta"),
    (lambda tf: tf.image.random_contrast(noise(4, 4, 3), 2, 1), "lower"),
    (lambda tf: tf.image.convert_image_dtype(noise(4, 4, 3), tf.bool), "bool"),
)
def test_refusals(case):
    check_refused(*case)


@each(
    lambda tf: tf.image.sample_distorted_bounding_box(
        [75, 100, 3], np.zeros((0, 0, 4), "f"), 0, 0.0, (3 / 4, 4 / 3), (0.08, 1.0), 10, True
    )[2],
    lambda tf: tf.image.sample_distorted_bounding_box(
        [30, 9, 3], [[[0.1, 0.1, 0.4, 0.6], [0.8, 0.5, 1, 1]]], 0, 0.7, max_attempts=3
    )[2],
    lambda tf: tf.image.random_crop(tf.reshape(tf.range(35), [5, 7]), [2, 3]),
    lambda tf: tf.image.random_flip_left_right(tf.reshape(tf.range(4), [2, 1, 2, 1])),
    lambda tf: tf.image.random_brightness([[[0.5]]], 0.2),
    lambda tf: tf.image.random_contrast([[[0.2], [0.6]]], 0.5, 1.5),
    lambda tf: tf.image.random_saturation([[[0.5, 0.4, 0.3]]], 0.5, 1.5)[..., 1:],
    lambda tf: tf.image.random_hue([[[0.5, 0.4, 0.3]]], 0.05)[..., 1],
)
def test_distributions(case):
    """The two-sample Kolmogorov-Smirnov test, on each value, at a level of one in a million."""
    count = 4000

    def draws(tf):
        tf.random.set_seed(1)
        draw = tensorflow.autograph.experimental.do_not_convert(lambda _: case(tf))
        [batch] = tf.data.Dataset.range(count).map(draw).batch(count).as_numpy_iterator()
        return np.sort(batch.reshape(count, -1), axis=0).T

    for ours, theirs in zip(draws(feedline), draws(tensorflow), strict=True):
        gaps = np.searchsorted(ours, theirs, "right") - np.searchsorted(theirs, theirs, "right")
        assert np.abs(gaps).max() / count < 2.7 * np.sqrt(2 / count)


@pytest.mark.parametrize("fill_mode", ["constant", "nearest"])
def test_affine_is_a_projective_transform(fill_mode):
    image, angle = noise(1, 21, 21, 3, dtype="float32"), 0.4
    cos, sin = np.cos(angle), np.sin(angle)
    theirs = tensorflow.raw_ops.ImageProjectiveTransformV3(
        images=image,
        transforms=[[cos, -sin, 10 - 10 * (cos - sin), sin, cos, 10 - 10 * (sin + cos), 0, 0]],
        output_shape=[21, 21],
        fill_value=0.25,
        interpolation="BILINEAR",
        fill_mode=fill_mode.upper(),
    )
    ours = feedline.image.affine(image, angle, fill_mode=fill_mode, fill_value=0.25)
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
