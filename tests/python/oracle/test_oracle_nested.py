"""Datasets as elements, against TensorFlow."""

# A case is named after its one line.
# ruff: noqa: E501

import collections
import itertools

import numpy as np
import pytest
import tensorflow
from differential import (
    assert_knows_as_much,
    assert_same,
    check,
    check_refused,
    each,
    on_tensorflow,
    with_rewrites,
)

import feedline

Pair = collections.namedtuple("Pair", "x y")


def numbers(tf, count=7):
    return tf.data.Dataset.range(count)


def table(tf):
    columns = {"x": np.arange(14, dtype=np.float32).reshape(7, 2), "name": list("abcdefg")}
    return tf.data.Dataset.from_tensor_slices(columns)


def pairs(tf):
    return numbers(tf).map(lambda x: (x, tf.cast(x, tf.float32) / 2))


def varying(tf):
    return numbers(tf).map(lambda x: tf.range(x % 4))


def several(tf):
    return [numbers(tf, 3), numbers(tf, 0), numbers(tf, 9).filter(lambda x: x > 4), numbers(tf, 1)]


def ranges(tf):
    return numbers(tf, 4).map(lambda n: tf.data.Dataset.range(n))


def zipped(tf, nest):
    return tf.data.Dataset.zip(nest)


def sliding(dataset, drop=True):
    return dataset.window(3, shift=1, drop_remainder=drop)


def add(total, x):
    return total + x


def plainly(tf, dataset):
    """TensorFlow would spend most of the time on optimising each small dataset."""
    if tf is feedline:
        return dataset
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    return dataset.with_options(options)


def opened(tf, value):
    """With the spec, the length and the elements of each dataset in its place."""
    if isinstance(value, tf.data.Dataset):
        return [value.cardinality(), [opened(tf, element) for element in plainly(tf, value)]]
    if isinstance(value, tf.data.DatasetSpec):
        return [opened(tf, value.element_spec)]
    if isinstance(value, (tuple, dict)):
        return tf.nest.map_structure(lambda leaf: opened(tf, leaf), value)
    return value


def check_dataset(case):
    theirs, ours = on_tensorflow(case), case(feedline)
    assert_knows_as_much(
        opened(feedline, ours.element_spec), opened(tensorflow, theirs.element_spec)
    )
    options = feedline.data.Options()
    options.require_native = True
    expected = opened(tensorflow, theirs)
    for optimize in (True, False):
        assert_same(opened(feedline, with_rewrites(ours.with_options(options), optimize)), expected)


def test_every_small_window():
    layouts = list(itertools.product((0, 1, 8), (1, 2, 5), (1, 2, 3), (1, 2)))

    def all_windows(tf, drop):
        def batches_of(count, size, shift, stride):
            windows = numbers(tf, count).window(size, shift, stride, drop)
            batches = windows.flat_map(lambda window: window.padded_batch(size))
            return batches.map(lambda batch: (batch, windows.cardinality()))

        rows = tf.data.Dataset.from_tensor_slices(tuple(np.array(layouts).T))
        return list(plainly(tf, rows.flat_map(batches_of)).as_numpy_iterator())

    sources = [numbers(feedline, 8)]
    sources += [sources[0].map(lambda x: x + 0), sources[0].filter(lambda x: x >= 0)]
    for drop in (False, True):
        theirs = on_tensorflow(lambda tf, drop=drop: all_windows(tf, drop))
        assert_same(all_windows(feedline, drop), theirs)
        for count, *layout in layouts:
            length = len(numbers(feedline, count).window(*layout, drop))
            expected, theirs = [batch.tolist() for batch, _ in theirs[:length]], theirs[length:]
            for source in sources:
                windows = source.take(count).window(*layout, drop).repeat(2)
                assert [list(window) for window in windows.as_numpy_iterator()] == expected * 2
        assert not theirs


# fmt: off
@each(
    lambda tf: table(tf).window(3),
    lambda tf: numbers(tf).map(lambda x: Pair(x, (x, -x))).window(4, 2),
    lambda tf: sliding(varying(tf), False),
    lambda tf: numbers(tf).window(2).window(2, 1),
    lambda tf: numbers(tf).repeat().window(2, 5).take(3),
    lambda tf: sliding(numbers(tf)).flat_map(lambda w: w.batch(3)),
    lambda tf: sliding(numbers(tf)).flat_map(lambda w: w.batch(3, True)).map(lambda w: (w[:-1], w[-1])).batch(2),
    lambda tf: sliding(numbers(tf), False).flat_map(lambda w: w.batch(3, True)),
    lambda tf: sliding(numbers(tf), False).flat_map(lambda w: w.batch(5)),
    lambda tf: sliding(numbers(tf)).flat_map(lambda w: w.batch(5, True)),
    lambda tf: sliding(numbers(tf)).flat_map(lambda w: w.batch(2)),
    lambda tf: sliding(numbers(tf)).interleave(lambda w: w, 2, 2),
    lambda tf: sliding(pairs(tf)).flat_map(lambda x, y: zipped(tf, (y.batch(3), x.batch(3)))),
    lambda tf: sliding(pairs(tf)).flat_map(lambda x, y: zipped(tf, (x.batch(3), y.skip(2)))),
    lambda tf: sliding(pairs(tf)).flat_map(lambda x, y: y.batch(3)),
    lambda tf: sliding(table(tf)).flat_map(lambda d: zipped(tf, d).batch(3, True)),
    lambda tf: sliding(table(tf), False).flat_map(lambda d: zipped(tf, d).batch(3)),
    lambda tf: zipped(tf, (sliding(numbers(tf)), numbers(tf).window(2))).flat_map(lambda a, b: zipped(tf, (a, b)).batch(3)),
    lambda tf: sliding(varying(tf)).flat_map(lambda w: w.padded_batch(3)),
    lambda tf: numbers(tf, 4).flat_map(lambda n: numbers(tf).window(n + 1, n + 2).flat_map(lambda w: w.batch(n + 1))),
    lambda tf: numbers(tf).window(2).concatenate(numbers(tf).window(3, drop_remainder=True)).flat_map(lambda w: w.batch(2)),
    lambda tf: numbers(tf).window(3).cache().enumerate().skip(1),
    lambda tf: numbers(tf).group_by_window(lambda x: x % 3, lambda k, w: w.batch(2), 2),
    lambda tf: numbers(tf).group_by_window(lambda x: -(x % 3), lambda k, w: w.map(lambda x: (k, x)), 9),
    lambda tf: numbers(tf, 0).group_by_window(lambda x: x, lambda k, w: w, 2),
    lambda tf: numbers(tf, 20).group_by_window(lambda x: x % 3, lambda k, w: w.batch(k + 1), None, lambda k: k + 1),
    lambda tf: varying(tf).group_by_window(lambda x: tf.size(x, tf.int64) // 2, lambda k, w: w.padded_batch(3), 3),
    lambda tf: pairs(tf).group_by_window(lambda x, y: x % 2, lambda k, w: w.batch(3, True), 3),
    lambda tf: table(tf).group_by_window(lambda row: 1, lambda k, w: w.take(1), window_size_func=lambda k: 2),
    lambda tf: numbers(tf).apply(tf.data.experimental.group_by_window(lambda x: x % 2, lambda k, w: w.batch(3), 3)),
    lambda tf: tf.data.Dataset.from_tensor_slices(several(tf)),
    lambda tf: tf.data.Dataset.from_tensor_slices(several(tf)).flat_map(lambda d: d),
    lambda tf: tf.data.Dataset.from_tensor_slices([d.repeat() for d in several(tf)]).interleave(lambda d: d, 3).take(11),
    lambda tf: tf.data.Dataset.from_tensor_slices((several(tf), [2, 1, 3, 1])).flat_map(lambda d, n: d.repeat(tf.cast(n, tf.int64))),
    lambda tf: tf.data.Dataset.from_tensors({"steps": table(tf), "id": 3}).repeat(2),
    lambda tf: ranges(tf),
    lambda tf: ranges(tf).map(lambda d: {"steps": d.map(lambda x: x * 2).batch(2), "n": d.cardinality()}),
    lambda tf: ranges(tf).window(3).flat_map(lambda w: w.flat_map(lambda d: d)),
    lambda tf: ranges(tf).concatenate(numbers(tf).window(3)).flat_map(lambda d: d.batch(2)),
    lambda tf: ranges(tf).concatenate(ranges(tf)),
    lambda tf: numbers(tf, 3).flat_map(lambda a: numbers(tf, 3).map(lambda b: tf.data.Dataset.range(b, a + 2))),
    lambda tf: varying(tf).map(tf.data.Dataset.from_tensor_slices).filter(lambda d: d.cardinality() > 1),
    lambda tf: sliding(numbers(tf)).map(lambda w: w.batch(3).get_single_element()),
    lambda tf: sliding(varying(tf), False).map(lambda w: w.padded_batch(3).get_single_element()),
    lambda tf: sliding(table(tf)).map(lambda d: zipped(tf, d).skip(2).get_single_element()),
    lambda tf: sliding(numbers(tf), False).map(lambda w: w.reduce(np.int64(0), add)),
    lambda tf: sliding(pairs(tf)).map(lambda x, y: y.reduce(1.0, lambda s, v: s * v + tf.cast(x.reduce(np.int64(0), add), tf.float32))),
    lambda tf: numbers(tf, 4).map(lambda n: numbers(tf).filter(lambda x: x < n).reduce(n, add)),
    lambda tf: numbers(tf).window(3).filter(lambda w: w.cardinality() == 3),
    lambda tf: numbers(tf).window(3).filter(lambda w: w.reduce(False, lambda s, x: s | (x == 4))),
    lambda tf: numbers(tf).window(3).map(lambda w: [d.cardinality() for d in (w.batch(2), w.skip(2), w.repeat(2), w.filter(lambda x: True))]),
    lambda tf: numbers(tf).window(3).map(lambda w: tf.cond(w.cardinality() > 1, lambda: w.reduce(np.int64(0), add), lambda: np.int64(-1))),
    lambda tf: numbers(tf, 3).map(lambda n: tf.data.Dataset.from_tensors(tf.data.Dataset.range(n)).get_single_element()),
)
def test_datasets(case):
    check_dataset(case)


@each(
    lambda tf: numbers(tf).reduce(np.int64(0), add),
    lambda tf: numbers(tf, 0).reduce((1, {"a": 2.0}), lambda s, x: s),
    lambda tf: pairs(tf).reduce((0, 0.0), lambda s, xy: (s[0] + 1, s[1] + xy[1])),
    lambda tf: pairs(tf).reduce((1.0, 2.0), lambda s, xy: (s[1], s[0] + xy[1])),
    lambda tf: varying(tf).reduce(np.zeros(0, np.int64), lambda s, x: tf.concat([s, x], 0)),
    lambda tf: numbers(tf).window(3).reduce(np.int64(0), lambda s, w: s * 10 + w.cardinality()),
    lambda tf: numbers(tf).reduce(np.int64(0), lambda s, x: tf.numpy_function(np.add, [s, x], tf.int64)),
    lambda tf: table(tf).batch(9).get_single_element(),
    lambda tf: tf.data.experimental.get_single_element(pairs(tf).skip(6)),
    lambda tf: repr(numbers(tf).window(2).element_spec).count("DatasetSpec(TensorSpec(shape=()"),
    lambda tf: numbers(tf).window(2).element_spec == tf.data.DatasetSpec(tf.TensorSpec([], tf.int64)),
    lambda tf: ranges(tf).element_spec == tf.data.DatasetSpec.from_value(pairs(tf)),
    lambda tf: [tf.data.DatasetSpec(tf.TensorSpec([None], tf.int64)).is_compatible_with(d.batch(2, True)) for d in (numbers(tf), pairs(tf))],
)
def test_values(case):
    check(case)


@each(
    (lambda tf: numbers(tf).window(0), "size must be 1 or more"),
    (lambda tf: numbers(tf).window(2, 0), "shift must be 1 or more"),
    (lambda tf: numbers(tf).window(2, 1, -1), "stride must be 1 or more"),
    (lambda tf: numbers(tf).group_by_window(lambda x: x, lambda k, w: w), "window_size"),
    (lambda tf: numbers(tf).group_by_window(lambda x: x, lambda k, w: k, 2), "must return a Dataset"),
    (lambda tf: numbers(tf).group_by_window(lambda x: "a", lambda k, w: w, 2), "key_func"),
    (lambda tf: list(numbers(tf).group_by_window(lambda x: x, lambda k, w: w, 0)), "window_size"),
    (lambda tf: list(numbers(tf).group_by_window(lambda x: x, lambda k, w: w, None, lambda k: k)), "window size"),
    (lambda tf: numbers(tf, 0).get_single_element(), "no element"),
    (lambda tf: numbers(tf).repeat().get_single_element(), "more than one"),
    (lambda tf: list(numbers(tf).window(2).map(lambda w: w.get_single_element())), "more than one"),
    (lambda tf: list(numbers(tf).window(2).map(lambda w: w.skip(2).get_single_element())), "no element"),
    (lambda tf: numbers(tf).reduce(0, lambda s, x: x), "dtypes"),
    (lambda tf: numbers(tf).reduce(0, lambda s, x: (s, s)), "structure"),
    (lambda tf: tf.data.Dataset.from_tensor_slices([numbers(tf), pairs(tf)]), "structures differ"),
    (lambda tf: numbers(tf).window(2).padded_batch(2), "padded_batch"),
)
def test_refused(case):
    check_refused(*case)
# fmt: on


@pytest.mark.parametrize("count", [0, 3])
def test_generator_of_datasets(count):
    def case(tf):
        def generate():
            return ({"steps": varying(tf).take(n), "n": n} for n in range(count))

        steps = tf.data.DatasetSpec(tf.TensorSpec([None], tf.int64))
        spec = {"steps": steps, "n": tf.TensorSpec([], tf.int32)}
        episodes = tf.data.Dataset.from_generator(generate, output_signature=spec)
        return list(episodes.flat_map(lambda episode: episode["steps"]))

    check(case)
