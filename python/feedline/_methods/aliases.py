"""Older spellings of Dataset's methods, which TensorFlow keeps in `data.experimental`."""

from collections.abc import Callable
from typing import Any

from feedline import _convert, _dtypes
from feedline._dataset import Dataset, _require_dataset
from feedline._methods.lengths import Transformation
from feedline._tensor import Tensor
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


def dense_to_ragged_batch(
    batch_size: Any, drop_remainder: Any = False, row_splits_dtype: Any = _dtypes.int64
) -> Transformation:
    return lambda dataset: dataset.ragged_batch(batch_size, drop_remainder, row_splits_dtype)


def bucket_by_sequence_length(
    element_length_func: Callable[..., Any],
    bucket_boundaries: Any,
    bucket_batch_sizes: Any,
    padded_shapes: Any = None,
    padding_values: Any = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: Any = False,
) -> Transformation:
    return lambda dataset: dataset.bucket_by_sequence_length(
        element_length_func,
        bucket_boundaries,
        bucket_batch_sizes,
        padded_shapes,
        padding_values,
        pad_to_bucket_boundary,
        no_padding,
        drop_remainder,
    )


def group_by_window(
    key_func: Callable[..., Any],
    reduce_func: Callable[[Tensor, Dataset], Dataset],
    window_size: Any = None,
    window_size_func: Callable[[Tensor], Any] | None = None,
) -> Transformation:
    return lambda dataset: dataset.group_by_window(
        key_func, reduce_func, window_size, window_size_func
    )


def scan(initial_state: Any, scan_func: Callable[[Any, Any], Any]) -> Transformation:
    return lambda dataset: dataset.scan(initial_state, scan_func)


def take_while(predicate: Callable[..., Any]) -> Transformation:
    return lambda dataset: dataset.take_while(predicate)


def unique() -> Transformation:
    return Dataset.unique


def cardinality(dataset: Dataset) -> Tensor:
    return dataset.cardinality()


def get_single_element(dataset: Dataset) -> Any:
    return _require_dataset("get_single_element", dataset).get_single_element()


def save(
    dataset: Dataset,
    path: Any,
    compression: str | None = None,
    shard_func: Callable[..., Any] | None = None,
    checkpoint_args: Any = None,
) -> None:
    dataset.save(path, compression, shard_func, checkpoint_args)


def load(
    path: Any,
    element_spec: Any = None,
    compression: str | None = None,
    reader_func: Callable[..., Dataset] | None = None,
) -> Dataset:
    return Dataset.load(path, element_spec, compression, reader_func)


def snapshot(
    path: Any,
    compression: str | None = "AUTO",
    reader_func: Callable[..., Dataset] | None = None,
    shard_func: Callable[..., Any] | None = None,
    *,
    version: str | int | None = None,
) -> Transformation:
    return lambda ds: ds.snapshot(path, compression, reader_func, shard_func, version=version)
