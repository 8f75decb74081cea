"""Mixes, options and `data.experimental`: elements, element_spec and cardinality."""

import copy

import numpy as np
import pytest
from differential import assert_knows_as_much, check, check_refused, each, on_tensorflow
from test_oracle_datasets import NEST, check_dataset, numbers, slices, uneven, unsized

import feedline


def chosen(tf, choices, *arguments, inputs=None):
    inputs = inputs or [numbers(tf, 2), numbers(tf, 10, 14), numbers(tf, 0)]
    return tf.data.Dataset.choose_from_datasets(inputs, slices(tf, np.int64(choices)), *arguments)


def sampled(tf, weights, **keywords):
    inputs = [numbers(tf, 3), numbers(tf, 10, 14)]
    return tf.data.Dataset.sample_from_datasets(inputs, weights, **keywords)


def older(tf):
    return tf.data.experimental


def rows(tf):
    return slices(tf, {"x": np.ones((3, 2), np.float32), "y": (["a", "b", "c"],)})


@each(
    lambda tf: chosen(tf, [1, 0, 0, 1, 0, 1]),
    lambda tf: chosen(tf, [1, 0, 2, 0, 1, 0, 1], False),
    lambda tf: chosen(tf, [2, 0]),
    lambda tf: chosen(tf, []),
    lambda tf: chosen(tf, [1, 0, 1], inputs=[slices(tf), slices(tf).skip(2)]),
    lambda tf: chosen(tf, [1, 0, 1], inputs=[uneven(tf), numbers(tf, 9).batch(2, True)]),
    lambda tf: chosen(tf, [1, 0], inputs=[uneven(tf), numbers(tf, 2)]),
    lambda tf: older(tf).choose_from_datasets(
        [numbers(tf, 1), unsized(tf, 3)], numbers(tf, 2).repeat()
    ),
    lambda tf: tf.data.Dataset.choose_from_datasets(
        [numbers(tf, 3).repeat()], numbers(tf, 1).repeat()
    ),
    lambda tf: sampled(tf, [0.0, 1.0]),
    lambda tf: sampled(tf, [0.0, 0.0]),
    lambda tf: sampled(tf, [1.0, 0.0], stop_on_empty_dataset=True),
    lambda tf: sampled(tf, tf.constant([0.0, 2.0]), stop_on_empty_dataset=True),
    lambda tf: sampled(tf, slices(tf, np.eye(2)[[1, 0, 0, 1, 0, 0, 1]])),
    lambda tf: sampled(tf, slices(tf, np.eye(2)[[0, 0, 0, 0, 1]]), stop_on_empty_dataset=True),
    lambda tf: older(tf).sample_from_datasets([slices(tf)]),
    lambda tf: older(tf).sample_from_datasets([numbers(tf, 0)] * 2),
    lambda tf: older(tf).sample_from_datasets([numbers(tf, 1), numbers(tf, 1).repeat()]),
    lambda tf: older(tf).RandomDataset(1).map(lambda x: x // 2**32),
    lambda tf: numbers(tf, 3).flat_map(
        lambda x: chosen(tf, [0, 1], inputs=[numbers(tf, x, 9)] * 2)
    ),
    lambda tf: (
        numbers(tf, 5).enumerate().rejection_resample(lambda i, x: x % 2, [0.5] * 2, [0.5] * 2)
    ),
    lambda tf: numbers(tf, 0).apply(older(tf).rejection_resample(lambda x: x, [0.5, 0.5])),
    lambda tf: numbers(tf, 9).rejection_resample(lambda x: x % 2, [0.0, 1.0], [0.5, 0.5]),
    lambda tf: unsized(tf, 5).apply(older(tf).assert_cardinality(5)).batch(2),
    lambda tf: unsized(tf, 0).apply(older(tf).assert_cardinality(0)),
    lambda tf: (
        tf.data.Dataset.counter().filter(lambda x: x > 0).apply(older(tf).assert_cardinality(-1))
    ),
    lambda tf: older(tf).from_list([NEST, NEST]),
    lambda tf: older(tf).from_list([(1, "a"), (2, "b")]).batch(2),
    lambda tf: older(tf).from_list([{"a": [1], "b": 1.5}, {"a": [2, 3], "b": [2.5]}]),
    lambda tf: rows(tf).apply(older(tf).pad_to_cardinality(5)).batch(2),
    lambda tf: rows(tf).apply(older(tf).pad_to_cardinality(3, "real")),
    lambda tf: rows(tf).take(0).apply(older(tf).pad_to_cardinality(1)),
    lambda tf: numbers(tf, 3).map(lambda x: 6 // (x - 1)).apply(older(tf).ignore_errors()),
    lambda tf: uneven(tf).apply(older(tf).unbatch()).apply(older(tf).enumerate_dataset(4)),
    lambda tf: numbers(tf, 3).apply(older(tf).shuffle_and_repeat(1, 2)),
    lambda tf: numbers(tf, 5).apply(older(tf).map_and_batch(lambda x: x * 2, 2)),
    lambda tf: numbers(tf, 5).apply(older(tf).map_and_batch(lambda x: x * 2, 2, 3, True)),
    lambda tf: numbers(tf, 5).apply(older(tf).parallel_interleave(lambda x: numbers(tf, x), 2, 2)),
)
def test_dataset(case):
    check_dataset(case)


@each(
    lambda tf: sampled(tf, None),
    lambda tf: sampled(tf, [0.9, 0.1], seed=1, rerandomize_each_iteration=True),
)
def test_a_mix_has_the_same_elements_in_another_order(case):
    ours, theirs = case(feedline), on_tensorflow(case)
    assert sorted(ours.as_numpy_iterator()) == sorted(theirs.as_numpy_iterator())
    assert_knows_as_much(ours.element_spec, theirs.element_spec)
    assert int(ours.cardinality()) == int(theirs.cardinality())


def with_options(tf):
    first, second = tf.data.Options(), tf.data.Options()
    first.deterministic, first.threading.private_threadpool_size = False, 3
    second.threading.private_threadpool_size = 2
    return numbers(tf, 3).with_options(first).batch(2).with_options(second)


@each(
    lambda tf: older(tf).at(slices(tf), 3),
    lambda tf: older(tf).at(numbers(tf, 9).batch(2).repeat(2), tf.constant(9, tf.int64)),
    lambda tf: with_options(tf).options().deterministic,
    lambda tf: with_options(tf).options().threading.private_threadpool_size,
    lambda tf: numbers(tf, 3).options().autotune.ram_budget,
    lambda tf: numbers(tf, 3).options() == tf.data.Options(),
)
def test_value(case):
    check(case)


@each(
    (lambda tf: tf.data.Dataset.sample_from_datasets([]), "at least one"),
    (lambda tf: sampled(tf, [1.0]), "2 datasets need as many weights, got 1"),
    (lambda tf: chosen(tf, [0], inputs=[numbers(tf, 1), slices(tf, [1.5])]), "same dtypes"),
    (lambda tf: chosen(tf, [0], inputs=[numbers(tf, 1), slices(tf)]), "structures differ"),
    (lambda tf: tf.data.Dataset.choose_from_datasets([numbers(tf, 1)], [0]), "choice_dataset"),
    (lambda tf: chosen(tf, [[0]]), "integer scalar"),
    (lambda tf: list(chosen(tf, [3])), "got 3"),
    (lambda tf: list(unsized(tf, 3).apply(older(tf).assert_cardinality(4))), "has only 3"),
    (lambda tf: list(unsized(tf, 3).apply(older(tf).assert_cardinality(2))), "has more"),
    (lambda tf: list(numbers(tf, 3).apply(older(tf).assert_cardinality(2)).repeat(2)), "has more"),
    (lambda tf: list(numbers(tf, 3).apply(older(tf).assert_cardinality(-1)).take(4)), "only 3"),
    (lambda tf: older(tf).at(numbers(tf, 3), 3), "no index 3"),
    (lambda tf: older(tf).at(numbers(tf, 3), -1), "no index -1"),
    (lambda tf: older(tf).from_list([]), "empty"),
    (lambda tf: older(tf).from_list((1, 2)), "tuple"),
    (lambda tf: older(tf).from_list([1, 2.5]), "element 1"),
    (lambda tf: older(tf).from_list([1, (1, 2)]), "structures differ"),
    (lambda tf: rows(tf).apply(older(tf).pad_to_cardinality(2)), "cardinality is 3"),
    (lambda tf: numbers(tf, 1).apply(older(tf).pad_to_cardinality(2)), "dicts"),
    (lambda tf: older(tf).map_and_batch(abs, 2, 1, False, 1), "not both"),
    (
        lambda tf: setattr(with_options(tf).options().threading, "private_threadpool_size", 1),
        "with_options",
    ),
)
def test_refused(case):
    check_refused(*case)


def test_a_copy_of_the_options_can_be_changed():
    options = copy.deepcopy(with_options(feedline).options())
    options.threading.private_threadpool_size = 1
    assert numbers(feedline, 1).with_options(options).options() == options


def test_a_stated_length_survives_indexing(tmp_path):
    (tmp_path / "lines").write_text("a\nb\nc\n")
    lines = feedline.data.TextLineDataset(str(tmp_path / "lines"))
    stated = [lines.apply(older(feedline).assert_cardinality(n)).global_shuffle() for n in (3, 2)]
    assert sorted(stated[0].as_numpy_iterator()) == [b"a", b"b", b"c"]
    with pytest.raises(feedline.errors.FailedPreconditionError, match="has more"):
        list(stated[1])
