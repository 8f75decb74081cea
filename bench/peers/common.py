"""What a user writes where a library has no stage or op of its own, in NumPy, OpenCV and protobuf.

Some of it is a little less work than the reference does: records' checksums are not checked, and
a resized image is rounded to bytes.
"""

import math
import os
import random
import struct
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

import cv2
import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from numpy.typing import NDArray

T = TypeVar("T")
Array = NDArray[Any]
Pair = tuple[Array, Array]
Pipeline = tuple[Iterable[Any], int]

CORES = len(os.sched_getaffinity(0))
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
MNIST, FLOWERS, PHOTOS = "tfds/mnist/3.0.1/*tfrecord*", "flowers/*/*.jpg", "photos/*.JPEG"
SIDES = ("horse2zebra/trainA/*.jpg", "horse2zebra/trainB/*.jpg")
TOKEN_LISTS = ("input_ids", "input_mask", "segment_ids")

cv2.setNumThreads(0)  # The libraries run examples in parallel.


def token_file() -> str:
    """Feedline's run of `token_records` comes first, and leaves it."""
    return os.path.join(tempfile.gettempdir(), "token_records.tfrecord")


def shuffled(items: Sequence[T]) -> Iterator[T]:
    while True:
        yield from random.sample(items, len(items))


def batched(items: Iterator[T], size: int) -> Iterator[list[T]]:
    while batch := list(islice(items, size)):
        yield batch


def scaled(images: Array) -> Array:
    result: Array = np.divide(images, np.float32(255), dtype=np.float32)
    return result


def _gathered(images: Array, labels: Array, epoch: Callable[[], Array]) -> Iterator[Pair]:
    """Shuffled batches of the rows that `epoch` lists. It is called for each pass."""
    generator = np.random.default_rng()
    while True:
        order = generator.permutation(epoch())
        for indices in order[: len(order) // 32 * 32].reshape(-1, 32):
            yield scaled(images.take(indices, axis=0)), labels.take(indices)


# These three were faster than any library's own stages, which handle single examples.
def array_batches(images: Array, labels: Array) -> Iterator[Pair]:
    return _gathered(images, labels, lambda: np.arange(len(labels)))


def filtered_batches(images: Array, labels: Array) -> Iterator[Pair]:
    return _gathered(images, labels, lambda: np.flatnonzero(images[:, 14].max(axis=(1, 2)) > 200))


def generator_batches(images: Array, labels: Array) -> Iterator[Pair]:
    while True:
        for rows in batched(zip(images, labels, strict=True), 32):
            some_images, some_labels = zip(*rows, strict=True)
            yield np.array(some_images), np.array(some_labels)


def read_records(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while header := file.read(12):
            yield file.read(struct.unpack_from("<Q", header)[0] + 4)[:-4]


def record_batches(paths: list[str], buffer_size: int) -> Iterator[list[bytes]]:
    """Shuffled, in batches of 32. The files are read again for each pass."""

    def records() -> Iterator[bytes]:
        while True:
            for window in batched(chain.from_iterable(map(read_records, paths)), buffer_size):
                random.shuffle(window)
                yield from window

    return batched(records(), 32)


def _example_class() -> Any:
    """The parts of tf.train.Example that the workloads use, without importing TensorFlow."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    one, many = field.LABEL_OPTIONAL, field.LABEL_REPEATED

    def nest(parent: Any, name: str, number: int, kind: str, label: int = one) -> None:
        parent.field.add(name=name, number=number, type_name=kind, label=label)

    for name, kind in (("BytesList", field.TYPE_BYTES), ("Int64List", field.TYPE_INT64)):
        file.message_type.add(name=name).field.add(name="value", number=1, type=kind, label=many)
    feature = file.message_type.add(name="Feature")
    nest(feature, "bytes_list", 1, ".BytesList")
    nest(feature, "int64_list", 3, ".Int64List")
    features = file.message_type.add(name="Features")
    entry = features.nested_type.add(name="FeatureEntry", options={"map_entry": True})
    entry.field.add(name="key", number=1, type=field.TYPE_STRING, label=one)
    nest(entry, "value", 2, ".Feature")
    nest(features, "feature", 1, ".Features.FeatureEntry", many)
    nest(file.message_type.add(name="Example"), "features", 1, ".Features")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


_parse = _example_class().FromString


def png_and_label(record: bytes) -> tuple[bytes, int]:
    row = _parse(record).features.feature
    return row["image"].bytes_list.value[0], row["label"].int64_list.value[0]


def png_batch(records: Sequence[bytes]) -> Pair:
    pngs, labels = zip(*map(png_and_label, records), strict=True)
    images = [cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE) for png in pngs]
    return scaled(np.array(images)[..., None]), np.array(labels)


def token_batch(records: Sequence[bytes]) -> dict[str, Array]:
    rows = [_parse(record).features.feature for record in records]
    batch = {
        name: np.array([row[name].int64_list.value for row in rows], np.int64)
        for name in TOKEN_LISTS
    }
    return batch | {"label": np.array([row["label"].int64_list.value[0] for row in rows])}


def decode_jpeg(path: str) -> Array:
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    image: Array = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    return image


def cached_pairs(workloads: Any) -> Iterator[tuple[Array, ...]]:
    """Decodes both sides of `cyclegan` once, and shuffles each."""
    sides = [list(map(decode_jpeg, workloads.files(pattern))) for pattern in SIDES]
    return zip(*map(shuffled, sides), strict=True)


def jitter(image: Array) -> Array:
    """A batch of one. A single warp resizes, crops and flips in half the time of three calls."""
    y_step, x_step = image.shape[0] / 286, image.shape[1] / 286
    top, left = random.randrange(31), random.randrange(31)
    first, direction = (left, 1) if random.random() < 0.5 else (left + 255, -1)
    to_source = np.array(
        [
            [direction * x_step, 0, (first + 0.5) * x_step - 0.5],
            [0, y_step, (top + 0.5) * y_step - 0.5],
        ]
    )
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    image = cv2.warpAffine(image, to_source, (256, 256), flags=flags)
    result: Array = cv2.addWeighted(image, 1 / 127.5, image, 0, -1, dtype=cv2.CV_32F)
    return result[None]


def jitter_pair(pair: Sequence[Array]) -> Pair:
    return jitter(pair[0]), jitter(pair[1])


def flower(path: str) -> Array:
    image: Array = cv2.resize(decode_jpeg(path), (224, 224))
    return image


def random_box(height: int, width: int) -> tuple[int, int, int, int]:
    """The top, left, height and width of a crop for `imagenet`."""
    for _ in range(10):
        area, ratio = height * width * random.uniform(0.08, 1), random.uniform(3 / 4, 4 / 3)
        rows, columns = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
        if rows <= height and columns <= width:
            top, left = random.randint(0, height - rows), random.randint(0, width - columns)
            return top, left, rows, columns
    return 0, 0, height, width


def photo(path: str) -> Array:
    image = decode_jpeg(path)
    top, left, rows, columns = random_box(*image.shape[:2])
    image = cv2.resize(image[top : top + rows, left : left + columns], (224, 224))
    result: Array = cv2.flip(image, 1) if random.random() < 0.5 else image
    return result


# A whole line of pixels, since NumPy is slow to broadcast over three channels.
_LINE_SCALE = np.tile(1 / np.array(STD, np.float32), (224, 1))
_LINE_MEAN = np.tile(np.array(MEAN, np.float32), (224, 1))


def normalized_batch(images: Sequence[Array] | Array) -> Array:
    """Image by image, so that both steps stay in the cache."""
    batch = np.empty((len(images), 224, 224, 3), np.float32)
    for image, row in zip(images, batch, strict=True):
        np.subtract(image, _LINE_MEAN, out=row)
        row *= _LINE_SCALE
    return batch


def scaled_batch(images: Sequence[Array] | Array) -> Array:
    batch = np.empty((len(images), 224, 224, 3), np.float32)
    for image, row in zip(images, batch, strict=True):
        cv2.addWeighted(image, 1 / 255, image, 0, 0, dst=row, dtype=cv2.CV_32F)
    return batch
