"""What datasets as elements promise beyond TensorFlow's results."""

import json
import time

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
ZERO = np.int64(0)


def values(dataset):
    return [np.asarray(each).tolist() for each in dataset.as_numpy_iterator()]


def sliding(dataset, size):
    return dataset.window(size, 1, drop_remainder=True).flat_map(lambda w: w.batch(size))


def late_state(iterator, count):
    """A state that has a snapshot of the cursors, which come a tenth of a second apart."""
    next(iterator)
    time.sleep(0.11)
    for _ in range(count):
        next(iterator)
    return json.dumps(iterator.state_dict())


def test_windows_that_are_batched_again_need_no_values():
    columns = Dataset.from_tensor_slices({"a": np.arange(9), "b": np.ones((9, 2))})
    windows = columns.window(3, 1, drop_remainder=True)
    for reader in (
        lambda w: w["a"].batch(3),
        lambda w: Dataset.zip(w).batch(3, drop_remainder=True),
        lambda w: Dataset.zip({name: w[name].batch(3) for name in w}),
    ):
        assert "barrier" not in windows.flat_map(reader).explain()
    assert "no ops" in windows.map(lambda w: w["a"].batch(3).get_single_element()).explain()


def test_overlapping_windows_compute_each_element_once():
    calls = []

    def note(x):
        calls.append(int(x))
        return x

    noted = Dataset.range(50).map(lambda x: tf.numpy_function(note, [x], tf.int64), 2)
    assert values(sliding(noted, 10)) == [list(range(i, i + 10)) for i in range(41)]
    assert sorted(calls) == list(range(50))


def test_windows_are_indexable():
    windows = Dataset.range(10**12).window(3, 2, 5).skip(4 * 10**11)
    assert values(next(iter(windows))) == [8 * 10**11 + i for i in (0, 5, 10)]
    shuffled = Dataset.range(20).window(2, 1).global_shuffle(1).flat_map(lambda w: w.batch(2))
    assert values(shuffled) != sorted(values(shuffled)) == [[i, i + 1] for i in range(19)] + [[19]]


@pytest.mark.parametrize("streamed", [False, True])
def test_extreme_sizes(streamed):
    most = 2**63 - 1
    numbers = Dataset.range(3).filter(lambda _: True) if streamed else Dataset.range(3)
    for layout, expected in [
        ((most,), [[0, 1, 2]]),
        ((most, 1, most), [[0], [1], [2]]),
        ((2, most), [[0, 1]]),
        ((most, 1, 1, True), []),
    ]:
        assert list(map(values, numbers.window(*layout).repeat(1))) == expected


@pytest.mark.parametrize(
    "build",
    [
        lambda rows: sliding(rows, 50).shuffle(200, seed=1),
        lambda rows: sliding(rows.map(lambda x: x + 1), 50).shuffle(200, seed=1),
        lambda rows: rows.window(50, 7).interleave(lambda w: w.shuffle(5, seed=1), 3),
        lambda rows: rows.group_by_window(lambda x: x[0] % 7, lambda _, w: w.batch(3), 50),
    ],
)
def test_states_hold_no_values(build):
    rows = Dataset.range(10**6).map(lambda x: tf.fill([500], x))
    original = build(rows).as_numpy_iterator()
    state = late_state(original, 333)
    assert len(state) < 100_000  # One window has 200,000 bytes.
    resumed = build(rows).as_numpy_iterator()
    resumed.load_state_dict(json.loads(state))
    for _ in range(100):
        np.testing.assert_array_equal(next(resumed), next(original))


def test_draws_within_a_reduction_differ_and_resume():
    def make():
        def draw(window):
            digits = window.shuffle(9).reduce(ZERO, lambda number, x: number * 10 + x)
            return digits, window.reduce(0.0, lambda total, _: total + tf.random.uniform([]))

        return Dataset.range(9).repeat(20).window(9).map(draw)

    original = make().as_numpy_iterator()
    next(original)
    resumed = make().as_numpy_iterator()
    resumed.load_state_dict(original.state_dict())
    drawn = list(original)
    assert list(resumed) == drawn
    assert [len(set(column)) > 15 for column in zip(*drawn, strict=True)] == [True, True]


def test_a_reduction_may_read_files(tmp_path):
    for name, text in (("a", "1\n2\n"), ("b", "3\n")):
        (tmp_path / name).write_text(text)
    paths = Dataset.from_tensor_slices([str(tmp_path / name) for name in "abc"])
    counts = iter(
        paths.map(lambda path: tf.data.TextLineDataset(path).reduce(0, lambda n, _: n + 1))
    )
    assert [int(next(counts)), int(next(counts))] == [2, 1]
    with pytest.raises(tf.errors.NotFoundError):
        next(counts)


def test_an_endless_reduction_can_be_stopped(scripts):
    output = scripts.quiet("""
        options = tf.data.Options()
        options.stall_timeout = 0.05
        count = lambda w: w.repeat().take(2**62).reduce(0, lambda n, _: n)
        endless = Dataset.range(4).window(2).map(count)
        try:
            next(iter(endless.with_options(options)))
        except tf.errors.DeadlineExceededError:
            print("stalled")
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try:
            Dataset.range(2**62).reduce(0, lambda n, _: n)
        except KeyboardInterrupt:
            print("interrupted")
        before = time.process_time()
        time.sleep(0.3)
        print("idle" if time.process_time() - before < 0.1 else "busy")
    """)
    assert output.split() == ["stalled", "interrupted", "idle"]
    with pytest.raises(tf.errors.InvalidArgumentError, match="endless"):
        Dataset.counter().reduce(0, lambda n, _: n)


@pytest.mark.filterwarnings("ignore::feedline.errors.SlowPathWarning")
def test_python_code_takes_and_gives_datasets():
    windows = Dataset.range(5).window(2)
    assert values(windows.map(lambda w: sum(x.numpy() for x in w))) == [1, 5, 4]
    assert values(windows.flat_map(lambda w: w.skip(len(list(w)) - 1))) == [1, 3, 4]
    made = Dataset.range(3).map(lambda n: {"steps": Dataset.range(n.numpy()).batch(1)})
    assert [values(each["steps"]) for each in made] == [[], [[0]], [[0], [1]]]
    grouped = Dataset.range(5).group_by_window(
        lambda x: x.numpy() % 2, lambda _, w: w.batch(9), window_size_func=lambda k: k.numpy() + 2
    )
    assert values(grouped) == [[0, 2], [4], [1, 3]]
    assert Dataset.range(5).reduce(0, lambda n, x: n + int(x)) == 10
    calling = windows.map(
        lambda w: w.map(lambda x: tf.numpy_function(abs, [x], tf.int64)).reduce(ZERO, tf.add)
    )
    assert values(calling) == [1, 5, 4]
    either = windows.flat_map(
        lambda w: tf.cond(w.cardinality() > 1, lambda: w, lambda: w.repeat(3))
    )
    assert values(either) == [0, 1, 2, 3, 4, 4, 4]
    with pytest.raises(TypeError, match="endless"):
        list(Dataset.range(1).map(lambda n: Dataset.counter(n.numpy())))


def test_sparse_tensors_in_windows():
    sparse = tf.SparseTensor([[0, 1], [2, 0]], [5, 6], [3, 2])
    windows = Dataset.from_tensor_slices(sparse).window(2, 1)
    dense = windows.flat_map(lambda w: w.batch(2)).map(tf.sparse.to_dense)
    assert values(dense) == [[[0, 5], [0, 0]], [[0, 0], [6, 0]], [[6, 0]]]


def test_refusals():
    windows = Dataset.range(4).window(2)
    for misuse in (lambda: windows.batch(2), windows.unbatch):
        with pytest.raises(TypeError, match="flat_map"):
            misuse()
    with pytest.raises(tf.errors.UnimplementedError, match="dataset_shape"):
        tf.data.DatasetSpec(tf.TensorSpec([]), [2])
    options = tf.data.Options()
    options.require_native = True
    with pytest.raises(tf.errors.FailedPreconditionError, match="require_native"):
        Dataset.range(3).with_options(options).reduce(0, lambda n, x: n + int(x))
    leaked = []
    Dataset.range(3).map(lambda n: leaked.append(Dataset.range(n)) or n)
    with pytest.raises(tf.errors.FailedPreconditionError, match="outside the function"):
        Dataset.from_tensors(leaked[0])


def test_an_error_names_its_element():
    faulty = Dataset.range(6).map(lambda x: tf.gather([1, 2, 3, 4], x))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"map#1.*value 4 of range#0"):
        list(sliding(faulty, 3))
