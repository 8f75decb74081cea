"""As variants.py, for pipelines whose elements are datasets."""

from typing import Any

import numpy as np

from variants import Pipeline


def time_series(tf: Any, tuned: bool) -> Pipeline:
    series = np.random.default_rng(0).random((100_000, 8), np.float32)
    ds = tf.data.Dataset.from_tensor_slices(series).window(49, shift=1, drop_remainder=True)
    ds = ds.flat_map(lambda window: window.batch(49)).shuffle(1000)
    ds = ds.map(lambda window: (window[:-1], window[-1]), tf.data.AUTOTUNE)
    return ds.repeat().batch(64).prefetch(tf.data.AUTOTUNE), 64


def window_columns(tf: Any, tuned: bool) -> Pipeline:
    random = np.random.default_rng(0)
    columns = {name: random.random(100_000, np.float32) for name in "abcd"}
    ds = tf.data.Dataset.from_tensor_slices(columns)
    ds = ds.map(lambda row: {name: row[name] * 2 - 1 for name in row}).window(24, shift=1)
    ds = ds.flat_map(lambda row: tf.data.Dataset.zip(row).batch(24, drop_remainder=True))
    return ds.repeat().batch(64).prefetch(tf.data.AUTOTUNE), 64


def window_sums(tf: Any, tuned: bool) -> Pipeline:
    series = np.random.default_rng(0).random(100_000, np.float32)
    ds = tf.data.Dataset.from_tensor_slices(series).window(16, shift=4)
    ds = ds.map(lambda window: window.reduce(0.0, lambda sum, x: sum + x), tf.data.AUTOTUNE)
    return ds.repeat().batch(64).prefetch(tf.data.AUTOTUNE), 64


def group_by_window(tf: Any, tuned: bool) -> Pipeline:
    lengths = np.random.default_rng(0).integers(5, 100, 100_000)
    ds = tf.data.Dataset.from_tensor_slices(lengths).repeat().map(tf.range, tf.data.AUTOTUNE)
    ds = ds.group_by_window(
        lambda tokens: tf.size(tokens, tf.int64) // 10,
        lambda _, window: window.padded_batch(32),
        window_size=32,
    )
    return ds.prefetch(tf.data.AUTOTUNE), 32
