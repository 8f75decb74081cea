"""MLX-data has native stages and image ops, and takes Python functions for the rest.

Tried and slower: its own buffer, shuffle and batch for `arrays` and `generator`, its resize, crop
and flip for `cyclegan`, and prefetching a source that holds the GIL.
"""

import os
from collections.abc import Callable, Iterator
from typing import Any

import mlx.data as dx
import numpy as np

from peers import common
from peers.common import CORES, Array, Pipeline


def _stream(pairs: Iterator[tuple[Any, ...]]) -> Any:
    return dx.stream_python_iterable(lambda: ({"x": x, "y": y} for x, y in pairs))


def _prefetched(stream: Any) -> Any:
    return stream.prefetch(2 * CORES, CORES)


def arrays(workloads: Any, form: str) -> Pipeline:
    return _stream(common.array_batches(*workloads.fashion())), 32


def filtered(workloads: Any, form: str) -> Pipeline:
    return _stream(common.filtered_batches(*workloads.fashion())), 32


def generator(workloads: Any, form: str) -> Pipeline:
    return _stream(common.generator_batches(*workloads.fashion())), 32


def png_records(workloads: Any, form: str) -> Pipeline:
    batches = common.record_batches(workloads.files(common.MNIST), 10000)
    if form == "OpenCV":
        return _stream(map(common.png_batch, batches)), 32
    rows = (common.png_and_label(record) for batch in batches for record in batch)
    # It takes only arrays that can be written, and decodes gray to three channels.
    stream = _stream((np.frombuffer(bytearray(png), np.uint8), label) for png, label in rows)
    stream = stream.load_image("x", from_memory=True).batch(32)
    return _prefetched(stream.key_transform("x", lambda rgb: common.scaled(rgb[..., :1]))), 32


def token_records(workloads: Any, form: str) -> Pipeline:
    batches = common.record_batches([common.token_file()], 2048)
    return dx.stream_python_iterable(lambda: map(common.token_batch, batches)), 32


def cyclegan(workloads: Any, form: str) -> Pipeline:
    pairs = common.cached_pairs(workloads)
    if form == "in line":
        return _stream(map(common.jitter_pair, pairs)), 2
    stream = _stream(pairs).key_transform("x", common.jitter).key_transform("y", common.jitter)
    return _prefetched(stream), 2


def _paths(paths: list[str]) -> Any:
    samples = [{"x": os.fsencode(path)} for path in paths]
    return dx.buffer_from_vector(samples).shuffle().to_stream().repeat(-1)


def _loaded(paths: Any, load: Callable[[str], Array]) -> Any:
    return paths.key_transform("x", lambda path: load(os.fsdecode(path.tobytes())))


def flowers(workloads: Any, form: str) -> Pipeline:
    stream = _paths(workloads.files(common.FLOWERS))
    if form == "OpenCV":
        stream = _loaded(stream, common.flower)
    else:
        stream = stream.load_image("x").image_resize("x", 224, 224)
    return _prefetched(stream.batch(32).key_transform("x", common.scaled_batch)), 32


def imagenet(workloads: Any, form: str) -> Pipeline:
    stream = _paths(workloads.files(common.PHOTOS))
    if form == "OpenCV":
        stream = _loaded(stream, common.photo)
    else:
        stream = stream.load_image("x").image_random_area_crop("x", (0.08, 1), (3 / 4, 4 / 3))
        stream = stream.image_resize("x", 224, 224).image_random_h_flip("x", 0.5)
    return _prefetched(stream.batch(64).key_transform("x", common.normalized_batch)), 64
