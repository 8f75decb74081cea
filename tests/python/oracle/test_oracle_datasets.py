"""The methods of Dataset: elements, element_spec and cardinality."""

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
    sample,
    with_rewrites,
)

import feedline

Pair = collections.namedtuple("Pair", "left right")
NEST = (
    {"image": sample("uint8", 5, 2, 2), "name": sample("string", 5)},
    Pair(sample("bfloat16", 5, 1), (np.arange(5), sample("bool", 5))),
)
MOST = 60  # Elements compared, since some datasets have no end.


def numbers(tf, *arguments):
    return tf.data.Dataset.range(*arguments)


def slices(tf, nest=NEST):
    return tf.data.Dataset.from_tensor_slices(nest)


def unsized(tf, count):
    return numbers(tf, count).filter(lambda x: x >= 0)


def uneven(tf):
    return numbers(tf, 4).map(tf.range)


def yielding(tf, items, *arguments, **keywords):
    return tf.data.Dataset.from_generator(lambda: iter(items), *arguments, **keywords)


def first(dataset):
    return list(itertools.islice(dataset, MOST))


def check_dataset(case):
    theirs = on_tensorflow(case)
    options = tensorflow.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    expected = first(theirs.with_options(options))
    ours = case(feedline)
    for optimize in (True, False):
        assert_same(first(with_rewrites(ours, optimize)), expected)
    assert_knows_as_much(ours.element_spec, theirs.element_spec)
    known = int(ours.cardinality())
    if theirs.cardinality() != tensorflow.data.UNKNOWN_CARDINALITY:
        assert_same(ours.cardinality(), theirs.cardinality())
    elif known != feedline.data.UNKNOWN_CARDINALITY:
        assert len(expected) == (MOST if known < 0 else min(known, MOST))


@each(
    lambda tf: slices(tf),
    lambda tf: slices(tf, [1, 2, 3]),
    lambda tf: slices(tf, ([[1.5], [2]], ["a", "b"])),
    lambda tf: slices(tf, {"a": [1, 2], "none": None}),
    lambda tf: slices(tf, collections.OrderedDict(b=[1], a=[2.0])),
    lambda tf: slices(tf, (np.zeros((0, 2)), [])),
    lambda tf: slices(tf, np.zeros((2, 0))),
    lambda tf: slices(tf, ([1, 2],)),
    lambda tf: slices(tf, {"a": 1, "b": 2}.keys()),
    lambda tf: slices(tf, [(1, 2), (3, 4)]),
    lambda tf: slices(tf, [tf.ones([2]), tf.zeros([2])]),
    lambda tf: slices(tf, [np.ones(2, np.float32), np.zeros(2, np.float32)]),
    lambda tf: slices(tf, (list(np.arange(2)), list(np.ones(2)), list(np.eye(2, dtype="u1")))),
    lambda tf: slices(tf, (range(3), np.array(["a", "bc", ""]), tf.range(3))),
    lambda tf: tf.data.Dataset.from_tensors(NEST),
    lambda tf: tf.data.Dataset.from_tensors((1, "a", [2.5], None)),
    lambda tf: numbers(tf, 0),
    lambda tf: numbers(tf, -3),
    lambda tf: numbers(tf, 2, 11, 3),
    lambda tf: numbers(tf, 5, -4, -2),
    lambda tf: numbers(tf, np.int32(1), tf.constant(4, tf.int64)),
    lambda tf: tf.data.Dataset.range(3, output_type=tf.float32),
    lambda tf: tf.data.Dataset.range(3, output_type=tf.int32),
    lambda tf: tf.data.Dataset.counter(),
    lambda tf: tf.data.Dataset.counter(5, -2, tf.int32),
    lambda tf: tf.data.Dataset.counter(5, 0),
    lambda tf: tf.data.experimental.Counter(2),
    lambda tf: yielding(tf, [1, 2], tf.int64),
    lambda tf: yielding(tf, [], tf.int64, []),
    lambda tf: yielding(tf, [[1], [], [2, 3]], tf.float32, [None]),
    lambda tf: yielding(tf, [(1, "a")], (tf.int8, tf.string), ((), tf.TensorShape([]))),
    lambda tf: yielding(tf, [{"b": 1, "a": [2]}], {"a": "int32", "b": "half"}, {"a": [1], "b": []}),
    lambda tf: yielding(tf, [Pair(1, 2)], Pair(tf.int32, tf.float32)),
    lambda tf: yielding(tf, [Pair(1, 2)], (tf.int32, tf.float32)),
    lambda tf: yielding(tf, [np.ones((2, 2))], output_signature=tf.TensorSpec([None, 2])),
    lambda tf: yielding(tf, [tf.ones([2])], output_signature=tf.TensorSpec([2])),
    lambda tf: yielding(tf, [True, np.bool_(False)], tf.float32),
    lambda tf: yielding(tf, [1.0, 2], output_signature=tf.TensorSpec([], tf.int32)),
    lambda tf: yielding(tf, [np.array([1.0, 2.0])], tf.int32),
    lambda tf: yielding(tf, [["a", "é"], np.array(["b"]), []], tf.string),
    lambda tf: yielding(tf, [[np.ones(2), np.zeros(2)]], tf.float32, (2, 2)),
    lambda tf: yielding(tf, [[tf.constant(1), tf.constant(2)]], tf.int32),
    lambda tf: tf.data.Dataset.from_generator(range, tf.int32, args=(1, 4)),
    lambda tf: tf.data.Dataset.from_generator(lambda s: [s.decode() * 2], tf.string, args=["a"]),
    lambda tf: tf.data.Dataset.from_generator(lambda a: a * 2, tf.int32, args=[[1, 2]]),
)
def test_sources(case):
    check_dataset(case)


@each(
    lambda tf: slices(tf).map(lambda a, b: (b, a["name"])),
    lambda tf: slices(tf).map(lambda a, b: b).map(lambda pair: pair.right),
    lambda tf: slices(tf).map(lambda a, b: a).map(lambda a: {**a, "new": 1}),
    lambda tf: slices(tf).map(lambda *parts: parts, num_parallel_calls=tf.data.AUTOTUNE),
    lambda tf: numbers(tf, 3).map(lambda x: [x, tf.cast(x, tf.float32)]),
    lambda tf: numbers(tf, 3).map(lambda x: (x, [x, x], [1.5, 2])),
    lambda tf: numbers(tf, 3).map(lambda x: {"a": [x, x]}),
    lambda tf: numbers(tf, 3).map(lambda x: [[x, x], x]),
    lambda tf: numbers(tf, 3).map(lambda x: (x, None, "a", 1, np.ones(2))).batch(2),
    lambda tf: numbers(tf, 3).map(lambda x: (x,)).map(lambda x: x + 1),
    lambda tf: numbers(tf, 3).map(lambda x: (x, ())),
    lambda tf: numbers(tf, 3).map(lambda x: tf.gather(np.float32([4, 5, 6]), x)),
    lambda tf: numbers(tf, 3).map(lambda x: tf.py_function(lambda x: x, [x], [tf.int64])),
    lambda tf: numbers(tf, 3).map(lambda x: tf.numpy_function(lambda x: x, [x], [tf.int64])),
    lambda tf: numbers(tf, 3).map(lambda x: tf.cond(x > 0, lambda: [x], lambda: [-x])),
    lambda tf: numbers(tf, 3).map(lambda x: tf.cond(x > 0, lambda: 1, lambda: 2)),
    lambda tf: numbers(tf, 3).map(lambda x: tf.cond(x > 0, lambda: x, lambda: x * 0)),
    lambda tf: slices(tf).filter(lambda a, b: b.right[1]),
    lambda tf: numbers(tf, 9).filter(lambda x: x % 3 == 0).batch(2),
    lambda tf: numbers(tf, 3).filter(lambda x: False),
    lambda tf: slices(tf).batch(2),
    lambda tf: slices(tf).batch(2, drop_remainder=True),
    lambda tf: slices(tf).batch(9, True),
    lambda tf: slices(tf).batch(tf.constant(3, tf.int64), tf.constant(True), 2),
    lambda tf: slices(tf).batch(2).batch(1).unbatch().unbatch(),
    lambda tf: slices(tf).batch(2, True).unbatch(),
    lambda tf: numbers(tf, 0).batch(2),
    lambda tf: numbers(tf, 3).repeat().batch(2),
    lambda tf: uneven(tf).unbatch(),
    lambda tf: uneven(tf).batch(1),
    lambda tf: slices(tf, np.zeros((2, 0))).unbatch(),
    lambda tf: slices(tf).enumerate(),
    lambda tf: unsized(tf, 3).enumerate(-1).map(lambda i, x: i * x),
    lambda tf: slices(tf).cache().repeat(2).prefetch(2),
    lambda tf: slices(tf).prefetch(tf.data.AUTOTUNE).shuffle(1),
    lambda tf: numbers(tf, 3).prefetch(0).apply(lambda ds: ds.skip(1)),
    lambda tf: slices(tf).concatenate(slices(tf).take(1)),
    lambda tf: slices(tf, [[1, 2]]).concatenate(slices(tf, [[3]])),
    lambda tf: slices(tf, [[1, 2]]).concatenate(slices(tf, [3])),
    lambda tf: tf.data.Dataset.zip((slices(tf), numbers(tf, 3))),
    lambda tf: tf.data.Dataset.zip(numbers(tf, 2), numbers(tf, 1, 9)),
    lambda tf: tf.data.Dataset.zip({"b": numbers(tf, 2), "a": Pair(slices(tf), numbers(tf, 4))}),
    lambda tf: tf.data.Dataset.zip(datasets=(numbers(tf, 2),)),
    lambda tf: tf.data.Dataset.zip(numbers(tf, 2)),
    lambda tf: slices(tf).batch(2).flat_map(lambda *nest: slices(tf, nest)),
    lambda tf: numbers(tf, 4).flat_map(lambda n: numbers(tf, n)),
    lambda tf: numbers(tf, 4).flat_map(lambda n: slices(tf, [n, -n]).repeat(n).skip(n).take(n)),
    lambda tf: numbers(tf, 1, 4).flat_map(lambda n: numbers(tf, 5).shard(n, n - 1).batch(n)),
    lambda tf: numbers(tf, 3).flat_map(lambda n: numbers(tf, 3).filter(lambda x: x != n)),
    lambda tf: numbers(tf, 3).flat_map(lambda n: numbers(tf, 2).enumerate(n).prefetch(1)),
    lambda tf: numbers(tf, 3).flat_map(lambda n: numbers(tf, n).cache().repeat(2)),
    lambda tf: numbers(tf, 3).flat_map(lambda n: tf.data.Dataset.counter(n).take(2)),
    lambda tf: numbers(tf, 3).flat_map(lambda n: numbers(tf, n).concatenate(numbers(tf, 1))),
    lambda tf: uneven(tf).flat_map(lambda x: tf.data.Dataset.zip(slices(tf, x), numbers(tf, 2))),
    lambda tf: numbers(tf, 3).flat_map(
        lambda n: tf.data.Dataset.from_generator(range, tf.int64, args=[n])
    ),
    lambda tf: numbers(tf, 4).flat_map(
        lambda a: numbers(tf, a).flat_map(lambda b: numbers(tf, b + 1).map(lambda c: (a, b, c)))
    ),
    lambda tf: numbers(tf, 3).interleave(lambda n: numbers(tf, n, n + 2).repeat(), 2, 3),
    lambda tf: numbers(tf, 0).interleave(lambda n: numbers(tf, n), 2),
)
def test_stages(case):
    check_dataset(case)


@pytest.mark.parametrize(
    "source",
    [
        lambda tf: numbers(tf, 0),
        lambda tf: numbers(tf, 5),
        lambda tf: unsized(tf, 5),
        lambda tf: numbers(tf, 2).repeat(),
    ],
    ids=["empty", "sized", "unsized", "endless"],
)
@each(
    lambda tf, ds: ds.take(0),
    lambda tf, ds: ds.take(3),
    lambda tf, ds: ds.take(9),
    lambda tf, ds: ds.take(-1),
    lambda tf, ds: ds.skip(2),
    lambda tf, ds: ds.skip(9),
    lambda tf, ds: ds.take(9).skip(-1),
    lambda tf, ds: ds.repeat(0),
    lambda tf, ds: ds.repeat(2),
    lambda tf, ds: ds.repeat(),
    lambda tf, ds: ds.repeat(-3),
    lambda tf, ds: ds.shard(3, 1),
    lambda tf, ds: ds.shard(9, 7),
    lambda tf, ds: ds.batch(2, True),
    lambda tf, ds: ds.concatenate(numbers(tf, 2)),
    lambda tf, ds: numbers(tf, 2).concatenate(ds),
    lambda tf, ds: tf.data.Dataset.zip(ds, numbers(tf, 3)),
    lambda tf, ds: tf.data.Dataset.zip(ds, tf.data.Dataset.counter()),
)
def test_counts(case, source):
    check_dataset(lambda tf: case(tf, source(tf)))


@pytest.mark.parametrize("cycle", [1, 2, 3, 5, 12])
@pytest.mark.parametrize(("block", "calls"), [(None, None), (2, None), (3, 1), (1, -1), (7, None)])
def test_interleave(cycle, block, calls):
    lengths = np.int64([3, 0, 6, 1, 0, 0, 4, 2, 7, 0])

    def case(tf):
        return (
            slices(tf, lengths)
            .enumerate()
            .interleave(lambda i, n: numbers(tf, 10 * i, 10 * i + n), cycle, block, calls)
        )

    check_dataset(case)


@each(
    lambda tf: list(slices(tf).batch(2).as_numpy_iterator()),
    lambda tf: list(slices(tf).as_numpy_iterator()),
    lambda tf: list(numbers(tf, 9).take(-7).batch(np.ceil(9 / 2))),
    lambda tf: (len(slices(tf).batch(2)), bool(numbers(tf, 0)), iter(slices(tf)).get_next()),
    lambda tf: (iter(numbers(tf, 1)).element_spec, numbers(tf, 1).as_numpy_iterator().next()),
    lambda tf: tf.data.experimental.cardinality(numbers(tf, 4)),
    lambda tf: (tf.data.AUTOTUNE, tf.data.INFINITE_CARDINALITY, tf.data.UNKNOWN_CARDINALITY),
    lambda tf: [sorted(numbers(tf, 9).shuffle(n).as_numpy_iterator()) for n in (2, 9, 99)],
    lambda tf: sorted(numbers(tf, 9).shuffle(numbers(tf, 9).cardinality()).as_numpy_iterator()),
    lambda tf: sorted(unsized(tf, 9).shuffle(unsized(tf, 9).cardinality()).as_numpy_iterator()),
    lambda tf: max(int(x) - i for i, x in enumerate(numbers(tf, 300).shuffle(3, seed=1))),
    lambda tf: list(numbers(tf, 9).take(tf.constant(2, tf.int64)).batch(np.int32(2))),
)
def test_reading(case):
    check(case)


@pytest.mark.parametrize("reshuffle", [True, False, None])
def test_when_a_shuffle_repeats_its_order(reshuffle):
    def case(tf):
        dataset = numbers(tf, 30).shuffle(30, 5, reshuffle)
        passes = [list(dataset.as_numpy_iterator()) for _ in range(2)]
        twice = list(dataset.repeat(2).as_numpy_iterator())
        rebuilt = list(numbers(tf, 30).shuffle(30, 5, reshuffle).as_numpy_iterator())
        return passes[0] == passes[1], twice[:30] == twice[30:], rebuilt == passes[0]

    check(case)


@each(
    (lambda tf: slices(tf, 1), "from_tensor_slices"),
    (lambda tf: slices(tf, ([1], [1, 2])), "from_tensor_slices", "2"),
    (lambda tf: slices(tf, [[1], [1, 2]]), "from_tensor_slices", "[1, 2]"),
    (lambda tf: slices(tf, ()), "from_tensor_slices"),
    (lambda tf: numbers(tf, 0, 5, 0), "range", "step"),
    (lambda tf: numbers(tf, 2.5), "range", "2.5"),
    (lambda tf: numbers(tf, 3).batch(0), "batch", "0"),
    (lambda tf: numbers(tf, 3).shuffle(0), "shuffle", "0"),
    (lambda tf: numbers(tf, 3).shard(2, 2), "shard", "2"),
    (lambda tf: numbers(tf, 3).shard(0, 0), "shard", "0"),
    (lambda tf: numbers(tf, 3).prefetch(-5), "prefetch", "-5"),
    (lambda tf: numbers(tf, 3).take([1]), "take", "[1]"),
    (lambda tf: numbers(tf, 3).unbatch(), "unbatch"),
    (lambda tf: uneven(tf).batch(2), "batch", "(1,)"),
    (lambda tf: uneven(tf).map(lambda x: (x, [1, 2])).unbatch(), "unbatch"),
    (lambda tf: numbers(tf, 3).filter(lambda x: x), "filter", "int64"),
    (lambda tf: numbers(tf, 3).filter(lambda x: [x > 0, x > 1]), "filter"),
    (lambda tf: numbers(tf, 3).map(lambda x: x, 0), "map", "0"),
    (lambda tf: numbers(tf, 3).map(lambda x: tf.cond(x > 0, lambda: x, lambda: 0.5)), "cond"),
    (lambda tf: numbers(tf, 3).map(lambda x: tf.cond(x > 0, lambda: x, lambda: (x, x))), "cond"),
    (lambda tf: numbers(tf, 3).flat_map(lambda x: x), "flat_map", "Tensor"),
    (lambda tf: numbers(tf, 3).interleave(lambda x: numbers(tf, x), 0), "interleave", "0"),
    (lambda tf: numbers(tf, 3).interleave(lambda x: numbers(tf, x), 2, 0), "interleave", "0"),
    (lambda tf: numbers(tf, 3).concatenate(slices(tf, [1])), "concatenate", "int32"),
    (lambda tf: numbers(tf, 3).concatenate(slices(tf)), "concatenate"),
    (lambda tf: tf.data.Dataset.zip((numbers(tf, 3), 1)), "zip", "int"),
    (lambda tf: yielding(tf, [1]), "from_generator"),
    (lambda tf: yielding(tf, [[1, 2]], tf.int32, [3]), "(2,)"),
    (lambda tf: yielding(tf, [1], (tf.int32, tf.int32)), "generator"),
    (lambda tf: yielding(tf, ["a"], tf.int32), "int32"),
)
def test_refused(case):
    function, *words = case
    check_refused(lambda tf: list(function(tf)), *words)


@pytest.mark.parametrize("tf", [feedline, tensorflow], ids=lambda tf: tf.__name__)
def test_some_datasets_have_no_length(tf):
    for dataset, reason in ((numbers(tf, 1).repeat(), "infinite"), (unsized(tf, 1), "unknown")):
        with pytest.raises(TypeError, match=reason):
            len(dataset)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    files = [[b"a", b"", b"\0" * 70000], [], [b"b"], [b"%d" % i for i in range(6)], [b"c", b"d"]]
    for index, records in enumerate(files):
        with tensorflow.io.TFRecordWriter(str(folder / str(index))) as writer:
            for record in records:
                writer.write(record)
    return [folder / str(index) for index in range(len(files))]


@each(
    lambda tf, paths: tf.data.TFRecordDataset(paths[0]),
    lambda tf, paths: tf.data.TFRecordDataset(str(paths[1])),
    lambda tf, paths: tf.data.TFRecordDataset(paths, "", 100).batch(4).repeat(2),
    lambda tf, paths: tf.data.TFRecordDataset([]),
    lambda tf, paths: tf.data.TFRecordDataset(np.array(paths[:4], str).reshape(2, 2)),
    lambda tf, paths: tf.data.TFRecordDataset(tf.constant(list(map(str, paths)))).skip(3),
    lambda tf, paths: tf.data.TFRecordDataset(slices(tf, list(map(str, paths))).shard(2, 0)),
    lambda tf, paths: tf.data.TFRecordDataset(paths, num_parallel_reads=1),
    lambda tf, paths: tf.data.TFRecordDataset(paths, num_parallel_reads=2),
    lambda tf, paths: tf.data.TFRecordDataset(paths, num_parallel_reads=3),
    lambda tf, paths: tf.data.TFRecordDataset(paths, num_parallel_reads=9),
    lambda tf, paths: slices(tf, list(map(str, paths))).flat_map(tf.data.TFRecordDataset),
    lambda tf, paths: slices(tf, list(map(str, paths))).interleave(tf.data.TFRecordDataset, 2, 2),
)
def test_records(case, paths):
    check_dataset(lambda tf: case(tf, paths))


def test_bad_record_files(paths, tmp_path):
    content = paths[3].read_bytes()
    (tmp_path / "short").write_bytes(content[:-2])
    (tmp_path / "changed").write_bytes(content[:12] + b"x" + content[13:])
    for name in ("short", "changed", "missing"):
        for tf in (feedline, tensorflow):
            error = tf.errors.NotFoundError if name == "missing" else tf.errors.DataLossError
            with pytest.raises(error):
                list(tf.data.TFRecordDataset(tmp_path / name))
