"""bucket_by_sequence_length and rebatch."""

import numpy as np
import pytest
from differential import assert_same, check_refused, each, on_tensorflow, with_rewrites
from test_oracle_batching import described, generated, pairs, ranges, sparse

import feedline

LENGTHS = [3, 9, 0, 5, 4, 1, 7, 2, 8, 8, 6, 3, 4, 1, 9]


def lines(tf):
    return tf.data.Dataset.from_tensor_slices(LENGTHS).map(lambda n: tf.range(n) + n)


def records(tf):
    return lines(tf).map(lambda x: {"x": x, "n": tf.size(x), "s": tf.fill([tf.size(x) // 2], "a")})


def bucketed(tf, *arguments, **keywords):
    return lines(tf).bucket_by_sequence_length(lambda x: tf.shape(x)[0], *arguments, **keywords)


def by_n(tf, *arguments, **keywords):
    return records(tf).bucket_by_sequence_length(lambda x: x["n"], *arguments, **keywords)


def in_a_function(tf, n):
    def length(x):
        return tf.size(x) + tf.cast(n, tf.int32)

    return lines(tf).bucket_by_sequence_length(length, [5], [3, 4], padding_values=-1)


def batches(tf, count=10, size=4, drop_remainder=False):
    rows = tf.data.Dataset.range(count).map(lambda i: (i, {"v": tf.stack([i, -i]), "s": "a"}))
    return rows.batch(size, drop_remainder)


@each(
    lambda tf: bucketed(tf, [3, 6], [2, 3, 4]),
    lambda tf: bucketed(tf, [3, 6], [2, 3, 4], drop_remainder=True),
    lambda tf: bucketed(tf, range(1, 12), [2] * 12),
    lambda tf: bucketed(tf, np.array([3, 6], np.int32), np.array([9, 9, 9])),
    lambda tf: bucketed(tf, [], [4]),
    lambda tf: bucketed(tf, [6, 3, 8, 8], [2] * 5),
    lambda tf: bucketed(tf, [4], [2, 2], [10], -1),
    lambda tf: bucketed(tf, [1, 4, 10], [2] * 4, pad_to_bucket_boundary=True),
    lambda tf: bucketed(tf, range(1, 10), [2] * 10, no_padding=True),
    lambda tf: by_n(tf, [4], [3, 3], padding_values={"x": 7, "n": 0, "s": "-"}),
    lambda tf: by_n(tf, [4, 10], [3] * 3, {"x": [None], "n": [], "s": [5]}, None, True),
    lambda tf: lines(tf).take(0).bucket_by_sequence_length(tf.size, [3], [2, 2]),
    lambda tf: lines(tf).repeat().bucket_by_sequence_length(tf.size, [3], [2, 5]).take(9),
    lambda tf: lines(tf).bucket_by_sequence_length(tf.shape, [3], [2, 5]),
    lambda tf: (
        tf.data.Dataset.from_tensor_slices([0.7, 0.1, 0.9, 0.69, 2.0])
    ).bucket_by_sequence_length(lambda x: x, [0.7], [9, 9]),
    lambda tf: pairs(tf).bucket_by_sequence_length(lambda n, _: n, [2], [2, 2]),
    lambda tf: generated(tf, None).bucket_by_sequence_length(tf.size, [1], [2, 2], [2, 4]),
    lambda tf: sparse(tf).bucket_by_sequence_length(
        lambda x: tf.size(x.values), [2], [2, 3], no_padding=True
    ),
    lambda tf: tf.data.Dataset.range(3).flat_map(lambda n: in_a_function(tf, n)),
    lambda tf: lines(tf).apply(
        tf.data.experimental.bucket_by_sequence_length(tf.size, [3], [2, 2], drop_remainder=True)
    ),
    lambda tf: batches(tf).rebatch(3),
    lambda tf: batches(tf).rebatch(3, drop_remainder=True),
    lambda tf: batches(tf).rebatch(9),
    lambda tf: batches(tf).rebatch([2, 1, 5]),
    lambda tf: batches(tf).rebatch([3, 3], True),
    lambda tf: batches(tf).rebatch([4, 3], True),
    lambda tf: batches(tf).rebatch([5, 0]),
    lambda tf: batches(tf).rebatch([0, 4, 0]),
    lambda tf: batches(tf).rebatch(np.array([1, 2])),
    lambda tf: batches(tf).rebatch(tf.constant([1, 2], tf.int64)),
    lambda tf: batches(tf, drop_remainder=True).rebatch(2),
    lambda tf: batches(tf, drop_remainder=True).rebatch(8),
    lambda tf: batches(tf, 0).rebatch(2),
    lambda tf: batches(tf).repeat().rebatch(3).take(9),
    lambda tf: ranges(tf).rebatch(4),
    lambda tf: generated(tf, None).take(1).rebatch([1, 0]),
    lambda tf: tf.data.Dataset.range(1, 4).flat_map(lambda n: batches(tf).rebatch(n)),
)
def test_elements_and_spec(case):
    def described_with_length(tf, dataset):
        return described(tf, dataset), dataset.cardinality()

    expected = on_tensorflow(lambda tf: described_with_length(tf, case(tf)))
    for optimize in (True, False):
        ours = with_rewrites(case(feedline), optimize)
        assert_same(described_with_length(feedline, ours), expected)


@each(
    (lambda tf: bucketed(tf, [3], [2]), "2 buckets", "1 batch sizes"),
    (lambda tf: list(bucketed(tf, [3], [2, 0])), "a batch size must be 1 or more"),
    (lambda tf: list(bucketed(tf, [3], [2, 2], [4])), "cannot be padded to (4,)", "element"),
    (lambda tf: list(bucketed(tf, [9], [2, 2], None, None, True)), "last boundary", "element 1"),
    (lambda tf: list(bucketed(tf, [3], [2, 2], no_padding=True)), "in the first row"),
    (lambda tf: bucketed(tf, [3], [2, 2], padding_values="a"), "bucket_by_sequence_length"),
    (lambda tf: bucketed(tf, 3, [2, 2]), "bucket_boundaries must be a list"),
    (lambda tf: list(lines(tf).bucket_by_sequence_length(lambda x: x, [3], [2, 2])), "one number"),
    (lambda tf: lines(tf).bucket_by_sequence_length(lambda x: "a", [3], [2, 2]), "one number"),
    (lambda tf: sparse(tf).bucket_by_sequence_length(lambda x: 1, [3], [2, 2]), "only tensors"),
    (lambda tf: tf.data.Dataset.range(3).rebatch(2), "scalar"),
    (lambda tf: batches(tf).rebatch([[2, 2]]), "must be an integer"),
    (lambda tf: list(generated(tf, None).rebatch(3)), "rows of shape (1,) and of shape (3,)"),
    (lambda tf: list(ranges(tf).map(lambda x: (x, x[1:])).rebatch(2)), "as many rows"),
)
def test_refused(case):
    check_refused(*case)


@pytest.mark.parametrize("sizes", [0, [], [0, 0], -1, [2, -1]])
def test_rebatch_refuses_sizes_that_give_no_rows(sizes):
    with pytest.raises(feedline.errors.InvalidArgumentError, match="rebatch: a batch size must be"):
        batches(feedline).rebatch(sizes)


def test_rebatch_of_sparse_tensors_equals_batching_again():
    dataset = sparse(feedline).batch(4)
    expected = described(feedline, dataset.unbatch().batch(3))
    np.testing.assert_equal(described(feedline, dataset.rebatch(3))[::2], expected[::2])


def test_a_length_function_falls_back_to_python():
    with pytest.warns(feedline.errors.SlowPathWarning):
        ours = lines(feedline).bucket_by_sequence_length(lambda x: len(x.numpy()), [3], [2, 4])
    assert_same(list(ours), on_tensorflow(lambda tf: list(bucketed(tf, [3], [2, 4]))))
