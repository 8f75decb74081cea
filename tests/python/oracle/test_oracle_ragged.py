"""Ragged tensors, alone and in datasets."""

import itertools

import numpy as np
import pytest
import tensorflow
from differential import (
    STATIC,
    UNKNOWN_DIMS,
    assert_same,
    check,
    check_refused,
    each,
    eagerly,
    mapped,
    on_tensorflow,
    sample,
)

import feedline

LENGTHS = np.array([3, 0, 1, 2])
ROWS = [[1, 2, 3], [], [4], [5, 6]]


def plain(value):
    """Composite values and their specs, as nests of what assert_same compares."""
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    kind = type(value).__name__
    if kind == "RaggedTensor":
        return value.values, value.row_splits
    if kind == "RaggedTensorSpec":
        return value.shape, value.dtype, value.ragged_rank, value.row_splits_dtype
    if kind == "SparseTensor":
        return value.indices, value.values, value.dense_shape
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return list(value)
    return value


def check_ragged(case, values):
    """TensorFlow runs it only at once: tracing its ragged ops takes seconds."""

    def on_parts(tf, values, lengths):
        return case(tf, tf.RaggedTensor.from_row_lengths(values, lengths))

    inputs = values, LENGTHS
    expected = plain(eagerly(tensorflow, on_parts, inputs))
    assert_same(plain(eagerly(feedline, on_parts, inputs)), expected)
    for blur in (STATIC, UNKNOWN_DIMS):
        dataset = mapped(on_parts, [inputs] * 2, blur)
        assert_same(plain(list(dataset)), [expected] * 2)
        assert None not in [spec.shape.rank for spec in feedline.nest.flatten(dataset.element_spec)]


def rows(tf):
    return tf.ragged.constant(ROWS)


@each(
    lambda tf: (rows(tf), rows(tf).shape, rows(tf).dtype, rows(tf).ragged_rank),
    lambda tf: (rows(tf).to_list(), rows(tf).numpy(), list(rows(tf))),
    lambda tf: [tf.ragged.constant(x).numpy() for x in ([[1], [2]], [[], []], [["a"], ["b"]])],
    lambda tf: [tf.ragged.constant(x) for x in ([], [[]], [1, 2], 3, [[], [1, 2.5]], [["é"], []])],
    lambda tf: tf.ragged.constant([np.arange(2), np.arange(3)], tf.int8, row_splits_dtype=tf.int32),
    lambda tf: tf.ragged.constant([[[1, 2]], [], [[3, 4], [5, 6]]], ragged_rank=1),
    lambda tf: tf.ragged.constant([[], []], ragged_rank=1, inner_shape=(4,)),
    lambda tf: tf.ragged.constant([[[1, 2]], []], inner_shape=(2,)),
    lambda tf: tf.RaggedTensor.from_row_splits([1, 2], np.int32([0, 0, 2])),
    lambda tf: tf.RaggedTensor.from_row_lengths(tf.zeros([0, 2]), []).to_tensor(),
    lambda tf: tf.RaggedTensor.from_value_rowids([1, 2, 3], [0, 2, 2]),
    lambda tf: tf.RaggedTensor.from_value_rowids([1, 2, 3], [0, 2, 2], nrows=5),
    lambda tf: tf.RaggedTensor.from_tensor([[1, 2], [3, 4], [5, 6]], lengths=[5, -1, 1]),
    lambda tf: tf.RaggedTensor.from_tensor(tf.zeros([2, 0]), padding=0),
    lambda tf: tf.RaggedTensorSpec.from_value(rows(tf)),
    lambda tf: tf.RaggedTensorSpec([None, None], tf.int32).is_compatible_with(rows(tf)),
    lambda tf: tf.RaggedTensorSpec([3, None], tf.int32).is_compatible_with(rows(tf)),
    lambda tf: rows(tf).with_row_splits_dtype(tf.int32).bounding_shape(),
)
def test_construction(case):
    check(lambda tf: plain(case(tf)))


@each(
    lambda tf, x: (x, x.nrows(), x.row_lengths(), x.row_starts(), x.row_limits(), x.value_rowids()),
    lambda tf, x: (x.bounding_shape(), x.bounding_shape(1, out_type=tf.int32), x.row_lengths(-1)),
    lambda tf, x: (x.to_tensor(), x.to_tensor(x.values[0]), x.to_sparse(), tf.size(x), tf.rank(x)),
    lambda tf, x: (x[0], x[-1, 1:], x[1:3], x[::-2], x[:, :2], x[..., :1], x[2:, -1:]),
    lambda tf, x: (x[x.nrows() - 1], x[:, : x.row_lengths()[3]]),
    lambda tf, x: (tf.gather(x, [3, 3, 1, 0]), tf.gather(x, 2), tf.identity(x)),
    lambda tf, x: (tf.concat([x, x[:, :1], x], 1), tf.concat([x[2:], x], 0), tf.concat([x, x], -1)),
    lambda tf, x: tf.concat([x.to_tensor()[:, :1], x], axis=1),
    lambda tf, x: (x == x[:, ::-1], x.with_flat_values(tf.range(6)), tf.zeros_like(x)),
    lambda tf, x: tf.RaggedTensor.from_tensor(x.to_tensor(), padding=tf.zeros_like(x.values[0])),
    lambda tf, x: tf.cond(x.nrows() > 3, lambda: x[:, 1:], lambda: x),
)
@pytest.mark.parametrize("values", [sample("int32", 6), sample("string", 6, 2)], ids=["flat", "2"])
def test_rows(case, values):
    check_ragged(case, values)


@each(
    lambda tf, x: (x + 1, 2 - x, x * x, x / 2, -x, abs(x), x // 2 % 3, x**2, (x > 2) & ~(x >= 5)),
    lambda tf, x: (x + [1, 2], tf.constant([[1.0, 2.0]]) * x, x - np.float32(1), tf.maximum(x, 3)),  # noqa: RUF005
    lambda tf, x: x / tf.cast(x.row_lengths()[:, None, None], tf.float32),
    lambda tf, x: (tf.cast(x, tf.uint8), tf.where(x > 2, x, -x), tf.clip_by_value(x, 2, 4)),
    lambda tf, x: tf.ragged.map_flat_values(tf.reduce_sum, x, axis=1),
    lambda tf, x: tf.ragged.map_flat_values(tf.concat, [x, x * 2], axis=1),
    lambda tf, x: (x[:, :, 1], x[:, 1:, ::-1], x[..., None], x[0, 1, 1]),
    lambda tf, x: (x.to_tensor(9, shape=[None, 2, 2]), x.to_tensor(shape=[5, 4, 2])),
    lambda tf, x: x.to_tensor(shape=tf.TensorShape([2, None, None])),
    lambda tf, x: tf.gather(tf.range(10) * 2, tf.cast(x, tf.int32)),
)
def test_values(case):
    check_ragged(case, sample("float32", 6, 2))


@each(
    lambda tf, x: (tf.strings.upper(x), tf.strings.length(x), tf.strings.substr(x, 1, 1)),
    lambda tf, x: tf.as_string(tf.strings.to_number(tf.strings.regex_replace(x, "s", ""))),
    lambda tf, x: (
        tf.strings.join([x, "!", x], "-"),
        x + "!",
        tf.strings.regex_full_match(x, "s1"),
    ),
    lambda tf, x: [tf.strings.reduce_join(x, a, separator=" ") for a in (None, 1, -1, [0, 1])],
    lambda tf, x: [tf.strings.reduce_join(x, a, keepdims=True) for a in (1, -1)],
)
@pytest.mark.parametrize("values", [sample("string", 6), sample("string", 6, 2)], ids=["flat", "2"])
def test_strings(case, values):
    check_ragged(case, values)


def test_to_tensor_cuts_and_pads_inner_axes_too():
    ragged = feedline.RaggedTensor.from_row_lengths([[1, 2], [3, 4]], [0, 2])
    assert ragged.to_tensor(9, shape=[None, 1, 3]).numpy().tolist() == [[[9, 9, 9]], [[1, 2, 9]]]
    assert ragged.to_tensor(shape=[2, None, 1]).numpy().tolist() == [[[0], [0]], [[1], [3]]]


def test_every_slice_is_pythons():
    bounds = [None, 0, 1, 2, 9, -1, -2, -9, 2**63 - 1]
    ragged = rows(feedline)
    for cut in itertools.starmap(slice, itertools.product(bounds, bounds, [None, 2, -1, -(2**63)])):
        assert ragged[:, cut].to_list() == [row[cut] for row in ROWS]


@each(
    (lambda tf: tf.RaggedTensor.from_row_splits([1, 2], [1, 2]), "start with 0"),
    (lambda tf: tf.RaggedTensor.from_row_splits([1, 2], [0, 3, 2]), "2 after 3"),
    (lambda tf: tf.RaggedTensor.from_row_splits([1, 2], [0, 1]), "there are 2"),
    (lambda tf: tf.RaggedTensor.from_row_splits([1, 2], []), "empty"),
    (lambda tf: tf.RaggedTensor.from_row_splits([1], [0.0, 1.0]), "int32 or int64"),
    (lambda tf: tf.RaggedTensor.from_row_lengths([1], [2, -1]), "negative"),
    (lambda tf: tf.RaggedTensor.from_row_lengths(1, [1]), "scalar"),
    (lambda tf: tf.RaggedTensor.from_value_rowids([1, 2], [1, 0]), "fall"),
    (lambda tf: tf.RaggedTensor.from_value_rowids([1], [2], nrows=2), "2 rows"),
    (lambda tf: tf.RaggedTensor.from_tensor([1, 2]), "rank"),
    (lambda tf: tf.ragged.constant([[1], 2]), "every row"),
    (lambda tf: rows(tf)[:, 0], "slice"),
    (lambda tf: rows(tf) + rows(tf)[::-1], "row 0"),
    (lambda tf: rows(tf) + tf.ones([3, 1], tf.int32), "4 and 3 rows"),
    (lambda tf: rows(tf) + tf.ones([3], tf.int32), "broadcast"),
    (lambda tf: tf.concat([rows(tf), rows(tf)[1:]], 1), "4 and 3 rows"),
    (lambda tf: tf.gather(rows(tf), [4]), "no row 4"),
    (lambda tf: rows(tf).to_tensor([1, 2]), "default_value"),
    (lambda tf: tf.transpose(rows(tf)), "to_tensor"),
    (lambda tf: slices(tf).padded_batch(2), "pads only tensors"),
)
def test_refused(case):
    check_refused(*case)


def slices(tf):
    return tf.data.Dataset.from_tensor_slices(rows(tf))


def varied(tf, count=5):
    def element(i):
        boxes = tf.ensure_shape(tf.fill([i % 3, 4], tf.cast(i, tf.float32)), [None, 4])
        return {
            "boxes": boxes,
            "words": tf.as_string(tf.range(i)),
            "id": i,
            "pair": tf.stack([i, i]),
        }

    return tf.data.Dataset.range(count).map(element)


def generated(tf):
    spec = tf.RaggedTensorSpec([None, None], tf.int32)
    return tf.data.Dataset.from_generator(
        lambda: (rows(tf)[i:] for i in range(5)), output_signature=spec
    )


@each(
    lambda tf: slices(tf),
    lambda tf: slices(tf).filter(lambda row: tf.size(row) != 1).batch(2),
    lambda tf: slices(tf).batch(3, drop_remainder=True).map(lambda x: (x * 2, x.to_tensor())),
    lambda tf: slices(tf).map(lambda row: row).padded_batch(3),
    lambda tf: slices(tf).concatenate(slices(tf)).enumerate().ragged_batch(3),
    lambda tf: slices(tf).batch(3).unbatch().cache().batch(2),
    lambda tf: slices(tf).batch(3).rebatch(2),
    lambda tf: slices(tf).batch(3).flat_map(tf.data.Dataset.from_tensor_slices),
    lambda tf: slices(tf).bucket_by_sequence_length(tf.size, [2], [2, 2], no_padding=True),
    lambda tf: tf.data.Dataset.from_tensors({"x": rows(tf), "y": 1}).repeat(2),
    lambda tf: tf.data.Dataset.from_tensor_slices(rows(tf)[:0]).batch(2),
    lambda tf: tf.data.Dataset.from_tensor_slices(["a b", "", "c"]).batch(2).map(tf.strings.split),
    lambda tf: varied(tf).ragged_batch(2),
    lambda tf: varied(tf).ragged_batch(2, True, tf.int32).unbatch(),
    lambda tf: varied(tf, 0).ragged_batch(2),
    lambda tf: varied(tf).apply(tf.data.experimental.dense_to_ragged_batch(1)),
    lambda tf: generated(tf),
    lambda tf: generated(tf).unbatch().batch(4),
)
def test_datasets(case):
    ours, theirs = case(feedline), on_tensorflow(case)
    assert_same(plain(ours.element_spec), plain(theirs.element_spec))
    assert_same(plain(list(ours)), plain(list(theirs)))
    assert_same(plain(list(ours.as_numpy_iterator())), plain(list(theirs.as_numpy_iterator())))
    assert int(theirs.cardinality()) in (int(ours.cardinality()), feedline.data.UNKNOWN_CARDINALITY)


def test_ragged_features():
    train = tensorflow.train

    def feature(values):
        return train.Feature(int64_list=train.Int64List(value=values))

    examples = [train.Example(features={"feature": {"x": feature(row)}}) for row in ROWS]
    records = [each.SerializeToString() for each in [*examples, train.Example()]]
    steps = {"feature_list": {"x": train.FeatureList(feature=map(feature, ROWS))}}
    sequence = train.SequenceExample(feature_lists=steps).SerializeToString()

    def case(tf):
        features = {
            "x": tf.io.RaggedFeature(tf.int64),
            "again": tf.io.RaggedFeature(tf.int64, "x"),
            "absent": tf.io.RaggedFeature(tf.string, row_splits_dtype=tf.int64),
        }
        return [
            tf.io.parse_single_example(records[0], features),
            tf.io.parse_example(records, features),
            tf.io.parse_single_sequence_example(sequence, None, features)[1],
        ]

    check(lambda tf: plain(case(tf)))
