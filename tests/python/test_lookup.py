"""Vocabulary files, and tables in pipelines. The oracle tests compare results with TensorFlow."""

import gzip
import pickle

import numpy as np
import pytest

import feedline as tf

WORDS = ["[PAD]", "the", "größe", "日本", '"', "#", "a,b"]
TEXT = "\n".join(WORDS) + "\n"
LINE, NUMBER = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER


@pytest.fixture
def read(tmp_path):
    def read(content, key=(tf.string, LINE), value=(tf.int64, NUMBER), **options):
        (path := tmp_path / "words.txt").write_bytes(content)
        initializer = tf.lookup.TextFileInitializer(path, *key, *value, **options)
        return tf.lookup.StaticHashTable(initializer, -1)

    return read


def table_of(words):
    initializer = tf.lookup.KeyValueTensorInitializer(words, np.arange(len(words)), tf.string)
    return tf.lookup.StaticHashTable(initializer, -1)


SAVED = {
    "plain": TEXT.encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "crcrlf": TEXT.replace("\n", "\r\r\n").encode(),
    "no last end": TEXT[:-1].encode(),
    "empty last lines": (TEXT + "\n\r\n").encode(),
    "notepad unicode": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "unmarked utf-16": TEXT.encode("utf-16-be"),
    "gzip": gzip.compress(TEXT.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_vocabulary_as_people_save_it(read, form):
    table = read(SAVED[form])
    assert table.lookup([*WORDS, ""]).numpy().tolist() == [*range(len(WORDS)), -1]
    assert table.size() == len(WORDS)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "words.txt' has no entries"),
        (b"a\n\nb\n", {}, "words.txt', line 2: it is empty"),
        (b"a\rb\r", {}, "words.txt.*carriage return alone"),
        (b"a\nb\na\n", {}, "'a' has different values in entries 1 and 3"),
        (b"a\nb\n", {"vocab_size": 3}, "vocab_size is 3, but .* has 2 lines"),
        (b"a\t1\nb 2\n", {"value": (tf.int64, 1)}, r"line 2: 'b 2' has no field 1 .* '\\t'"),
        (b"word\tid\na\t1\n", {"value": (tf.int64, 1)}, "line 1: 'id' is not a valid int64"),
        (b"a\n", {"delimiter": ", "}, "delimiter must be one byte"),
        (b"a\n", {"value": (tf.int32, NUMBER)}, "value_dtype must be int64"),
        (b"a\n", {"key": (tf.string, -3)}, "key_index"),
        (b"1\n", {"value": (tf.int64, 0), "value_index_offset": 1}, "value_index_offset"),
        ("ab\n".encode("utf-16") + b"\x00\xd8a\x00", {}, "words.txt"),
    ],
)
def test_a_fault_in_a_vocabulary_is_named(read, content, options, message):
    with pytest.raises(tf.errors.OpError, match=message):
        read(content, **options)


def test_a_missing_vocabulary(tmp_path):
    initializer = tf.lookup.TextFileInitializer(tmp_path / "no", tf.string, LINE, tf.int64, NUMBER)
    with pytest.raises(FileNotFoundError, match=str(tmp_path)):
        tf.lookup.StaticHashTable(initializer, -1)


@pytest.mark.parametrize("size", [0, 1, 2, 33, 20_000])
def test_every_key_is_found_and_no_other(size):
    words = [f"w{i}" for i in range(2 * size + 1)]
    found = table_of(words[:size]).lookup(words).numpy()
    assert found.tolist() == [*range(size), *[-1] * (size + 1)]


def test_a_table_does_not_change_with_its_arrays():
    keys, values = tf.constant([1, 2]), tf.constant([10, 20])
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), 0)
    for tensor in (keys, values, *table.export()):
        tensor.numpy()[:] = 7
    assert pickle.loads(pickle.dumps(table))[[1, 2, 7]].numpy().tolist() == [10, 20, 0]


def test_a_table_may_be_made_in_a_traced_function():
    options = tf.data.Options()
    options.require_native = True
    lines = tf.data.Dataset.from_tensor_slices(["b a", "c"]).with_options(options)
    ids = lines.map(lambda line: table_of(["a", "b"])[tf.strings.split(line)])
    assert [row.tolist() for row in ids.as_numpy_iterator()] == [[1, 0], [-1]]


def test_a_state_is_refused_once_the_vocabulary_changes():
    def iterator(words):
        lines = tf.data.Dataset.from_tensor_slices(["a", "b"])
        return lines.map(table_of(words).lookup).as_numpy_iterator()

    first = iterator(["a", "b"])
    next(first)
    same = iterator(["a", "b"])
    same.load_state_dict(first.state_dict())
    assert list(same) == [1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="another pipeline"):
        iterator(["b", "a"]).load_state_dict(first.state_dict())


def test_every_byte_of_a_key_counts():
    keys = [b"\0" * size for size in range(40)]
    keys += [key[:i] + b"\1" + key[i + 1 :] for key in keys for i in range(len(key))]
    tensor = tf.constant(keys)
    entries = tf.lookup.KeyValueTensorInitializer(tensor, np.arange(len(keys)))
    found = tf.lookup.StaticHashTable(entries, -1).lookup(tensor)
    assert found.numpy().tolist() == list(range(len(keys)))


def test_words_and_keys_of_every_length_and_byte():
    random = np.random.default_rng(0)
    alphabet = np.array([*b" \t\n\v\f\r" * 4, *range(256)], np.uint8)
    lines = [random.choice(alphabet, size).tobytes() for size in [*range(200), 5000]]
    lines += [b"x" * size for size in (63, 64, 65, 128)]
    words = sorted({word for line in lines[::2] for word in line.split()})
    numbers = {word: number for number, word in enumerate(words)}
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(words, np.arange(len(words))), -1
    )
    for line in lines:
        pieces = tf.strings.split(line)
        assert pieces.numpy().tolist() == line.split()
        assert table.lookup(pieces).numpy().tolist() == [numbers.get(w, -1) for w in line.split()]
