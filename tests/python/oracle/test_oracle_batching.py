"""Sparse tensors in pipelines, and padded_batch."""

import numpy as np
import pytest
import tensorflow
from differential import DTYPES, assert_same, check, check_refused, each, on_tensorflow, sample

import feedline


def matrix(tf, indices=((0, 1), (0, 2), (2, 0)), dtype="int32"):
    return tf.SparseTensor(indices, sample(dtype, len(indices)), [3, 4])


def ranges(tf):
    return tf.data.Dataset.range(7).map(lambda i: tf.range(i * 2 % 5) + i)


def sparse_of(tf, x):
    size = tf.size(x, tf.int64)
    return tf.SparseTensor(tf.range(size)[:, None] * 2, x, [size * 2])


def sparse(tf):
    return ranges(tf).map(lambda x: sparse_of(tf, x))


def pairs(tf):
    return ranges(tf).map(lambda x: (tf.size(x), {"m": x[:, None] * x[:2], "s": tf.fill([2], "a")}))


def generated(tf, shape):
    rows = [np.ones([2, 1], np.float32), np.ones([1, 3], np.float32)]
    spec = tf.TensorSpec(shape, tf.float32)
    return tf.data.Dataset.from_generator(lambda: rows, output_signature=spec)


def described(tf, dataset):
    def opened(x):
        is_sparse = isinstance(x, tf.SparseTensor)
        return (x.indices, x.values, x.dense_shape, x.shape) if is_sparse else x

    specs = tf.nest.map_structure(
        lambda x: (type(x).__name__, x.dtype, x.shape), dataset.element_spec
    )
    return specs, tf.nest.map_structure(opened, list(dataset)), list(dataset.as_numpy_iterator())


@each(
    lambda tf: sparse(tf),
    lambda tf: sparse(tf).batch(3),
    lambda tf: sparse(tf).enumerate().batch(3, drop_remainder=True),
    lambda tf: sparse(tf).batch(2, True).batch(2),
    lambda tf: sparse(tf).batch(3).unbatch(),
    lambda tf: sparse(tf).filter(lambda x: tf.size(x.values) > 1).cache().repeat(2).shuffle(1),
    lambda tf: sparse(tf).map(lambda x: {"b": x.with_values(x.values * 2), "a": x.dense_shape}),
    lambda tf: sparse(tf).batch(4).map(lambda x: tf.sparse.to_dense(x, -1)),
    lambda tf: sparse(tf).batch(4).flat_map(tf.data.Dataset.from_tensor_slices),
    lambda tf: sparse(tf).flat_map(lambda x: tf.data.Dataset.from_tensors(x).repeat(2).batch(2)),
    lambda tf: sparse(tf).concatenate(
        tf.data.Dataset.from_tensors(sparse_of(tf, tf.range(2, dtype="int64")))
    ),
    lambda tf: tf.data.Dataset.zip(ranges(tf), sparse(tf), ranges(tf)),
    lambda tf: tf.data.Dataset.from_tensors(matrix(tf)).repeat(3).batch(2).map(tf.sparse.to_dense),
    lambda tf: tf.data.Dataset.from_tensor_slices((matrix(tf), [1, 2, 3])),
    lambda tf: ranges(tf).padded_batch(3),
    lambda tf: ranges(tf).padded_batch(3, 5, drop_remainder=True),
    lambda tf: ranges(tf).padded_batch(2, [-1], np.int64(-1)).padded_batch(2, [3, None]),
    lambda tf: ranges(tf).padded_batch(2, tf.constant([4], tf.int64)),
    lambda tf: ranges(tf).take(1).padded_batch(2, tf.TensorShape([None])),
    lambda tf: pairs(tf).padded_batch(4),
    lambda tf: pairs(tf).padded_batch(
        4, ([], {"m": [None, 3], "s": [3]}), (None, {"m": None, "s": "p"})
    ),
    lambda tf: pairs(tf).padded_batch(4, ((), {"m": (4, None), "s": [None]})),
    lambda tf: ranges(tf).map(lambda x: (x, x[1:])).padded_batch(4, padding_values=np.int64(9)),
    lambda tf: generated(tf, None).padded_batch(2, [None, None], 0.5),
)
def test_datasets(case):
    theirs = on_tensorflow(case)
    ours = case(feedline)
    assert_same(described(feedline, ours), described(tensorflow, theirs))
    assert int(theirs.cardinality()) in (-2, int(ours.cardinality()))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(dtype):
    rows = sample(dtype, 5)
    check(lambda tf: list(tf.data.Dataset.from_tensor_slices(rows).batch(3).padded_batch(2)))
    if dtype not in ("uint32", "uint64"):
        check(lambda tf: tf.sparse.to_dense(matrix(tf, dtype=dtype)))


@each(
    lambda tf: tf.sparse.to_dense(matrix(tf, [[1, 1], [0, 0], [1, 1]]), 9, validate_indices=False),
    lambda tf: tf.sparse.to_dense(tf.SparseTensor(np.zeros([0, 2], int), [], [0, 3])),
    lambda tf: tf.nest.flatten({"a": matrix(tf), "b": None}, expand_composites=True),
    lambda tf: tf.nest.map_structure(tf.identity, [matrix(tf)], expand_composites=True)[0].values,
)
def test_values(case):
    check(case)


@each(
    (lambda tf: tf.sparse.to_dense(matrix(tf, [[1, 0], [0, 0]])), "out of order"),
    (lambda tf: tf.sparse.to_dense(matrix(tf, [[1, 0], [1, 0]])), "repeated"),
    (lambda tf: tf.sparse.to_dense(matrix(tf, [[0, 4]])), "outside"),
    (lambda tf: tf.sparse.to_dense(tf.constant([1])), "SparseTensor"),
    (lambda tf: tf.SparseTensor([[0]], [1, 2], [3]), "indices"),
    (lambda tf: tf.SparseTensor([0], [1], [3]), "indices"),
    (lambda tf: tf.reshape(matrix(tf), [-1]), "to_dense"),
    (lambda tf: sparse(tf).concatenate(ranges(tf)), "a tensor"),
    (lambda tf: sparse(tf).padded_batch(2), "to_dense"),
    (lambda tf: list(ranges(tf).padded_batch(3, [3])), "component 0", "row 2"),
    (lambda tf: ranges(tf).padded_batch(3, [3, 3]), "cannot be padded"),
    (lambda tf: ranges(tf).padded_batch(3, padding_values=0.5), "padded_batch"),
    (lambda tf: ranges(tf).padded_batch(3, padding_values=[0, 0]), "scalar"),
    (lambda tf: ranges(tf).padded_batch(0), "batch_size"),
    (lambda tf: pairs(tf).padded_batch(3, ([], {"m": [None, None]})), "must nest like"),
    (lambda tf: generated(tf, None).padded_batch(2), "rank is unknown"),
    (lambda tf: list(generated(tf, None).padded_batch(2, [None])), "cannot be padded"),
)
def test_refusals(case):
    check_refused(*case)
