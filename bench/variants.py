"""Pipelines of the same kinds as the reference workloads, written differently.

As in workloads.py, each takes the library and whether to tune by hand, and returns an endless
dataset and its batch size. None of them has a tuned form.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

Pipeline = tuple[Any, int]


def _images(count: int = 10_000) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    return random.integers(256, size=(count, 32, 32, 3), dtype=np.uint8), np.arange(count) % 10


def range_of_ten(tf: Any, tuned: bool) -> Pipeline:
    """The exception: it is finite, and only for timing the making of an iterator."""
    return tf.data.Dataset.range(10), 1


def dicts(tf: Any, tuned: bool) -> Pipeline:
    def prepare(row: Any) -> Any:
        image = (tf.cast(row["image"], tf.float32) - [125.3, 123.0, 113.9]) / [63.0, 62.1, 66.7]
        return {"image": image, "label": tf.one_hot(row["label"], 10)}

    images, labels = _images()
    ds = tf.data.Dataset.from_tensor_slices({"image": images, "label": labels})
    return ds.shuffle(5000).map(prepare).repeat().batch(64).prefetch(tf.data.AUTOTUNE), 64


def augment(tf: Any, tuned: bool) -> Pipeline:
    def jitter(image: Any, label: Any) -> Any:
        flipped = tf.cond(tf.random.uniform([]) < 0.5, lambda: image[:, ::-1], lambda: image)
        padded = tf.pad(flipped, [[4, 4], [4, 4], [0, 0]])
        top, left = (tf.random.uniform([], 0, 9, tf.int32) for _ in range(2))
        crop = tf.slice(padded, tf.stack([top, left, 0]), [32, 32, 3])
        return tf.cast(crop, tf.float32) / 255, label

    ds = tf.data.Dataset.from_tensor_slices(_images()).shuffle(5000).repeat()
    ds = ds.map(jitter, num_parallel_calls=tf.data.AUTOTUNE)
    return ds.batch(128).prefetch(tf.data.AUTOTUNE), 128


def scalars(tf: Any, tuned: bool) -> Pipeline:
    ds = tf.data.Dataset.range(1_000_000).repeat().map(lambda i: i * 7 + 1)
    return ds.filter(lambda i: i % 3 != 0).batch(256), 256


def dict_generator(tf: Any, tuned: bool) -> Pipeline:
    tokens = np.random.default_rng(0).integers(30_000, size=(5000, 128), dtype=np.int32)

    def rows() -> Iterator[dict[str, Any]]:
        for index, row in enumerate(tokens):
            yield {"tokens": row, "label": index % 2, "weight": 0.5}

    signature = {
        "tokens": tf.TensorSpec([128], tf.int32),
        "label": tf.TensorSpec([], tf.int64),
        "weight": tf.TensorSpec([], tf.float32),
    }
    ds = tf.data.Dataset.from_generator(rows, output_signature=signature)
    return ds.repeat().batch(16).prefetch(tf.data.AUTOTUNE), 16


def flat_map(tf: Any, tuned: bool) -> Pipeline:
    blocks = np.random.default_rng(0).random((500, 100, 64), dtype=np.float32)
    ds = tf.data.Dataset.from_tensor_slices(blocks).shuffle(500).repeat()
    ds = ds.flat_map(lambda block: tf.data.Dataset.from_tensor_slices(block))
    return ds.batch(32).prefetch(tf.data.AUTOTUNE), 32
