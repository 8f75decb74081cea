"""Random pipelines: a source, stages that keep `(number, tokens)`, and a way to batch."""

from random import Random

import feedline as tf
from soak.data import LONGEST, ROWS
from soak.faults import FAULTS
from soak.sources import SOURCES, Dataset


def _python_map(rows, random, folders):
    def row(number, tokens):
        reverse = tf.numpy_function(lambda values: values[::-1] + 1, [tokens], tf.int32)
        return number, tf.ensure_shape(reverse, [None])

    return rows.map(row, random.choice([None, 3, tf.data.AUTOTUNE]))


def _random_map(rows, random, folders):
    return rows.map(lambda n, x: (n, x + tf.random.uniform(tf.shape(x), 0, 9, tf.int32)))


def _filter(rows, random, folders):
    divisor = random.randint(2, 5)
    return rows.filter(lambda number, _: number % divisor != 1)


def _interleave(rows, random, folders):
    def twice(number, tokens):
        return Dataset.range(2).map(lambda copy: (number + copy, tokens))

    return rows.take(ROWS).interleave(twice, random.randint(1, 4), 1, random.choice([None, 2]))


def _window(rows, random, folders):
    windows = rows.window(random.randint(2, 5), random.randint(1, 4))
    return windows.flat_map(lambda numbers, tokens: Dataset.zip(numbers, tokens).take(2))


def _group(rows, random, folders):
    return rows.group_by_window(lambda n, _: n % 3, lambda _, group: group, random.randint(2, 9))


def _scan(rows, random, folders):
    return rows.scan(tf.constant(0, tf.int64), lambda total, row: (total + row[0], (total, row[1])))


def _mix(rows, random, folders):
    return Dataset.sample_from_datasets([rows, random.choice(SOURCES)(random, folders)])


def _file_cache(rows, random, folders):
    path = folders.scratch / f"cache-{random.getrandbits(64)}"
    return rows.cache(path, version="1", compression=random.choice([None, "ZSTD"]))


STAGES = {
    "python_map": _python_map,
    "random_map": _random_map,
    "filter": _filter,
    "interleave": _interleave,
    "window": _window,
    "group": _group,
    "scan": _scan,
    "mix": _mix,
    "file_cache": _file_cache,
    "cache": lambda rows, *_: rows.cache(),
    "shuffle": lambda rows, random, _: rows.shuffle(random.randint(2, 300)),
    "repeat": lambda rows, *_: rows.repeat(2),
    "skip": lambda rows, random, _: rows.skip(random.randrange(20)),
    "prefetch": lambda rows, random, _: rows.prefetch(random.choice([1, 8, tf.data.AUTOTUNE])),
    "ignore_errors": lambda rows, *_: rows.ignore_errors(),
}


def _wide(rows):
    """Rows of 16 KiB, so that batches use the buffer pool and the byte budget."""
    return rows.map(lambda n, x: {"n": n, "x": tf.fill([4096], tf.reduce_sum(x))})


ENDINGS = {
    "rows": lambda rows, size: rows,
    "batch": lambda rows, size: _wide(rows).batch(size),
    "padded_batch": lambda rows, size: rows.padded_batch(size),
    "buckets": lambda rows, size: rows.bucket_by_sequence_length(
        lambda _, tokens: tf.size(tokens), [4, 9], [size] * 3
    ),
    "pack": lambda rows, size: rows.map(lambda _, tokens: tokens).pack(2 * LONGEST).batch(size),
    "distribute": lambda rows, size: (
        _wide(rows).batch(size).distribute(3, size % 3, remainder="pad")
    ),
}


class Pipeline:
    """Every `build` gives a new dataset with the same elements."""

    def __init__(self, random):
        self.is_faulty = random.random() < 0.25
        self._source = random.choice(FAULTS if self.is_faulty else SOURCES)
        self._stages = random.choices(list(STAGES), k=random.randint(0, 4))
        self._ending = random.choice(list(ENDINGS))
        self._seed = random.getrandbits(31)

    def __str__(self):
        return ".".join([self._source.__name__, *self._stages, self._ending])

    def build(self, folders, options):
        random = Random(self._seed)
        tf.random.set_seed(self._seed)
        rows = self._source(random, folders)
        rows = rows[0] if self.is_faulty else rows
        for stage in self._stages:
            rows = STAGES[stage](rows, random, folders)
        batches = ENDINGS[self._ending](rows, random.randint(2, 16))
        batches = batches.prefetch(tf.data.AUTOTUNE) if random.random() < 0.5 else batches
        return batches.with_options(options)
