"""Datasets over files of records."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline import _convert, _core, _dtypes
from feedline._dataset import AUTOTUNE, Dataset
from feedline._ops.array import reshape
from feedline._ops.create import convert_to_tensor
from feedline._record_writer import compression_number
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError

# It decides the order, so it is the same on every machine.
_AUTOMATIC_PARALLEL_READS = 16


def _paths(filenames: Any) -> Dataset:
    if isinstance(filenames, Dataset):
        return filenames
    tensor = convert_to_tensor(filenames, dtype_hint=_dtypes.string)
    if tensor.ndim == 0:
        return Dataset.from_tensors(tensor)
    return Dataset.from_tensor_slices(reshape(tensor, [-1]))


def read_records(
    filenames: Any,
    format_name: str,
    compression_type: Any = None,
    num_parallel_reads: Any = None,
    **attributes: Any,
) -> Dataset:
    """The records of files, as string scalars. The attributes are the format's own."""
    if isinstance(compression_type, Tensor):
        compression_type = compression_type.numpy()
    if compression_type is not None:
        attributes["compressed"] = min(compression_number(format_name, compression_type), 1)
    form = _core.RecordFormat(format_name, **attributes)
    paths = _paths(filenames)
    reads = _convert.to_optional_int(num_parallel_reads, f"{format_name}: num_parallel_reads")
    if reads is None:
        return paths._then(form.records(paths._plan), ...)
    if reads < 1 and reads != AUTOTUNE:
        raise InvalidArgumentError(
            f"{format_name}: num_parallel_reads must be positive or AUTOTUNE, got {reads}"
        )
    cycle_length = _AUTOMATIC_PARALLEL_READS if reads == AUTOTUNE else reads
    return paths._then(form.interleaved(paths._plan, cycle_length, 1, None), ...)


def read_shards(
    shards: Sequence[tuple[Any, int, int]],
    cycle_length: int,
    block_length: int,
    shuffle: bool,
    seed: int | None,
) -> Dataset:
    """Interleaves parts of TFRecord files, each a path, its first record and a count of records."""
    paths = convert_to_tensor([os.fsencode(shard[0]) for shard in shards], _dtypes.string)
    firsts, counts = (np.array([shard[i] for shard in shards], np.int64) for i in (1, 2))
    parts = Dataset.from_tensor_slices((paths, firsts, counts))
    if shuffle:
        parts = parts.global_shuffle(seed)
    form = _core.RecordFormat("tfrecord")
    plan = form.interleaved(parts._plan, cycle_length, block_length, int(counts.sum()))
    return parts._then(plan, ...)


class RecordDataset(Dataset):
    """The base of the datasets that TensorFlow makes with a constructor."""

    def __init__(self, dataset: Dataset) -> None:
        vars(self).update(vars(dataset))


class TFRecordDataset(RecordDataset):
    """The records of TFRecord files, as string scalars. Every checksum is verified.

    `filenames` is a path, a list or tensor of paths, or a dataset of them. Each file may be plain,
    gzip or zlib, which its content tells. With `num_parallel_reads`, that many files are read in
    turn, a record from each.
    """

    def __init__(
        self,
        filenames: Any,
        compression_type: str | None = None,
        buffer_size: int | None = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(read_records(filenames, "tfrecord", compression_type, num_parallel_reads))


class FixedLengthRecordDataset(RecordDataset):
    """Records of `record_bytes` each, between a file's header and its footer.

    The other arguments are those of `TFRecordDataset`.
    """

    def __init__(
        self,
        filenames: Any,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        buffer_size: int | None = None,
        compression_type: str | None = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        given = {
            "record_bytes": record_bytes,
            "header_bytes": header_bytes,
            "footer_bytes": footer_bytes,
        }
        sizes = {
            what: _convert.to_optional_int(size, f"fixed_length: {what}")
            for what, size in given.items()
        }
        super().__init__(
            read_records(filenames, "fixed_length", compression_type, num_parallel_reads, **sizes)
        )
