"""Every way in which a pipeline ends is quiet, prompt and complete."""

import gc
import signal
import subprocess
import threading
import time
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)


def test_exit_with_a_live_prefetching_generator(scripts):
    command = scripts.command("""
        def endless():
            try:
                while True:
                    yield 1
            finally:
                print("finally")
        ds = Dataset.from_generator(endless, output_signature=INT)
        it = iter(ds.batch(4).prefetch(tf.data.AUTOTUNE))
        next(it)
        print(time.time())
    """)

    def run(_):
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        ended, *rest = done.stdout.split()
        return done.returncode, done.stderr, rest, time.time() - float(ended) < 2

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(200))) == [(0, "", ["finally"], True)] * 200


@pytest.mark.parametrize(
    "pipeline",
    [
        "Dataset.counter().map(lambda x: x + 1).batch(8)",
        "Dataset.counter().map(slow, num_parallel_calls=4)",
        "Dataset.counter().map(slow).prefetch(4).cache().prefetch(2)",
        "Dataset.counter().map(lambda x: tf.py_function(nested, [x], tf.int64)).prefetch(2)",
    ],
)
def test_exit_while_a_daemon_thread_reads(scripts, pipeline):
    for _ in range(5):
        scripts.quiet(f"""
            def slow(x):
                return tf.numpy_function(lambda v: time.sleep(0.002) or v, [x], tf.int64)
            def nested(x):
                return sum(int(v) for v in Dataset.range(3).map(slow))
            started = threading.Event()
            def read():
                for _ in {pipeline}:
                    started.set()
            threading.Thread(target=read, daemon=True).start()
            started.wait()
        """)


def test_a_refilled_array_keeps_its_value_at_yield():
    def refill():
        array = np.zeros(3, np.int64)
        for i in range(100):
            array[:] = i
            yield array

    ds = Dataset.from_generator(refill, output_signature=tf.TensorSpec([3], tf.int64))
    assert [list(row) for row in ds.prefetch(16).as_numpy_iterator()] == [
        [i] * 3 for i in range(100)
    ]


def test_the_end_is_quiet_and_lasts(scripts):
    output = scripts.quiet("""
        it = iter(Dataset.range(3).map(lambda x: x + 1).prefetch(2))
        print([int(x) for x in it], [next(it, "end") for _ in range(3)])
    """)
    assert output == "[1, 2, 3] ['end', 'end', 'end']\n"


@pytest.mark.parametrize(
    "source",
    [
        "Dataset.from_tensor_slices(np.ones((2000, 256))).filter(lambda x: x[0] > 0)",
        "Dataset.from_generator(lambda: iter(range(1000)), output_signature=INT)",
        "Dataset.TFRecords",
    ],
)
def test_an_iterator_for_every_batch_leaks_nothing(scripts, source, tmp_path, write_records):
    path = write_records(tmp_path / "records", [b"x" * 100] * 100)
    source = source.replace("Dataset.TFRecords", f"tf.data.TFRecordDataset({str(path)!r})")
    scripts.quiet(
        f"""
        import psutil
        ds = {source}.shuffle(10).batch(4).prefetch(tf.data.AUTOTUNE)
        me = psutil.Process()
        def rounds(count):
            for _ in range(count):
                next(iter(ds))
            return me.num_threads(), me.num_fds(), me.memory_info().rss
        before, after = rounds(1000), rounds(10_000)
        assert after[0] <= before[0] + 1 and after[1] == before[1], (before, after)
        assert after[2] - before[2] < 8 << 20, (before, after)
        """,
        timeout=300,
        FEEDLINE_THREADS="2",
    )


@pytest.mark.parametrize("peek", ["next(iter(ds))", "list(ds.take(3))"])
@pytest.mark.parametrize("calls", [None, 4])
@pytest.mark.parametrize(
    "source", ["Dataset.range(10)", "Dataset.range(10).filter(lambda x: x >= 0)"]
)
@pytest.mark.parametrize("tail", ["", ".prefetch(tf.data.AUTOTUNE)"])
def test_a_cache_keeps_a_partial_read(scripts, peek, calls, source, tail):
    output = scripts.quiet(f"""
        seen = []
        def note(x):
            seen.append(int(x))
            time.sleep(0.001)
            return x
        ds = {source}.map(lambda x: tf.py_function(note, [x], tf.int64), {calls}).cache(){tail}
        {peek}
        print([int(x) for x in ds], [int(x) for x in ds], sorted(seen))
    """)
    assert output.strip() == " ".join([str(list(range(10)))] * 3)


def test_ctrl_c_interrupts_a_slow_function(scripts, launch):
    command = scripts.command("""
        def slow(x):
            print("waiting", flush=True)
            time.sleep(600)
        try:
            next(iter(Dataset.range(3).map(lambda x: tf.py_function(slow, [x], tf.int64))))
        finally:
            print("interrupted", flush=True)
    """)
    process = launch(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "waiting\n"
    sent = time.monotonic()
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "interrupted\n"
    assert time.monotonic() - sent < 1
    errors = process.communicate(timeout=10)[1]
    assert errors.count("Traceback") == 1
    assert errors.endswith("KeyboardInterrupt\n")


def test_ctrl_c_while_an_error_is_made_stays_an_interrupt(scripts):
    scripts.quiet("""
        import signal
        it = iter(Dataset.from_tensors("no number").map(tf.strings.to_number))
        sys.setprofile(lambda _, event, __: event == "call" and signal.raise_signal(signal.SIGINT))
        try:
            next(it)
        except KeyboardInterrupt:
            sys.exit(0)
        sys.exit("it was not interrupted")
    """)


def test_a_blocked_generator_is_named_and_the_process_exits(scripts):
    output = scripts.quiet(
        """
        def stuck():
            yield 1
            threading.Event().wait()
        options = tf.data.Options()
        options.stall_timeout = 0.3
        ds = Dataset.from_generator(stuck, output_signature=INT).map(lambda x: x + 1)
        it = iter(ds.prefetch(2).with_options(options))
        print(int(next(it)))
        try:
            next(it)
        except tf.errors.DeadlineExceededError as error:
            print(error)
        """,
        timeout=20,
    )
    assert output == (
        "2\nfrom_generator#0: no progress for 0.3 s: it is waiting for Python generator stuck\n"
    )


def test_a_thread_that_wakes_during_exit_is_harmless(scripts):
    for delay in (0.45, 0.5, 0.52, 0.55):
        scripts.quiet(f"""
            def drowsy():
                yield 1
                while True:
                    time.sleep({delay})
                    for _ in range(1000):
                        time.sleep(0.0002)
            it = iter(Dataset.from_generator(drowsy, output_signature=INT).prefetch(2))
            next(it)
        """)


def test_fork(scripts):
    output = scripts.quiet(
        """
        double = lambda x: tf.numpy_function(lambda v: v * 2, [x], tf.int64)
        ds = Dataset.range(100).map(double).cache().batch(10).prefetch(2)
        inherited = ds.as_numpy_iterator()
        next(inherited)
        if os.fork() == 0:
            print(sum(batch.sum() for batch in ds.as_numpy_iterator()))
            try:
                next(inherited)
            except tf.errors.FailedPreconditionError as error:
                print("fork" in str(error))
            sys.exit(0)
        print(os.wait()[1], len(list(inherited)))
        """,
        PYTHONWARNINGS="ignore::DeprecationWarning",
    )
    assert output == "9900\nTrue\n0 9\n"


@pytest.mark.parametrize(
    "empty",
    [
        lambda: Dataset.range(0),
        lambda: Dataset.range(1000).filter(lambda x: x < 0),
        lambda: Dataset.range(5).flat_map(lambda x: Dataset.range(x * 0)),
        lambda: Dataset.from_generator(lambda: iter(()), output_signature=INT),
    ],
)
def test_repeating_nothing_ends(empty):
    assert list(empty().repeat().batch(2)) == []


@pytest.mark.filterwarnings("ignore::feedline.errors.SlowPathWarning")
@pytest.mark.parametrize("calls", [None, 2])
@pytest.mark.parametrize("kind", [StopIteration, IndexError])
@pytest.mark.parametrize("traced", [False, True])
def test_an_exception_in_a_map_never_passes_for_the_end(kind, calls, traced):
    def fail_at_five(x):
        if (x if traced else int(x)) == 5:
            raise kind("mine")
        return x

    it = Dataset.range(8).map(fail_at_five, calls).prefetch(4).as_numpy_iterator()
    received = []
    with pytest.raises(RuntimeError if kind is StopIteration else kind) as caught:
        received.extend(it)
    assert received == [0, 1, 2, 3, 4]
    report = "".join(traceback.format_exception(caught.value))
    assert 'raise kind("mine")' in report
    assert "map#1(fail_at_five)" in "".join([report, *getattr(caught.value, "__notes__", [])])
    assert list(it) == [6, 7]


@pytest.mark.parametrize(
    "share",
    [
        lambda ds, _: ds.window(3, 1).flat_map(lambda window: window.batch(3)),
        lambda ds, path: ds.cache(path, version=1),
    ],
)
def test_an_error_that_a_stage_keeps_does_not_keep_its_iterator(tmp_path, share):
    def fail_at_five(x):
        if x == 5:
            raise KeyError("mine")
        return x

    def read():
        ds = Dataset.range(9).map(lambda x: tf.numpy_function(fail_at_five, [x], tf.int64))
        it = iter(share(ds.map(lambda x: tf.ensure_shape(x, [])), tmp_path / "c"))
        with pytest.raises(KeyError, match="mine"):
            list(it)
        return weakref.ref(it)

    iterator = read()
    gc.collect()
    assert iterator() is None


@pytest.mark.parametrize("make", [lambda: (i for i in range(3)), lambda: iter([0, 1, 2])])
def test_a_spent_generator_is_an_error(make):
    only = make()
    ds = Dataset.from_generator(lambda: only, output_signature=INT)
    assert list(ds.as_numpy_iterator()) == [0, 1, 2]
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"from_generator.*exhausted"):
        list(ds)


def endless(ended):
    try:
        while True:
            yield 1
    finally:
        ended.append(threading.get_ident())


def test_close_ends_a_generator_on_its_own_thread():
    ended = []
    ds = Dataset.from_generator(lambda: endless(ended), output_signature=INT).prefetch(2)
    with iter(ds) as it:
        next(it)
    assert len(ended) == 1
    assert ended[0] != threading.get_ident()
    it.close()
    assert next(it, "end") == "end"


def test_an_iterator_in_a_cycle_is_collected():
    ended = []

    class Trainer:
        def __init__(self):
            self.batches = iter(Dataset.from_generator(self.numbers, output_signature=INT))

        def numbers(self):
            yield from endless(ended)

    next(Trainer().batches)
    gc.collect()
    assert len(ended) == 1


def test_close_from_another_thread_ends_a_wait():
    entered, release = threading.Event(), threading.Event()

    def blocked():
        entered.set()
        release.wait()
        yield 1

    it = iter(Dataset.from_generator(blocked, output_signature=INT))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(next, it, "end")
        entered.wait()
        it.close()
        try:
            assert waiting.result(timeout=30) == "end"
        finally:
            release.set()
