"""`datasets.as_numpy`."""

from typing import Any

from feedline._dataset import Dataset
from feedline._iterator import Iterator
from feedline._structure import GENERAL
from feedline._tensor import Tensor
from feedline.errors import WrongTypeError


class NumpyDataset:
    """Each pass over it is a new epoch of the dataset."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    @property
    def element_spec(self) -> Any:
        return self._dataset.element_spec

    def __iter__(self) -> Iterator:
        return self._dataset.as_numpy_iterator()

    def __len__(self) -> int:
        return len(self._dataset)

    def __bool__(self) -> bool:
        return True


def _convert(leaf: object) -> Any:
    if isinstance(leaf, Dataset):
        return NumpyDataset(leaf)
    if isinstance(leaf, Tensor):
        return leaf.numpy()
    raise WrongTypeError(f"as_numpy: expected a Dataset or a Tensor, got {type(leaf).__name__}")


def as_numpy(dataset: Any) -> Any:
    """Turns each tensor of a nest into an array, and each dataset into an iterable of arrays."""
    return GENERAL.map(_convert, dataset)
