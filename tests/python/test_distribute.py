"""`distribute`, with every replica in this process. tests/integrations has process groups."""

import itertools
import json
from urllib.error import URLError

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
errors = tf.errors


def steps(dataset, count, **how):
    """For each step, what each replica got."""
    how.setdefault("remainder", "pad")
    each = [
        list(dataset.distribute(count, rank, **how).as_numpy_iterator()) for rank in range(count)
    ]
    return list(zip(*each, strict=True))


def joined(step):
    masks = np.concatenate([mask for _, mask in step])
    return tf.nest.map_structure(lambda *rows: np.concatenate(rows)[masks], *(b for b, _ in step))


def plain(nest):
    return tf.nest.map_structure(lambda x: (x.dtype.name, x.shape, x.tolist()), nest)


def noisy(count=23):
    rows = Dataset.range(count).shuffle(7)
    return rows.map(lambda i: {"id": i, "x": tf.random.normal([2]), "s": tf.strings.as_string(i)})


def lengths():
    return Dataset.range(23).shuffle(5).map(lambda i: tf.range(i % 7 + 1))


PIPELINES = {
    "batch": lambda: noisy().batch(6),
    "stream": lambda: noisy().filter(lambda row: row["id"] % 5 > 0).batch(6).prefetch(2),
    "epochs": lambda: noisy().batch(6).repeat(2).shuffle(3),
    "map_after": lambda: noisy().batch(6).map(lambda b: b["x"] - tf.reduce_mean(b["x"])),
    "doubling_map": lambda: noisy().batch(6).map(lambda b: tf.concat([b["x"], -b["x"]], 0)),
    "python_after": lambda: (
        noisy().batch(6).map(lambda b: tf.numpy_function(np.cumsum, [b["id"]], tf.int64))
    ),
    "cached": lambda: noisy().batch(6).cache(),
    "zip": lambda: Dataset.zip(noisy().batch(6), noisy().batch(6)),
    "padded": lambda: lengths().padded_batch(6),
    "padded_to_a_shape": lambda: lengths().padded_batch(6, [7]),
    "buckets": lambda: lengths().bucket_by_sequence_length(tf.size, [4], [6, 3]),
    "rebatch": lambda: noisy().batch(4).rebatch(6),
    "inner": lambda: Dataset.range(3).flat_map(lambda i: Dataset.range(i, 8).batch(6)),
}


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("name", PIPELINES)
def test_the_rows_joined_are_the_undistributed_batch(name, optimize):
    tf.random.set_seed(1)
    options = tf.data.Options()
    options.optimize = optimize
    dataset = PIPELINES[name]().with_options(options)
    wanted = list(dataset.as_numpy_iterator(epoch=0))
    for count in (1, 2, 4, 7):
        assert [plain(joined(step)) for step in steps(dataset, count)] == list(map(plain, wanted))

    full = {"doubling_map": [12], "buckets": [6, 3]}.get(name, [6])
    kept = [plain(batch) for batch in wanted if len(tf.nest.flatten(batch)[0]) in full]
    dropping = steps(dataset, 3, remainder="drop")
    concatenate = lambda *rows: np.concatenate(rows)  # noqa: E731
    assert [plain(tf.nest.map_structure(concatenate, *step)) for step in dropping] == kept
    assert dataset.distribute(3, 0, remainder="drop").cardinality() in (-2, len(kept))


@pytest.mark.parametrize("count", [1, 3, 4])
def test_evaluation_counts_each_example_once(count):
    got = [each for step in steps(Dataset.range(10).batch(4), count) for each in step]
    assert {ids.shape for ids, _ in got} == {(-(-4 // count),)}
    assert sum(mask.sum() for _, mask in got) == 10
    assert sum(ids[mask].sum() for ids, mask in got) == 45


def test_ragged_and_sparse_batches():
    rows = Dataset.range(5).map(tf.range).ragged_batch(3)
    got = list(rows.distribute(2, 1, remainder="pad"))
    assert [(batch.to_list(), mask.numpy().tolist()) for batch, mask in got] == [
        ([[0, 1], [0, 1]], [True, False]),
        ([[0, 1, 2], [0, 1, 2]], [False, False]),
    ]
    sparse = tf.SparseTensor([[0, 1], [3, 0]], [5, 6], [4, 2])
    (last,) = Dataset.from_tensor_slices(sparse).batch(4).distribute(2, 1, remainder="drop")
    assert tf.sparse.to_dense(last).numpy().tolist() == [[0, 0], [6, 0]]


def test_a_replica_computes_only_its_own_rows():
    seen = []
    note = lambda i: tf.numpy_function(lambda i: seen.append(int(i)) or i, [i], tf.int64)  # noqa: E731
    batches = Dataset.range(16).map(note, num_parallel_calls=2).map(lambda i: tf.reshape(i, []))
    dataset = batches.batch(8).prefetch(1).distribute(4, 1, remainder="drop")
    assert [batch.numpy().tolist() for batch in dataset] == [[2, 3], [10, 11]]
    assert sorted(seen) == [2, 3, 10, 11]
    assert "replica 1 of 4 computes only its own rows" in dataset.explain()


def test_explain_says_what_is_repeated():
    def last_line(dataset):
        return dataset.distribute(2, 0, remainder="pad").explain().splitlines()[-1]

    assert "whole batch, since padded_batch" in last_line(PIPELINES["padded"]())
    assert "whole batch, since map" in last_line(PIPELINES["map_after"]())
    assert "work above filter is repeated on each replica" in last_line(PIPELINES["stream"]())


@pytest.mark.parametrize("name", ["batch", "stream", "epochs", "buckets"])
def test_a_state_resumes_at_another_count(name):
    tf.random.set_seed(1)
    wanted = [plain(joined(step)) for step in steps(PIPELINES[name](), 1)]
    original = PIPELINES[name]().distribute(8, 5, remainder="pad").as_numpy_iterator()
    tf.random.set_seed(None)
    for done in range(len(wanted) + 1):
        state = json.loads(json.dumps(original.state_dict()))
        rests = []
        for rank in range(6):
            resumed = PIPELINES[name]().distribute(6, rank, remainder="pad").as_numpy_iterator()
            resumed.load_state_dict(state)
            rests.append(list(resumed))
        assert [plain(joined(step)) for step in zip(*rests, strict=True)] == wanted[done:]
        next(original, None)


def test_it_counts_its_own_epochs():
    batches = Dataset.range(20).shuffle(20, seed=1).batch(20)
    dataset = batches.distribute(1, 0, remainder="drop")
    for epoch in range(3):
        next(iter(batches)), next(iter(batches))
        wanted = next(batches.as_numpy_iterator(epoch=epoch))
        assert next(dataset.as_numpy_iterator()).tolist() == wanted.tolist()


def test_with_no_group_an_order_needs_a_seed():
    def start(dataset):
        return next(iter(dataset.batch(2).distribute(2, 0, remainder="drop")))

    coin = lambda i: tf.random.uniform([]) < 0.9  # noqa: E731
    numbers = Dataset.range(99)
    for dataset, stage in [
        (numbers.shuffle(5), "shuffle#1"),
        (numbers.filter(coin), "filter#1"),
        (numbers.map(coin).filter(lambda kept: kept), "map#1"),
    ]:
        with pytest.raises(errors.FailedPreconditionError, match=f"{stage}.* has no seed"):
            start(dataset)
    start(numbers.shuffle(5, seed=1).map(coin))
    start(numbers.filter(lambda i: tf.random.uniform([], seed=1) < 0.9))


def test_the_place_comes_from_the_environment(monkeypatch):
    def own(*place):
        return next(
            Dataset.range(4).batch(4).distribute(*place, remainder="drop").as_numpy_iterator()
        )

    assert own().tolist() == [0, 1, 2, 3]
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ValueError, match="WORLD_SIZE and RANK must both be integers"):
        own()
    monkeypatch.setenv("RANK", "1")
    assert [own().tolist(), own(2).tolist(), own(1).tolist()] == [[2, 3], [2, 3], [0, 1, 2, 3]]
    with pytest.raises(ValueError, match="one of 2 processes, so give rank too"):
        own(4)


BATCHES = Dataset.range(10).batch(4)
SHARED = BATCHES.distribute(2, 0, remainder="pad")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: BATCHES.distribute(2, 2, remainder="pad"), r"rank must be in \[0, 2\)"),
        (lambda: BATCHES.distribute(0, remainder="pad"), "num_replicas must be from 1"),
        (lambda: BATCHES.distribute(3, 0, remainder="drop"), "4 does not divide among 3"),
        (lambda: BATCHES.distribute(remainder="keep"), "remainder must be 'pad' or 'drop'"),
        (lambda: BATCHES.distribute(remainder="pad", by="file"), "by must be 'batch' or 'source'"),
        (lambda: BATCHES.distribute(remainder="drop", mask_errors=True), "needs a mask"),
        (lambda: BATCHES.cache().distribute(remainder="pad", mask_errors=True), "after cache"),
        (
            lambda: BATCHES.map(lambda b: b[::-1]).distribute(remainder="pad", mask_errors=True),
            "after map",
        ),
        (lambda: BATCHES.unbatch().distribute(remainder="pad"), "call batch first"),
        (lambda: BATCHES.enumerate().distribute(remainder="pad"), "component 0 is a scalar"),
        (lambda: BATCHES.skip(1).distribute(remainder="pad", by="source"), "skip cannot come"),
        (lambda: Dataset.range(3).batch(4).repeat().distribute(remainder="drop"), "every batch"),
        (lambda: SHARED.distribute(remainder="pad"), "distributed already"),
        (lambda: SHARED.filter(lambda batch, mask: mask[0]), "cannot follow distribute"),
        (lambda: SHARED.cache(), "cache.* cannot follow distribute"),
        (lambda: Dataset.zip(SHARED, BATCHES.distribute(2, 1, remainder="pad")), "different ways"),
        (
            lambda: (
                Dataset.range(9).batch(2).distribute(2, 0, remainder="pad", by="source").repeat()
            ),
            "repeat cannot follow",
        ),
    ],
)
def test_what_is_refused(build, message):
    with pytest.raises(errors.InvalidArgumentError, match=message):
        build()


@pytest.fixture
def pictures(tmp_path):
    """Seven files. Number 2 is corrupt."""
    paths = [tmp_path / f"{number}.png" for number in range(7)]
    for number, path in enumerate(paths):
        pixels = tf.fill([1, 1, 1], tf.cast(number, tf.uint8))
        path.write_bytes(b"<html>" if number == 2 else tf.io.encode_png(pixels).numpy())
    return paths


def decoded(paths):
    files = Dataset.from_tensor_slices(list(map(str, paths)))
    return files.map(lambda path: tf.io.decode_png(tf.io.read_file(path), 1)[0, 0, 0])


def test_a_corrupt_image_is_masked_and_counted(pictures):
    def run(rank):
        dataset = decoded(pictures).batch(4)
        iterator = dataset.distribute(
            2, rank, remainder="pad", mask_errors=True
        ).as_numpy_iterator()
        got = [values[mask].tolist() for values, mask in iterator]
        return got, sum(stage["faults"] for stage in iterator.stats()["stages"])

    assert [run(0), run(1)] == [([[0, 1], [4, 5]], 0), ([[3], [6]], 1)]


@pytest.mark.parametrize("in_python", [False, True])
def test_ignore_errors_skips_bad_content_but_not_a_failure_to_read(pictures, in_python):
    def load(path):
        with open(path, "rb") as file:
            if (data := file.read()).startswith(b"<"):
                raise OSError("cannot identify image file")
        return tf.io.decode_png(data, 1)[0, 0, 0].numpy()

    paths = Dataset.from_tensor_slices(list(map(str, pictures)))
    loaded = paths.map(lambda path: tf.numpy_function(load, [path], tf.uint8))
    batches = (loaded if in_python else decoded(pictures)).ignore_errors().batch(4)
    assert [joined(step).tolist() for step in steps(batches, 2)] == [[0, 1, 3, 4], [5, 6]]
    pictures[0].unlink()
    assert len(list(batches)) == 2
    for rank in range(2):
        with pytest.raises(FileNotFoundError, match=r"0\.png"):
            list(batches.distribute(2, rank, remainder="pad"))


def test_a_missing_record_file_is_never_masked(tmp_path, write_records):
    there = write_records(tmp_path / "there", [b"a", b"b", b"c"])
    batches = tf.data.TFRecordDataset([str(there), str(tmp_path / "gone")]).batch(4)
    with pytest.raises(FileNotFoundError, match="gone"):
        list(batches.distribute(2, 0, remainder="pad", mask_errors=True))


# By source.


def text_files(folder, count):
    for file in range(count):
        (folder / f"{file}.txt").write_text("".join(f"{file * 10 + i}\n" for i in range(6)))
    return str(folder / "*.txt")


def numbers_in(lines):
    return lines.map(lambda line: tf.strings.to_number(line, tf.int64))


def first_pass(dataset, count, rank, length):
    own = dataset.repeat().batch(count).distribute(count, rank, remainder="drop", by="source")
    return sorted(int(row) for (row,) in itertools.islice(own, length))


@pytest.mark.parametrize(
    "read",
    [
        tf.data.TextLineDataset,
        lambda names: names.interleave(tf.data.TextLineDataset, 2),
        lambda names: names.flat_map(lambda name: tf.data.TextLineDataset(name).shuffle(3)),
    ],
)
def test_each_reads_its_own_files(tmp_path, read):
    dataset = numbers_in(read(Dataset.list_files(text_files(tmp_path, 4)))).shuffle(100)
    (tmp_path / "0.txt").unlink()
    assert first_pass(dataset, 2, 1, 12) == [*range(10, 16), *range(30, 36)]


def test_or_its_own_records_when_files_are_few(tmp_path):
    names = Dataset.list_files(text_files(tmp_path, 2), seed=1)
    dataset = numbers_in(tf.data.TextLineDataset(names)).shuffle(100)
    shares = [first_pass(dataset, 3, rank, 4) for rank in range(3)]
    assert sorted(itertools.chain(*shares)) == [*range(6), *range(10, 16)]


def test_a_stage_that_chooses_examples_sees_all_of_them():
    dataset = Dataset.range(100).shuffle(100, seed=1, reshuffle_each_iteration=False).skip(90)
    shares = [first_pass(dataset.map(lambda i: i + 0), 2, rank, 5) for rank in range(2)]
    assert sorted(itertools.chain(*shares)) == sorted(map(int, dataset))


def test_work_above_a_barrier_is_not_repeated():
    seen = []
    keep = lambda i: tf.numpy_function(lambda i: seen.append(int(i)) or i != 1, [i], tf.bool)  # noqa: E731
    assert first_pass(Dataset.range(8).filter(keep), 2, 1, 3) == [3, 5, 7]
    assert set(seen) == {1, 3, 5, 7}


def test_replicas_draw_apart():
    tf.random.set_seed(1)
    batches = Dataset.range(8).map(lambda i: tf.random.uniform([])).batch(8)
    ((first, second),) = steps(batches, 2, remainder="drop", by="source")
    assert len({*first, *second}) == 8


def test_an_empty_share_of_endless_data_is_an_error():
    batches = Dataset.range(8).filter(lambda i: i % 2 == 0).repeat().batch(2)
    with pytest.raises(errors.UnavailableError, match="share of the data is empty"):
        next(iter(batches.distribute(2, 1, remainder="pad", by="source")))


def test_agreeing_on_the_end_needs_a_group():
    batches = Dataset.range(17).batch(4)
    lengths = [len(batches.distribute(2, 1, remainder=r, by="source")) for r in ("pad", "drop")]
    assert lengths == [5, 4]
    with pytest.raises(errors.FailedPreconditionError, match="no process group of 2"):
        next(iter(batches.distribute(2, 1, remainder="pad", by="source")))


def test_by_source_a_state_belongs_to_one_replica():
    def start(count, rank):
        batches = Dataset.range(50).shuffle(9).repeat().batch(6)
        return batches.distribute(count, rank, remainder="drop", by="source").as_numpy_iterator()

    original, resumed = start(2, 1), start(2, 1)
    next(original)
    state = original.state_dict()
    resumed.load_state_dict(state | start(2, 0).state_dict())
    assert next(resumed).tolist() == next(original).tolist()
    for count, rank in [(3, 1), (2, 0)]:
        with pytest.raises(
            ValueError, match=f"replica 1 of 2, and this is replica {rank} of {count}"
        ):
            start(count, rank).load_state_dict(state)


def test_so_is_one_in_a_mix(tmp_path):
    (tmp_path / "rare").write_text("1\n")
    rare = numbers_in(tf.data.TextLineDataset(str(tmp_path / "rare")))
    mix = Dataset.sample_from_datasets([Dataset.range(9).repeat(), rare.repeat()], seed=1)
    with pytest.raises(errors.UnavailableError, match="share of the data is empty"):
        list(mix.batch(2).take(50).distribute(2, 1, remainder="pad", by="source", mask_errors=True))


def test_fewer_examples_than_replicas_go_round_when_repeated():
    batches = Dataset.range(3).repeat().batch(4).take(3)
    got = [
        np.concatenate(step).tolist() for step in steps(batches, 4, remainder="drop", by="source")
    ]
    assert got == [[0, 1, 2, 0], [1, 2, 0, 1], [2, 0, 1, 2]]


def test_an_endless_row_of_empty_files_is_a_stall(tmp_path):
    (tmp_path / "empty").touch()
    options = tf.data.Options()
    options.stall_timeout = 0.3
    lines = (
        Dataset.from_tensors(str(tmp_path / "empty")).repeat().interleave(tf.data.TextLineDataset)
    )
    with pytest.raises(errors.DeadlineExceededError, match="passes nothing on"):
        next(iter(lines.with_options(options)))


def wrapped(error):
    outer = RuntimeError("cannot fetch")
    outer.__cause__ = error
    return outer


@pytest.mark.parametrize("error", [URLError("reset"), MemoryError(), wrapped(TimeoutError())])
def test_what_one_replica_alone_may_meet_is_never_skipped(error):
    def fetch(i):
        raise error

    rows = Dataset.range(2).map(lambda i: tf.numpy_function(fetch, [i], tf.int64))
    with pytest.raises(type(error)):
        list(rows.ignore_errors().batch(2).distribute(2, 0, remainder="pad"))


def test_masking_hides_no_bug(capfd):
    def broken():
        yield 1
        raise TypeError("a bug")

    rows = Dataset.from_generator(broken, output_signature=tf.TensorSpec([], tf.int64))
    with pytest.raises(TypeError, match="a bug"):
        list(rows.batch(4).distribute(remainder="pad", mask_errors=True))
    failing = Dataset.range(8).map(lambda i: tf.gather([0], i + 1)).batch(4)
    assert len(list(failing.distribute(remainder="pad", mask_errors=True))) == 2
    assert capfd.readouterr().err.count("masked a whole batch") == 1


def test_the_feeds_still_see_a_mask_after_a_map():
    assert (
        SHARED.map(lambda batch, mask: (batch / 2, mask))
        .concatenate(SHARED.map(lambda batch, mask: (batch / 3, mask)))
        ._is_masked
    )
    assert not SHARED.map(lambda batch, mask: (batch, batch))._is_masked
