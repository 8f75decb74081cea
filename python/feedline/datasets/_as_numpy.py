"""`datasets.as_numpy`."""

from typing import Any

from feedline._dataset import Dataset
from feedline._iterator import NumpyDataset
from feedline._structure import GENERAL
from feedline._tensor import Tensor
from feedline.errors import WrongTypeError


def _convert(leaf: object) -> Any:
    if isinstance(leaf, Dataset):
        return NumpyDataset(leaf)
    if isinstance(leaf, Tensor):
        return leaf.numpy()
    raise WrongTypeError(f"as_numpy: expected a Dataset or a Tensor, got {type(leaf).__name__}")


def as_numpy(dataset: Any) -> Any:
    """Turns each tensor of a nest into an array, and each dataset into an iterable of arrays."""
    return GENERAL.map(_convert, dataset)
