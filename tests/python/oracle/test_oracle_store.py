"""File caches, snapshots and saved datasets, against TensorFlow."""

import numpy as np
import pytest
import tensorflow
from differential import assert_knows_as_much, assert_same, each

import feedline


def numbers(tf, count=7):
    return tf.data.Dataset.range(count)


def table(tf):
    columns = {"x": np.arange(6, dtype=np.float16).reshape(3, 2), "name": ["a", "", "c\0"]}
    return tf.data.Dataset.from_tensor_slices((columns, [True, False, True]))


def saved(tf, dataset, path, **arguments):
    dataset.save(path, **arguments)
    return tf.data.Dataset.load(path, compression=arguments.get("compression"))


STORES = {
    "cache": lambda tf, ds, path: ds.cache(path),
    "snapshot": lambda tf, ds, path: ds.snapshot(path, shard_func=lambda *_: np.int64(0)),
    "save": saved,
    "save compressed": lambda tf, ds, path: saved(tf, ds, path, compression="GZIP"),
}


def components(tf, dataset):
    def split(leaf):
        return [leaf.values, leaf.row_splits] if isinstance(leaf, tf.RaggedTensor) else leaf

    return [tf.nest.map_structure(split, element) for element in dataset]


@pytest.mark.parametrize("store", STORES)
@each(
    lambda tf: numbers(tf),
    lambda tf: numbers(tf, 0),
    lambda tf: numbers(tf).batch(3),
    lambda tf: numbers(tf).filter(lambda x: x != 2).map(tf.range),
    lambda tf: numbers(tf).map(tf.range).ragged_batch(3),
    lambda tf: table(tf),
)
def test_stored_elements(tmp_path, store, case):
    ours, theirs = (
        STORES[store](tf, case(tf), str(tmp_path / tf.__name__)) for tf in (feedline, tensorflow)
    )
    assert_knows_as_much(ours.element_spec, theirs.element_spec)
    expected = components(tensorflow, theirs)
    assert int(ours.cardinality()) == int(theirs.cardinality())
    for _ in range(2):
        assert_same(components(feedline, ours), expected)


def test_a_reader_func_sees_the_same_shards(tmp_path):
    def read(tf):
        path = str(tmp_path / tf.__name__)
        numbers(tf, 20).save(path, shard_func=lambda x: x % 3)
        loaded = tf.data.Dataset.load(
            path, reader_func=lambda shards: shards.interleave(lambda shard: shard, 2, 2)
        )
        return list(loaded.as_numpy_iterator())

    assert read(feedline) == read(tensorflow)
