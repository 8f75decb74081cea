"""A generator's small elements share blocks, which no user may notice."""

import itertools
import json
import threading
import time

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
PAIR = (tf.TensorSpec([3], tf.float32), tf.TensorSpec([], tf.int32))


def from_items(items, signature):
    return Dataset.from_generator(lambda: iter(items), output_signature=signature).prefetch(100)


def test_every_way_to_write_a_value_gives_the_same_row():
    row = np.array([1, 2, 3], np.float32)
    rows = [row, row.astype(">f4"), row.astype(np.float64), row.repeat(2)[::2], [1, 2, 3]]
    numbers = [7, np.int32(7), np.int64(7), np.array(7, np.int32), tf.constant(7)]
    items = [kind(pair) for pair in itertools.product(rows, numbers) for kind in (tuple, list)]
    ((x, y),) = from_items(items, PAIR).batch(100).as_numpy_iterator()
    assert x.tolist() == [[1, 2, 3]] * 50
    assert y.tolist() == [7] * 50


def test_floats_are_rounded_as_numpy_rounds_them():
    values = [0.1, -0.0, 1e-46, 3.4028235e38, 1e39, float("-inf"), float("nan")]
    items = [{"b": value, "a": value} for value in values]
    signature = {"a": tf.TensorSpec([], tf.float32), "b": tf.TensorSpec([], tf.float64)}
    (batch,) = from_items(items, signature).batch(10).as_numpy_iterator()
    with np.errstate(over="ignore"):
        assert batch["a"].tobytes() == np.array(values, np.float32).tobytes()
    assert batch["b"].tobytes() == np.array(values).tobytes()


@pytest.mark.parametrize(
    "bad", [(np.zeros(3, np.float32), 2**31), (np.zeros((1, 3), np.float32), 0), (0.0, 0), (0,)]
)
def test_a_bad_element_takes_one_position(bad):
    items = [(np.full(3, i, np.float32), i) for i in range(70)]
    items[40] = bad
    iterator = from_items(items, PAIR).as_numpy_iterator()
    received = list(itertools.islice(iterator, 40))
    with pytest.raises(tf.errors.OpError, match="element 40"):
        next(iterator)
    received += iterator
    assert [(x.tolist(), y) for x, y in received] == [([i] * 3, i) for i in range(70) if i != 40]


def test_writing_to_an_element_changes_no_other():
    dataset = from_items([(np.ones(3, np.float32), 0)] * 70, PAIR).cache().repeat(2)
    for x, _ in dataset.as_numpy_iterator():
        assert x.tolist() == [1, 1, 1]
        x[:] = 0


def test_a_buffer_of_an_ended_pass_is_restored_by_one_replay():
    starts = []

    def numbers():
        starts.append(None)
        yield from range(20)

    source = Dataset.from_generator(numbers, output_signature=tf.TensorSpec([], tf.int64))
    dataset = source.concatenate(Dataset.range(20, 40)).shuffle(40, seed=1)
    iterator = dataset.as_numpy_iterator()
    next(iterator)
    state = json.loads(json.dumps(iterator.state_dict()))
    rest = list(iterator)
    starts.clear()
    iterator = dataset.as_numpy_iterator()
    iterator.load_state_dict(state)
    assert list(iterator) == rest
    assert len(starts) == 1


@pytest.mark.parametrize("thin", ["shard(32, 0)", "filter(lambda row: row[0] % 32 == 0)"])
def test_the_few_that_are_kept_do_not_hold_the_rest(scripts, thin):
    grown = scripts.quiet(
        f"""
        import psutil
        rows = lambda: (np.full(32, i) for i in range(10**9))
        ds = Dataset.from_generator(rows, output_signature=tf.TensorSpec([32], tf.int64))
        before = psutil.Process().memory_info().rss
        iterator = iter(ds.{thin}.shuffle(8000).prefetch(1000))
        next(iterator)
        print(psutil.Process().memory_info().rss - before)
        """
    )
    assert int(grown) < 32 << 20  # With their neighbours, they would take 62 MiB.


def test_a_stall_holds_back_no_element_past_the_next_yield():
    received = threading.Event()

    def items():
        yield from range(3001)
        time.sleep(0.05)
        yield 3001
        yield 3002 if received.wait(10) else -1

    dataset = Dataset.from_generator(items, output_signature=tf.TensorSpec([], tf.int32))
    for expected, number in enumerate(dataset.prefetch(10_000).as_numpy_iterator()):
        assert number == expected
        if number == 3001:
            received.set()
    assert expected == 3002
