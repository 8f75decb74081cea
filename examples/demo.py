"""Trains a small CNN on Fashion-MNIST for one epoch, with Keras on JAX and no TensorFlow."""

import os
import time

os.environ.setdefault("KERAS_BACKEND", "jax")

import keras

import feedline as tf

BATCH_SIZE = 32


def scale(image: tf.Tensor, label: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.cast(image, tf.float32) / 255, label


def main() -> None:
    train, test = tf.datasets.load("fashion_mnist", split=["train", "test"], as_supervised=True)
    steps = len(train) // BATCH_SIZE
    train = train.map(scale).shuffle(10000).repeat().batch(BATCH_SIZE).prefetch(tf.data.AUTOTUNE)
    test = test.map(scale).batch(BATCH_SIZE).prefetch(tf.data.AUTOTUNE)

    model = keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            keras.layers.Conv2D(48, 7, activation="relu"),
            keras.layers.MaxPooling2D(),
            keras.layers.Flatten(),
            keras.layers.Dense(24, activation="relu"),
            keras.layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])

    print(f"Training for {steps} steps of {BATCH_SIZE} images", flush=True)
    train_feed, test_feed = tf.feed.keras(train), tf.feed.keras(test)
    start = time.perf_counter()
    history = model.fit(train_feed, steps_per_epoch=steps, validation_data=test_feed, verbose=2)
    seconds = time.perf_counter() - start

    waited = train_feed.wait_seconds + test_feed.wait_seconds
    print(f"Test accuracy: {history.history['val_accuracy'][-1]:.1%}")
    print(f"Waiting for data: {waited / seconds:.2%} of {seconds:.1f} s")


if __name__ == "__main__":
    main()
