"""Trains the demo's CNN on one device, mirrored over two JAX devices, or on two DDP processes."""

import argparse
import os
import tempfile
import time
from typing import Any

import feedline as tf

BATCH_SIZE = 64  # Over all devices.


def scale(image: tf.Tensor, label: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.cast(image, tf.float32) / 255, label


def datasets(arguments: argparse.Namespace) -> tuple[Any, Any]:
    """The same code for any number of processes. Padding counts each test image exactly once."""
    train, test = tf.datasets.load(arguments.dataset, split=["train", "test"], as_supervised=True)
    train = train.map(scale).shuffle(10000).repeat().batch(BATCH_SIZE)
    test = test.take(arguments.test_images).map(scale).batch(BATCH_SIZE)
    return train.distribute(remainder="drop"), test.distribute(remainder="pad")


def report(accuracy: float, waited: float, seconds: float) -> None:
    print(f"Test accuracy: {accuracy:.1%}")
    print(f"Waiting for data: {waited / seconds:.2%} of {seconds:.1f} s")


def train_with_keras(arguments: argparse.Namespace, devices: int) -> None:
    os.environ["KERAS_BACKEND"] = "jax"
    if devices > 1:  # An all-reduce on the CPU blocks a thread, and XLA has only one for each core.
        os.environ.setdefault("PJRT_NPROC", str(max(32, os.cpu_count() or 0)))
    import jax

    jax.config.update("jax_num_cpu_devices", devices)
    # On few cores, steps that are queued can take the threads that an all-reduce waits for.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    import keras

    if devices > 1:
        mirrored = keras.distribution.DataParallel(devices=jax.devices()[:devices])
        keras.distribution.set_distribution(mirrored)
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
    model.compile("adam", "sparse_categorical_crossentropy", weighted_metrics=["accuracy"])

    train, test = map(tf.feed.keras, datasets(arguments))
    start = time.perf_counter()
    model.fit(train, steps_per_epoch=arguments.steps, verbose=0)
    seconds = time.perf_counter() - start
    report(model.evaluate(test, verbose=0)[1], train.wait_seconds, seconds)


def train_with_ddp(rank: int, arguments: argparse.Namespace, rendezvous: str) -> None:
    import torch
    from torch import distributed, nn

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group("gloo", rendezvous, world_size=2, rank=rank)
    torch.set_num_threads(max(1, torch.get_num_threads() // 2))
    features = nn.Conv2d(1, 48, 7), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    head = nn.Linear(48 * 11 * 11, 24), nn.ReLU(), nn.Linear(24, 10)
    model = nn.parallel.DistributedDataParallel(nn.Sequential(*features, *head))
    optimizer = torch.optim.Adam(model.parameters())

    def step(batch: Any) -> None:
        images, labels = batch
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images.view(-1, 1, 28, 28)), labels).backward()
        optimizer.step()

    train, test = map(tf.feed.torch, datasets(arguments))
    distributed.barrier()
    start = time.perf_counter()
    tf.loop.run(step, train, arguments.steps)
    seconds = time.perf_counter() - start

    counts = torch.zeros(2)
    with torch.no_grad():
        for (images, labels), is_real in test:
            is_right = model(images.view(-1, 1, 28, 28)).argmax(1) == labels
            counts += torch.stack([is_right[is_real].sum(), is_real.sum()])
    distributed.all_reduce(counts)
    if rank == 0:
        report(float(counts[0] / counts[1]), train.wait_seconds, seconds)
    distributed.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", choices=["one", "jax", "ddp"], default="one")
    parser.add_argument("--dataset", choices=["fashion_mnist", "mnist"], default="fashion_mnist")
    parser.add_argument("--steps", type=int, default=60000 // BATCH_SIZE)
    parser.add_argument("--test-images", type=int, default=10000)
    arguments = parser.parse_args()
    if arguments.on != "ddp":
        train_with_keras(arguments, devices=2 if arguments.on == "jax" else 1)
        return
    import torch

    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(train_with_ddp, (arguments, f"file://{folder}/group"), nprocs=2)


if __name__ == "__main__":
    main()
