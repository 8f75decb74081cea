"""The ops that pick, reorder, sort, multiply and accumulate, and the formulas over other ops."""

import numpy as np
import pytest
import tensorflow
from differential import (
    DTYPES,
    FLOATS,
    INTEGERS,
    STATIC,
    UNKNOWN_DIMS,
    UNKNOWN_RANK,
    array,
    assert_same,
    check,
    check_op,
    check_refused,
    each,
    eagerly,
    mapped,
    sample,
    with_rewrites,
)

import feedline

CUBE = sample("float32", 2, 3, 4)
TWO = np.int32(2)
T, F = True, False


@each(
    lambda tf, x: (tf.cumsum(x), tf.cumsum(x, -1, True), tf.math.cumprod(x, 1, True, True)),
    lambda tf, x: (tf.reduce_prod(x, 1), tf.reduce_prod(tf.shape(x)), tf.reduce_prod(x[:0], 0)),
    lambda tf, x: (tf.broadcast_to(x[:, :1], [5, 2, 3, 4]), tf.broadcast_to(1, tf.shape(x))),
    lambda tf, x: (tf.repeat(x, 2), tf.repeat(x[0, 0, 0], 3), tf.reverse(x, [0, -1])),
    lambda tf, x: (
        tf.roll(x, 5, -1),
        tf.roll(x, [1, -1, 2, 1], [0, 1, 2, 1]),
        tf.roll(x[:0], 1, 0),
    ),
    lambda tf, x: (*tf.split(x, 2, -1), *tf.split(x, [1, -1, 0], 1), *tf.split(x, 1)),
    lambda tf, x: (tf.sort(x), tf.argsort(x, direction="DESCENDING", stable=True)),
    lambda tf, x: (*tf.math.top_k(x, 2), *tf.math.top_k(x, 0), tf.stop_gradient(x)),
    lambda tf, x: (*tf.unique(x[0, :, 0]), *tf.unique_with_counts(tf.reshape(x, [-1]), tf.int64)),
    lambda tf, x: (tf.bitcast(x, tf.int32), tf.bitcast(tf.bitcast(x, tf.uint8), tf.float32)),
    lambda tf, x: (x @ tf.transpose(x[0]), tf.matmul(x, x, True), tf.matmul(x[0], x, adjoint_b=T)),
    lambda tf, x: (x[..., :3] @ np.eye(3), np.ones((2, 3)) @ x, x[..., :0] @ x[:, :0]),
    lambda tf, x: (tf.gather_nd(x, [[1, 2], [0, 0]]), tf.gather_nd(x, [1, 2, 3])),
    lambda tf, x: tf.tensor_scatter_nd_update(x, [[1, 2], [0, 0], [1, 2]], x[0] * 2),
    lambda tf, x: tf.tensor_scatter_nd_add(x, [[1, 2, 3], [1, 2, 3]], [1, 2]),
    lambda tf, x: tf.scatter_nd([[2], [2]], x, [3, 3, 4]),
    lambda tf, x: tf.math.segment_sum(x, [2, 2]),
    lambda tf, x: tf.math.unsorted_segment_sum(x, [[2, 0, -1], [0, 0, 1]], 4),
    lambda tf, x: (tf.searchsorted(tf.sort(x), x), tf.searchsorted([2.0, 5], x[0, 0], "right")),
    lambda tf, x: tf.sequence_mask(tf.cast(x, tf.int64), 5, tf.float32),
    lambda tf, x: (tf.math.count_nonzero(x - 1), tf.math.count_nonzero(x > 3, 1, True, tf.int32)),
    lambda tf, x: (
        tf.math.divide_no_nan(x, x - 1),
        tf.math.squared_difference(x, 2),
        tf.add_n([x, x]),
    ),
    lambda tf, x: (*tf.meshgrid(x[0, 0], x[0, :, 0]), *tf.meshgrid(x[0, 0], indexing="ij")),
)
def test_on_a_cube(case):
    check_op(case, CUBE)


@each(
    lambda tf, x: (tf.boolean_mask(x, x > 3), tf.boolean_mask(x, x[0] > 3, 1), x[x[:, 0, 0] > 3]),
    lambda tf, x: (tf.boolean_mask(x, [T, F, T], axis=1), tf.boolean_mask(x, [F, F])),
    lambda tf, x: (tf.repeat(x, [2, 0, 1], 1), tf.repeat(x, [2], -1), tf.repeat(x, 0, 0)),
    lambda tf, x: (tf.sort(x, 0, "DESCENDING"), tf.argsort(x, 1, stable=True)),
    lambda tf, x: tf.gather_nd(x, [[[2], [0]], [[1], [1]]], batch_dims=1),
    lambda tf, x: (tf.linspace(x[0, 0], 9.0, 5), tf.linspace(x[0], x[1, :1], 3, axis=-2)),
)
def test_those_for_which_tensorflow_needs_the_rank(case):
    check_op(case, CUBE, blurs=(STATIC, UNKNOWN_DIMS))
    expected = eagerly(tensorflow, case, [CUBE])
    assert_same(list(mapped(case, [(CUBE,)], UNKNOWN_RANK)), [expected])


@each(
    lambda tf, x, n: (
        tf.broadcast_to(x, [n, 2, 3, 4]),
        tf.repeat(x, n, 1),
        tf.repeat(x, [n, 1], 0),
    ),
    lambda tf, x, n: (tf.roll(x, n, n), tf.reverse(x, [n]), *tf.split(x, [n, -1], 2)),
    lambda tf, x, n: (*tf.math.top_k(x, n), tf.sequence_mask([n, 1]), tf.sequence_mask([1, 3], n)),
    lambda tf, x, n: (
        tf.linspace(0.0, x[0, 0, 0], n),
        tf.eye(n),
        *tf.meshgrid(tf.range(n), [1, 2, 3]),
    ),
)
def test_traced_arguments(case):
    check_op(case, CUBE, TWO, blurs=(STATIC,))


@each(
    lambda tf: [tf.linspace(0, 10, 3), tf.linspace(2.0, 3.0, 1), tf.linspace(0.0, 1.0, 0)],
    lambda tf: [tf.eye(2, 3, [2], tf.int32), tf.linalg.eye(0), tf.eye(2, batch_shape=[])],
    lambda tf: tf.meshgrid([1, 2], [3, 4, 5], [6]) + tf.meshgrid(),
    lambda tf: [tf.sequence_mask([-1, -2]), tf.sequence_mask(2), tf.sequence_mask([1.5, 2.0], 3)],
    lambda tf: [*tf.unique([np.nan, np.nan, 0.0, -0.0]), *tf.unique(tf.zeros([0]))],
    lambda tf: [tf.sort(tf.zeros([2, 0])), tf.cumsum(tf.zeros([0, 2])), tf.reverse(1, [])],
    lambda tf: [tf.boolean_mask([1, 2], [1, 0]), tf.repeat(tf.zeros([0]), 2), tf.repeat(3, 2, 0)],
    lambda tf: tf.split(tf.range(20), [1] * 20) + tf.split(tf.zeros([0]), 2),
    lambda tf: [
        tf.gather_nd([[1, 2]], np.zeros((2, 0), int)),
        tf.gather_nd([1], np.zeros((0, 1), int)),
    ],
    lambda tf: tf.scatter_nd([[0], [0], [2]], [True, True, False], [3]),
    lambda tf: tf.matmul(
        tf.fill([1, 2], np.int8(100)), tf.fill([2, 1], np.int8(9)), output_type=tf.int32
    ),
    lambda tf: tf.matmul(sample("int32", 2, 1, 9, 5), sample("int32", 3, 5, 37)),
    lambda tf: [tf.math.divide_no_nan([1, 1], [0, 2]), tf.math.count_nonzero(["", "a"])],
    lambda tf: [
        tf.searchsorted(tf.zeros([0]), [1.0], out_type=tf.int64),
        tf.roll([1, 2, 3], -7, 0),
    ],
)
def test_edges(case):
    check(case)


@pytest.mark.parametrize("dtype", DTYPES)
def test_moving_values_of_every_dtype(dtype):
    """TensorFlow lacks some of these kernels, so it moves the positions instead."""

    def moved(tf, x):
        return [
            tf.broadcast_to(x, [2, 3, 4]),
            tf.boolean_mask(x, [T, F, T]),
            tf.boolean_mask(x, [F, T, T, F], axis=1),
            tf.repeat(x, 3, 1),
            tf.repeat(x, [1, 0, 2, 1], 1),
            tf.roll(x, [1, 3], [0, 1]),
            tf.reverse(x, [1]),
            *tf.split(x, [1, 3], 1),
            tf.gather_nd(x, [[2, 1]]),
            tf.tensor_scatter_nd_update(x, [[0]], x[2:]),
        ]

    values = sample(dtype, 3, 4)
    places = moved(tensorflow, tensorflow.reshape(tensorflow.range(12), [3, 4]))
    ours = [each.numpy() for each in moved(feedline, feedline.constant(values))]
    assert_same(ours, [values.ravel()[each.numpy()] for each in places])
    distinct, groups = feedline.unique(values.ravel())
    assert_same(distinct.numpy(), np.array(list(dict.fromkeys(values.flat)), values.dtype))
    assert_same(distinct.numpy()[groups.numpy()], values.ravel())


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_arithmetic_of_every_dtype(dtype):
    def computed(tf, x):
        return [
            tf.cumsum(x, 1),
            tf.math.cumprod(x[:2]),
            tf.reduce_prod(x[:2], 0),
            tf.matmul(x, x, transpose_b=True),
            tf.sort(x),
            tf.tensor_scatter_nd_add(x, [[0], [0]], x[1:]),
        ]

    values = sample("int32", 3, 4) - (0 if dtype.startswith("u") else 4)
    ours = computed(feedline, feedline.constant(array(values, dtype)))
    theirs = computed(tensorflow, tensorflow.constant(values))
    assert_same([x.numpy() for x in ours], [array(x.numpy(), dtype) for x in theirs])
    check(lambda tf: tf.bitcast(array(values, dtype), tf.uint8))


@pytest.mark.parametrize("dtype", FLOATS)
def test_formulas(dtype):
    names = ["sin", "cos", "tan", "tanh", "sigmoid", "log1p", "expm1", "rsqrt", "reciprocal"]
    names += ["is_nan", "is_inf", "is_finite"]
    values = [0, 1e-3, 0.3, 0.99, 1, 2.5, 9, 80, np.inf, np.nan]
    x = array([*values, *np.negative(values)], dtype)
    check(lambda tf: {name: getattr(tf.math, name)(x) for name in names}, exact=False)
    rows = sample(dtype, 3, 4)
    check(
        lambda tf: [tf.math.reduce_std(rows, 1, True), tf.math.reduce_variance(rows)], exact=False
    )


@each(
    (lambda tf: tf.cumsum([True]), "bool"),
    (lambda tf: tf.cumsum([1], 1), "axis"),
    (lambda tf: tf.broadcast_to([1, 2], [3]), "(2,)", "[3]"),
    (lambda tf: tf.broadcast_to([[1]], [3]), "(1, 1)"),
    (lambda tf: tf.boolean_mask([1, 2], [True]), "(1,)", "(2,)"),
    (lambda tf: tf.boolean_mask([1, 2], True), "scalar"),
    (lambda tf: tf.repeat([1, 2], [1, 2, 3]), "3 values"),
    (lambda tf: tf.repeat([1, 2], [[1, 2]]), "(1, 2)"),
    (lambda tf: tf.roll([[1]], 1, [0, 1]), "shift"),
    (lambda tf: tf.reverse([[1]], [0, -2]), "twice"),
    (lambda tf: tf.split([1, 2, 3], 2), "equal parts"),
    (lambda tf: tf.split([1, 2, 3], 0), "0 parts"),
    (lambda tf: tf.split([1, 2, 3], [1, 1]), "add up to 2"),
    (lambda tf: tf.split([1, 2, 3], [-1, -1]), "one at most"),
    (lambda tf: tf.split([1, 2, 3], [4, -1]), "add up to 4"),
    (lambda tf: tf.sort(["a"]), "string"),
    (lambda tf: tf.sort([1], direction="up"), "direction"),
    (lambda tf: tf.math.top_k([1], 2), "k is 2"),
    (lambda tf: tf.unique([[1]]), "vector"),
    (lambda tf: tf.searchsorted([[1], [2]], [[1], [2], [3]]), "(2, 1)", "(3, 1)"),
    (lambda tf: tf.bitcast([1, 2, 3], tf.int64), "2 values"),
    (lambda tf: tf.bitcast(np.uint8(2), tf.bool), "bool"),
    (lambda tf: tf.matmul([[1, 2]], [[1, 2]]), "(1, 2)"),
    (lambda tf: tf.constant([1.0]) @ tf.constant([[1.0]]), "two axes"),
    (lambda tf: tf.constant([[1]]) @ tf.constant([[1.0]]), "one dtype"),
    (lambda tf: tf.gather_nd([[1, 2]], [[0, 2]]), "[0, 2]", "(1, 2)"),
    (lambda tf: tf.gather_nd([1], [[0, 0]]), "too many"),
    (lambda tf: tf.tensor_scatter_nd_update([1], [[-1]], [5]), "[-1]"),
    (lambda tf: tf.tensor_scatter_nd_update([1], [[0]], [5, 6]), "updates of shape (1,)"),
    (lambda tf: tf.math.reduce_std([1, 2]), "reduce_std", "int32"),
    (lambda tf: tf.add_n([tf.zeros([2]), tf.zeros([1])]), "(2,)", "(1,)"),
    (lambda tf: tf.meshgrid([1], indexing="yx"), "indexing"),
)
def test_refused(case):
    check_refused(*case)


def test_where_feedline_differs():
    values = [1, np.nan, -0.0, 0.0, -np.inf, np.inf]
    assert feedline.argsort(values).numpy().tolist() == [4, 2, 3, 0, 5, 1]
    with pytest.raises(ValueError, match="must not be negative, got -1"):
        feedline.repeat([1, 2], [2, -1])
    with pytest.raises(TypeError, match="num must be an integer"):
        feedline.linspace(0.0, 1.0, 2.5)
    with pytest.raises(NotImplementedError, match="bad_indices_policy"):
        feedline.gather_nd([1], [[5]], bad_indices_policy="IGNORE")


def test_reverse_folds_with_its_neighbours():
    images = sample("uint8", 3, 5, 6, 3)
    dataset = feedline.data.Dataset.from_tensor_slices(images).map(
        lambda x: feedline.reverse(x[1:], [-1, 0])[:, 2:]
    )
    assert "index+reverse+index" in dataset.explain()
    for optimize in (True, False):
        (batch,) = with_rewrites(dataset.batch(3), optimize).as_numpy_iterator()
        assert_same(batch, images[:, :0:-1, 2:, ::-1])
