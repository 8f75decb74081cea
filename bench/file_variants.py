"""As variants.py, for pipelines that read files. Each writes its own first."""

import tempfile
from collections import deque
from typing import Any

import numpy as np

from variants import Pipeline


def gzip_shards(tf: Any, tuned: bool) -> Pipeline:
    random, folder = np.random.default_rng(0), tempfile.mkdtemp()
    for shard in range(8):
        with tf.io.TFRecordWriter(f"{folder}/{shard}.gz", "GZIP") as writer:
            for length in random.integers(10, 200, 500):
                tokens = random.integers(30_000, size=length)
                features = {
                    "tokens": tf.train.Feature(int64_list={"value": tokens}),
                    "unused": tf.train.Feature(float_list={"value": [0.5] * 32}),
                }
                writer.write(tf.train.Example(features={"feature": features}).SerializeToString())

    spec = {"tokens": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True)}
    auto = tf.data.AUTOTUNE
    ds = tf.data.Dataset.list_files(f"{folder}/*.gz").repeat()
    ds = ds.interleave(lambda path: tf.data.TFRecordDataset(path, "GZIP"), 4, 1, auto).shuffle(1000)
    ds = ds.map(lambda record: tf.io.parse_single_example(record, spec), auto)
    return ds.padded_batch(32).prefetch(auto), 32


def segmentation(tf: Any, tuned: bool) -> Pipeline:
    random, folder = np.random.default_rng(0), tempfile.mkdtemp()
    paths = [(f"{folder}/{i}.jpg", f"{folder}/{i}.png") for i in range(16)]
    for photo_path, mask_path in paths:
        blobs = random.integers(256, size=(30, 40, 3), dtype=np.uint8)
        photo = tf.cast(tf.image.resize(blobs, [480, 640]), tf.uint8)
        with open(photo_path, "wb") as jpeg, open(mask_path, "wb") as png:
            jpeg.write(tf.io.encode_jpeg(photo).numpy())
            png.write(tf.io.encode_png(photo[..., :1] // 64).numpy())

    def crop(image: Any, channels: int) -> Any:
        image = tf.image.random_crop(image, [384, 384, channels], seed=1)
        return tf.image.random_flip_left_right(image, seed=2)

    def load(pair: Any) -> Any:
        image = crop(tf.io.decode_jpeg(tf.io.read_file(pair[0]), channels=3), 3)
        mask = crop(tf.io.decode_png(tf.io.read_file(pair[1]), channels=1), 1)
        image = tf.image.resize(image, [128, 128], "bicubic") / 255
        return tf.image.random_brightness(image, 0.1), tf.image.resize(mask, [128, 128], "nearest")

    ds = tf.data.Dataset.from_tensor_slices(np.array(paths)).shuffle(16).repeat()
    return ds.map(load, tf.data.AUTOTUNE).batch(16).prefetch(tf.data.AUTOTUNE), 16


def csv(tf: Any, tuned: bool) -> Pipeline:
    path = f"{tempfile.mkdtemp()}/table.csv"
    table = np.random.default_rng(0).random((50_000, 10))
    np.savetxt(path, table, "%.4f", ",", header=",".join("abcdefghij"), comments="")
    return tf.data.experimental.make_csv_dataset(path, 256, label_name="a"), 256


def _warm(tf: Any, values: Any, convert: Any) -> Any:
    """A full file cache. Its input is a stream, as that of record files is."""
    ds = tf.data.Dataset.from_tensor_slices(values).batch(1000).unbatch().map(convert)
    ds = ds.cache(f"{tempfile.mkdtemp()}/cache")
    deque(ds.map(lambda *_: 0).batch(1000), maxlen=0)
    return ds


def warm_cache_images(tf: Any, tuned: bool) -> Pipeline:
    images = np.random.default_rng(0).integers(256, size=(30_000, 28, 28, 1), dtype=np.uint8)
    rows = images, np.arange(len(images)) % 10
    ds = _warm(tf, rows, lambda image, label: (tf.cast(image, tf.float32) / 255, label))
    return ds.shuffle(1000).repeat().batch(32).prefetch(tf.data.AUTOTUNE), 32


def warm_cache_tokens(tf: Any, tuned: bool) -> Pipeline:
    lengths = np.random.default_rng(0).integers(10, 200, 30_000)
    ds = _warm(tf, lengths, lambda n: {"ids": tf.range(n), "label": n % 2})
    return ds.shuffle(1000).repeat().padded_batch(32).prefetch(tf.data.AUTOTUNE), 32


def warm_cache_photos(tf: Any, tuned: bool) -> Pipeline:
    ds = _warm(tf, np.arange(1000), lambda i: tf.fill([224, 224, 3], tf.cast(i % 256, tf.uint8)))
    return ds.shuffle(100).repeat().batch(32).prefetch(tf.data.AUTOTUNE), 32
