"""Folded geometry, random image ops, and the image ops that TensorFlow lacks."""

import random

import numpy as np
import pytest

import feedline as tf

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def optimized(dataset, optimize):
    options = tf.data.Options()
    options.optimize = optimize
    return dataset.with_options(options)


def of_any_size(images):
    spec = tf.TensorSpec([None] * images[0].ndim, images[0].dtype)
    return tf.data.Dataset.from_generator(lambda: images, output_signature=spec)


def outcomes(dataset):
    """Each element's dtype, shape and bytes, or None for an error."""
    results = []
    iterator = dataset.as_numpy_iterator(epoch=0)
    while True:
        try:
            value = next(iterator)
            results.append((value.dtype, value.shape, value.tobytes()))
        except tf.errors.OpError:
            results.append(None)
        except StopIteration:
            return results


def ops_run(dataset):
    iterator = iter(dataset)
    for _ in iterator:
        pass
    return str(iterator.stats())


def margins(x, *last):
    return [[0, 0]] * (x.ndim - 3) + list(last)


def crop_half(x):
    shape = tf.shape(x)
    return tf.image.random_crop(x, tf.concat([shape[:-3], (shape[-3:-1] + 1) // 2, shape[-1:]], 0))


def as_float(x):
    return tf.cast(x, tf.float32)


STEPS = [
    tf.image.flip_left_right,
    tf.image.random_flip_left_right,
    tf.image.random_flip_up_down,
    tf.image.transpose,
    crop_half,
    lambda x: tf.image.rot90(x, tf.random.uniform([], 0, 4, tf.int32)),
    lambda x: tf.image.central_crop(x, 0.7),
    lambda x: tf.image.crop_to_bounding_box(x, 1, 2, 5, 6),
    lambda x: tf.image.resize_with_crop_or_pad(x, 12, 30),
    lambda x: tf.image.resize_with_pad(x, 16, 21),
    lambda x: tf.image.resize(x, [23, 29], "nearest"),
    lambda x: tf.image.resize(x, [9, 37]),
    lambda x: tf.image.resize(x, [25, 25], "bicubic", preserve_aspect_ratio=True),
    lambda x: tf.image.resize(x, [11, 7], "lanczos3", antialias=True),
    lambda x: tf.image.random_resized_crop(x, [14, 14]),
    lambda x: tf.pad(x, margins(x, [2, 1], [0, 3], [0, 0]), "REFLECT"),
    lambda x: tf.pad(x, margins(x, [1, 1], [2, 0], [0, 0]), "SYMMETRIC"),
    lambda x: tf.pad(x, margins(x, [0, 2], [3, 1], [0, 0]), constant_values=7),
    lambda x: tf.pad(x, margins(x, [0, 0], [0, 0], [1, 0]), constant_values=9),
    lambda x: tf.transpose(x, [*range(x.ndim - 3), x.ndim - 1, x.ndim - 3, x.ndim - 2]),
    lambda x: tf.transpose(x),
    lambda x: x[..., ::-1],
    lambda x: x[..., 1::2, -2::-3, :],
    lambda x: x[..., 4:4, :, :],
    lambda x: x[::-1],
    lambda x: tf.image.grayscale_to_rgb(x[..., :1]),
    lambda x: tf.ensure_shape(x, [None] * (x.ndim - 1) + [3]),
    lambda x: as_float(x) / 127.5 - 1,
    lambda x: (as_float(x) - MEAN) / STD,
    lambda x: as_float(x[..., :1]) * MEAN,
    lambda x: tf.cast(x, tf.uint8),
    lambda x: tf.cast(x, tf.float16),
    lambda x: tf.cast(x, tf.int64) * 3,
    lambda x: x * x,
    lambda x: (lambda y: (2 * y - 1) * y + y)(as_float(x) / 3),
    lambda x: tf.image.random_brightness(x, 0.3),
    lambda x: tf.image.random_contrast(x, 0.5, 2),
    lambda x: tf.image.random_hue(x, 0.3),
    lambda x: tf.image.rgb_to_grayscale(x),
]


def test_folding_changes_no_byte_and_loses_no_error():
    singles = of_any_size([noise(20, 45, 3), noise(64, 17, 3), noise(5, 4, 3), noise(9, 8, 1)])
    batches = of_any_size([noise(2, 13, 18, 3), noise(3, 40, 6, 4), noise(0, 8, 8, 3)])
    choices = random.Random(0)
    computed = 0
    for _ in range(500):
        steps = choices.choices(STEPS, k=choices.randint(2, 5))

        def augment(x, steps=steps):
            for step in steps:
                x = step(x)
            return x

        try:
            dataset = choices.choice([singles, singles, batches]).map(augment)
        except tf.errors.InvalidArgumentError:
            continue
        expected = outcomes(optimized(dataset, False))
        assert outcomes(dataset) == expected, [STEPS.index(step) for step in steps]
        computed += sum(outcome is not None for outcome in expected)
    assert computed > 700


def test_an_augmentation_becomes_one_op_across_maps():
    images = tf.data.Dataset.from_tensor_slices(noise(4, 32, 32, 3))
    dataset = (
        images.map(lambda x: tf.image.resize(x, [40, 40], "nearest"))
        .map(lambda x: tf.image.random_flip_left_right(tf.image.random_crop(x, [32, 32, 3])))
        .map(lambda x: (as_float(x) - MEAN) / STD)
        .batch(2)
    )
    assert "resize+slice+flip+cast+subtract+divide" in ops_run(dataset)
    assert outcomes(dataset) == outcomes(optimized(dataset, False))


def test_reading_a_shape_does_not_stop_the_folding():
    def evaluate(x):
        return tf.image.central_crop(tf.image.resize(x, [30, 30], preserve_aspect_ratio=True), 0.8)

    assert "resize+slice" in ops_run(of_any_size([noise(20, 45, 3)]).map(evaluate))


def test_an_error_in_a_pixel_that_is_cropped_away_is_kept():
    images = np.ones((2, 4, 4, 1), np.int32)
    images[1, 0, 0] = 0
    dataset = tf.data.Dataset.from_tensor_slices(images).map(lambda x: (6 // x)[1:, 1:])
    assert len(list(dataset.ignore_errors())) == 1


def test_a_folded_crop_names_what_did_not_fit():
    dataset = of_any_size([noise(4, 4, 3)]).map(
        lambda x: tf.slice(tf.image.flip_up_down(x), [1, 1, 0], [4, 2, 3])
    )
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"slice.*do not fit shape \(4, 4, 3\)"
    ):
        list(dataset)


def test_a_huge_result_is_refused():
    for grow in (tf.image.resize_with_pad, tf.image.resize_with_crop_or_pad):
        with pytest.raises(tf.errors.ResourceExhaustedError, match="image_pixels"):
            grow(noise(4, 4, 3), 2**20, 2**20)


def test_a_side_that_would_vanish_keeps_a_pixel():
    assert tf.image.resize(noise(1, 99, 3), [8, 8], preserve_aspect_ratio=True).shape == (1, 8, 3)


def test_an_image_agrees_with_its_mask():
    def augment(x, channels):
        x = tf.image.random_crop(x, [20, 20, channels], seed=1)
        x = tf.image.random_resized_crop(x, [8, 8], method="nearest", seed=2)
        return tf.image.random_flip_left_right(x, seed=3)

    image = noise(30, 30, 3)
    pairs = tf.data.Dataset.from_tensors((image, image[..., :1])).repeat(50)
    [(images, masks)] = pairs.map(lambda x, y: (augment(x, 3), augment(y, 1))).batch(50)
    np.testing.assert_array_equal(images[..., :1], masks)
    assert len(np.unique(images, axis=0)) > 25


@pytest.mark.parametrize(
    "augment",
    [
        lambda x, seed: tf.image.stateless_random_crop(x, [5, 5, 3], seed),
        lambda x, seed: tf.image.stateless_random_resized_crop(x, [5, 5], seed),
        lambda x, seed: (
            tf.image.stateless_sample_distorted_bounding_box(
                tf.shape(x), [[[0, 0, 1, 1]]], seed
            ).bboxes
        ),
        tf.image.stateless_random_flip_left_right,
        tf.image.stateless_random_flip_up_down,
        lambda x, seed: tf.image.stateless_random_brightness(x, 0.5, seed),
        lambda x, seed: tf.image.stateless_random_contrast(x, 0.5, 2, seed),
        lambda x, seed: tf.image.stateless_random_saturation(x, 0.5, 2, seed),
        lambda x, seed: tf.image.stateless_random_hue(x, 0.5, seed),
    ],
)
def test_a_stateless_op_depends_on_its_seed_alone(augment):
    image = noise(12, 12, 3)
    expected = np.stack([augment(image, [7, i]) for i in range(20)])
    [traced] = tf.data.Dataset.range(20).map(lambda i: augment(image, [7, i])).batch(20)
    np.testing.assert_array_equal(traced, expected)
    assert len(np.unique(expected, axis=0)) > 1


def drawn_boxes(height, width, **limits):
    """The height and width of many crops, read off an image of coordinates."""
    grid = np.moveaxis(np.indices((height, width), np.int16), 0, -1)

    def extent(_):
        crop = tf.image.random_resized_crop(grid, [height, width], method="nearest", **limits)
        return crop[-1, -1] - crop[0, 0] + 1

    tf.random.set_seed(0)
    [sizes] = tf.data.Dataset.range(1000).map(extent).batch(1000).as_numpy_iterator()
    return sizes.T.astype(float)


def test_random_resized_crop_draws_area_and_ratio():
    heights, widths = drawn_boxes(80, 80, scale=(0.1, 0.5), ratio=(0.5, 2))
    quartiles = [0, 0.25, 0.5, 0.75, 1]
    areas, ratios = heights * widths / 80**2, np.log2(widths / heights)
    np.testing.assert_allclose(np.quantile(areas, quartiles), np.linspace(0.1, 0.5, 5), atol=0.03)
    np.testing.assert_allclose(np.quantile(ratios, quartiles), np.linspace(-1, 1, 5), atol=0.15)


def test_random_resized_crop_falls_back_to_the_middle():
    heights, widths = drawn_boxes(6, 90, scale=(0.9, 1))
    assert (set(heights), set(widths)) == ({6}, {8})


def warped(image, angle, translate, scale, shear, interpolation, fill_mode):
    """The definition of `affine`: it inverts the forward matrix, and pads with NumPy."""
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    forward = turn @ [[1, shear[0]], [0, 1]] @ [[1, 0], [shear[1], 1]] * scale
    centre, margin = (np.array(image.shape[:2]) - 1) / 2, 100
    grid = np.moveaxis(np.indices(image.shape[:2]), 0, -1)
    points = (grid - centre - translate) @ np.linalg.inv(forward).T + centre + margin
    mode = {"nearest": "edge", "reflect": "symmetric"}.get(fill_mode, fill_mode)
    options = {"constant_values": 9} if mode == "constant" else {}
    padded = np.pad(image.astype(float), [(margin, margin)] * 2 + [(0, 0)], mode, **options)
    if interpolation == "nearest":
        points = np.floor(points + 0.5)
    (y, x), (down, across) = (np.moveaxis(part, -1, 0) for part in divmod(points, 1))
    return sum(
        padded[y.astype(int) + i, x.astype(int) + j] * (row * column)[..., None]
        for i, row in enumerate([1 - down, down])
        for j, column in enumerate([1 - across, across])
    )


@pytest.mark.parametrize("fill_mode", ["constant", "nearest", "reflect", "wrap"])
@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
@pytest.mark.parametrize(
    ("dtype", "channels"), [("uint8", 3), ("uint8", 1), ("float32", 5), ("int16", 2)]
)
def test_affine(dtype, channels, interpolation, fill_mode):
    image = noise(13, 19, channels).astype(dtype)
    arguments = (0.7, (2.3, -4.1), 0.43, (0.2, -0.3), interpolation, fill_mode)
    result = tf.image.affine(image, *arguments, fill_value=9).numpy()
    assert result.dtype == dtype
    within = 0.01 if dtype == "float32" else 0.51
    np.testing.assert_allclose(result, warped(image, *arguments), rtol=0, atol=within)


def test_affine_takes_a_traced_motion_for_each_image():
    images = noise(4, 8, 8, 3)
    batches = tf.data.Dataset.from_tensors((images, np.arange(4) * np.pi / 2))
    [turned] = batches.map(tf.image.affine)
    np.testing.assert_array_equal(turned, [np.rot90(image, k) for k, image in enumerate(images)])


@pytest.mark.parametrize(
    "argument",
    [
        {"angle": float("nan")},
        {"angle": [0.0, 1.0]},
        {"translate": 3},
        {"scale": 0},
        {"interpolation": "cubic"},
        {"fill_mode": "mirror"},
        {"fill_value": [1, 2, 3]},
    ],
)
def test_affine_names_a_bad_argument(argument):
    with pytest.raises(tf.errors.InvalidArgumentError, match=next(iter(argument))):
        tf.image.affine(noise(4, 4, 3), **argument)


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_affine_gives_no_part_to_a_pixel_of_weight_zero(odd):
    image = noise(5, 5, 3).astype(np.float32)
    image[2, 2, 1] = odd
    np.testing.assert_array_equal(tf.image.affine(image, fill_value=odd), image)
    padded = np.pad(image, [(0, 0), (2, 0), (0, 0)], constant_values=odd)
    moved = tf.image.affine(image, translate=(0, 1.5), fill_value=odd)
    np.testing.assert_array_equal(moved, (padded[:, :5] + padded[:, 1:6]) / 2)


@pytest.mark.parametrize(("method", "dtype"), [("nearest", tf.uint8), ("lanczos5", tf.float32)])
def test_an_empty_batch_is_resized(method, dtype):
    resized = tf.image.resize(noise(0, 4, 4, 3), [1, 2**21], method)
    assert (resized.shape, resized.dtype) == ((0, 1, 2**21, 3), dtype)


def test_a_side_too_long_to_resize_is_refused():
    long = 2**21 + 1
    for call in (
        lambda: tf.image.resize(noise(4, 4, 1), [1, long], "lanczos5"),
        lambda: tf.image.resize(np.zeros((1, long, 1), np.uint8), [1, 1], antialias=True),
        lambda: tf.image.crop_and_resize(noise(1, 4, 4, 1), [[0, 0, 1, 1]], [0], [long, 1]),
    ):
        with pytest.raises(tf.errors.ResourceExhaustedError, match="a side may have"):
            call()


def test_antialias_may_be_none():
    image = noise(9, 9, 1)
    resized = tf.image.resize(image, [2, 2], antialias=None)
    np.testing.assert_array_equal(resized, tf.image.resize(image, [2, 2]))


def test_float16_and_wide_integers_convert_without_overflow():
    halves = np.array([0, 0.25, 0.5, 1], np.float16)
    words = np.array([0, 16383, 32767, 65535], np.uint16)
    np.testing.assert_array_equal(tf.image.convert_image_dtype(halves, tf.uint16), words)
    np.testing.assert_array_equal(tf.image.convert_image_dtype(words, tf.float16), halves)
    wide = tf.image.convert_image_dtype(halves, tf.int32)
    np.testing.assert_array_equal(tf.image.convert_image_dtype(wide, tf.float16), halves)
