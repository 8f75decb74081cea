"""Where Feedline differs from TensorFlow. Each case states both results."""

import numpy as np
import pytest
import tensorflow
from differential import TENSORFLOW_ERRORS, assert_same, each, on_tensorflow

import feedline

BYTES = np.ones(2, np.uint8)


def numbers(tf, count):
    return tf.data.Dataset.range(count)


def generated(tf, value, dtype):
    spec = tf.TensorSpec([], dtype)
    return next(iter(tf.data.Dataset.from_generator(lambda: [value], output_signature=spec)))


def plain(value):
    return value.numpy().tolist() if hasattr(value, "numpy") else value


@each(
    # A value that would silently change.
    (lambda tf: tf.constant(300, tf.uint8), 44, "300"),
    (lambda tf: tf.constant(1, tf.uint8) - -1, 2, "-1"),
    (lambda tf: tf.constant([4]) * np.array([0.5]), [0], "0.5"),
    (lambda tf: generated(tf, 1.5, tf.int32), 1, "1.5"),
    (lambda tf: generated(tf, np.int64(300), tf.uint8), 44, "300"),
    (lambda tf: len(numbers(tf, 9).take(np.float64(2.5))), 2, "2.5"),
    # A likely mistake.
    (lambda tf: tf.constant([1, 2]) == tf.constant([1, 2, 3]), False, "broadcast"),
    (lambda tf: tf.cond(tf.constant(2), lambda: 1, lambda: 0), 1, "int32"),
    (lambda tf: tf.one_hot(True, 2), [0, 1], "bool"),
    # Not offered.
    (lambda tf: tf.constant(6) & 3, 2, "int32"),
    (lambda tf: ~tf.constant(6), -7, "int32"),
    (lambda tf: tf.constant(2**70, tf.float64), 2.0**70, "64 bits"),
)
def test_only_feedline_refuses(case):
    function, theirs, word = case
    assert plain(on_tensorflow(function)) == theirs
    with pytest.raises(feedline.errors.InvalidArgumentError, match=word):
        function(feedline)


@each(
    (lambda tf: tf.add(1, tf.constant(0.5)), 1.5),
    (lambda tf: tf.abs(BYTES), [1, 1]),
    (lambda tf: tf.constant([True, 2]), [1, 2]),
    (lambda tf: tf.constant(1e300), float("inf")),
    (lambda tf: tf.as_dtype(int).name, "int32"),
    (lambda tf: tf.log(1.0) + tf.ceil(0.5), 1),
    (lambda tf: len(numbers(tf, 9).take(tf.constant(2, tf.int32))), 2),
    (lambda tf: len(tf.data.Dataset.zip([numbers(tf, 2), numbers(tf, 3)])), 2),
    (lambda tf: next(tf.data.Dataset.from_tensors((1, None)).as_numpy_iterator()), (1, None)),
)
def test_only_tensorflow_refuses(case):
    function, ours = case
    assert plain(function(feedline)) == ours
    with pytest.raises(TENSORFLOW_ERRORS):
        on_tensorflow(function)


@each(
    (lambda tf: tf.stack([BYTES, BYTES]).dtype.name, "uint8", "int32"),
    (lambda tf: tf.multiply(2, np.arange(2)).dtype.name, "int64", "int32"),
    (lambda tf: tf.py_function(lambda: [1, 2], [], tf.int32), [1, 2], 1),
    (lambda tf: isinstance(tf.numpy_function(lambda: BYTES, [], [tf.uint8]), list), True, False),
    (lambda tf: numbers(tf, 5).take(-7).cardinality(), 5, -7),
)
def test_results_differ(case):
    function, ours, theirs = case
    assert (plain(function(feedline)), plain(on_tensorflow(function))) == (ours, theirs)


def test_casts_saturate():
    """TensorFlow's results here depend on the processor."""
    values = [-1e20, -1, np.nan, 256, 1e20]
    assert plain(feedline.cast(values, "uint8")) == [0, 0, 0, 255, 255]
    assert plain(feedline.cast(values, "int32")) == [-(2**31), -1, 0, 256, 2**31 - 1]


def test_the_default_cycle_length_is_16():
    def order(tf, cycle):
        return list(numbers(tf, 20).interleave(lambda n: numbers(tf, 2).map(lambda _: n), cycle))

    assert_same(order(feedline, None), order(tensorflow, 16))


def test_a_seed_gives_another_order():
    ours, theirs = (
        list(numbers(tf, 30).shuffle(30, seed=1).as_numpy_iterator())
        for tf in (feedline, tensorflow)
    )
    assert ours != theirs
    assert sorted(ours) == sorted(theirs)


def test_python_exceptions_keep_their_type():
    for tf, error in ((feedline, KeyError), (tensorflow, tensorflow.errors.OpError)):
        with pytest.raises(error):
            list(tf.data.Dataset.from_generator(lambda: [{}["missing"]], tf.int32))


def test_a_traced_axis_runs_as_python():
    def elements(tf):
        def joined(n):
            return tf.concat([[[1]], [[2]]], tf.cast(n, tf.int32))

        return list(numbers(tf, 2).map(joined))

    with pytest.warns(feedline.SlowPathWarning):
        ours = elements(feedline)
    assert_same(ours, on_tensorflow(elements))
