"""Converts the arguments of image ops."""

from typing import Any

from feedline import _dtypes
from feedline._ops import apply
from feedline._ops.create import convert_to_tensor
from feedline._spec import TensorShape
from feedline._tensor import Tensor


def ranked(image: Any) -> Tensor:
    """As in TensorFlow, a crop or a pad takes a tensor of unknown rank for a single image."""
    tensor = convert_to_tensor(image)
    if tensor.ndim is not None:
        return tensor
    return Tensor(apply.ensure_shape(tensor._value, TensorShape([None] * 3)))


def shape_of(tensor: Tensor) -> Tensor:
    return apply.op("shape", tensor, dtype=_dtypes.int64._number)
