"""Sources with a fault. Each also gives what must come of it: row numbers, and types of error."""

import struct

import feedline as tf
from soak.data import ROWS, SHARD_ROWS, tokens_of
from soak.sources import ROW, Dataset, parse

FIRST, SECOND = list(range(SHARD_ROWS)), list(range(SHARD_ROWS, 2 * SHARD_ROWS))


class InjectedError(Exception):
    pass


def _inside_record(content, index):
    offset = 0
    for _ in range(index):
        offset += 16 + struct.unpack_from("<Q", content, offset)[0]
    return offset + 100


def _read_before_second_shard(random, folders, content):
    path = folders.scratch / f"damaged-{random.getrandbits(64)}"
    if content is not None and not path.exists():
        path.write_bytes(content)
    return tf.data.TFRecordDataset([str(path), str(folders.data / "plain-1")]).map(parse)


def corrupt_record(random, folders):
    content, bad = bytearray((folders.data / "plain-0").read_bytes()), random.choice(FIRST)
    content[_inside_record(content, bad)] ^= 1
    rows = _read_before_second_shard(random, folders, content)
    return rows, [*FIRST[:bad], tf.errors.DataLossError, *FIRST[bad + 1 :], *SECOND]


def cut_file(random, folders):
    content, bad = (folders.data / "plain-0").read_bytes(), random.choice(FIRST[1:])
    rows = _read_before_second_shard(random, folders, content[: _inside_record(content, bad)])
    return rows, [*FIRST[:bad], tf.errors.DataLossError, *SECOND]


def missing_file(random, folders):
    return _read_before_second_shard(random, folders, None), [tf.errors.NotFoundError, *SECOND]


def raising_map(random, folders):
    bad = random.sample(range(ROWS), 3)

    def tokens(number):
        if number in bad:
            raise InjectedError
        return tokens_of(number)

    def row(number):
        return number, tf.ensure_shape(tf.numpy_function(tokens, [number], tf.int32), [None])

    rows = Dataset.range(ROWS).map(row, random.choice([None, 3]))
    return rows, [InjectedError if number in bad else number for number in range(ROWS)]


def raising_generator(random, folders):
    bad = random.randrange(1, ROWS)

    def rows():
        for number in range(bad):
            yield number, tokens_of(number)
        raise InjectedError

    return Dataset.from_generator(rows, output_signature=ROW), [*range(bad), InjectedError]


FAULTS = [corrupt_record, cut_file, missing_file, raising_map, raising_generator]
