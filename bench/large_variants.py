"""Pipelines for restoring late in a run, and for comparing a size with ten times that size.

Those that take a `scale` are finite. They compute their data, so the memory is the pipeline's own.
"""

import tempfile
from typing import Any

import numpy as np

from variants import Pipeline


def globally_shuffled(tf: Any, tuned: bool) -> Pipeline:
    rows = np.random.default_rng(0).random((1_000_000, 8), np.float32)
    ds = tf.data.Dataset.from_tensor_slices(rows).global_shuffle()
    return ds.map(lambda row: row + tf.random.uniform([8])).repeat().batch(16), 16


def _sequences(tf: Any, count: int) -> Any:
    """Of 1 to 100 tokens."""
    return tf.data.Dataset.range(count).map(lambda i: tf.range(i * 7919 % 100 + 1))


def windows(tf: Any, tuned: bool, scale: int) -> Pipeline:
    series = tf.data.Dataset.range(150_000 * scale).map(lambda t: tf.fill([8], t))
    ds = series.window(48, shift=1, drop_remainder=True).flat_map(lambda window: window.batch(48))
    return ds.shuffle(1000).batch(64), 64


def groups(tf: Any, tuned: bool, scale: int) -> Pipeline:
    """The number of keys, and so of open groups, grows with the data."""
    keys = 1000 * scale
    ds = tf.data.Dataset.range(100 * keys)
    return ds.group_by_window(lambda i: i % keys, lambda _, group: group.batch(32), 32), 32


def mixing(tf: Any, tuned: bool, scale: int) -> Pipeline:
    """The inputs run out one by one."""
    inputs = [tf.data.Dataset.range(1000 * (1 + i % 10) * scale) for i in range(200)]
    return tf.data.Dataset.sample_from_datasets(inputs).batch(256), 256


def wider_mixing(tf: Any, tuned: bool, scale: int) -> Pipeline:
    """The number of inputs grows instead, and with it the cost of each pick."""
    inputs = [tf.data.Dataset.range(1000 * (1 + i % 10)) for i in range(200 * scale)]
    return tf.data.Dataset.sample_from_datasets(inputs).batch(256), 256


def packing(tf: Any, tuned: bool, scale: int) -> Pipeline:
    return _sequences(tf, 100_000 * scale).pack(512).batch(8), 8


def buckets(tf: Any, tuned: bool, scale: int) -> Pipeline:
    ds = _sequences(tf, 100_000 * scale)
    return ds.bucket_by_sequence_length(tf.size, [16, 32, 48, 64], [64] * 5), 64


def unique(tf: Any, tuned: bool, scale: int) -> Pipeline:
    """Each string comes twice."""
    distinct = 100_000 * scale
    ds = tf.data.Dataset.range(2 * distinct).map(lambda i: tf.strings.as_string(i % distinct))
    return ds.unique().batch(256), 256


def cache(tf: Any, tuned: bool, scale: int) -> Pipeline:
    """The first pass fills it, and the second reads it."""
    ds = _sequences(tf, 50_000 * scale).cache(f"{tempfile.mkdtemp()}/cache")
    return ds.repeat(2).padded_batch(64), 64
