"""The ops: run at once, traced with more or less of the shapes known, and batched."""

import numpy as np
import pytest
import tensorflow
from differential import (
    STATIC,
    UNKNOWN_DIMS,
    UNKNOWN_RANK,
    check,
    check_op,
    check_refused,
    each,
    eagerly,
    mapped,
    sample,
)

import feedline

CUBE = sample("float32", 2, 3, 4)
TWO = np.int32(2)


@each(
    lambda tf, x: (tf.shape(x), tf.size(x), tf.rank(x), tf.identity(x)),
    lambda tf, x: (tf.shape(x, tf.int64), tf.size(x, out_type=tf.int64)),
    lambda tf, x: (tf.reshape(x, [-1]), tf.reshape(x, (4, -1)), tf.reshape(x, np.array([6, 4]))),
    lambda tf, x: tf.reshape(x, [tf.shape(x)[0], -1, 2]),
    lambda tf, x: tf.reshape(x, tf.gather(tf.shape(x), [2, 0, 1])),
    lambda tf, x: tf.reshape(x, tf.concat([[-1], tf.shape(x)[2:]], 0)),
    lambda tf, x: tf.reshape(x, [tf.shape(x)[0] * tf.shape(x)[1], 4]),
    lambda tf, x: tf.reshape(x, tf.TensorShape([12, 2])),
    lambda tf, x: (tf.expand_dims(x, 0), tf.expand_dims(x, -1), tf.expand_dims(x, [-4])),
    lambda tf, x: tf.expand_dims(x, tf.constant(1)),
    lambda tf, x: (tf.squeeze(x[:1, :, :1]), tf.squeeze(x[:1, :, :1], -1)),
    lambda tf, x: tf.squeeze(x[:1, :, :1], [0, 2]),
    lambda tf, x: (tf.transpose(x), tf.transpose(x, [1, 2, 0]), tf.transpose(x, perm=(0, 2, 1))),
    lambda tf, x: (tf.concat([x, x * 2], 0), tf.concat((x, x[..., :1]), -1), tf.concat([x], 1)),
    lambda tf, x: tf.concat([x, np.zeros((1, 3, 4))], 0),
    lambda tf, x: tf.concat([[0], x[0, 0], [1, 2.5]], 0),
    lambda tf, x: tf.concat([x[0, 0], []], 0),
    lambda tf, x: tf.concat(x, 0),
    lambda tf, x: (tf.stack([x, -x]), tf.stack([x, -x], -1), tf.stack([x], 2)),
    lambda tf, x: tf.stack([x[0, 0, 0], 1, 2.5]),
    lambda tf, x: tf.stack([[x[0, 0, 0], 1], [0, x[0, 0, 1]]]),
    lambda tf, x: tuple(tf.unstack(x, 3, axis=-2)),
    lambda tf, x: (tf.slice(x, [0, 1, 2], [1, -1, 2]), tf.slice(x, [2, 0, 0], [0, 1, 1])),
    lambda tf, x: (tf.gather(x, 1), tf.gather(x, [1, 1, 0]), tf.gather(x, [[3], [0]], axis=-1)),
    lambda tf, x: tf.gather(x, [[2, 0], [1, 1]], batch_dims=1),
    lambda tf, x: tf.gather(x, [[2, 0], [1, 3]], axis=2, batch_dims=1),
    lambda tf, x: tf.gather(x, [[2, 0], [1, 1]], axis=1, batch_dims=-1),
    lambda tf, x: tf.gather(x, np.zeros(0, np.int64), axis=1),
    lambda tf, x: tf.pad(x, [[0, 1], [2, 0], [1, 1]], constant_values=-1),
    lambda tf, x: tf.pad(x, [[1, 1], [2, 0], [3, 3]], "reflect"),
    lambda tf, x: tf.pad(x, [[2, 2], [0, 3], [4, 1]], "SYMMETRIC"),
    lambda tf, x: tf.pad(x, [[0, 5 - tf.shape(x)[0]], [0, 0], [0, 0]]),
    lambda tf, x: (tf.tile(x, [1, 2, 3]), tf.tile(x, [0, 1, 1])),
    lambda tf, x: (tf.zeros_like(x), tf.ones_like(x, tf.int8), tf.zeros(tf.shape(x))),
    lambda tf, x: (tf.ones([tf.shape(x)[1], 2]), tf.fill(tf.shape(x)[:2], 7)),
    lambda tf, x: tf.zeros(tf.shape(x) * 2),
    lambda tf, x: tf.zeros(tf.size(x)),
    lambda tf, x: tf.range(tf.shape(x)[1]),
    lambda tf, x: tf.range(tf.rank(x)),
    lambda tf, x: tf.ensure_shape(x, [2, None, 4]),
    lambda tf, x: (tf.where(x > 3), tf.where(x > 3, x, 0), tf.where(x > 3, 1, 0)),
    lambda tf, x: (tf.where(x[0, 0] > 3, x, -x[0]), tf.where(x > 3, 1.0, 0)),
    lambda tf, x: (tf.clip_by_value(x, 2, 5.5), tf.clip_by_value(x, x[0], 6)),
    lambda tf, x: (tf.reduce_sum(x), tf.reduce_sum(x, -1), tf.reduce_sum(x, [0, 2])),
    lambda tf, x: (tf.reduce_max(x, (1,), True), tf.reduce_min(x, keepdims=True)),
    lambda tf, x: (tf.reduce_sum(x, []), tf.reduce_sum(x, range(2)), tf.reduce_mean(x, 0)),
    lambda tf, x: (tf.reduce_any(x > 6, 1), tf.reduce_all(x > 1, [-1, 0], keepdims=True)),
    lambda tf, x: tf.reduce_sum([x, x], 0),
    lambda tf, x: (tf.argmax(x), tf.argmax(x, -1), tf.argmin(x, 1, tf.int32)),
    lambda tf, x: (x + x[0], x[:, :1] * x[0, :, :1], x[0, 0, 0] - x, x[:0] + x[0]),
    lambda tf, x: (1 + x, 1 - x, 2 * x, 8 / x, 9 // x, 9 % x, -x, abs(-x), x // 2, x % -3),
    lambda tf, x: (x < 3, x <= 3, x > 3, x >= 3, x == 3, x != 3, 3 > x),  # noqa: SIM300
    lambda tf, x: ((x > 2) & True, False | (x > 2), (x > 2) ^ (x < 5), True ^ (x > 2), ~(x > 2)),
    lambda tf, x: (x - [1, 2, 3, 4], x * (0.5, 1, 2, 4), [1, 2, 3, 4] / x),
    lambda tf, x: (x - np.array([0.1, 0.2, 0.3, 0.4]), np.arange(4) * x, x * np.float64(0.1)),
    lambda tf, x: (np.float32(3) - x, np.arange(4.0) < x, x + np.uint8(3)),
    lambda tf, x: (
        tf.maximum(x, 3),
        tf.minimum(x, 3),
        tf.add(x, 1),
        tf.equal(x, 3),
        tf.divide(3, x),
    ),
    lambda tf, x: (x * 2 - 1) / 3 + tf.cast(x > 2, tf.float32),
    lambda tf, x: (x[1], x[-1, -2], x[0, 1, 2], x[...], x[()], x[..., 0], x[0, ..., 1]),
    lambda tf, x: (x[1:], x[:, :-1], x[:, -9:9], x[:, 2:1], x[..., ::2], x[..., ::-1]),
    lambda tf, x: (x[:, 2:0:-1], x[..., -1:-9:-3], x[None], x[:, tf.newaxis, ..., None]),
    lambda tf, x: (x[np.int64(1)], x[tf.constant(1, tf.int64)], x[:, np.int32(1) :]),
    lambda tf, x: x[:, : tf.shape(x)[1] - 1],
    lambda tf, x: tf.cond(x[0, 0, 0] > 2, lambda: x + 1, lambda: x[:1]),
    lambda tf, x: tf.cond(x[0, 0, 0] > 2, lambda: {"a": x, "b": 1}, lambda: {"b": 2, "a": -x})["a"],
    lambda tf, x: tf.cond(x[0, 0, 0] > 0, lambda: x, lambda: tf.gather(x, tf.cast(x, "int32") + 9)),
    lambda tf, x: tf.py_function(lambda t: t * 2, [x], tf.float32),
    lambda tf, x: tuple(tf.py_function(lambda t, n: (t.numpy(), n), [x, 3], [x.dtype, tf.int32])),
    lambda tf, x: tf.py_function(lambda t: "text", [x], tf.string),
    lambda tf, x: tf.py_function(lambda t: np.ones(2), [x], tf.float32),
    lambda tf, x: tf.py_function(Tout=tf.float32)(lambda t: t + 1)(x),
    lambda tf, x: tf.py_function(lambda t: t, [x], tf.TensorSpec([2, 3, 4])),
    lambda tf, x: tf.py_function(lambda t: (t,), [x], tf.float32),
    lambda tf, x: tf.numpy_function(np.flip, [x], tf.float32),
    lambda tf, x: tuple(tf.numpy_function(lambda a: (a, a > 2), [x], (tf.float32, tf.bool))),
    lambda tf, x: tf.function(lambda t: t + 1)(x),
)
def test_on_a_cube(case):
    check_op(case, CUBE)


@each(
    lambda tf, x: x[x > 3],
    lambda tf, x: x[x[:, :, 0] > 3],
    lambda tf, x: x[np.array([False, True])],
    lambda tf, x: tuple(tf.unstack(tf.shape(x))),
    lambda tf, x: tf.zeros(tf.unstack(tf.shape(x))[1:]),
)
def test_where_the_rank_must_be_known(case):
    check_op(case, CUBE, blurs=(STATIC, UNKNOWN_DIMS))


@each(
    lambda tf, x, n: (x[n - 1], x[:, n:], x[..., ::n], x[:, -n, :n]),
    lambda tf, x, n: (tf.reshape(x, [n, -1]), tf.reshape(x, [n, 3, 4])),
    lambda tf, x, n: (tf.slice(x, [0, 0, n], [1, n, 2]), tf.tile(x, [1, n, 1])),
    lambda tf, x, n: tf.pad(x, [[0, n], [1, 1], [0, 0]]),
    lambda tf, x, n: (tf.range(n), tf.range(1, 9, n), tf.range(n, dtype=tf.float32)),
    lambda tf, x, n: (tf.zeros([n, 3]), tf.fill([n], x[0, 0, 0]), tf.one_hot([1, 0], n)),
    lambda tf, x, n: (tf.reduce_sum(x, n), tf.reduce_max(x, [n], True), tf.argmax(x, n)),
    lambda tf, x, n: (tf.reshape(x[:, 0, :2], [n, n]), tf.tile(x[0, 0], [n]), tf.ones((n, n))),
    lambda tf, x, n: tf.slice(x[0], [n // 2, n], [n, n]),
    lambda tf, x, n: tf.transpose(x, [n, 0, 1]),
    lambda tf, x, n: (tf.one_hot(n, 4), tf.one_hot([n, -1, 9], 3, 0.9, 0.05, axis=0)),
    lambda tf, x, n: (n / 4, n // -3, n % -3, n**3, 2**n, tf.convert_to_tensor([n, 1])),
)
def test_with_a_traced_argument(case):
    check_op(case, CUBE, TWO)


@each(
    lambda tf, x: (x + 1, tf.cast(x, tf.int8), tf.transpose(x), x[:, 1], x[::-1], tf.size(x)),
    lambda tf, x: (tf.reduce_sum(x), tf.reduce_max(x, 0), tf.reduce_mean(x, 1), tf.where(x > 0)),
    lambda tf, x: (tf.concat([x, x], 1), tf.stack([x, x]), tf.tile(x, [2, 2]), tf.reshape(x, [-1])),
    lambda tf, x: (tf.pad(x, [[1, 1], [0, 1]]), tf.gather(x, [2], axis=1), tf.zeros_like(x)),
    lambda tf, x: tf.one_hot(tf.cast(x, tf.int32), 2),
)
def test_on_an_empty_tensor(case):
    check_op(case, sample("float32", 0, 3))


@each(
    lambda tf, x: (x + "!", "<" + x, x == "s1", x != b"s1", tf.equal(x, ["s1", "s6", ""])),
    lambda tf, x: (tf.where(x == "s1", "one", x), tf.concat([["<s>"], x], 0), tf.fill([2], x[0])),
    lambda tf, x: tf.pad(x, [[0, 2]], constant_values="<pad>"),
)
def test_on_strings(case):
    check_op(case, sample("string", 3))


@each(
    lambda tf, x: (x**2, x**0.5, 2**x, tf.sqrt(x), tf.exp(-x), tf.math.log(x)),
    lambda tf, x: (tf.reduce_mean(x / 7), tf.reduce_sum(x / 7, 1), tf.reduce_mean(x, [0, 1])),
    lambda tf, x: tf.range(0, x[0, 0, 0] / x[0, 0, 0], 0.125),
)
def test_to_rounding(case):
    check_op(case, CUBE, exact=False)


@each(
    lambda tf: (tf.range(5), tf.range(2, 9, 3), tf.range(5, 0, -2), tf.range(0), tf.range(2.5)),
    lambda tf: (tf.range(np.int64(3)), tf.range(1, tf.constant(4, tf.int64)), tf.range(0, 2, 0.5)),
    lambda tf: tf.reshape([[1, 2]], -1),
    lambda tf: tf.range(2**40, 2**40 + 2),
    lambda tf: tf.range(tf.constant(3), dtype=tf.int64),
    lambda tf: (tf.zeros(3), tf.zeros([]), tf.ones((2, 0), tf.bool), tf.zeros([1], tf.string)),
    lambda tf: (tf.zeros(np.array([2, 1])), tf.ones(tf.TensorShape([2])), tf.zeros([1], "int64")),
    lambda tf: (tf.fill([2], "a"), tf.fill((), 1.5), tf.zeros_like([1, 2]), tf.ones_like(2.0)),
    lambda tf: (tf.one_hot([0, 2], 3, on_value=5), tf.one_hot(1, 2, True, False)),
    lambda tf: (tf.one_hot([[0], [1]], 2, axis=1), tf.one_hot(1, 2, 1, 0, dtype=tf.float64)),
    lambda tf: (tf.add(1, 2), tf.add(1.5, 2), tf.divide(tf.constant(1), 2), tf.maximum(1, 2)),
    lambda tf: (tf.add(np.float64(1), 2), tf.multiply(np.arange(3), 2), tf.add("a", "b")),
    lambda tf: tf.add(np.ones(2, np.float32), np.ones(2, np.float32)),
    lambda tf: tf.constant([1, 2]) + np.array([1, 2]),
    lambda tf: tf.constant([1, 2], tf.int64) * 2**40,
    lambda tf: tf.constant([1, 2], tf.float64) * 0.1,
    lambda tf: tf.constant([1.0]) * True,
    lambda tf: (tf.cast(0.1, tf.float64), tf.cast([1.9, -1.9], tf.int32), tf.cast(True, "float")),
    lambda tf: (tf.cast(2**40, tf.float32), tf.cast(np.arange(2), bool), tf.cast(300, tf.uint8)),
    lambda tf: (tf.stack([1, 2]), tf.stack([[1], [2]], 1), tf.stack([1, 2.5]), tf.stack([])),
    lambda tf: (tf.concat([[1], [2, 3]], 0), tf.concat([np.ones(1), [2]], 0)),
    lambda tf: tf.stack([np.ones(2), np.zeros(2)]),
    lambda tf: (tf.reduce_mean([1, 2]), tf.reduce_mean([-1, -2]), tf.reduce_sum([]), tf.size("a")),
    lambda tf: (tf.where([True, False], [1, 2], 0), tf.where([0, 2])),
    lambda tf: (tf.clip_by_value([1, 9], 2, 5), tf.clip_by_value(3.0, 5, 1)),
    lambda tf: tf.reduce_sum(tf.ones([2, 3]), np.array([0, 1])),
    lambda tf: tf.squeeze(tf.ones([1, 1, 2]), (0, -2)),
    lambda tf: tf.expand_dims([1, 2], tf.constant([0])),
    lambda tf: tf.gather(["a", "b"], 1),
    lambda tf: (tf.cond(True, lambda: 1, lambda: 2), tf.cond(tf.constant(False), list, lambda: 2)),
    lambda tf: tf.cond(tf.constant(True), lambda: [tf.constant(1)], lambda: [tf.constant(2)]),
    lambda tf: tf.py_function(lambda: 1, [], [tf.int32]),
    lambda tf: tf.constant([1, 2]) == tf.constant([1, 2, 3])[:2],
    lambda tf: sum(tf.constant([[1, 2], [3, 4]])),
)
def test_on_python_values(case):
    check(case)


@each(
    (lambda tf, x: x + tf.cast(x, tf.int32), "add", "int32"),
    (lambda tf, x: tf.cast(x, tf.int32) * 0.5, "multiply", "0.5"),
    (lambda tf, x: x + x[..., :3], "add", "3)"),
    (lambda tf, x: x + "a", "add", "string"),
    (lambda tf, x: tf.cast(x, tf.int32) // 0, "floordiv", "zero"),
    (lambda tf, x: tf.cast(x, tf.int32) % 0, "floormod", "zero"),
    (lambda tf, x: tf.cast(x, tf.int32) ** -1, "pow", "-1"),
    (lambda tf, x: tf.sqrt(tf.cast(x, tf.int32)), "sqrt", "int32"),
    (lambda tf, x: tf.logical_not(x), "logical_not", "float32"),
    (lambda tf, x: tf.cast(x, tf.string), "cast", "string"),
    (lambda tf, x: tf.reshape(x, [5, -1]), "reshape", "5"),
    (lambda tf, x: tf.reshape(x, [-1, -1]), "reshape", "[-1, -1]"),
    (lambda tf, x: tf.reshape(x, [2.0, 12.0]), "reshape", "float32"),
    (lambda tf, x: tf.expand_dims(x, 4), "expand_dims", "4"),
    (lambda tf, x: tf.squeeze(x, 1), "squeeze", "1"),
    (lambda tf, x: tf.transpose(x, [0, 1]), "transpose", "[0, 1]"),
    (lambda tf, x: tf.transpose(x, [0, 1, 1]), "transpose", "1"),
    (lambda tf, x: tf.concat([x, x[:1]], 1), "concat", "(1, 3, 4)"),
    (lambda tf, x: tf.concat([x, x], 3), "concat", "3"),
    (lambda tf, x: tf.stack([x, x[:1]]), "stack", "(1, 3, 4)"),
    (lambda tf, x: tuple(tf.unstack(x, 5)), "unstack", "5"),
    (lambda tf, x: tf.slice(x, [0, 0, 3], [1, 1, 2]), "slice", "[0, 0, 3]"),
    (lambda tf, x: tf.gather(x, 2), "gather", "2"),
    (lambda tf, x: tf.gather(x, [-1]), "gather", "-1"),
    (lambda tf, x: tf.gather(x, [0.0]), "gather", "float32"),
    (lambda tf, x: tf.pad(x, [[0, -1], [0, 0], [0, 0]]), "pad", "-1"),
    (lambda tf, x: tf.pad(x, [[2, 0], [0, 0], [0, 0]], "REFLECT"), "pad", "2"),
    (lambda tf, x: tf.pad(x, [[0, 0]] * 3, "WRAP"), "pad", "WRAP"),
    (lambda tf, x: tf.tile(x, [2]), "tile", "[2]"),
    (lambda tf, x: tf.range(x[0, 0, 0], 9, 0), "range", "0"),
    (lambda tf, x: tf.range(x[0, 0, 0], -9), "range", "-9"),
    (lambda tf, x: tf.range(2.5, dtype=tf.int32), "range", "2.5"),
    (lambda tf, x: tf.fill([-2], x[0, 0, 0]), "fill", "-2"),
    (lambda tf, x: tf.fill([2], x), "fill", "(2, 3, 4)"),
    (lambda tf, x: tf.one_hot(x, 2), "one_hot", "float32"),
    (lambda tf, x: tf.one_hot(1, -2), "one_hot", "-2"),
    (lambda tf, x: tf.where(x, x, x), "where", "float32"),
    (lambda tf, x: tf.where(x > 0, x), "where"),
    (lambda tf, x: tf.reduce_sum(x, 3), "reduce_sum", "3"),
    (lambda tf, x: tf.reduce_sum(x, [0, 0]), "reduce_sum", "0"),
    (lambda tf, x: tf.reduce_any(x), "reduce_any", "float32"),
    (lambda tf, x: tf.argmax(x[:0]), "argmax", "(0, 3, 4)"),
    (lambda tf, x: tf.argmax(x, [0, 1]), "argmax", "[0, 1]"),
    (lambda tf, x: tf.argmax(x, output_type=tf.float32), "argmax", "float32"),
    (lambda tf, x: tf.ensure_shape(x, [2, 3, 5]), "ensure_shape", "(2, 3, 5)"),
    (lambda tf, x: x[2], "index", "2"),
    (lambda tf, x: x[0, 0, 0, 0], "index", "4"),
    (lambda tf, x: x[::0], "index", "step"),
    (lambda tf, x: x[0.5], "index", "float32"),
    (lambda tf, x: x[np.array([0, 1])], "index", "(2,)"),
    (lambda tf, x: tf.random.uniform([2], dtype=tf.int32), "uniform", "maxval"),
    (lambda tf, x: tf.random.uniform([2], 3, 3, tf.int32), "uniform", "3"),
    (lambda tf, x: tf.random.normal([-1]), "normal", "-1"),
)
def test_refused(case):
    function, *words = case
    check_refused(lambda tf: eagerly(tf, function, [CUBE]), *words)
    for blur in (STATIC, UNKNOWN_RANK):
        with pytest.raises(feedline.errors.InvalidArgumentError, match=words[0]):
            list(mapped(function, [(CUBE,)], blur))


@each(
    lambda tf, shape: tf.random.uniform(shape),
    lambda tf, shape: tf.random.uniform(shape, -2, 3.5, tf.float64),
    lambda tf, shape: tf.random.uniform(shape, dtype=tf.float16),
    lambda tf, shape: tf.random.uniform(shape, 0, 4, tf.bfloat16),
    lambda tf, shape: tf.random.uniform(shape, -2, 3, tf.int32),
    lambda tf, shape: tf.random.uniform(shape, maxval=2**40, dtype=tf.int64),
    lambda tf, shape: tf.random.uniform(shape, [0, 10], [1, 20]),
    lambda tf, shape: tf.random.uniform(shape, 1, -1),
    lambda tf, shape: tf.random.normal(shape),
    lambda tf, shape: tf.random.normal(shape, 5, 0.1, tf.float64),
    lambda tf, shape: tf.random.normal(shape, [0, 3], 2, tf.float16),
)
def test_draws_have_the_same_distribution(case):
    count = 4000
    for tf in (feedline, tensorflow):
        tf.random.set_seed(1)
    try:
        theirs = case(tensorflow, [count, 2])
        rows = feedline.data.Dataset.range(count).map(lambda _: case(feedline, [2]))
        draws = [case(feedline, [count, 2]), next(iter(rows.batch(count)))]
    finally:
        for tf in (feedline, tensorflow):
            tf.random.set_seed(None)
    assert rows.element_spec.shape == [2]
    for ours in draws:
        assert (ours.dtype.name, ours.shape) == (theirs.dtype.name, (count, 2))
        for a, b in zip(ours.numpy().T, theirs.numpy().T, strict=True):
            a, b = np.sort(a.astype(float)), np.sort(b.astype(float))
            # Kolmogorov and Smirnov's statistic: chance exceeds this once in a million.
            both = np.concatenate([a, b])
            gap = np.searchsorted(a, both, "right") - np.searchsorted(b, both, "right")
            assert np.abs(gap).max() / count < 0.061


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "int32", "int64"])
def test_uniform_draws_exclude_maxval(dtype):
    for tf in (feedline, tensorflow):
        draws = tf.random.uniform([20000], 0, 2, dtype).numpy().astype(float)
        assert 0 <= draws.min() < draws.max() < 2
