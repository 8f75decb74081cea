"""Grain has the stages, and leaves the ops to other libraries.

Its docs advise no reading threads for data in memory. Tried and much slower: its own shuffle, batch
and filter over the indices of `arrays`, and worker processes for those small batches.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import grain

from peers import common
from peers.common import CORES, Pipeline


class _Generator(grain.IterDataset):  # type: ignore[misc]
    def __init__(self, make: Callable[..., Iterator[Any]], *arguments: Any) -> None:
        super().__init__()
        self._make = functools.partial(make, *arguments)

    def __iter__(self) -> Any:
        return _GeneratorIterator(self._make())


class _GeneratorIterator(grain.DatasetIterator):  # type: ignore[misc]
    def __init__(self, elements: Iterator[Any]) -> None:
        super().__init__()
        self._elements = elements

    def __next__(self) -> Any:
        return next(self._elements)

    def get_state(self) -> dict[str, Any]:
        raise NotImplementedError("a generator has no state to save")

    def set_state(self, state: dict[str, Any]) -> None:
        raise NotImplementedError("a generator cannot be restored")


def arrays(workloads: Any, form: str) -> Pipeline:
    return _Generator(common.array_batches, *workloads.fashion()), 32


def filtered(workloads: Any, form: str) -> Pipeline:
    return _Generator(common.filtered_batches, *workloads.fashion()), 32


def generator(workloads: Any, form: str) -> Pipeline:
    return _Generator(common.generator_batches, *workloads.fashion()), 32


def _in_processes(dataset: Any) -> Any:
    return dataset.mp_prefetch(grain.MultiprocessingOptions(CORES, per_worker_buffer_size=2))


def _records(path: str, buffer_size: int, parse: Callable[..., Any], form: str) -> Pipeline:
    def one_pass(seed: int) -> Any:
        records = grain.experimental.WindowShuffleIterDataset(
            grain.experimental.TFRecordIterDataset(path), window_size=buffer_size, seed=seed
        )
        return records.batch(32, drop_remainder=True, batch_fn=parse)

    if form == "in line":
        return grain.experimental.RepeatIterDataset(one_pass(0)), 32
    # Each worker makes passes of its own, since a TFRecord file cannot be sliced.
    passes = grain.MapDataset.range(1 << 30).map(one_pass)
    return _in_processes(grain.experimental.InterleaveIterDataset(passes, cycle_length=1)), 32


def png_records(workloads: Any, form: str) -> Pipeline:
    (path,) = workloads.files(common.MNIST)
    return _records(path, 10000, common.png_batch, form)


def token_records(workloads: Any, form: str) -> Pipeline:
    return _records(common.token_file(), 2048, common.token_batch, form)


def _shuffled(source: list[Any], seed: int = 0) -> Any:
    return grain.MapDataset.source(source).shuffle(seed=seed).repeat()


def _read(dataset: Any, form: str) -> Any:
    threads = CORES if form == "threads" else 0
    dataset = dataset.to_iter_dataset(grain.ReadOptions(threads, prefetch_buffer_size=2 * threads))
    return _in_processes(dataset) if form == "processes" else dataset


def cyclegan(workloads: Any, form: str) -> Pipeline:
    sides = [
        _shuffled(list(map(common.decode_jpeg, workloads.files(pattern))), seed)
        for seed, pattern in enumerate(common.SIDES)
    ]
    return _read(grain.experimental.ZipMapDataset(sides).map(common.jitter_pair), form), 2


def flowers(workloads: Any, form: str) -> Pipeline:
    dataset = _shuffled(workloads.files(common.FLOWERS)).map(common.flower)
    return _read(dataset.batch(32, batch_fn=common.scaled_batch), form), 32


def imagenet(workloads: Any, form: str) -> Pipeline:
    dataset = _shuffled(workloads.files(common.PHOTOS)).map(common.photo)
    return _read(dataset.batch(64, batch_fn=common.normalized_batch), form), 64
