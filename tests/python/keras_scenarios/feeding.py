"""fit, evaluate and predict get every batch once, and in order."""

import time

import numpy as np
import pytest

import feedline as tf
from keras_scenarios import X, examples, fit, identity_model, scenario, unknown_length

SIGNATURE = (tf.TensorSpec([1], tf.float32), tf.TensorSpec([1], tf.float32))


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
