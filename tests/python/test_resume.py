"""state_dict and load_state_dict."""

import json
import time
from itertools import islice

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)

PIPELINE = """
    def make():
        ds = Dataset.from_tensor_slices(np.arange(60.0, dtype=np.float32).reshape(30, 2))
        ds = ds.map(lambda x: x + tf.random.normal([2])).filter(lambda x: x[0] > 3)
        return ds.shuffle(8).repeat(2).batch(3).prefetch(tf.data.AUTOTUNE)
    as_lists = lambda batches: [np.asarray(batch).tolist() for batch in batches]
"""


def test_every_position_resumes_in_a_new_process(scripts):
    # No seed is set, so the state must carry the seeds. The pauses let snapshots be taken.
    saved = scripts.quiet(
        PIPELINE
        + """
    ds = make()
    list(ds)
    it = iter(ds)
    states, batches = [it.state_dict()], []
    for batch in it:
        batches.append(batch)
        states.append(it.state_dict())
        time.sleep(0.03)
    print(json.dumps([states, as_lists(batches), as_lists(ds)]))
    """
    )
    states, batches, next_epoch = json.loads(saved)
    resumed = scripts.quiet(
        PIPELINE
        + """
    results = []
    for state in json.load(sys.stdin):
        ds = make()
        it = ds.as_numpy_iterator()
        it.load_state_dict(state)
        results.append([as_lists(it), as_lists(ds)])
    print(json.dumps(results))
    """,
        stdin=json.dumps(states),
        FEEDLINE_THREADS="5",
    )
    assert len(batches) > 15
    assert json.loads(resumed) == [[batches[k:], next_epoch] for k in range(len(batches) + 1)]


def resumed(dataset, state):
    it = dataset.as_numpy_iterator()
    it.load_state_dict(json.loads(json.dumps(state)))
    return it


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (lambda: Dataset.range(9).map(lambda x: x + 1).shuffle(5), r"shuffle\(4\).*shuffle\(5\)"),
        (lambda: Dataset.range(8).map(lambda x: x + 1).shuffle(4), r"range\(0, 9.*range\(0, 8"),
        (lambda: Dataset.range(9).map(lambda x: x + 2).shuffle(4), r"#1, map.*another function"),
        (lambda: Dataset.range(9).map(lambda x: x + 1), "one more stage, shuffle"),
        (lambda: Dataset.range(9).map(lambda x: x + 1).shuffle(4).batch(2), r"batch\(2\), is not"),
    ],
)
def test_a_state_from_another_pipeline_is_refused(other, difference):
    state = iter(Dataset.range(9).map(lambda x: x + 1).shuffle(4)).state_dict()
    with pytest.raises(tf.errors.InvalidArgumentError, match=difference):
        resumed(other(), state)


def test_hints_and_options_do_not_make_another_pipeline():
    ds = Dataset.range(9).map(lambda x: x + 1).map(lambda x: x * 2)
    it = iter(ds)
    next(it)
    options = tf.data.Options()
    options.optimize = False
    assert next(resumed(ds.prefetch(3).with_options(options), it.state_dict())) == 4


def test_a_damaged_state_changes_nothing():
    it = Dataset.range(9).as_numpy_iterator()
    ((key, good),) = it.state_dict().items()
    next(it)
    flipped = [
        good[:i] + ("A" if good[i] != "A" else "B") + good[i + 1 :] for i in range(len(good) - 4)
    ]
    for bad in [
        {},
        None,
        "text",
        {key: 3},
        {key: ""},
        {key: good[:-8]},
        *({key: s} for s in flipped),
    ]:
        with pytest.raises(tf.errors.DataLossError, match="iterator state"):
            it.load_state_dict(bad)
    assert next(it) == 1


def test_a_state_holds_origins_and_not_values():
    def arrays():
        return (np.full(10_000, i) for i in range(200))

    generated = Dataset.from_generator(arrays, output_signature=tf.TensorSpec([10_000], tf.int64))
    filtered = Dataset.range(200).map(lambda i: tf.fill([10_000], i)).filter(lambda x: x[0] >= 0)
    for source in (generated, filtered):
        ds = source.repeat().shuffle(100)
        it = ds.as_numpy_iterator()
        # When a state first holds the shuffle's buffer depends on timing.
        for _ in range(100):
            time.sleep(0.11)
            list(islice(it, 130))
            state = it.state_dict()
            if len(json.dumps(state)) > 400:
                break
        assert 400 < len(json.dumps(state)) < 10_000
        again = ds.as_numpy_iterator()
        again.load_state_dict(state)
        assert [row[0] for row in islice(again, 250)] == [row[0] for row in islice(it, 250)]


def test_results_of_python_with_state_are_stored_and_not_recomputed():
    calls = []

    def stamp(x):
        calls.append(x)
        return np.int64(len(calls))

    ds = Dataset.range(20).map(lambda x: tf.numpy_function(stamp, [x], tf.int64)).shuffle(5)
    it = ds.as_numpy_iterator()
    received = [next(it) for _ in range(7)]
    received += resumed(ds, it.state_dict())
    assert sorted(received) == list(range(1, 21))
    assert calls == list(range(20))


def test_saving_after_close_and_at_the_end():
    ds = Dataset.range(6).shuffle(6)
    with ds.as_numpy_iterator() as it:
        first = [next(it), next(it)]
    rest = resumed(ds, it.state_dict())
    assert sorted([*first, *rest]) == list(range(6))
    assert list(resumed(ds, rest.state_dict())) == []
