import shutil
from collections import OrderedDict, namedtuple
from pathlib import Path

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
Pair = namedtuple("Pair", "left right")
FIXTURE = Path(__file__).parents[1] / "cpp" / "fixtures" / "saved-v1"


def numbers(dataset):
    return [int(x) for x in dataset.as_numpy_iterator()]


def mixed(i):
    sparse = tf.sparse.SparseTensor([[0, 1]], [tf.cast(i, tf.float32)], [2, 3])
    return {
        "z": Pair(tf.fill([i, 2], tf.cast(i, tf.float16)), (None, tf.fill([i * 20], b"\xff\0"))),
        "a": OrderedDict([(2, i > 1), (1, sparse)]),
        "\udc80": {(b"k", 1): ()},
    }


def composite():
    rows = Dataset.range(5).map(lambda i: tf.range(i))
    ragged = rows.ragged_batch(2, row_splits_dtype=tf.int32)
    return Dataset.zip(ragged, ragged.unbatch(), ragged.window(2, 1), rows.window(2))


def shown(dataset):
    def plain(leaf):
        if isinstance(leaf, Dataset):
            return shown(leaf)
        return leaf.numpy() if isinstance(leaf, tf.Tensor) else leaf

    return [repr(tf.nest.map_structure(plain, element)) for element in dataset]


@pytest.mark.parametrize("compression", [None, "GZIP"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: Dataset.range(4).map(mixed),
        composite,
        lambda: Dataset.range(0),
        lambda: Dataset.range(3).map(lambda i: (i,)),
        lambda: Dataset.range(3).map(lambda i: ()),
        lambda: Dataset.range(3).map(lambda i: tf.numpy_function(np.ones, [i], tf.float64)),
        lambda: Dataset.range(20_000),
    ],
)
def test_round_trip(tmp_path, make, compression):
    make().save(tmp_path / "s", compression)
    loaded = Dataset.load(tmp_path / "s")
    assert repr(loaded.element_spec) == repr(make().element_spec)
    assert shown(loaded) == shown(make())
    assert len(loaded) == len(shown(make()))
    assert sorted(shown(loaded.global_shuffle())) == sorted(shown(make()))


def of_every_kind():
    return Dataset.zip(Dataset.range(1, 4).map(mixed), composite())


def test_version_1_still_loads(tmp_path):
    assert shown(Dataset.load(shutil.copytree(FIXTURE, tmp_path / "s"))) == shown(of_every_kind())


def test_a_pipeline_as_an_element_is_refused(tmp_path):
    with pytest.raises(NotImplementedError, match="save: of nested datasets, only windows"):
        Dataset.range(3).map(Dataset.range).save(tmp_path)


def test_compression_saves_space(tmp_path):
    def size(compression):
        Dataset.range(100).map(lambda i: tf.fill([999], i)).save(tmp_path, compression)
        return sum(path.stat().st_size for path in tmp_path.rglob("chunk-*"))

    assert size("ZSTD") * 10 < size(None)


def test_element_spec_gives_classes_and_sizes(tmp_path):
    Dataset.range(4).map(lambda i: Pair(i, i)).batch(2).save(tmp_path)
    spec = tf.TensorSpec([2], tf.int64)
    loaded = Dataset.load(tmp_path, Pair(spec, spec))
    assert loaded.element_spec == Pair(spec, spec)
    assert type(next(iter(loaded))) is Pair
    for wrong in (spec, (spec, tf.TensorSpec([2], tf.int32)), (spec, tf.TensorSpec([], tf.int64))):
        with pytest.raises(ValueError, match="load: element_spec is"):
            Dataset.load(tmp_path, wrong)


def test_a_loaded_dataset_outlives_a_save_over_it(tmp_path):
    Dataset.range(5).save(tmp_path)
    (tmp_path / "notes").write_text("mine")
    old = Dataset.load(tmp_path)
    old.map(lambda x: x * 2).save(tmp_path)
    assert (numbers(old), numbers(Dataset.load(tmp_path))) == ([0, 1, 2, 3, 4], [0, 2, 4, 6, 8])
    del old
    with pytest.raises(tf.errors.InvalidArgumentError):
        Dataset.range(5).map(lambda i: tf.constant([1, 2])[i]).save(tmp_path)
    assert numbers(Dataset.load(tmp_path)) == [0, 2, 4, 6, 8]
    assert len(list(tmp_path.iterdir())) == 3


def test_a_state_resumes_on_a_copy_and_not_on_other_data(tmp_path):
    Dataset.range(9).save(tmp_path / "a")
    Dataset.range(1, 10).save(tmp_path / "other")
    shutil.copytree(tmp_path / "a", tmp_path / "copy")
    first = Dataset.load(tmp_path / "a").shuffle(4).as_numpy_iterator()
    next(first)
    second = Dataset.load(tmp_path / "copy").shuffle(4).as_numpy_iterator()
    second.load_state_dict(first.state_dict())
    assert list(second) == list(first)
    with pytest.raises(ValueError, match="other data"):
        iter(Dataset.load(tmp_path / "other").shuffle(4)).load_state_dict(first.state_dict())


def test_every_damaged_byte_is_an_error_that_names_its_file(tmp_path):
    Dataset.range(3).save(tmp_path)
    for path in [tmp_path / "dataset.feedline", *tmp_path.rglob("chunk-*")]:
        sound = path.read_bytes()
        flipped = [sound[:i] + bytes([x ^ 4]) + sound[i + 1 :] for i, x in enumerate(sound)]
        for damaged in [*flipped, *(sound[:i] for i in range(len(sound))), sound + b"\0"]:
            path.write_bytes(damaged)
            with pytest.raises(tf.errors.DataLossError, match=str(path)):
                list(Dataset.load(tmp_path))
        path.write_bytes(sound)
    path.unlink()
    with pytest.raises(tf.errors.DataLossError, match="chunk-0' is missing"):
        Dataset.load(tmp_path)


@pytest.mark.parametrize("store", ["save", "snapshot"])
def test_reader_func_gets_the_shards(tmp_path, store):
    def read(reader_func):
        ds = Dataset.range(7).enumerate()
        if store == "snapshot":
            ds = ds.snapshot(tmp_path, None, reader_func, lambda i, x: i % 3 * 10)
        else:
            ds.save(tmp_path, shard_func=lambda i, x: i % 3 * 10)
            ds = Dataset.load(tmp_path, reader_func=reader_func)
        return numbers(ds.map(lambda i, x: x))

    assert read(None) == read(lambda shards: shards.interleave(lambda x: x)) == list(range(7))
    assert read(lambda shards: shards.flat_map(lambda x: x)) == [0, 3, 6, 1, 4, 2, 5]
    assert read(lambda shards: shards.shard(2, 0).flat_map(lambda x: x.skip(1))) == [3, 6, 5]
    assert sorted(read(lambda shards: shards.shuffle(3).interleave(lambda x: x))) == list(range(7))
    with pytest.raises(tf.errors.UnimplementedError, match=r"reader_func: .* batch"):
        read(lambda shards: shards.batch(2))


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda path: Dataset.load(path / "no"), tf.errors.NotFoundError, "no saved dataset at"),
        (lambda path: Dataset.load(path, wait=True), tf.errors.UnimplementedError, "wait=True"),
        (lambda path: Dataset.counter().save(path), ValueError, "save: the dataset is endless"),
        (lambda path: Dataset.range(1).save(""), ValueError, "save: the path is empty"),
        (lambda path: Dataset.range(1).save(path, None, lambda x: 0.5), TypeError, "shard_func"),
    ],
)
def test_bad_arguments(tmp_path, action, error, message):
    with pytest.raises(error, match=message):
        action(tmp_path)
