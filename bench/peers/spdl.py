"""SPDL runs any functions as stages, on threads or in processes.

Each item costs its event loop far more than a small batch takes to compute, so those go through in
blocks, which `disaggregate` takes apart. Tried and no faster: single batches, an async source, a
deeper sink and the thread output queue. Its FFmpeg decoders, with crop and scale as filters, took
about twice the CPU time of OpenCV for photos, and many times for small PNGs.
"""

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from typing import Any

from spdl.pipeline import PipelineBuilder

from peers import common
from peers.common import CORES, Array, Pipeline


def _each(op: Callable[[Any], Any], block: list[Any]) -> list[Any]:
    return list(map(op, block))


def _run(
    source: Iterator[Any], op: Callable[[Any], Any] | None, block: int, form: str = ""
) -> Iterator[Any]:
    with ProcessPoolExecutor(CORES) if form == "processes" else nullcontext() as executor:
        builder = PipelineBuilder().add_source(common.batched(source, block))
        if op is not None:
            concurrency = 2 * CORES if executor else CORES
            builder.pipe(functools.partial(_each, op), concurrency=concurrency, executor=executor)
        builder.disaggregate().add_sink(2 * block)
        # One thread is for the source. Without hooks it keeps no statistics.
        pipeline = builder.build(
            num_threads=CORES + 1, max_failures=0, task_hook_factory=lambda stage: []
        )
        with pipeline.auto_stop():
            yield from pipeline


def arrays(workloads: Any, form: str) -> Pipeline:
    return _run(common.array_batches(*workloads.fashion()), None, 32), 32


def filtered(workloads: Any, form: str) -> Pipeline:
    return _run(common.filtered_batches(*workloads.fashion()), None, 32), 32


def generator(workloads: Any, form: str) -> Pipeline:
    return _run(common.generator_batches(*workloads.fashion()), None, 32), 32


def png_records(workloads: Any, form: str) -> Pipeline:
    records = common.record_batches(workloads.files(common.MNIST), 10000)
    return _run(records, common.png_batch, 16, form), 32


def token_records(workloads: Any, form: str) -> Pipeline:
    records = common.record_batches([common.token_file()], 2048)
    return _run(records, common.token_batch, 16, form), 32


def cyclegan(workloads: Any, form: str) -> Pipeline:
    return _run(common.cached_pairs(workloads), common.jitter_pair, 8), 2


def flowers(workloads: Any, form: str) -> Pipeline:
    def load(paths: list[str]) -> Array:
        return common.scaled_batch(list(map(common.flower, paths)))

    return _run(common.batched(common.shuffled(workloads.files(common.FLOWERS)), 32), load, 1), 32


def imagenet(workloads: Any, form: str) -> Pipeline:
    def load(paths: list[str]) -> Array:
        return common.normalized_batch(list(map(common.photo, paths)))

    return _run(common.batched(common.shuffled(workloads.files(common.PHOTOS)), 64), load, 1), 64
