"""Pipelines that read from slow_store.py. Each is built for the URL of a folder."""

import os
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

SHARD_BYTES = 100_000_000


def _token_shards(tf: Any, parallel_reads: int | None) -> tuple[str, Callable[[str], Any]]:
    """A folder of four shards, and one pass over them."""
    random, folder = np.random.default_rng(0), tempfile.mkdtemp()
    rows = (
        {"tokens": tf.train.Feature(int64_list={"value": ids})}
        for ids in random.integers(30_000, size=(1000, 128))
    )
    examples = [tf.train.Example(features={"feature": row}).SerializeToString() for row in rows]
    with tf.io.TFRecordWriter(f"{folder}/0") as writer:
        for example in examples * (SHARD_BYTES // sum(map(len, examples))):
            writer.write(example)
    for shard in (1, 2, 3):
        os.link(f"{folder}/0", f"{folder}/{shard}")
    spec = {"tokens": tf.io.FixedLenFeature([128], tf.int64)}

    def read(url: str) -> Any:
        urls = [f"{url}/{shard}" for shard in range(4)]
        ds = tf.data.TFRecordDataset(urls, num_parallel_reads=parallel_reads).shuffle(1000)
        return ds.map(lambda record: tf.io.parse_single_example(record, spec)).batch(256)

    return folder, read


def in_turn(tf: Any, tuned: bool) -> tuple[str, Callable[[str], Any]]:
    return _token_shards(tf, None)


def interleaved(tf: Any, tuned: bool) -> tuple[str, Callable[[str], Any]]:
    return _token_shards(tf, 4)
