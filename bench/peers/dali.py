"""DALI's CPU operators, with no GPU.

Tried and no faster: one thread, the older executor, a queue of two for small batches, and scaling
the small images of `arrays` with an operator.
"""

import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from nvidia import dali
from nvidia.dali import fn, tfrecord, types

from peers import common
from peers.common import CORES, Array, Pair, Pipeline


def _run(graph: Callable[[], Any], size: int, depth: int, form: str = "") -> Iterator[list[Array]]:
    is_pipelined = form != "synchronous"
    pipeline = dali.pipeline_def(graph)(
        batch_size=size,
        num_threads=CORES,
        device_id=None,
        exec_async=is_pipelined,
        exec_pipelined=is_pipelined,
        prefetch_queue_depth=depth if is_pipelined else 1,
    )
    pipeline.build()
    while True:
        yield [np.asarray(output.as_tensor()) for output in pipeline.run()]


def _scaled(images: Any) -> Any:
    return fn.normalize(images, mean=0.0, stddev=255.0, dtype=types.FLOAT)


def _fed(batches: Iterator[Pair]) -> Pipeline:
    return _run(lambda: tuple(fn.external_source(batches, num_outputs=2)), 32, 8), 32


def arrays(workloads: Any, form: str) -> Pipeline:
    return _fed(common.array_batches(*workloads.fashion()))


def filtered(workloads: Any, form: str) -> Pipeline:
    return _fed(common.filtered_batches(*workloads.fashion()))


def generator(workloads: Any, form: str) -> Pipeline:
    return _fed(common.generator_batches(*workloads.fashion()))


def _index(path: str) -> str:
    """The offset and size of each record, which DALI's reader needs beside the file."""
    offset = 0
    with tempfile.NamedTemporaryFile("w", suffix=".idx", delete=False) as index:
        for record in common.read_records(path):
            print(offset, len(record) + 16, file=index)
            offset += len(record) + 16
    return index.name


def _records(paths: list[str], buffer_size: int, features: dict[str, Any]) -> Any:
    return fn.readers.tfrecord(
        path=paths,
        index_path=list(map(_index, paths)),
        features=features | {"label": tfrecord.FixedLenFeature([], tfrecord.int64, -1)},
        random_shuffle=True,
        initial_fill=buffer_size,
        tensor_init_bytes=1024,
        prefetch_queue_depth=4,
    )


def png_records(workloads: Any, form: str) -> Pipeline:
    def graph() -> Any:
        features = {"image": tfrecord.FixedLenFeature([], tfrecord.string, "")}
        row = _records(workloads.files(common.MNIST), 10000, features)
        return _scaled(fn.decoders.image(row["image"], output_type=types.GRAY)), row["label"]

    return _run(graph, 32, 8), 32


def token_records(workloads: Any, form: str) -> Pipeline:
    def graph() -> Any:
        tokens = tfrecord.FixedLenFeature([128], tfrecord.int64, 0)
        row = _records([common.token_file()], 2048, dict.fromkeys(common.TOKEN_LISTS, tokens))
        return tuple(row[name] for name in sorted(row))

    return _run(graph, 32, 8, form), 32


def cyclegan(workloads: Any, form: str) -> Pipeline:
    """Both sides go through as one batch of two, so that each has a thread."""
    pairs = map(list, common.cached_pairs(workloads))

    def graph() -> Any:
        image = fn.external_source(pairs, layout="HWC", no_copy=True)
        image = fn.resize_crop_mirror(
            image,
            size=[286, 286],
            crop=[256, 256],
            crop_pos_x=fn.random.uniform(range=[0, 1]),
            crop_pos_y=fn.random.uniform(range=[0, 1]),
            mirror=fn.random.coin_flip(),
            interp_type=types.INTERP_NN,
            antialias=False,
        )
        return fn.normalize(image, mean=127.5, stddev=127.5, dtype=types.FLOAT)

    return ((pair[:1], pair[1:]) for (pair,) in _run(graph, 2, 4, form)), 2


def _read(paths: list[str]) -> Any:
    return fn.readers.file(files=paths, shuffle_after_epoch=True, prefetch_queue_depth=2)[0]


def flowers(workloads: Any, form: str) -> Pipeline:
    def graph() -> Any:
        image = fn.decoders.image(_read(workloads.files(common.FLOWERS)), adjust_orientation=False)
        return _scaled(fn.resize(image, size=[224, 224], antialias=False))

    return _run(graph, 32, 2), 32


def imagenet(workloads: Any, form: str) -> Pipeline:
    def graph() -> Any:
        image = fn.decoders.image_random_crop(
            _read(workloads.files(common.PHOTOS)),
            random_area=[0.08, 1],
            random_aspect_ratio=[3 / 4, 4 / 3],
            num_attempts=10,
            adjust_orientation=False,
        )
        return fn.crop_mirror_normalize(
            fn.resize(image, size=[224, 224], antialias=False),
            mirror=fn.random.coin_flip(),
            mean=common.MEAN,
            std=common.STD,
            output_layout="HWC",
        )

    return _run(graph, 64, 2), 64
