"""Older spellings of Dataset's methods, which TensorFlow keeps in `data.experimental`."""

from collections.abc import Callable
from typing import Any

from feedline import _convert
from feedline._dataset import Dataset
from feedline._methods.lengths import Transformation
from feedline.errors import InvalidArgumentError


def ignore_errors(log_warning: bool = False) -> Transformation:
    return lambda dataset: dataset.ignore_errors(log_warning)


def unbatch() -> Transformation:
    return Dataset.unbatch


def enumerate_dataset(start: Any = 0) -> Transformation:
    return lambda dataset: dataset.enumerate(start)


def shuffle_and_repeat(
    buffer_size: Any, count: Any = None, seed: int | None = None
) -> Transformation:
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> Transformation:
    """As in TensorFlow, the function runs in parallel: by default for one batch at a time."""
    if num_parallel_batches is not None and num_parallel_calls is not None:
        raise InvalidArgumentError(
            "map_and_batch: give num_parallel_batches or num_parallel_calls, not both"
        )
    calls = num_parallel_calls
    if calls is None:
        batches = 1 if num_parallel_batches is None else num_parallel_batches
        calls = _convert.to_int(batches, "map_and_batch: num_parallel_batches")
        if calls > 0:
            calls *= max(_convert.to_int(batch_size, "map_and_batch: batch_size"), 1)
    return lambda dataset: dataset.map(map_func, calls).batch(batch_size, drop_remainder)


def parallel_interleave(
    map_func: Callable[..., Dataset],
    cycle_length: Any,
    block_length: Any = 1,
    sloppy: bool | None = False,
    buffer_output_elements: Any = None,
    prefetch_input_elements: Any = None,
) -> Transformation:
    """The last three arguments only tune TensorFlow, and have no effect."""
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length, cycle_length)


def sample_from_datasets(
    datasets: Any, weights: Any = None, seed: int | None = None, stop_on_empty_dataset: bool = False
) -> Dataset:
    return Dataset.sample_from_datasets(datasets, weights, seed, stop_on_empty_dataset)


def choose_from_datasets(
    datasets: Any, choice_dataset: Dataset, stop_on_empty_dataset: bool = False
) -> Dataset:
    """Unlike the method, by default it goes on when a dataset ends."""
    return Dataset.choose_from_datasets(datasets, choice_dataset, stop_on_empty_dataset)


def rejection_resample(
    class_func: Callable[..., Any],
    target_dist: Any,
    initial_dist: Any = None,
    seed: int | None = None,
) -> Transformation:
    return lambda dataset: dataset.rejection_resample(class_func, target_dist, initial_dist, seed)
