"""Trains a small DCGAN on Fashion-MNIST in PyTorch, with a hand-written loop over many epochs."""

import argparse
import time
from pathlib import Path
from typing import Any

import torch
from torch import nn

import feedline as tf

NOISE = 64
GRID = 8


def prepare(image: tf.Tensor, label: tf.Tensor) -> Any:
    return tf.transpose(tf.cast(image, tf.float32) / 127.5 - 1, [2, 0, 1])


def networks() -> tuple[Any, Any]:
    generator = nn.Sequential(
        *(nn.Linear(NOISE, 32 * 7 * 7), nn.Unflatten(1, (32, 7, 7)), nn.BatchNorm2d(32), nn.ReLU()),
        *(nn.ConvTranspose2d(32, 16, 4, 2, 1), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.ConvTranspose2d(16, 1, 4, 2, 1), nn.Tanh()),
    )
    discriminator = nn.Sequential(
        *(nn.Conv2d(1, 16, 4, 2, 1), nn.LeakyReLU(0.2)),
        *(nn.Conv2d(16, 32, 4, 2, 1), nn.LeakyReLU(0.2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 1)),
    )
    return generator, discriminator


def descend(optimizer: Any, loss: Any) -> float:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return float(loss.detach())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--images", type=int, default=20000, help="how many to train on")
    parser.add_argument("--picture", type=Path, default="dcgan.png")
    arguments = parser.parse_args()

    images = tf.datasets.load("fashion_mnist", split="train", as_supervised=True)
    feed = tf.feed.torch(images.take(arguments.images).map(prepare).global_shuffle().batch(128))

    generator, discriminator = networks()
    for_generator, for_discriminator = (
        torch.optim.Adam(each.parameters(), 1e-3, (0.5, 0.999))
        for each in (generator, discriminator)
    )
    softplus = nn.functional.softplus
    start = time.perf_counter()
    for epoch in range(1, arguments.epochs + 1):
        total = 0.0
        for real in feed:  # Each pass has a new order, and ends quietly.
            fake = generator(torch.randn(len(real), NOISE))
            mistakes = softplus(-discriminator(real)) + softplus(discriminator(fake.detach()))
            descend(for_discriminator, mistakes.mean())
            total += descend(for_generator, softplus(-discriminator(fake)).mean())
        print(f"Epoch {epoch}: generator loss {total / len(feed):.3f}", flush=True)
    seconds = time.perf_counter() - start

    with torch.no_grad():
        tiles = generator(torch.randn(GRID * GRID, NOISE)).reshape(GRID, GRID, 28, 28)
    pixels = (tiles.permute(0, 2, 1, 3).reshape(GRID * 28, GRID * 28, 1) + 1) * 127.5
    arguments.picture.write_bytes(tf.io.encode_png(pixels.byte().numpy()).numpy())
    print(f"Wrote {arguments.picture}")
    print(f"Waiting for data: {feed.wait_seconds / seconds:.2%} of {seconds:.1f} s")


if __name__ == "__main__":
    main()
