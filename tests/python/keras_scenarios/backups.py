"""`backup_and_restore` resumes `fit` exactly."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import feedline as tf
import mutations
from keras_scenarios import BACKEND, examples, identity_model, scenario, unknown_length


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
def a_damaged_backup_gives_no_other_values():
    from feedline.feed._keras_backup import _read

    place, weights = {"version": 1}, np.arange(4000, dtype=np.float32)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "backup.npz")
        np.savez(path, weights, place=json.dumps(place))
        whole = path.read_bytes()
        mutations.replace(path, whole.replace(b"<f4", b"<f2"))
        with pytest.raises(tf.errors.DataLossError, match="arr_0"):
            _read(path)
        for random in mutations.generators(300):
            # The headers are at the two ends.
            start = random.choice([0, len(whole) - 400])
            part = mutations.of_bytes(random, whole[start : start + 400])
            mutations.replace(path, whole[:start] + part + whole[start + 400 :])
            with contextlib.suppress(tf.errors.DataLossError):
                np.testing.assert_equal(_read(path), (place, [weights]))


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
    with pytest.raises(tf.errors.UnimplementedError, match="'memory://run' is a URL"):
        feed.backup_and_restore("memory://run")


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
            [sys.executable, sys.argv[0], folder], capture_output=True, timeout=300
        )
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        resumed.fit(feed, epochs=3, callbacks=[feed.backup_and_restore(folder, 2)], verbose=0)
    np.testing.assert_equal(variables_of(resumed), variables_of(whole))
