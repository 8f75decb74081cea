"""What is computed, how much is held, and who may write to it."""

import gc
import time
import weakref

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset


def test_shuffle_after_a_map_computes_about_one_batch():
    ds = Dataset.range(100_000).map(lambda x: tf.exp(tf.random.normal([256, 256])))
    with iter(ds.shuffle(10_000).batch(32)) as it:
        next(it)
        (stage,) = (stage for stage in it.stats()["stages"] if stage["name"].startswith("map"))
    assert stage["elements"] >= 10_000
    assert all(32 <= op["elements"] <= 4 * 32 for op in stage["ops"])


@pytest.mark.parametrize(
    "source",
    [
        "Dataset.range(40).map(big)",
        "Dataset.range(40).map(big).filter(lambda x: x[0] >= 0)",
        "Dataset.from_generator(arrays, output_signature=tf.TensorSpec([None]))",
        "Dataset.from_generator(arrays, output_signature=tf.TensorSpec([None])).map(tf.size)",
    ],
)
def test_the_budget_holds_and_memory_stays_flat(scripts, source):
    scripts.quiet(
        f"""
        import psutil
        big = lambda x: tf.fill([1 << 20], tf.cast(x, tf.float32))
        arrays = lambda: (np.ones(1 << 20, np.float32) for _ in range(40))
        options = tf.data.Options()
        options.autotune.ram_budget = budget = 64 << 20
        ds = {source}.prefetch(1000).with_options(options)
        rss = lambda: psutil.Process().memory_info().rss
        start, peaks = rss(), []
        for epoch in range(30):
            it = iter(ds)
            peaks.append(0)
            for _ in it:
                time.sleep(0.005 if epoch < 3 else 0)
                peaks[-1] = max(peaks[-1], rss())
            assert 4 << 20 <= it.stats()["peak_buffered_bytes"] <= budget, it.stats()
        assert max(peaks) - start < budget * 1.75, (start, peaks)
        assert peaks[-1] - max(peaks[:3]) < budget / 2, peaks
        """,
        FEEDLINE_THREADS="8",
    )


def test_a_source_copies_its_arrays():
    array, tensor = np.arange(3), tf.range(3)
    ds = Dataset.from_tensor_slices((array, tensor)).map(lambda a, b: (a, b + tensor[0]))
    array[:] = tensor.numpy()[:] = 9
    assert list(ds.as_numpy_iterator()) == [(0, 0), (1, 1), (2, 2)]


def test_a_read_only_array_is_shared_and_released(tmp_path):
    path = tmp_path / "rows.npy"
    np.save(path, np.zeros((3, 2)))
    mapped = np.load(path, mmap_mode="r")
    alive = weakref.ref(mapped)
    ds = Dataset.from_tensor_slices(mapped)
    del mapped
    np.load(path, mmap_mode="r+")[1] = 7
    assert [row.sum() for row in ds.as_numpy_iterator()] == [0, 14, 0]
    del ds
    deadline = time.monotonic() + 30
    while alive() is not None and time.monotonic() < deadline:
        gc.collect()
        list(Dataset.range(1))
    assert alive() is None


@pytest.mark.parametrize(
    "make",
    [
        lambda rows: Dataset.from_tensor_slices(rows),
        lambda rows: Dataset.from_tensors(rows).unbatch(),
        lambda rows: Dataset.from_tensor_slices(rows).map(lambda x: x + 0).cache(),
        lambda rows: Dataset.from_tensor_slices(rows).filter(lambda x: True).cache(),
        lambda rows: Dataset.range(3).map(lambda _: rows[0]),
    ],
)
def test_writing_to_an_element_changes_nothing_else(make):
    ds = make(np.ones((3, 4))).map(lambda x: (x, x))
    for _ in range(2):
        for first, second in ds.as_numpy_iterator():
            first[:] = 0
            assert second.tolist() == [1] * 4


def test_a_kept_batch_is_aligned_and_never_reused():
    rows = np.arange(400 * 2048, dtype=np.float32).reshape(400, 2048)
    batches = list(
        Dataset.from_tensor_slices(rows).map(lambda x: x * 2).batch(4).as_numpy_iterator()
    )
    assert all(batch.ctypes.data % 64 == 0 for batch in batches)
    np.testing.assert_array_equal(np.concatenate(batches), rows * 2)


def test_an_array_outlives_its_tensor():
    arrays = [np.asarray(tf.fill([5000], float(i))) for i in range(20)]
    assert [set(array) for array in arrays] == [{i} for i in range(20)]
