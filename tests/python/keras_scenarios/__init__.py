"""What test_keras.py runs. They import Keras on use, so that pytest can list them without it."""

import contextlib
import os
import warnings

import numpy as np

import feedline as tf

BACKEND = os.environ.get("FEEDLINE_KERAS_BACKEND", "jax")
X = np.arange(1, 11, dtype=np.float32).reshape(10, 1)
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


@contextlib.contextmanager
def unknown_length():
    """Before 3.16, Keras warns whenever it is the data that ends an epoch."""
    with warnings.catch_warnings():
        import keras

        if tuple(map(int, keras.__version__.split(".")[:2])) < (3, 16):
            warnings.filterwarnings("ignore", "Your input ran out of data")
        yield
