"""The rows that `distribute` adds as padding count for nothing."""

import numpy as np
import pytest

import feedline as tf
from keras_scenarios import BACKEND, X, examples, fit, identity_model, scenario, unknown_length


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
