"""explain, stats, and what tracing leaves out."""

import json

import numpy as np

import feedline as tf

Dataset = tf.data.Dataset


def pipeline():
    def scale(x):
        return tf.cast(x, tf.float32) / 255

    def centre(x):
        return x - 0.5

    ds = Dataset.from_tensor_slices(np.ones((100, 64), np.uint8)).filter(lambda x: x[0] > 0)
    return ds.map(scale).shuffle(10).map(centre).batch(10)


def unoptimized(dataset):
    options = tf.data.Options()
    options.optimize = False
    return dataset.with_options(options)


def test_explain_shows_barriers_and_fusion():
    lines = pipeline().explain().splitlines()
    assert "barrier" in lines[2]
    assert lines[5].startswith("map#4(centre)")
    assert lines[5].endswith("2 maps fused: cast+divide+subtract")
    assert "fused" not in unoptimized(pipeline()).explain()


def test_stats_count_stages_and_ops():
    it = iter(pipeline())
    list(it)
    stats = json.loads(json.dumps(it.stats()))
    stages = stats["stages"]
    assert (stats["elements"], stats["buffered_bytes"]) == (10, 0)
    assert [stage["elements"] for stage in stages] == [100] * 5 + [10]
    assert stages[5]["bytes"] == 100 * 64 * 4
    (op,) = stages[4]["ops"]
    assert (op["name"], op["elements"], op["bytes"]) == ("cast+divide+subtract", 100, 100 * 64 * 4)
    assert op["seconds"] > 0


def test_only_the_chosen_branch_of_cond_runs():
    ds = Dataset.range(3).map(lambda x: tf.cond(x > 0, lambda: 6 // x, lambda: x))
    assert list(ds.as_numpy_iterator()) == list(unoptimized(ds).as_numpy_iterator()) == [0, 6, 3]


def test_a_skipped_element_is_never_computed():
    assert list(Dataset.range(3).map(lambda x: 6 // x).skip(1).as_numpy_iterator()) == [6, 3]


def test_unused_ops_are_dropped_but_python_calls_are_not():
    calls = []

    def with_leftovers(x):
        tf.exp(tf.cast(x, tf.float32))
        tf.numpy_function(calls.append, [x], [])
        return x

    it = iter(Dataset.range(3).map(with_leftovers))
    list(it)
    assert calls == [0, 1, 2]
    assert [op["name"] for op in it.stats()["stages"][1]["ops"]] == ["call"]
