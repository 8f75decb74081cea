"""Trains a small CycleGAN to turn horses into zebras, with a step that JAX compiles."""

import argparse
import itertools
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import feedline as tf

Weights = Any  # A nest of arrays.


def domain(photos: Any, size: int) -> Any:
    """Decoded and resized once, and jittered anew in every pass."""

    def prepare(image: tf.Tensor, label: tf.Tensor) -> Any:
        return tf.image.resize(image, [size * 9 // 8] * 2, antialias=True) / 127.5 - 1

    def jitter(image: tf.Tensor) -> Any:
        return tf.image.random_flip_left_right(tf.image.random_crop(image, [size, size, 3]))

    return photos.map(prepare).cache().map(jitter).shuffle(1000).repeat().batch(1)


def new_layers(random: np.random.Generator, *channels: int) -> Weights:
    return [
        random.normal(0, (2 / (9 * before)) ** 0.5, (3, 3, before, after)).astype(np.float32)
        for before, after in itertools.pairwise(channels)
    ]


def convolve(layers: Weights, x: Any, stride: int) -> Any:
    for number, kernel in enumerate(layers):
        x = jax.nn.leaky_relu(x, 0.2) if number else x
        x = jax.lax.conv_general_dilated(
            x, kernel, (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
    return x


def translate(layers: Weights, images: Any) -> Any:
    return jnp.tanh(images + 0.1 * convolve(layers, images, stride=1))


def losses(painters: Weights, critics: Weights, pair: Any) -> tuple[Any, Any]:
    """Of the two generators, and of the two discriminators."""
    painting = judging = 0.0
    for own, other in ((0, 1), (1, 0)):
        fake = translate(painters[own], pair[own])
        on_fake, on_real = (convolve(critics[other], x, stride=2) for x in (fake, pair[other]))
        cycle = jnp.abs(translate(painters[other], fake) - pair[own]).mean()
        painting += jnp.square(on_fake - 1).mean() + 10 * cycle
        judging += jnp.square(on_fake).mean() + jnp.square(on_real - 1).mean()
    return painting, judging


@jax.jit  # type: ignore[untyped-decorator]
def train_step(weights: Weights, squares: Weights, pair: Any) -> tuple[Weights, Weights]:
    """One step of RMSProp for all four networks."""
    painters, critics = weights
    gradients = (
        jax.grad(lambda own: losses(own, critics, pair)[0])(painters),
        jax.grad(lambda own: losses(painters, own, pair)[1])(critics),
    )
    squares = jax.tree.map(lambda s, g: 0.9 * s + 0.1 * g * g, squares, gradients)
    steps = jax.tree.map(lambda s, g: 5e-4 * g / jnp.sqrt(s + 1e-8), squares, gradients)
    return jax.tree.map(jnp.subtract, weights, steps), squares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", help="where horse2zebra is, or goes")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--size", type=int, default=64)
    parser.add_argument("--picture", type=Path, default="cyclegan.png")
    arguments = parser.parse_args()

    name, splits = "cycle_gan/horse2zebra", ["trainA", "trainB"]
    photos = tf.datasets.load(name, split=splits, data_dir=arguments.data_dir, as_supervised=True)
    pairs = tf.data.Dataset.zip(*(domain(each, arguments.size) for each in photos))
    # The peek is quiet, and the caches keep what it decoded.
    samples = list(pairs.take(4).as_numpy_iterator())

    random = np.random.default_rng(0)
    weights = (
        [new_layers(random, 3, 24, 24, 24, 3) for _ in splits],
        [new_layers(random, 3, 24, 48, 1) for _ in splits],
    )
    squares = jax.tree.map(np.zeros_like, weights)
    feed = tf.feed.jax(pairs.take(arguments.steps))
    start = time.perf_counter()
    for pair in feed:
        weights, squares = jax.block_until_ready(train_step(weights, squares, pair))
    seconds = time.perf_counter() - start

    rows = []  # A horse and its zebra, then a zebra and its horse.
    for sample in samples:
        both = zip(sample, map(translate, weights[0], sample), strict=True)
        rows.append(np.hstack([image[0] for images in both for image in images]))
    pixels = np.clip((np.vstack(rows) + 1) * 127.5, 0, 255).astype(np.uint8)
    arguments.picture.write_bytes(tf.io.encode_png(pixels).numpy())
    print(f"Wrote {arguments.picture}")
    print(f"Waiting for data: {feed.wait_seconds / seconds:.2%} of {seconds:.1f} s")


if __name__ == "__main__":
    main()
