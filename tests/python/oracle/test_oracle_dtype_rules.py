"""Each op on each dtype. Where TensorFlow has no kernel, Feedline may have one."""

import numpy as np
import pytest
import tensorflow
from differential import (
    DTYPES,
    FLOATS,
    INTEGERS,
    STATIC,
    TENSORFLOW_ERRORS,
    array,
    assert_same,
    check_op,
    each,
    eagerly,
    mapped,
    sample,
    with_rewrites,
)

import feedline

UNARY = "negative abs sign square sqrt exp log floor ceil round logical_not"
BINARY = (
    "add subtract multiply divide truediv floordiv floormod minimum maximum logical_and logical_or "
    "logical_xor equal not_equal less less_equal greater greater_equal"
)
REDUCTIONS = "reduce_sum reduce_mean reduce_min reduce_max reduce_any reduce_all argmax argmin"


def edge_values(dtype):
    if dtype in FLOATS:
        values = [0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.3, -7, 11, np.inf, -np.inf, np.nan]
    elif dtype in INTEGERS:
        limits = np.iinfo(dtype)
        signed = [-3, -7, limits.min + 1] if limits.min else []
        return np.array([0, 1, 2, 7, 100, limits.max, *signed], dtype)
    else:
        values = [0, 1, 0, 1]
    return array(values, dtype)


def check_dtypes(function, make_inputs, *, exact=True, dtypes=DTYPES):
    compared = 0
    for dtype in dtypes:
        inputs = make_inputs(dtype)
        try:
            expected = eagerly(tensorflow, function, inputs)
        except TENSORFLOW_ERRORS:
            continue
        compared += 1
        results = [eagerly(feedline, function, inputs)]
        dataset = mapped(function, [tuple(inputs)] * 2, STATIC)
        for optimize in (True, False):
            results += [next(iter(with_rewrites(dataset.batch(2), optimize)))[1]]
        for result in results:
            try:
                assert_same(result, expected, exact=exact)
            except AssertionError as error:
                raise AssertionError(f"on {dtype}: {error}") from None
    assert compared


@pytest.mark.parametrize("op", UNARY.split())
def test_unary(op):
    check_dtypes(
        lambda tf, x: getattr(tf.math, op)(x),
        lambda dtype: [edge_values(dtype)],
        exact=op not in ("sqrt", "exp", "log"),
    )


@pytest.mark.parametrize("op", BINARY.split())
def test_binary_on_every_pair_of_edge_values(op):
    def pairs(dtype):
        x = y = edge_values(dtype)
        if op.startswith("floor") and dtype in INTEGERS:
            y = y[y != 0]
        return [x[:, None], y]

    check_dtypes(lambda tf, x, y: getattr(tf.math, op)(x, y), pairs)


def test_pow():
    def pairs(dtype):
        x = edge_values(dtype)
        return [x[:, None], x if dtype in FLOATS else array([0, 1, 2, 5], dtype)]

    check_dtypes(lambda tf, x, y: tf.pow(x, y), pairs, exact=False)


@pytest.mark.parametrize("op", REDUCTIONS.split())
@pytest.mark.parametrize("shape", [(3, 4), (0, 2)], ids=str)
def test_reduction(op, shape):
    axis = 1 if op.startswith("arg") else 0
    check_dtypes(
        lambda tf, x: getattr(tf.math, op)(x, axis),
        lambda dtype: [sample(dtype, *shape)],
        exact=op != "reduce_mean",
    )


@pytest.mark.parametrize("target", DTYPES[:-1])
def test_cast(target):
    def values(dtype):
        if dtype in FLOATS and target in INTEGERS:
            return [array([0, 0.9, 1.5, 2.5, 127] + ([] if "u" in target else [-0.9, -128]), dtype)]
        return [edge_values(dtype)]

    check_dtypes(lambda tf, x: tf.cast(x, target), values)


@each(
    lambda tf, x: tf.reshape(x, [-1, 2]),
    lambda tf, x: tf.transpose(x),
    lambda tf, x: tf.concat([x, x[::-1]], 1),
    lambda tf, x: tf.stack([x, x[::-1]], -1),
    lambda tf, x: tf.unstack(x, axis=1)[2],
    lambda tf, x: tf.slice(x, [1, 1], [2, -1]),
    lambda tf, x: x[::-2, 1:],
    lambda tf, x: tf.gather(x, [[2, 0]], axis=1),
    lambda tf, x: tf.gather([10, 11, 12, 13, 14, 15, 16, 17], x),
    lambda tf, x: tf.pad(x, [[1, 0], [0, 2]], constant_values=x[0, 1]),
    lambda tf, x: tf.pad(x, [[1, 0], [0, 2]]),
    lambda tf, x: tf.pad(x, [[1, 2], [3, 2]], "REFLECT"),
    lambda tf, x: tf.tile(x, [2, 3]),
    lambda tf, x: tf.fill([2, 1], x[0, 1]),
    lambda tf, x: tf.zeros_like(x),
    lambda tf, x: tf.ones_like(x),
    lambda tf, x: tf.zeros([2], x.dtype),
    lambda tf, x: tf.one_hot(x, 5),
    lambda tf, x: tf.one_hot([1, 0], 2, x[0, 0], x[0, 1]),
    lambda tf, x: tf.one_hot([1, 0], 2, dtype=x.dtype),
    lambda tf, x: tf.where([True, False, False, True], x, x[0, 1]),
    lambda tf, x: tf.where(x),
    lambda tf, x: tf.clip_by_value(x, x[1, 0] // 2, x[0, 1]),
    lambda tf, x: tf.range(x[0, 0], x[0, 1], x[0, 0]),
    lambda tf, x: tf.range(1, 5, dtype=x.dtype),
    lambda tf, x: x * 2 + 1,
    lambda tf, x: 7 - x,
    lambda tf, x: x / 3,
    lambda tf, x: x * 0.1 + x,
    lambda tf, x: x > 2,
    lambda tf, x: x == 2,
    lambda tf, x: x * x[::-1],
)
def test_other_ops(case):
    check_dtypes(case, lambda dtype: [sample(dtype, 3, 4)])


@each(
    lambda tf, x: tf.reduce_max(x, 1),
    lambda tf, x: tf.reduce_min(x, 1),
    lambda tf, x: tf.reduce_sum(x, 1),
    lambda tf, x: tf.clip_by_value(x, 0, 2),
)
def test_nan_and_infinity(case):
    check_op(case, np.float32([[1, np.nan, 3], [np.inf, 0, -np.inf], [np.nan, 1, 2]]))
