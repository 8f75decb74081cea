"""Each source gives `(number, tokens)`. It takes a `random.Random` and a `Folders`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import feedline as tf
from soak.data import IMAGES, LONGEST, ROWS, SHARDS, tokens_of

Dataset = tf.data.Dataset
ROW = (tf.TensorSpec([], tf.int64), tf.TensorSpec([None], tf.int32))
FEATURES = {
    "number": tf.io.FixedLenFeature([], tf.int64),
    "tokens": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
}


class Folders(NamedTuple):
    data: Path
    scratch: Path  # Emptied after each round.


def parse(record):
    example = tf.io.parse_single_example(record, FEATURES)
    return example["number"], tf.cast(example["tokens"], tf.int32)


def _split(number, text):
    return tf.cast(number, tf.int64), tf.strings.to_number(tf.strings.split(text), tf.int32)


def _shards(random, folders, kinds):
    return [str(folders.data / f"{random.choice(kinds)}-{shard}") for shard in range(SHARDS)]


def arrays(random, folders):
    table = np.stack([np.resize(tokens_of(number), LONGEST) for number in range(ROWS)])
    rows = Dataset.from_tensor_slices((np.arange(ROWS), table))
    rows = rows.global_shuffle() if random.random() < 0.5 else rows
    return rows.map(lambda number, tokens: (number, tokens[: 1 + number % LONGEST]))


def generator(random, folders):
    def rows():
        for number in range(ROWS):
            yield number, tokens_of(number)

    return Dataset.from_generator(rows, output_signature=ROW)


def indexable(random, folders):
    rows = [(number, tokens_of(number)) for number in range(ROWS)]
    return Dataset.from_indexable(rows, ROW, random.choice([None, 3]))


def records(random, folders):
    paths = _shards(random, folders, ["plain", "gzip"])
    return tf.data.TFRecordDataset(paths, num_parallel_reads=random.choice([None, 3])).map(parse)


def indexed_records(random, folders):
    paths = _shards(random, folders, ["plain"])
    return tf.data.TFRecordDataset(paths).global_shuffle().map(parse)


def interleaved_records(random, folders):
    paths = Dataset.from_tensor_slices(_shards(random, folders, ["plain", "gzip"])).shuffle(SHARDS)
    cycle, block = random.randint(1, 4), random.randint(1, 5)
    return paths.interleave(tf.data.TFRecordDataset, cycle, block, tf.data.AUTOTUNE).map(parse)


def images(random, folders):
    def load(number, path):
        image = tf.io.decode_image(tf.io.read_file(path), 3, expand_animations=False)
        image = tf.image.random_flip_left_right(tf.image.random_resized_crop(image, [32, 32]))
        rows = tf.cast(tf.reduce_sum(tf.cast(image, tf.float32), [1, 2]), tf.int32)
        return number, rows[: 1 + number % LONGEST]

    paths = [str(folders.data / f"image-{number % IMAGES}") for number in range(ROWS // 4)]
    return Dataset.from_tensor_slices(paths).enumerate().map(load)


def lines(random, folders):
    text = tf.data.TextLineDataset(str(folders.data / "rows.csv")).skip(1)
    return text.map(lambda line: _split(*tf.io.decode_csv(line, [0, ""])))


def csv(random, folders):
    table = tf.datasets.csv(folders.data / "rows.csv", dtype={"tokens": tf.string})
    return table.map(lambda row: _split(row["number"], row["tokens"]))


def json_lines(random, folders):
    table = tf.datasets.jsonl(folders.data / "rows.jsonl")
    return table.map(lambda row: (row["number"], tf.cast(row["tokens"], tf.int32)))


SOURCES = [
    arrays,
    generator,
    indexable,
    records,
    indexed_records,
    interleaved_records,
    images,
    lines,
    csv,
    json_lines,
]
