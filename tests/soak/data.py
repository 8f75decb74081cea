"""The rows that every source gives, and the files that hold them."""

import json

import numpy as np

import feedline as tf

ROWS = 240
LONGEST = 13
SHARDS = 4
SHARD_ROWS = ROWS // SHARDS
IMAGES = 12
# It makes a shard several blocks long.
FILLER_BYTES = 12_000


def tokens_of(number):
    return ((number * 7 + np.arange(1 + number % LONGEST)) % 1000).astype(np.int32)


def _example(number, filler):
    def integers(values):
        return tf.train.Feature(int64_list=tf.train.Int64List(value=values))

    features = {
        "number": integers([number]),
        "tokens": integers(tokens_of(number).tolist()),
        "filler": tf.train.Feature(bytes_list=tf.train.BytesList(value=[filler])),
    }
    return tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString()


def _write_records(folder, random):
    for shard in range(SHARDS):
        numbers = range(shard * SHARD_ROWS, (shard + 1) * SHARD_ROWS)
        records = [_example(number, random.bytes(FILLER_BYTES)) for number in numbers]
        for kind, compression in (("plain", ""), ("gzip", "GZIP")):
            with tf.io.TFRecordWriter(folder / f"{kind}-{shard}", compression) as writer:
                for record in records:
                    writer.write(record)


def _write_text(folder):
    rows = [(number, tokens_of(number).tolist()) for number in range(ROWS)]
    lines = (f"{number},{' '.join(map(str, tokens))}\n" for number, tokens in rows)
    (folder / "rows.csv").write_text("number,tokens\n" + "".join(lines))
    objects = (json.dumps({"number": number, "tokens": tokens}) + "\n" for number, tokens in rows)
    (folder / "rows.jsonl").write_text("".join(objects))


def _write_images(folder, random):
    for index in range(IMAGES):
        pixels = random.integers(0, 256, (40 + 5 * index, 96 - 3 * index, 3), np.uint8)
        encode = tf.io.encode_png if index % 2 else tf.io.encode_jpeg
        (folder / f"image-{index}").write_bytes(encode(pixels).numpy())


def write_files(folder):
    random = np.random.default_rng(0)
    _write_records(folder, random)
    _write_text(folder)
    _write_images(folder, random)
