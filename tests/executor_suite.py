"""What must hold under every executor. A test module subclasses it, and gives `executor`."""

import os
import signal
import sys
import threading
import time
import traceback
import types

import cloudpickle
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tokenizers

import feedline as tf
from commands import tar

# As for a user's script: workers cannot import this module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)


def on(executor, dataset):
    options = tf.data.Options()
    options.executor = executor
    return dataset.with_options(options)


def in_python(dataset, function, dtype=tf.int64):
    def call(x):
        return tf.reshape(tf.numpy_function(function, [x], dtype), [])

    return dataset.map(call, num_parallel_calls=tf.data.AUTOTUNE)


def plain(elements):
    return [[np.asarray(leaf).tolist() for leaf in tf.nest.flatten(each)] for each in elements]


def tables_in(folder):
    """The numbers below 40, in each format that has columns."""
    numbers = range(40)
    pq.write_table(pa.table({"n": numbers}), folder / "parquet", row_group_size=7)
    tar(folder / "webdataset", {f"{number}.n": str(number).encode() for number in numbers})
    (folder / "jsonl").write_text("".join(f'{{"n": {number}}}\n' for number in numbers))
    (folder / "csv").write_text("n,m\n" + "".join(f"{number},0\n" for number in numbers))
    names = ("parquet", "webdataset", "jsonl", "csv")
    return [getattr(tf.datasets, name)(str(folder / name)) for name in names]


def every_stage(folder):
    """One pipeline with a branch for each kind of stage, since starting workers takes time."""
    tf.random.set_seed(1)
    with tf.io.TFRecordWriter(folder / "records") as writer:
        for number in range(40):
            writer.write(str(number))
    (folder / "lines").write_text("".join(f"{number}\n" for number in range(40)))
    if not (folder / "saved").exists():
        Dataset.range(40).save(str(folder / "saved"))
    offset, lock = 7, threading.Lock()  # A lock cannot be sent.
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["1"], [5]), 0)

    def counting():
        with lock:
            numbers = range(40)
        yield from numbers

    def parsed(texts):
        return texts.map(lambda text: tf.strings.to_number(text, tf.int64))

    base = Dataset.range(40).map(lambda i: i + tf.random.uniform([], 0, 9, tf.int64))
    rows = base.map(lambda i: tf.range(i % 5 + 1))
    records = tf.data.TFRecordDataset(str(folder / "records"))
    lines = tf.data.TextLineDataset(str(folder / "lines"))
    columns = [each.shuffle(5).map(lambda row: row["n"]) for each in tables_in(folder)]
    vocabulary = {str(number): 2 * number for number in range(40)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "0"))
    branches = [
        *(parsed(each) if each.element_spec.dtype == tf.string else each for each in columns),
        lines.apply(tf.text.tokenize(tokenizer)),
        base.snapshot(str(folder / "snapshot")),
        base.filter(lambda i: i > 2).cache(str(folder / "stream")).indexed().global_shuffle(),
        base.apply(tf.data.experimental.assert_cardinality(40)).prefetch(2),
        base.rejection_resample(lambda i: tf.cast(i % 2, tf.int32), [0.3, 0.7]),
        Dataset.choose_from_datasets([base, base.skip(3)], Dataset.range(2).repeat(20)),
        tf.data.experimental.from_list([3, 1, 2]),
        in_python(base, lambda i: i + offset),
        base.map(lambda i: tf.numpy_function(lambda i: (lock, i)[1], [i], tf.int64)),
        base.map(lambda i: table.lookup(tf.strings.as_string(i % 2))),
        base.shuffle(9).skip(2).shard(2, 1),
        base.global_shuffle().enumerate(),
        base.filter(lambda i: i % 3 > 0),
        base.map(lambda i: tf.gather(tf.range(2), i % 3)).ignore_errors(),
        base.batch(3).unbatch().concatenate(base),
        base.batch(3).rebatch(4),
        base.scan(np.int64(0), lambda total, i: (total + i, total)).take_while(lambda i: i < 200),
        base.unique(),
        base.window(3, 1).flat_map(lambda window: window.batch(3)),
        base.group_by_window(lambda i: i % 2, lambda _, group: group.batch(2), 2),
        base.interleave(lambda i: Dataset.range(i % 3).map(lambda j: j * i), 2),
        base.cache(),
        base.filter(lambda i: i > 2).cache(),
        base.cache(str(folder / "cache")),
        base.split([0.5, 0.5])[1],
        rows.padded_batch(3),
        rows.ragged_batch(3).map(lambda batch: batch.row_lengths()),
        rows.bucket_by_sequence_length(tf.size, [3], [2, 2]),
        rows.pack(6),
        Dataset.sample_from_datasets([base, Dataset.random().take(9)]),
        Dataset.from_tensor_slices(np.arange(40 * 20000).reshape(40, -1)).map(tf.reduce_sum),
        Dataset.from_generator(counting, output_signature=INT).shuffle(5),
        Dataset.from_indexable(list(range(40))),
        Dataset.load(str(folder / "saved")),
        parsed(records.shuffle(9)),
        parsed(records.global_shuffle()),
        parsed(lines),
    ]

    def summary(*element):
        leaves = [tf.cast(leaf, tf.float64) for leaf in tf.nest.flatten(element)]
        return sum(tf.reduce_sum(leaf * leaf + 1) for leaf in leaves)

    zipped = Dataset.zip(*(each.map(summary).repeat() for each in branches))
    return zipped.take(50).batch(4).distribute(2, 0, remainder="pad")


class Unusual(Exception):
    def __init__(self, number, unit):
        super().__init__(f"{number} {unit}")
        self.number = number


def is_gone(pid):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


class ExecutorSuite:
    executor = None  # Called with the number of workers, and `timeout`.

    def test_every_stage_gives_the_same_bytes_and_resumes(self, tmp_path):
        (tmp_path / "again").mkdir()
        expected = plain(every_stage(tmp_path / "again"))
        local = every_stage(tmp_path)
        remote = on(self.executor(2), local)

        def resumed(dataset, state):
            iterator = iter(dataset)
            iterator.load_state_dict(state)
            return iterator

        first = iter(remote)
        got, states = zip(*((element, first.state_dict()) for element in first), strict=True)
        assert plain(got) == expected
        for step, state in enumerate(states, 1):
            assert plain(resumed(local, state)) == expected[step:]
        assert plain(resumed(remote, states[4])) == expected[5:]
        with resumed(local, states[0]) as on_threads:
            next(on_threads)
            state = on_threads.state_dict()
        assert plain(resumed(remote, state)) == expected[2:]

    def test_work_is_done_elsewhere_and_closing_ends_the_workers(self):
        where = in_python(Dataset.range(4), lambda _: time.sleep(0.01) or os.getpid())
        iterator = iter(on(self.executor(2), where.filter(lambda pid: pid > 0).repeat()))
        pids = set()
        while len(pids) < 2:
            pids.add(int(next(iterator)))
        assert os.getpid() not in pids
        iterator.close()
        assert all(map(is_gone, pids))

    def test_errors_keep_their_place_type_and_traceback(self):
        def check(i):
            if i == 1:
                raise Unusual(3, "apples")
            return i

        checked = in_python(Dataset.range(4), check).map(lambda i: tf.gather([5, 6, 7], i))
        iterator = iter(on(self.executor(1), checked))
        assert int(next(iterator)) == 5
        with pytest.raises(Unusual, match="3 apples") as caught:
            next(iterator)
        assert caught.value.number == 3
        assert 'raise Unusual(3, "apples")' in "".join(traceback.format_tb(caught.tb))
        assert int(next(iterator)) == 7
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"map#2.*value 3 of range#0"):
            next(iterator)

    def test_a_worker_that_dies_or_hangs_changes_no_byte(self, tmp_path):
        def unreliable(i):
            mishap = {20: signal.SIGKILL, 40: signal.SIGSTOP}.get(int(i))
            if mishap and not (mark := tmp_path / str(i)).exists():
                mark.touch()
                os.kill(os.getpid(), mishap)
            return i * 3

        batches = in_python(Dataset.range(60), unreliable).batch(4)
        got = np.concatenate(list(on(self.executor(2, timeout=2), batches).as_numpy_iterator()))
        assert got.tolist() == list(range(0, 180, 3))
        assert sorted(path.name for path in tmp_path.iterdir()) == ["20", "40"]

    def test_an_element_that_kills_every_worker_is_named(self):
        deadly = in_python(Dataset.range(6), lambda i: os._exit(3) if i == 3 else i)
        iterator = on(self.executor(2), deadly.batch(2)).as_numpy_iterator()
        assert next(iterator).tolist() == [0, 1]
        with pytest.raises(RuntimeError, match=r"3 workers in a row.*\(at value 3 of range#0\)"):
            next(iterator)
        assert next(iterator).tolist() == [4, 5]

    @pytest.mark.parametrize("inside", [False, True])
    def test_a_missing_module_is_found_before_the_first_element(self, monkeypatch, inside):
        module = types.ModuleType("only_here")
        module.__file__ = "only_here.py"
        monkeypatch.setitem(sys.modules, "only_here", module)

        def imports_late(i):
            import only_here  # noqa: F401

            return i

        late = in_python(Dataset.range(2), imports_late if inside else lambda i: (module, i)[1])
        dataset = on(self.executor(1), Dataset.range(2).concatenate(late).ignore_errors())
        with pytest.raises(RuntimeError, match=r"worker 0: map#2\(call\) .*'only_here'"):
            next(iter(dataset))

    def test_so_is_another_version(self, monkeypatch):
        monkeypatch.setattr(tf, "__version__", "99.0")
        with pytest.raises(RuntimeError, match=r"worker 0: it has Feedline .*the pipeline has 99"):
            next(iter(on(self.executor(1), Dataset.range(2))))
