"""Filling, resuming and repairing a file cache, within one process."""

import json
import os
import shutil

import pytest

import feedline as tf
from cache_folders import entries, numbers, wait_until_unused

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)
KINDS = ["indexable", "stream"]


def native(kind, dataset):
    return dataset if kind == "indexable" else dataset.filter(lambda *_: True)


def counting(kind, calls, length=20, failing=()):
    """Squares, from Python code that notes its calls."""

    def square(x):
        calls.append(int(x))
        if int(x) in failing:
            raise ValueError(f"no {x}")
        return x * x

    def call(x):
        return tf.ensure_shape(tf.numpy_function(square, [x], tf.int64), [])

    return Dataset.range(length).map(call, num_parallel_calls=1 if kind == "indexable" else None)


def squares(length=20):
    return [x * x for x in range(length)]


def chunks(folder):
    return sorted(folder.rglob("chunk-*"))


@pytest.mark.parametrize("compression", [None, "ZSTD"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_take_is_kept_and_completed(tmp_path, kind, compression):
    calls = []

    def make():
        return counting(kind, calls).cache(tmp_path / "c", version=1, compression=compression)

    assert numbers(make().take(7)) == squares(7)
    assert numbers(make().take(3)) == squares(3)
    assert numbers(make()) == squares()
    assert numbers(make().repeat(2)) == squares() * 2
    assert sorted(calls) == list(range(20))
    assert len(make()) == 20
    assert "complete in" in make().explain()


def test_a_shuffled_take_keeps_just_what_it_computed(tmp_path):
    calls = []

    def make():
        return counting("indexable", calls, 200).cache(tmp_path / "c", version=1)

    numbers(make().global_shuffle().take(50))
    assert len(calls) == 50
    assert numbers(make()) == squares(200)
    assert sorted(calls) == list(range(200))


@pytest.mark.parametrize("kind", KINDS)
def test_two_iterators_fill_one_cache(tmp_path, kind):
    def make():
        return native(kind, Dataset.range(3000).map(lambda x: x * x)).cache(tmp_path / "c")

    shared = make()
    idle = iter(make())
    next(idle)
    for others in zip(shared, shared, make(), squares(3000), strict=True):
        assert len({int(x) for x in others}) == 1
    assert [int(x) for x in idle] == squares(3000)[1:]
    assert sum(path.stat().st_size for path in chunks(tmp_path)) < 3000 * 10 * 1.2


def test_an_unfinished_generator_starts_afresh(tmp_path):
    starts = []

    def generate():
        starts.append(None)
        yield from range(len(starts) * 100, len(starts) * 100 + 5)

    def make():
        ds = Dataset.from_generator(generate, output_signature=INT)
        return ds.cache(tmp_path / "c", version=1)

    first, later = make(), make()
    assert numbers(first.take(2)) == [100, 101]
    assert chunks(tmp_path) == []
    assert numbers(first) == numbers(first) == numbers(later) == [200, 201, 202, 203, 204]
    assert len(make()) == 5
    assert len(starts) == 2
    del first, later
    wait_until_unused(tmp_path)
    assert len(entries(tmp_path / "c.feedline")) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_errors_are_not_cached(tmp_path, kind):
    calls, failing = [], {5}

    def make():
        return counting(kind, calls, failing=failing).cache(tmp_path / "c", version=1)

    ds = make()
    with pytest.raises(ValueError, match="no 5"):
        numbers(ds)
    assert numbers(ds.ignore_errors().repeat(2)) == [x for x in squares() if x != 25] * 2
    failing.clear()
    assert numbers(ds) == squares()
    calls.clear()
    assert numbers(make()) == squares()
    assert calls == []
    del ds
    wait_until_unused(tmp_path)
    assert len(entries(tmp_path / "c.feedline")) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_state_passes_between_cold_and_warm(tmp_path, kind):
    def make():
        ds = native(
            kind, Dataset.range(60).map(lambda x: x + tf.random.uniform([], 0, 9, tf.int64))
        )
        return ds.cache(tmp_path / "c").skip(3).repeat(2).shuffle(10).batch(4)

    def rest(iterator):
        return [batch.tolist() for batch in iterator]

    for is_cold in (True, False):
        first = make().as_numpy_iterator()
        for _ in range(5):
            next(first)
        state = json.dumps(first.state_dict())
        expected = rest(first)
        if not is_cold:
            shutil.rmtree(tmp_path / "c.feedline")
        second = make().as_numpy_iterator()
        second.load_state_dict(json.loads(state))
        assert rest(second) == expected


def test_unseeded_stages_take_the_seeds_of_the_cache(tmp_path):
    def make():
        order = Dataset.range(100).shuffle(100, reshuffle_each_iteration=False)
        return order.take(60).cache(tmp_path / "c"), order.skip(60)

    begun = numbers(make()[0].take(10))
    train, test = make()
    assert numbers(train)[:10] == begun
    assert sorted(numbers(train) + numbers(test)) == list(range(100))
    tf.random.set_seed(1)
    assert numbers(make()[0]) != numbers(train)


def test_indexing_a_stream_completes_it(tmp_path):
    calls = []
    ds = counting("stream", calls).cache(tmp_path / "c", version=1)
    shuffled = ds.map(lambda x: x + 1).global_shuffle(seed=1)
    assert (len(shuffled), len(calls)) == (20, 20)
    assert sorted(numbers(shuffled)) == [x + 1 for x in squares()] != numbers(shuffled)
    assert numbers(ds.indexed().skip(18)) == squares()[18:]
    assert len(calls) == 20
    with pytest.raises(ValueError, match="no 5"):
        counting("stream", [], failing={5}).cache(tmp_path / "d", version=1).indexed()


def test_skip_reads_nothing(tmp_path):
    def make():
        return native("stream", Dataset.range(20)).cache(tmp_path / "c")

    numbers(make().take(10))
    numbers(make())
    ds = make()
    first = chunks(tmp_path)[0]
    first.write_bytes(b"")
    assert numbers(ds.skip(10)) == list(range(10, 20))
    assert first.exists()  # Reading it would have replaced it.


def test_an_indexed_cache_resumes_on_an_empty_disk(tmp_path):
    def make(name):
        return Dataset.range(30).shuffle(9).cache(tmp_path / name).global_shuffle()

    it = make("first").as_numpy_iterator()
    next(it)
    resumed = make("second").as_numpy_iterator()
    resumed.load_state_dict(it.state_dict())
    assert list(resumed) == list(it)


@pytest.mark.parametrize(
    "then",
    [
        lambda ds: ds,
        lambda ds: ds.take(90),
        lambda ds: ds.indexed(),
        lambda ds: ds.global_shuffle(),
        lambda ds: ds.apply(tf.data.experimental.assert_cardinality(100)),
    ],
)
def test_a_split_is_the_same_cold_and_warm(tmp_path, then):
    def held_out():
        ds = native("stream", Dataset.range(100)).cache(tmp_path / "c")
        part = then(ds).split([0.8, 0.2])[1]
        numbers(ds)
        return sorted(numbers(part))

    assert held_out() == held_out()


def test_a_cache_that_was_removed_is_filled_again(tmp_path):
    ds = Dataset.range(5).shuffle(5).cache(tmp_path / "c")
    expected = numbers(ds)
    shutil.rmtree(tmp_path / "c.feedline")
    assert numbers(ds) == expected
    assert len(chunks(tmp_path)) == 1


# Damage.


@pytest.mark.parametrize("kind", KINDS)
def test_any_damaged_file_is_made_again(tmp_path, kind):
    (tmp_path / "source").write_text("abc")

    def make():
        ds = Dataset.range(30).map(lambda x: (x, tf.io.read_file(str(tmp_path / "source"))))
        return native(kind, ds).cache(tmp_path / "c", compression="ZSTD")

    harms = [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1] + bytes([data[-1] ^ 1]),
        lambda data: data[:9] + bytes([data[9] ^ 1]) + data[10:],
        lambda data: b"",
        None,
    ]
    for harm in harms:
        for name in ("chunk-0", "chunk-1", "sources-0", "length", "resume"):
            shutil.rmtree(tmp_path / "c.feedline", ignore_errors=True)
            for count in (10, 20) if name == "resume" else (10, 20, 31):
                list(make().take(count))
            for path in tmp_path.rglob(name):
                data = path.read_bytes()
                path.unlink()
                if harm:
                    path.write_bytes(harm(data))
            assert list(make().as_numpy_iterator()) == [(x, b"abc") for x in range(30)]
            assert "complete in" in make().explain()


def test_a_damaged_chunk_of_a_generator_is_an_error_once(tmp_path):
    def make():
        return Dataset.from_generator(lambda: range(9), output_signature=INT).cache(tmp_path / "c")

    numbers(make())
    (chunk,) = chunks(tmp_path)
    chunk.write_bytes(chunk.read_bytes()[:-1] + b"x")
    ds = make()
    with pytest.raises(tf.errors.DataLossError, match=f"{chunk}.*checksum"):
        numbers(ds)
    assert numbers(ds) == numbers(make()) == list(range(9))


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (
            lambda ds, path: ds.cache(path / "file" / "c"),
            tf.errors.NotFoundError,
            "cache: .*file/c",
        ),
        (lambda ds, path: ds.cache("gs://b/c"), tf.errors.UnimplementedError, "cache: .*URL"),
        (lambda ds, path: ds.cache(3), TypeError, "cache: expected a path"),
        (lambda ds, path: ds.cache(path / "c", version=[]), TypeError, "version must be"),
        (lambda ds, path: ds.snapshot(path, "LZ4"), ValueError, "snapshot: compression"),
        (lambda ds, path: ds.snapshot(""), ValueError, "snapshot: the path is empty"),
        (
            lambda ds, path: ds.flat_map(lambda x: Dataset.range(x).cache(path / "c")),
            ValueError,
            "depends on the element",
        ),
    ],
)
def test_bad_arguments(tmp_path, action, error, message):
    (tmp_path / "file").write_text("")
    with pytest.raises(error, match=message):
        action(Dataset.range(3), tmp_path)


def test_an_idle_cache_holds_no_descriptor(tmp_path):
    before = len(os.listdir("/proc/self/fd"))
    ds = native("stream", Dataset.range(9)).cache(tmp_path / "c")
    for count in (3, 10, 10):
        numbers(ds.take(count))
    assert len(os.listdir("/proc/self/fd")) <= before
