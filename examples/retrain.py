"""Trains a new head on a pretrained ResNet for the flower photos, through `loop.run`.

With --checkpoint-dir it can be stopped or killed, and goes on when it is started again.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import timm
import torch

import feedline as tf

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def parse_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", help="where flower_photos is, or goes")
    parser.add_argument("--max-steps", type=float, default=100)
    parser.add_argument("--steps-per-loop", type=float, default=20)
    parser.add_argument("--repeat", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--checkpoint-dir", type=Path)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--size", type=int, default=160, help="of an image's side")
    return parser.parse_args(words)


def feeds(arguments: argparse.Namespace) -> tuple[Any, Any]:
    size = [arguments.size] * 2

    def normalise(image: Any) -> Any:
        return tf.transpose((image - MEAN) / STD, [2, 0, 1])

    def augment(image: tf.Tensor, label: tf.Tensor) -> Any:
        image = tf.image.random_resized_crop(image, size, scale=(0.5, 1.0))
        return normalise(tf.image.random_flip_left_right(image)), label

    def resize(image: tf.Tensor, label: tf.Tensor) -> Any:
        return normalise(tf.image.resize(image, size, antialias=True)), label

    splits = ["train[:80%]", "train[80%:]"]
    train, test = tf.datasets.load(
        "tf_flowers", split=splits, data_dir=arguments.data_dir, as_supervised=True
    )
    train = train.global_shuffle().map(augment).repeat(None if arguments.repeat else 1)
    return tf.feed.torch(train.batch(arguments.batch_size)), tf.feed.torch(
        test.map(resize).batch(32)
    )


def main(words: list[str] | None = None) -> None:
    arguments = parse_arguments(words)
    tf.random.set_seed(0)
    torch.manual_seed(0)
    train, test = feeds(arguments)
    backbone = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0)
    backbone.eval().requires_grad_(False)
    head = torch.nn.Linear(backbone.num_features, 5)
    optimizer = torch.optim.Adam(head.parameters(), 1e-2)

    def step(batch: Any) -> None:
        images, labels = batch
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(head(backbone(images)), labels).backward()
        optimizer.step()

    def save(folder: Path) -> None:
        torch.save((head.state_dict(), optimizer.state_dict()), folder / "head.pt")

    def restore(folder: Path) -> None:
        for part, state in zip((head, optimizer), torch.load(folder / "head.pt"), strict=True):
            part.load_state_dict(state)

    start = time.perf_counter()
    result = tf.loop.run(
        step,
        train,
        arguments.max_steps,
        arguments.steps_per_loop,
        arguments.checkpoint_dir,
        save=save,
        restore=restore,
    )
    seconds = time.perf_counter() - start
    print(f"Ended after {result.steps} steps: {result.reason}")
    if result.reason != "signal":
        right = torch.cat([head(backbone(images)).argmax(1) == labels for images, labels in test])
        print(f"Test accuracy: {right.float().mean():.1%}")
        print(f"Waiting for data: {train.wait_seconds / seconds:.2%} of {seconds:.1f} s")


if __name__ == "__main__":
    main()
