"""What all feeds share: epochs, state, look-ahead, errors and stopping."""

import gc
import json
import os
import signal
import threading
import time

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int32)


@pytest.fixture(params=["torch", "jax", "torch-ahead", "jax-ahead"])
def make(request):
    """Makes a feed. Those that are ahead read as they would for an accelerator."""
    framework, _, ahead = request.param.partition("-")

    def make(dataset):
        feed = getattr(tf.feed, framework)(dataset)
        feed._ahead = 2 if ahead else 0
        return feed

    return make


def ahead(dataset):
    feed = tf.feed.torch(dataset)
    feed._ahead = 1
    return feed


def shuffled(seed=None):
    return Dataset.range(14).shuffle(14, seed=seed).filter(lambda x: x != 3).batch(3)


def read(batches):
    return [batch.tolist() for batch in batches]


def outcomes(iterator):
    seen = []
    while True:
        try:
            seen.append(int(next(iterator)))
        except StopIteration:
            return seen
        except ValueError as error:
            seen.append(type(error).__name__)


def test_each_pass_is_the_next_epoch_and_saving_takes_none(make):
    twin, feed = shuffled(1), make(shuffled(1))
    for _ in range(3):
        feed.state_dict()
        assert read(feed) == read(twin.as_numpy_iterator())


def test_a_state_from_any_place_resumes_that_pass_and_the_later_ones(make):
    feed, saved, passes = make(shuffled()), [], []
    for epoch in range(4):
        passes.append([])
        saved.append((epoch, 0, feed.state_dict()))
        for batch in feed:
            passes[-1].append(batch.tolist())
            saved.append((epoch, len(passes[-1]), feed.state_dict()))
    assert passes[0] != passes[1]
    assert len({tuple(state) for _, _, state in saved}) == 1
    for epoch, step, state in saved[:12]:
        expected = [passes[epoch][step:], *passes[epoch + 1 :]]
        resumed = make(shuffled())
        resumed.load_state_dict(json.loads(json.dumps(state)))
        assert resumed.state_dict() == state
        assert [read(resumed) for _ in expected] == expected

        resumed = make(shuffled())
        iterator = iter(resumed)
        next(iterator)
        iterator.load_state_dict(state)
        assert [read(iterator), *(read(resumed) for _ in expected[1:])] == expected


def test_an_iterator_shares_states_with_the_dataset(make):
    whole = read(make(shuffled(1)))
    iterator, plain = iter(make(shuffled(1))), shuffled(1).as_numpy_iterator()
    next(iterator)
    plain.load_state_dict(iterator.state_dict())
    assert next(plain).tolist() == whole[1]
    iterator.load_state_dict(plain.state_dict())
    assert read(iterator) == whole[2:]


def test_after_a_break_work_stops_and_the_state_stays(make):
    ended = threading.Event()

    def numbers():
        try:
            yield from range(100)
        finally:
            ended.set()

    feed = make(Dataset.from_generator(numbers, output_signature=INT))
    for number in feed:
        if number == 4:
            break
    assert ended.is_set()
    feed.load_state_dict(feed.state_dict())
    assert int(next(iter(feed))) == 5
    assert int(next(iter(feed))) == 0


def test_close_ends_the_iterator_but_not_the_pass(make):
    feed = make(Dataset.range(9))
    with iter(feed) as iterator:
        next(iterator)
    assert list(iterator) == []
    assert feed.state_dict() == iterator.state_dict()
    iterator.load_state_dict(iterator.state_dict())
    assert outcomes(iterator) == list(range(1, 9))


def test_a_bad_state_changes_nothing(make):
    feed = make(Dataset.range(5))
    iterator = iter(feed)
    next(iterator)
    before = feed.state_dict()
    for target in (feed, iterator):
        with pytest.raises(tf.errors.DataLossError):
            target.load_state_dict({})
        with pytest.raises(tf.errors.OpError, match="range"):
            target.load_state_dict(iter(Dataset.range(6)).state_dict())
    assert feed.state_dict() == before
    assert outcomes(iterator) == [1, 2, 3, 4]


def test_an_error_keeps_its_position(make):
    dataset = Dataset.from_tensor_slices(["0", "x", "y", "3", "4", "z"])
    dataset = dataset.map(lambda text: tf.strings.to_number(text, tf.int32))
    bad = "InvalidArgumentError"
    expected = [0, bad, bad, 3, 4, bad]
    iterator = iter(make(dataset))
    for step, outcome in enumerate(expected):
        resumed = iter(make(dataset))
        resumed.load_state_dict(iterator.state_dict())
        assert outcomes(resumed) == expected[step:]
        if outcome == bad:
            with pytest.raises(tf.errors.InvalidArgumentError):
                next(iterator)
        else:
            assert int(next(iterator)) == outcome


def test_an_error_that_was_read_ahead_keeps_no_dropped_iterator_running():
    dataset = Dataset.from_tensor_slices(["0", "x", "2"]).map(tf.strings.to_number)
    feed = ahead(dataset)
    gc.disable()
    try:
        next(iter(feed))
        assert feed._latest._is_closed
    finally:
        gc.enable()


def test_the_next_element_is_sent_before_this_one_is_delivered():
    feed, sent = ahead(Dataset.range(4)), []
    feed._send = lambda element: sent.append(int(element)) or element
    assert [(int(element), sent[-1]) for element in feed] == [(0, 1), (1, 2), (2, 3), (3, 3)]
    assert sent == [0, 1, 2, 3]


def test_a_failed_transfer_keeps_its_position():
    feed = tf.feed.jax(Dataset.from_tensor_slices([0, 2**40, 2]))
    feed._ahead = 1
    assert outcomes(iter(feed)) == [0, "InvalidArgumentError", 2]


def gated(gate, on_wait=lambda: None):
    def numbers():
        yield 0
        on_wait()
        gate.wait()
        yield from (1, 2)

    return Dataset.from_generator(numbers, output_signature=INT)


def test_a_stall_while_reading_ahead_loses_nothing():
    gate, options = threading.Event(), tf.data.Options()
    options.stall_timeout = 0.3
    dataset = gated(gate).with_options(options)
    iterator = iter(ahead(dataset))
    assert int(next(iterator)) == 0
    with pytest.raises(tf.errors.DeadlineExceededError):
        next(iterator)
    gate.set()
    state = iterator.state_dict()
    assert outcomes(iterator) == [1, 2]
    iterator.load_state_dict(state)
    assert outcomes(iterator) == [1, 2]


def test_ctrl_c_while_reading_ahead_loses_nothing():
    gate, is_reading_ahead = threading.Event(), threading.Event()

    def interrupt():
        is_reading_ahead.wait()
        os.kill(os.getpid(), signal.SIGINT)

    feed = ahead(gated(gate, interrupt))
    send = feed._send
    feed._send = lambda element: (send(element), is_reading_ahead.set())[0]
    iterator = iter(feed)
    try:
        with pytest.raises(KeyboardInterrupt):
            next(iterator)
    finally:
        gate.set()
    assert outcomes(iterator) == [0, 1, 2]


def test_the_length_is_the_datasets(make):
    assert len(make(Dataset.range(10).batch(4))) == 3
    assert make(shuffled()) and make(Dataset.range(0))
    with pytest.raises(TypeError, match="unknown"):
        len(make(shuffled()))


def test_wait_seconds_counts_only_the_time_in_next(make, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def slow():
        for number in range(3):
            clock[0] += 1
            yield number

    feed = make(Dataset.from_generator(slow, output_signature=INT))
    for _ in range(2):
        for _ in feed:
            clock[0] += 100
    assert feed.wait_seconds == 6


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_what_is_not_dense_is_refused_by_name(framework):
    rows = Dataset.range(3).map(tf.range)
    sparse = Dataset.from_tensors(tf.SparseTensor([[0]], [1], [2]))
    cases = {"Ragged": rows.ragged_batch(2), "Sparse": sparse, "Dataset": rows.window(2)}
    for name, dataset in cases.items():
        with pytest.raises(TypeError, match=rf"feed\.{framework}: .*{name}"):
            getattr(tf.feed, framework)(dataset)
    with pytest.raises(TypeError, match=rf"feed\.{framework}: expected a Dataset"):
        getattr(tf.feed, framework)(np.zeros(3))


def test_frameworks_are_imported_on_use_and_a_missing_one_names_its_extra(scripts):
    scripts.quiet("""
        list(Dataset.range(3)), len(Dataset.range(3))
        for name in ("torch", "jax", "keras"):
            assert name not in sys.modules
            sys.modules[name] = None
            try:
                getattr(tf.feed, name)(Dataset.range(3))
            except ImportError as error:
                assert f"pip install 'feedline[{name}]'" in str(error)
            else:
                raise AssertionError(name)
    """)


@pytest.mark.parametrize("whole", [2.0, np.float32(2), np.array(2.0), tf.constant(2.0)])
def test_a_whole_float_is_a_count_of_steps(whole):
    five = Dataset.range(5)
    assert [len(stage(whole)) for stage in (five.take, five.skip, five.repeat)] == [2, 3, 10]
    for bad in (whole + 0.5, whole * float("inf"), whole * float("nan")):
        with pytest.raises(TypeError, match="take: count must be an integer"):
            five.take(bad)
