"""`data.TFRecordDataset`."""

from typing import Any

from feedline import _dtypes
from feedline._dataset import Dataset
from feedline._missing import refuse_arguments
from feedline._ops.array import reshape
from feedline._ops.create import convert_to_tensor


def _records_of(paths: Dataset) -> Dataset:
    return paths._then(paths._plan.tfrecord())


class TFRecordDataset(Dataset):
    """The records of plain TFRecord files, as string scalars. Every checksum is verified.

    `filenames` is a path, a list or tensor of paths, or a dataset of them. With
    `num_parallel_reads`, that many files are read in turn, a record from each.
    """

    def __init__(
        self,
        filenames: Any,
        compression_type: str | None = None,
        buffer_size: int | None = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        refuse_arguments("TFRecordDataset", compression_type=compression_type)
        paths = filenames
        if not isinstance(paths, Dataset):
            tensor = convert_to_tensor(filenames, dtype_hint=_dtypes.string)
            single = tensor.ndim == 0
            paths = (
                Dataset.from_tensors(tensor)
                if single
                else Dataset.from_tensor_slices(reshape(tensor, [-1]))
            )
        if num_parallel_reads is None:
            records = _records_of(paths)
        else:
            records = paths.interleave(
                lambda path: _records_of(Dataset.from_tensors(path)), num_parallel_reads
            )
        vars(self).update(vars(records))
