"""feed.keras, with real models.

Keras fixes its backend at import, so the scenarios run in one subprocess: this file as a script.
FEEDLINE_KERAS_BACKEND chooses another backend than JAX.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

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
def three_epochs_with_validation_and_then_predict():
    model = identity_model()
    train, test = tf.feed.keras(examples().batch(4)), tf.feed.keras(examples().take(4).batch(2))
    history, steps = fit(model, train, epochs=3, validation_data=test)
    assert steps == [(3, 2)] * 3
    assert int(model.optimizer.iterations.numpy()) == 9
    assert history["loss"] == pytest.approx([5.5] * 3)
    assert history["val_loss"] == pytest.approx([2.5] * 3)
    assert len(train) == 3
    np.testing.assert_array_equal(model.predict(train, verbose=0), X)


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


@scenario
def a_bare_dataset_leads_to_the_feed():
    model, dataset = identity_model(), examples().batch(4)
    for method in (model.fit, model.evaluate, model.predict):
        with pytest.raises(TypeError, match=r"feed\.keras\(dataset\)"):
            method(dataset, verbose=0)
    with pytest.raises(TypeError, match=r"feed\.keras\(dataset\)"):
        model.fit(X, X, validation_data=dataset, verbose=0)


@contextlib.contextmanager
def unknown_length():
    """Before 3.16, Keras warns whenever it is the data that ends an epoch."""
    with warnings.catch_warnings():
        import keras

        if tuple(map(int, keras.__version__.split(".")[:2])) < (3, 16):
            warnings.filterwarnings("ignore", "Your input ran out of data")
        yield


@scenario
def a_short_epoch_does_not_cut_the_later_ones():
    lengths = iter([1, 5, 3])
    dataset = tf.data.Dataset.from_generator(
        lambda: zip(X[: next(lengths)], X, strict=False), output_signature=SIGNATURE
    )
    with unknown_length():
        _, steps = fit(identity_model(), tf.feed.keras(dataset.batch(1)), epochs=3)
    assert steps == [(1, 0), (5, 0), (3, 0)]


@scenario
def the_state_between_epochs_is_the_start_of_the_next():
    import keras

    def halves():
        return tf.feed.keras(examples().shuffle(10).take(6).batch(3))

    model, feed, states = identity_model(), halves(), []
    saver = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, logs: states.append(feed.state_dict())
    )
    losses = model.fit(feed, epochs=4, callbacks=[saver], verbose=0).history["loss"]
    for epoch in (0, 2):
        resumed = halves()
        resumed.load_state_dict(states[epoch])
        assert fit(model, resumed, epochs=4 - epoch)[0]["loss"] == losses[epoch:]


# Padded batches.


def padded(dataset, count=1, rank=0):
    return dataset.batch(4).distribute(count, rank, remainder="pad")


@scenario
def the_mask_becomes_sample_weights():
    labels, own = np.arange(10, dtype=np.float32) % 2, np.stack([X, -X], 1)[..., 0]

    def last_batch(elements, **options):
        dataset = padded(tf.data.Dataset.from_tensor_slices(elements))
        return list(tf.feed.keras(dataset, **options))[-1]

    assert last_batch((X, labels))[2].tolist() == [1, 1, 0, 0]
    assert last_batch((X, labels), class_weight={0: 3, 1: 0.5})[2].tolist() == [3, 0.5, 0, 0]
    weights = last_batch((X, {"a": own}, {"a": own}))[2]
    assert weights["a"].tolist() == [[9, -9], [10, -10], [0, 0], [0, 0]]
    _, targets, weights = last_batch({"x": X})
    assert (targets, weights.tolist()) == (None, [1, 1, 0, 0])


@scenario
def fit_gives_padding_no_weight():
    model = identity_model(weighted_metrics=["mae"])
    history, steps = fit(model, tf.feed.keras(padded(examples())))
    assert steps == [(3, 0)]
    assert history["mae"] == pytest.approx([5.5])
    assert history["loss"] == pytest.approx([55 / 12])  # Keras divides by all the rows.


@scenario
def the_mask_lines_up_with_a_loss_per_token():
    import keras

    # As many tokens as rows, so weights on the wrong axis would raise no error.
    tokens = np.tile(np.arange(10)[:, None], (1, 4)).astype(np.int32)
    logits = np.eye(10, dtype=np.float32)[np.where(tokens < 8, tokens, 0)]
    inputs = keras.Input((4, 10))
    model = keras.Model(inputs, keras.layers.Dense(10, kernel_initializer="identity")(inputs))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(0.0), loss, weighted_metrics=["sparse_categorical_accuracy"])
    dataset = padded(tf.data.Dataset.from_tensor_slices((logits, tokens)))
    history, _ = fit(model, tf.feed.keras(dataset))
    assert history["sparse_categorical_accuracy"] == pytest.approx([0.8])


@scenario
def evaluate_and_predict_see_only_real_rows():
    model = identity_model(metrics=["mse"], weighted_metrics=["mae"])
    feed = tf.feed.keras(padded(examples()))
    results = model.evaluate(feed, verbose=0, return_dict=True)
    assert results == pytest.approx({"loss": 5.5, "mse": 38.5, "mae": 5.5})
    history, _ = fit(model, feed, validation_data=tf.feed.keras(padded(examples())))
    assert history["val_loss"] == pytest.approx([5.5])
    np.testing.assert_array_equal(identity_model(built=False).predict(feed, verbose=0), X)
    second = tf.feed.keras(padded(tf.data.Dataset.from_tensor_slices(X), 2, 1))
    with unknown_length():  # Its last batch is all padding.
        np.testing.assert_array_equal(model.predict(second, verbose=0), X[[2, 3, 6, 7]])


@scenario
def padding_under_data_parallel():
    import keras

    if BACKEND != "jax":
        return
    devices = keras.distribution.list_devices()
    assert len(devices) == 2
    with keras.distribution.DataParallel(devices=devices).scope():
        model, feed = identity_model(weighted_metrics=["mae"]), tf.feed.keras(padded(examples()))
        history, steps = fit(model, feed, validation_data=feed)
        assert steps == [(3, 3)]
        assert history["val_mae"] == pytest.approx([5.5])
        assert history["val_loss"] == pytest.approx([55 / 12])
        with pytest.raises(tf.errors.FailedPreconditionError, match="predict_on_batch"):
            model.predict(feed, verbose=0)
        batches = padded(examples()).as_numpy_iterator()
        real = [model.predict_on_batch(x)[mask] for (x, _), mask in batches]
        np.testing.assert_array_equal(np.concatenate(real), X)
        with pytest.warns(UserWarning, match="weighted_metrics"):
            identity_model(metrics=["mae"]).evaluate(feed, verbose=0)


# Backups.


class Killed(Exception):
    pass


def learning_model(**options):
    """With state of every kind: weights, moments, a running mean and a seed."""
    import keras

    keras.utils.set_random_seed(1)
    layers = keras.layers
    stack = [layers.Dense(8), layers.BatchNormalization(), layers.Dropout(0.3), layers.Dense(1)]
    model = keras.Sequential([keras.Input((1,)), *stack])
    model.compile(keras.optimizers.Adam(0.1), "mse", **options)
    model.optimizer.build(model.trainable_variables)
    return model


def noisy(seed):
    tf.random.set_seed(seed)
    return examples().shuffle(10).map(lambda x, y: (x + tf.random.uniform([1]), x)).batch(2)


def variables_of(model):
    return [variable.numpy().copy() for variable in (*model.variables, *model.optimizer.variables)]


def assign(model, values):
    for variable, value in zip((*model.variables, *model.optimizer.variables), values, strict=True):
        variable.assign(value.copy())


def at_step(number, action):
    """A callback that acts when so many steps of the whole run are done."""
    import keras

    def check(batch, logs):
        if int(callback.model.optimizer.iterations.numpy()) == number:
            action()

    callback = keras.callbacks.LambdaCallback(on_train_batch_end=check)
    return callback


def check_resuming(model, change, steps, save_freq=1, stop=None, **options):
    """A `fit` that is interrupted at each of `steps` ends as one that is not."""
    import keras

    start = variables_of(model)

    def kill():
        raise Killed

    def run(folder, seed, interrupt_at=None):
        assign(model, start)
        keras.utils.set_random_seed(seed)  # For dropout on PyTorch.
        feed = tf.feed.keras(change(noisy(seed)))
        backup = feed.backup_and_restore(folder, save_freq, delete_checkpoint=not interrupt_at)
        callbacks = [backup, at_step(interrupt_at, stop or kill)]
        with contextlib.suppress(Killed), unknown_length():
            model.fit(feed, epochs=3, callbacks=callbacks, verbose=0, **options)
        return variables_of(model)

    with tempfile.TemporaryDirectory() as folder:
        expected = run(folder, 1)
        for step in steps:
            run(folder, 1, interrupt_at=step)
            assert len(os.listdir(folder)) == 1
            # The state restores the data's seed.
            np.testing.assert_equal(run(folder, 2), expected, err_msg=f"at step {step}")
            assert os.listdir(folder) == []
    assign(model, start)


def unsized(dataset):
    return dataset.filter(lambda x, y: True)


@scenario
def fit_resumes_exactly():
    model = learning_model()
    check_resuming(model, lambda ds: ds, [1, 5, 6, 9, 15])
    check_resuming(model, lambda ds: ds, [7], "epoch")
    check_resuming(model, lambda ds: ds, [4, 9], 3.0)
    check_resuming(model, unsized, [4, 5, 8])
    check_resuming(model, lambda ds: ds.repeat(), [2, 3, 4, 8], steps_per_epoch=3)
    check_resuming(model, lambda ds: ds.take(4), [1, 3, 4, 5], steps_per_epoch=2)
    check_resuming(model, lambda ds: ds.take(4), [3, 5], "epoch", steps_per_epoch=2)


@scenario
def fit_resumes_exactly_after_stop_training():
    model = learning_model()

    def stop():
        model.stop_training = True

    for change in (lambda ds: ds, unsized):
        check_resuming(model, change, [3, 5, 7], "epoch", stop)
    check_resuming(model, lambda ds: ds.take(4), [2, 3, 4], "epoch", stop, steps_per_epoch=2)


@scenario
def fit_resumes_exactly_when_keras_reads_ahead():
    with pytest.MonkeyPatch.context() as patch:
        if BACKEND == "jax":
            # Keras then holds one batch more, as it does for an accelerator.
            patch.setattr("jax.default_backend", lambda: "tpu")
        model = learning_model(steps_per_execution=2, jit_compile=BACKEND == "jax")
        check_resuming(model, lambda ds: ds.repeat(2).take(8), [2, 6, 8, 12])
        check_resuming(model, lambda ds: ds.repeat(), [2, 4, 6], steps_per_epoch=4)


@scenario
def a_wrong_backup_is_refused():
    feed, model = tf.feed.keras(examples().batch(5)), identity_model()
    with tempfile.TemporaryDirectory() as folder:

        def run(model, trained=feed, saved=feed):
            backup = saved.backup_and_restore(folder, delete_checkpoint=False)
            model.fit(trained, callbacks=[backup], verbose=0)

        run(model)
        other = tf.feed.keras(examples().batch(2))
        with pytest.raises(RuntimeError, match="does not train on this callback's feed"):
            run(model, saved=other)
        with pytest.raises(tf.errors.OpError, match="batch"):
            run(model, other, other)
        with pytest.raises(RuntimeError, match="another model"):
            run(learning_model())
        (path,) = Path(folder).iterdir()
        path.write_bytes(path.read_bytes()[:-30])
        with pytest.raises(tf.errors.DataLossError, match=path.name):
            run(model)
    for save_freq in (0, 1.5, "step"):
        with pytest.raises(ValueError, match="save_freq"):
            feed.backup_and_restore("unused", save_freq)


def train_until_killed(folder):
    """The first half of `a_killed_process_is_resumed_exactly`."""
    model, feed = learning_model(), tf.feed.keras(noisy(1))
    killer = at_step(8, lambda: os.kill(os.getpid(), signal.SIGKILL))
    model.fit(feed, epochs=3, callbacks=[feed.backup_and_restore(folder, 2), killer], verbose=0)


@scenario
def a_killed_process_is_resumed_exactly():
    whole = learning_model()
    whole.fit(tf.feed.keras(noisy(1)), epochs=3, verbose=0)
    resumed, feed = learning_model(), tf.feed.keras(noisy(2))
    with tempfile.TemporaryDirectory() as folder:
        killed = subprocess.run(
            [sys.executable, __file__, folder], capture_output=True, timeout=300
        )
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        resumed.fit(feed, epochs=3, callbacks=[feed.backup_and_restore(folder, 2)], verbose=0)
    np.testing.assert_equal(variables_of(resumed), variables_of(whole))


def run_scenarios():
    """For each, its traceback and any warnings."""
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
        "JAX_NUM_CPU_DEVICES": "2",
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
    if BACKEND != "tensorflow":
        sys.modules["tensorflow"] = None  # As if it were not installed.
    if len(sys.argv) > 1:
        train_until_killed(sys.argv[1])
    else:
        print(json.dumps(run_scenarios()))
