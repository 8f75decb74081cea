"""As variants.py, for the pipelines of language models. Each writes its own text first."""

import tempfile
from typing import Any

import numpy as np

from variants import Pipeline

WORDS = 30_000


def _write_corpus() -> tuple[str, list[str]]:
    """A file of sentences, whose words are as unevenly common as real ones, and its vocabulary."""
    random, path = np.random.default_rng(0), f"{tempfile.mkdtemp()}/corpus.txt"
    letters = random.integers(ord("a"), ord("z") + 1, size=(2 * WORDS, 10), dtype=np.uint8)
    spelled = (bytes(row[: 2 + i % 9]).decode() for i, row in enumerate(letters))
    words = list(dict.fromkeys(spelled))
    shares = 1 / np.arange(1, len(words) + 1)
    lengths = 1 + random.lognormal(2.8, 0.6, 20_000).astype(int)
    chosen = random.choice(np.array(words, object), lengths.sum(), p=shares / shares.sum())
    with open(path, "w") as file:
        file.writelines(" ".join(line) + "\n" for line in np.split(chosen, lengths.cumsum()[:-1]))
    return path, words[:WORDS]


def _lines_and_table(tf: Any) -> tuple[Any, Any]:
    path, words = _write_corpus()
    entries = tf.lookup.KeyValueTensorInitializer(words, np.arange(2, 2 + len(words)))
    return tf.data.TextLineDataset(path).repeat(), tf.lookup.StaticHashTable(entries, 1)


def buckets(tf: Any, tuned: bool) -> Pipeline:
    lines, table = _lines_and_table(tf)
    auto, longest = tf.data.AUTOTUNE, 64
    boundaries, sizes = [8, 16, 24, 32, 48], [64] * 6

    def encode_many(batch: Any) -> Any:
        ids = table.lookup(tf.strings.split(batch))
        ids = tf.ragged.boolean_mask(ids, ids.row_lengths() <= longest)
        lengths = tf.cast(ids.row_lengths(), tf.int32)
        bucket = tf.searchsorted(boundaries, lengths, "right", tf.int64)
        return ids.to_tensor(shape=[None, longest]), lengths, bucket

    if tuned:
        # All the work on a line is done for many at once, the choice of its bucket too.
        ds = lines.batch(1024).map(encode_many, auto).unbatch()
        ds = ds.group_by_window(lambda *row: row[2], lambda _, rows: rows.batch(64), 64)
        return ds.map(lambda ids, lengths, _: ids[:, : tf.reduce_max(lengths)]).prefetch(auto), 64
    ds = lines.map(lambda line: table.lookup(tf.strings.split(line)), auto)
    ds = ds.filter(lambda ids: tf.size(ids) <= longest)
    return ds.bucket_by_sequence_length(tf.size, boundaries, sizes).prefetch(auto), 64


def packed(tf: Any, tuned: bool) -> Pipeline:
    """Sentences end to end, in rows of 512 with segment ids and positions.

    tf.data has no pack. Its form leaves out the work of starting both afresh in each row.
    """
    lines, table = _lines_and_table(tf)
    auto = tf.data.AUTOTUNE
    if hasattr(lines, "pack"):
        ds = lines.map(lambda line: table.lookup(tf.strings.split(line)))
        return ds.pack(512, split="always").batch(8), 8

    def encode_many(batch: Any) -> Any:
        ids = table.lookup(tf.strings.split(batch))
        segment_ids = tf.cast(ids.value_rowids(), tf.int32) + 1
        return ids.values, segment_ids, tf.ragged.range(tf.cast(ids.row_lengths(), tf.int32)).values

    return lines.batch(1024).map(encode_many, auto).rebatch(512, True).batch(8).prefetch(auto), 8
