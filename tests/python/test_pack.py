"""Dataset.pack."""

import collections
import itertools

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset


def sequences(*lengths):
    """For each list of lengths a component, whose sequence i holds 100 * i + 1, + 2 and so on."""

    def make(i, sizes):
        return tuple(tf.range(size) + 100 * tf.cast(i, tf.int32) + 1 for size in sizes)

    dataset = Dataset.from_tensor_slices(tuple(np.int32(each) for each in lengths)).enumerate()
    return dataset.map(make if len(lengths) > 1 else lambda i, sizes: make(i, sizes)[0])


def listed(dataset):
    return [tf.nest.map_structure(np.ndarray.tolist, x) for x in dataset.as_numpy_iterator()]


def reference(items, lengths, split, open_rows):
    """The rule of docs/language-models.md, on tuples of lists."""
    rows, closed = [], []

    def room(row):
        return [length - sum(len(x[i]) for x in row) for i, length in enumerate(lengths)]

    for item in items:
        while any(item):
            most = room(rows[0])[0] if split == "always" and rows else max(lengths)
            piece, item = [x[:most] for x in item], [x[most:] for x in item]
            fitting = (
                r for r in rows if all(len(x) <= n for x, n in zip(piece, room(r), strict=True))
            )
            if (row := next(fitting, None)) is None:
                rows.append(row := [])
            row.append(piece)
            if 0 in room(row):
                closed.append(rows.pop(rows.index(row)))
            if len(rows) > open_rows:
                closed.append(rows.pop(0))

    def component(row, i):
        cells = [(x, n + 1, at) for n, piece in enumerate(row) for at, x in enumerate(piece[i])]
        return tuple(map(list, zip(*cells, *[(0, 0, 0)] * room(row)[i], strict=True)))

    return [tuple(component(row, i) for i in range(len(lengths))) for row in closed + rows]


@pytest.mark.parametrize("open_rows", [1, 3, 32])
@pytest.mark.parametrize(
    ("split", "lengths", "longest"),
    [("never", (9, 9), 9), ("never", (12, 7), 7), ("long", (8, 8), 30), ("always", (8, 8), 30)],
)
def test_it_follows_the_documented_rule(split, lengths, longest, open_rows):
    sizes = np.random.default_rng(open_rows).integers(longest + 1, size=(2, 200))
    dataset = sequences(sizes[0], sizes[1 if split == "never" else 0])
    rows = listed(dataset.pack(lengths, split=split, open_rows=open_rows))
    assert rows == reference(listed(dataset), lengths, split, open_rows)
    for i in range(2):
        tokens = [x for row in rows for x, segment, _ in zip(*row[i], strict=True) if segment]
        assert sorted(tokens) == [x for item in listed(dataset) for x in item[i]]


def test_it_leaves_little_padding():
    sizes = np.minimum(np.random.default_rng(0).lognormal(4.5, 1, 5000), 512)
    rows = sum(1 for _ in sequences(sizes).pack(512))
    assert sizes.astype(int).sum() / (rows * 512) > 0.98


def test_the_structure_of_the_result():
    pair = collections.namedtuple("Pair", "left right")
    dataset = sequences([2, 1]).map(lambda x: {"a": x, "a_b": x * 2, "n": pair(x * 3, None)})
    packed = dataset.pack({"a": 3, "a_b": 4, "n": pair(3, None)}, padding_values=-1)
    ids, positions = [1, 1, 2], [0, 1, 0]
    assert listed(packed.map(lambda x: {**x, "n": x["n"].left})) == [
        {
            "a": [1, 2, 101],
            "a_segment_ids": ids,
            "a_positions": positions,
            "a_b": [2, 4, 202, -1],
            "a_b_segment_ids": [*ids, 0],
            "a_b_positions": [*positions, 0],
            "n": ([3, 6, 303], ids, positions),
        }
    ]
    assert packed.element_spec["a_b_positions"] == tf.TensorSpec([4], tf.int32)


def test_any_dtype_and_further_dimensions():
    def features(x):
        return tf.cast(x[:, None] * [1, 2], tf.float16), tf.fill(tf.shape(x), "w"), x > 1

    packed = sequences([2, 1]).map(features).pack(4, padding_values=(0.5, "-", True)).batch(1)
    assert packed.element_spec[0][0] == tf.TensorSpec([None, 4, 2], tf.float16)
    assert [component[0][0] for component in listed(packed)[0]] == [
        [[1, 2], [2, 4], [101, 202], [0.5, 0.5]],
        [b"w", b"w", b"w", b"-"],
        [False, True, True, True],
    ]


def test_no_tokens_give_no_rows():
    assert listed(sequences([]).pack(4)) == listed(sequences([0, 0]).pack(4)) == []


def test_a_long_sequence_fails_alone():
    rows = sequences([1, 5, 2]).pack(4).as_numpy_iterator()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r'5 long.*split="long".*element 1'):
        next(rows)
    assert [row[0].tolist() for row in rows] == [[1, 201, 202, 0]]


def test_a_sequence_of_many_rows_resumes_in_its_middle():
    dataset = sequences([3, 100_000]).pack(2, split="always").skip(49_000)
    rows, resumed = dataset.as_numpy_iterator(), dataset.as_numpy_iterator()
    next(rows)
    resumed.load_state_dict(rows.state_dict())
    np.testing.assert_equal(list(resumed), list(rows))


def test_python_code_above_runs_ahead_by_the_open_rows_at_most():
    counter = itertools.count()
    spec = tf.TensorSpec([None], tf.int64)
    source = Dataset.from_generator(lambda: ([i, i] for i in counter), output_signature=spec)
    with iter(source.pack(4, open_rows=5)) as rows:
        assert next(rows)[0].numpy().tolist() == [0, 0, 1, 1]
    assert next(counter) <= 2 + 5


def of_unknown_shape(shape):
    spec = tf.TensorSpec(shape, tf.int32)
    return Dataset.from_generator(lambda: [[[1]]], output_signature=spec)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sequences([1]).pack(0), "length must be 1 or more"),
        (lambda: sequences([1]).pack(2**31), "must fit int32"),
        (lambda: sequences([1]).pack(2.5), "length must be an integer"),
        (lambda: sequences([1]).pack(None), "length must be an integer"),
        (lambda: sequences([1]).pack(4, open_rows=0), "open_rows must be 1 or more"),
        (lambda: sequences([1]).pack(4, open_rows=4097), "open_rows must be 4096 or fewer"),
        (lambda: sequences([1]).pack(4, split=True), 'split must be "never"'),
        (lambda: sequences([1]).pack(4, padding_values=[1, 2]), "scalar"),
        (lambda: sequences([1], [1]).pack([4]), "length must nest like"),
        (lambda: sequences([1], [1]).pack([4, 5], split="long"), "all rows have one length"),
        (lambda: list(sequences([9], [1]).pack(4, split="long")), "equally long, got 9, 1"),
        (lambda: Dataset.range(3).pack(4), "a scalar is no sequence"),
        (lambda: of_unknown_shape([None, None]).pack(4), "only the first dimension"),
        (lambda: list(of_unknown_shape(None).pack(4)), r"shape \(1, 1\), which cannot be packed"),
        (lambda: Dataset.from_tensors({"x": [1], "x_positions": [1]}).pack(4), "'x_positions'"),
        (lambda: Dataset.from_tensors(tf.SparseTensor([[0]], [1], [2])).pack(4), "only tensors"),
    ],
)
def test_refused(build, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"^pack.*{message}"):
        build()
