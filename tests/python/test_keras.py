"""feed.keras, with real models.

Keras fixes its backend at import, so the scenarios run in one subprocess: this file as a script.
FEEDLINE_KERAS_BACKEND chooses another backend than JAX.
"""

import json
import os
import subprocess
import sys
import time
import traceback
import warnings

import numpy as np
import pytest

import feedline as tf

BACKEND = os.environ.get("FEEDLINE_KERAS_BACKEND", "jax")
X = np.arange(1, 11, dtype=np.float32).reshape(10, 1)
SIGNATURE = (tf.TensorSpec([1], tf.float32), tf.TensorSpec([1], tf.float32))
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def identity_model(built=True, **options):
    """It never learns, so against targets of 0 its loss tells which examples it was given."""
    import keras

    layer = keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
    model = keras.Sequential([keras.Input((1,)), layer] if built else [layer])
    model.compile(keras.optimizers.SGD(0.0), "mae", **options)
    return model


def examples():
    return tf.data.Dataset.from_tensor_slices((X, np.zeros_like(X)))


def fit(model, feed, **options):
    """The history, and for each epoch the numbers of training and validation steps."""
    import keras

    steps = []
    counter = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, logs: steps.append([]),
        on_train_batch_end=lambda step, logs: steps[-1].append("train"),
        on_test_batch_end=lambda step, logs: steps[-1].append("test"),
    )
    history = model.fit(feed, verbose=0, callbacks=[counter], **options).history
    return history, [(epoch.count("train"), epoch.count("test")) for epoch in steps]


def one_shot_generator():
    """Every iterator reads on from the same stream, so a batch that is dropped is lost."""
    stream = zip(X, np.zeros_like(X), strict=True)
    return tf.data.Dataset.from_generator(lambda: stream, output_signature=SIGNATURE)


@scenario
def step_counts_are_exact_in_every_epoch():
    model = identity_model()
    train, test = tf.feed.keras(examples().batch(4)), tf.feed.keras(examples().take(4).batch(2))
    history, steps = fit(model, train, epochs=3, validation_data=test)
    assert steps == [(3, 2)] * 3
    assert int(model.optimizer.iterations.numpy()) == 9
    assert history["loss"] == pytest.approx([5.5] * 3)
    assert history["val_loss"] == pytest.approx([2.5] * 3)


@scenario
def several_steps_in_one_execution():
    model, feed = identity_model(steps_per_execution=2), tf.feed.keras(examples().batch(2))
    history, _ = fit(model, feed, epochs=2)
    assert int(model.optimizer.iterations.numpy()) == 10
    assert history["loss"] == pytest.approx([5.5] * 2)
    np.testing.assert_array_equal(model.predict(feed, verbose=0), X)


@scenario
def evaluate_reads_everything_each_time():
    model, feed = identity_model(), tf.feed.keras(examples().batch(3))
    assert [model.evaluate(feed, verbose=0) for _ in range(2)] == pytest.approx([5.5, 5.5])


@scenario
def predict_keeps_the_order():
    model = identity_model(built=False)
    for dataset in (tf.data.Dataset.from_tensor_slices(X), examples()):
        feed = tf.feed.keras(dataset.batch(3).prefetch(2))
        for _ in range(2):
            np.testing.assert_array_equal(model.predict(feed, verbose=0), X)


@scenario
def dict_inputs_and_sample_weights():
    import keras

    inputs = {"a": keras.Input((1,), name="a"), "b": keras.Input((1,), name="b")}
    model = keras.Model(inputs, inputs["a"] - inputs["b"])
    model.compile(loss="mae")
    elements = ({"b": X, "a": 4 * X}, np.zeros_like(X), np.full(10, 2, np.float32))
    feed = tf.feed.keras(tf.data.Dataset.from_tensor_slices(elements).batch(5))
    assert model.evaluate(feed, verbose=0) == pytest.approx(3 * 2 * 5.5)


@scenario
def the_peek_of_fit_uses_up_no_epoch():
    def halves():
        return examples().shuffle(10, seed=7).take(5).batch(5)

    twin = halves()
    expected = [next(twin.as_numpy_iterator())[0].mean() for _ in range(4)]
    assert expected[:3] != expected[1:]
    history, _ = fit(identity_model(built=False), tf.feed.keras(halves()), epochs=4)
    assert history["loss"] == pytest.approx(expected)


@scenario
def the_peek_of_fit_loses_no_batch():
    feed = tf.feed.keras(one_shot_generator().batch(2).prefetch(2))
    history, steps = fit(identity_model(built=False), feed, steps_per_epoch=5)
    assert steps == [(5, 0)]
    assert history["loss"] == pytest.approx([5.5])


@scenario
def the_peek_of_predict_loses_no_batch():
    feed = tf.feed.keras(one_shot_generator().batch(2))
    np.testing.assert_array_equal(identity_model(built=False).predict(feed, steps=5, verbose=0), X)


@scenario
def class_weight_is_honoured():
    labels = np.arange(10) % 2
    dataset = tf.data.Dataset.from_tensor_slices((X, labels.astype(np.float32))).batch(5)
    history, _ = fit(identity_model(), tf.feed.keras(dataset, class_weight={0: 3, 1: 0.5}))
    weighted = np.abs(X[:, 0] - labels) * np.where(labels, 0.5, 3)
    assert history["loss"] == pytest.approx([weighted.mean()])


@scenario
def endless_data_goes_on_where_the_last_epoch_stopped():
    train = tf.feed.keras(examples().repeat().batch(2).prefetch(tf.data.AUTOTUNE))
    test = tf.feed.keras(examples().repeat().batch(5))
    options = {"steps_per_epoch": 2, "validation_data": test, "validation_steps": 4}
    history, steps = fit(identity_model(), train, epochs=3, **options)
    assert steps == [(2, 4)] * 3
    assert history["loss"] == pytest.approx([2.5, 6.5, (9 + 10 + 1 + 2) / 4])


@scenario
def wait_seconds_counts_a_slow_source():
    def slow():
        while True:
            time.sleep(0.05)
            yield X[0], X[0]

    feed = tf.feed.keras(tf.data.Dataset.from_generator(slow, output_signature=SIGNATURE).batch(1))
    assert feed.wait_seconds == 0
    next(iter(feed))
    assert feed.wait_seconds >= 0.05


@scenario
def bad_arguments_are_named():
    with pytest.raises(tf.errors.InvalidArgumentError, match="class_weight"):
        tf.feed.keras(tf.data.Dataset.range(4).batch(2), class_weight={0: 2})
    with pytest.raises(Exception, match=r"feed\.keras.*Dataset"):
        tf.feed.keras([1, 2])


def run_scenarios():
    """For each, its traceback and any warnings."""
    if BACKEND != "tensorflow":
        sys.modules["tensorflow"] = None  # As if it were not installed.
    import keras

    assert keras.backend.backend() == BACKEND
    problems = {name: [] for name in SCENARIOS}
    for name, function in SCENARIOS.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            # Those between Keras and its backend, which users are not shown.
            warnings.filterwarnings("ignore", category=DeprecationWarning)
            try:
                function()
            except (Exception, pytest.fail.Exception):
                problems[name].append(traceback.format_exc())
        problems[name] += [f"warning: {warning.message}" for warning in caught]
    return problems


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    environment = {
        **os.environ,
        "KERAS_BACKEND": BACKEND,
        "KERAS_HOME": str(tmp_path_factory.mktemp("keras")),
        "JAX_PLATFORMS": "cpu",
        "NO_GCE_CHECK": "true",
    }
    result = subprocess.run(
        [sys.executable, __file__], env=environment, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_holds_without_warnings(problems, name):
    assert not problems[name], "\n".join(problems[name])


def test_missing_keras_names_the_extra():
    code = (
        "import sys; sys.modules['keras'] = None; import feedline as tf;"
        "tf.feed.keras(tf.data.Dataset.range(1))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'feedline[keras]'" in result.stderr


if __name__ == "__main__":
    print(json.dumps(run_scenarios()))
