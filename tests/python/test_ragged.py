"""Ragged tensors and strings, where TensorFlow is no guide."""

import pickle

import numpy as np
import pytest

import feedline as tf

ROWS = [[1, 2, 3], [], [4], [5, 6]]


def rows():
    return tf.ragged.constant(ROWS)


def of_shapes(spec, *shapes):
    arrays = [np.zeros(shape, np.float32) for shape in shapes]
    return tf.data.Dataset.from_generator(lambda: arrays, output_signature=tf.TensorSpec(spec))


@pytest.mark.parametrize(
    "make",
    [
        lambda: tf.ragged.constant([[[1], [2, 3]], []]),
        lambda: tf.RaggedTensor.from_row_lengths(rows(), [1, 3]),
        lambda: tf.RaggedTensor.from_tensor(tf.zeros([1, 1, 1]), ragged_rank=2),
        lambda: tf.RaggedTensorSpec([None, None, None]),
        lambda: tf.strings.split([["a b"]]),
        lambda: tf.strings.split(tf.strings.split(["a b"])),
        lambda: tf.gather(rows(), rows()),
        lambda: rows()[None],
        lambda: tf.data.Dataset.from_tensors(rows()).batch(2),
        lambda: tf.data.Dataset.from_tensors(rows()).ragged_batch(2),
        lambda: of_shapes([None, None, 3]).ragged_batch(2),
    ],
)
def test_a_second_ragged_dimension_is_refused(make):
    with pytest.raises(tf.errors.UnimplementedError, match="more than one ragged dimension"):
        make()


def test_ragged_batches_resume_and_outlive_an_error():
    def iterator():
        checked = tf.data.Dataset.range(9).map(lambda i: tf.range(i + 0 * (1 // (i - 5))))
        return iter(checked.ragged_batch(2).map(lambda batch: batch[:, -1:]))

    first = iterator()
    assert next(first).to_list() == [[], [0]]
    resumed = iterator()
    resumed.load_state_dict(first.state_dict())
    assert next(resumed).to_list() == [[1], [2]]
    with pytest.raises(tf.errors.InvalidArgumentError, match="map#1"):
        next(resumed)
    assert [batch.to_list() for batch in resumed] == [[[5], [6]], [[7]]]


def test_the_rows_of_a_ragged_tensor_are_indexable():
    shuffled = tf.data.Dataset.from_tensor_slices(rows()).global_shuffle().batch(4)
    assert sorted(next(iter(shuffled)).to_list()) == sorted(ROWS)


def test_python_code_takes_and_gives_ragged_tensors():
    def reverse(batch):
        return tf.ragged.constant([row[::-1] for row in batch.to_list()], tf.int32)

    with pytest.warns(tf.SlowPathWarning):
        batches = tf.data.Dataset.from_tensor_slices(rows()).batch(3).map(reverse)
    assert [batch.to_list() for batch in batches] == [[[3, 2, 1], [], [4]], [[6, 5]]]


def test_a_generator_must_yield_what_its_spec_says():
    spec = tf.RaggedTensorSpec([None, None], tf.int64)
    with pytest.raises(tf.errors.WrongTypeError, match=r"int64.*got RaggedTensorSpec.*int32"):
        list(tf.data.Dataset.from_generator(lambda: [rows()], output_signature=spec))


def test_splits_that_were_written_to_are_caught():
    ragged = pickle.loads(pickle.dumps(rows()))
    assert ragged.to_list() == ROWS
    ragged.row_splits.numpy()[1] = 10**9
    with pytest.raises(tf.errors.InvalidArgumentError, match="must not fall"):
        ragged.to_tensor()


def test_splitting_a_scalar_of_unknown_rank_says_what_to_do():
    lines = tf.data.Dataset.from_generator(lambda: ["a b"], tf.string)
    with pytest.raises(tf.errors.InvalidArgumentError, match="ensure_shape"):
        list(lines.map(tf.strings.split))


@pytest.mark.parametrize(
    ("pattern", "rewrite", "message"),
    [("(", "", "pattern '\\('"), ("a", r"\1", "rewrite"), ("a", r"\.", "rewrite")],
)
def test_a_bad_pattern_or_rewrite_is_refused_at_once_and_quietly(pattern, rewrite, message, capfd):
    lines = tf.data.Dataset.from_tensors("a")
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        lines.map(lambda line: tf.strings.regex_replace(line, pattern, rewrite))
    assert capfd.readouterr() == ("", "")


def test_no_character_is_lost():
    assert tf.strings.lower("É\0B", "utf-8").numpy().decode() == "é\0b"
    assert tf.strings.unicode_split("\ufffe", "UTF-8").numpy().tolist() == ["\ufffe".encode()]


def test_words_of_long_lines():
    random = np.random.default_rng(0)
    for letters in (b"a ", b"aaaaaaaa\xa0\x08\x0e?\x7f \t\n\v\f\r", b"a" * 300 + b" "):
        for size in (*range(254, 259), 512, 513, 2000):
            line = bytes(random.choice(list(letters), size).tolist())
            assert tf.strings.split(line).numpy().tolist() == line.split()
    assert tf.strings.split(b"a " * 300 + b"a").numpy().tolist() == [b"a"] * 301
