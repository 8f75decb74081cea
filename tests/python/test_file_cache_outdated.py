"""What makes a file cache outdated, and when its old files go."""

import os

import numpy as np
import pytest

import feedline as tf
from cache_folders import entries, numbers, wait_until_unused

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)


def test_a_changed_pipeline_is_rebuilt(tmp_path):
    def table(value):
        keys = tf.lookup.KeyValueTensorInitializer(np.arange(3), np.array([0, value, 0]))
        lookup = tf.lookup.StaticHashTable(keys, -1)
        return Dataset.range(3).map(lookup.lookup)

    def python(value):
        return Dataset.range(3).map(lambda x: tf.numpy_function(lambda y: y * value, [x], tf.int64))

    def generator(value):
        return Dataset.from_generator(lambda: [0, value], output_signature=INT)

    for make in (
        lambda value: Dataset.range(3).map(lambda x: x * value),
        lambda value: Dataset.from_tensor_slices([0, value]),
        lambda value: Dataset.range(0, 9, value),
        table,
        python,
        generator,
    ):
        for value in (2, 3, 2):
            assert numbers(make(value).cache(tmp_path / "c"))[1] == value
            wait_until_unused(tmp_path)
        assert len(entries(tmp_path / "c.feedline")) == 1


def test_every_byte_of_a_large_array_counts(tmp_path):
    with open(tmp_path / "array", "wb") as file:
        file.truncate(257 << 20)

    def fingerprint():
        array = np.memmap(tmp_path / "array", np.uint8, "r").reshape(257, -1)
        return int(Dataset.from_tensor_slices(array).fingerprint())

    before = fingerprint()
    with open(tmp_path / "array", "r+b") as file:
        file.seek(500_000)
        file.write(b"x")
    assert fingerprint() != before


def read_all(names):
    return names.map(tf.io.read_file)


def lines_of(names):
    return names.interleave(tf.data.TextLineDataset, 2)


def python_lines(names):
    with pytest.warns(tf.errors.SlowPathWarning):
        return names.flat_map(lambda name: tf.data.TextLineDataset(name.numpy().decode()))


def after_a_warm_cache(names, filename=""):
    ds = read_all(names).cache(filename)
    list(ds)
    return ds.map(lambda x: x)


@pytest.mark.parametrize(
    "read",
    [
        read_all,
        lines_of,
        python_lines,
        lambda names: read_all(names).batch(2).unbatch(),
        after_a_warm_cache,
        lambda names: after_a_warm_cache(names, "above"),
    ],
)
@pytest.mark.parametrize("listed", [False, True])
def test_a_changed_source_is_rebuilt(tmp_path, monkeypatch, read, listed):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list").write_text("a\nb\n")
    for name in "ab":
        (tmp_path / name).write_text(f"old {name}")

    def make():
        names = (
            tf.data.TextLineDataset("list") if listed else Dataset.from_tensor_slices(["a", "b"])
        )
        return read(names).cache("c")

    assert list(make().as_numpy_iterator()) == [b"old a", b"old b"]
    assert "complete in" in make().explain().splitlines()[-1]
    before = os.stat("b")
    (tmp_path / "b").write_text("new b")
    os.utime("b", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(make().as_numpy_iterator()) == [b"old a", b"new b"]


def test_each_iterator_checks_the_sources(tmp_path):
    source = tmp_path / "lines"
    source.write_text("a\nb\n")
    ds = tf.data.TextLineDataset(str(source)).cache(tmp_path / "c")
    indexed = ds.indexed()
    warm = tf.data.TextLineDataset(str(source)).cache(tmp_path / "c")
    source.write_text("a\nb\nc\n")
    assert len(list(ds)) == 3
    for with_length in (indexed, warm):
        with pytest.raises(tf.errors.FailedPreconditionError, match=r"had 2 elements.*has changed"):
            list(with_length)


@pytest.mark.filterwarnings("ignore::feedline.errors.SlowPathWarning")
@pytest.mark.parametrize("by", ["map", "generator", "load"])
def test_what_python_code_reads_is_a_source(tmp_path, by):
    path = str(tmp_path / "source")
    names = Dataset.from_tensors(path)

    def lines():
        yield from tf.data.TextLineDataset(path)

    def make():
        if by == "map":
            return names.map(lambda name: tf.io.read_file(name).numpy())
        if by == "load":
            return names.flat_map(lambda name: Dataset.load(name))
        ds = Dataset.from_generator(lines, output_signature=tf.TensorSpec([], tf.string))
        return ds.map(lambda line: line.numpy())

    for text in (b"old", b"new"):
        if by == "load":
            Dataset.from_tensors(text).save(path)
        else:
            (tmp_path / "source").write_bytes(text)
        assert list(make().cache(tmp_path / "c").as_numpy_iterator()) == [text]


def test_a_file_that_was_missing_counts_as_a_source(tmp_path):
    names = Dataset.from_tensor_slices([str(tmp_path / "late")])
    ds = read_all(names).ignore_errors().cache(tmp_path / "c")
    assert list(ds) == []
    (tmp_path / "late").write_text("here")
    assert list(ds.as_numpy_iterator()) == [b"here"]


def test_outdated_folders_go_when_nobody_uses_them(tmp_path):
    def make(length, store=Dataset.cache):
        return store(Dataset.range(length), tmp_path / "c")

    root = tmp_path / "c.feedline"
    numbers(make(5))
    (old,) = entries(root)
    for stranger in (root / "notes", old / "chunk-notes", tmp_path / "c"):
        stranger.write_text("mine")
    for length in (6, 7, 8):
        wait_until_unused(root)
        numbers(make(length).take(1))
    assert len(entries(root)) == 2
    wait_until_unused(root)
    in_use = make(9)
    numbers(in_use.take(1))
    numbers(make(10))
    assert [path.name for path in old.iterdir()] == ["chunk-notes"]
    assert (root / "notes").exists()
    assert len(entries(root)) == 3

    (tmp_path / "c").unlink()
    for length in (5, 6):
        numbers(make(length, Dataset.snapshot))
    assert len(entries(tmp_path / "c")) == 2
