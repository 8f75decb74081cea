"""Ragged tensors from lists and from padded tensors."""

from itertools import chain
from typing import Any

import numpy as np

from feedline import _dtypes
from feedline._ops import apply, create
from feedline._ragged import rows, spec
from feedline._ragged.tensor import RaggedTensor
from feedline._spec import TensorShape
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError


def _is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple, range)) or bool(getattr(value, "ndim", 0))


def _depth(value: Any) -> int:
    """Judged by the first item that is not empty. Converting the values checks the others."""
    if not _is_list(value):
        return 0
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.ndim
    first = next((item for item in value if not _is_list(item) or len(item) > 0), None)
    return min(len(value), 1) + 1 if first is None else _depth(first) + 1


def constant(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = _dtypes.int64,
) -> Any:
    """A RaggedTensor of a list of rows. Rows of uniform items need `ragged_rank=1`."""
    item = TensorShape(inner_shape)
    if ragged_rank is None:
        ragged_rank = max(_depth(pylist) - 1 - (item.rank or 0), 0)
    if ragged_rank > 1:
        spec.refuse_second_dimension(
            "ragged.constant: this list", "give ragged_rank=1 if the inner lists are uniform"
        )
    if ragged_rank < 1:
        return create.constant(pylist, dtype)
    if not _is_list(pylist) or not all(map(_is_list, pylist)):
        raise InvalidArgumentError("ragged.constant: every row must be a list")
    items = list(chain.from_iterable(pylist))
    values = create.constant(items, dtype, None if items or not item else [0, *item])
    values.shape[1:].assert_is_compatible_with(item)
    ragged = RaggedTensor.from_row_lengths(values, [len(row) for row in pylist])
    return ragged.with_row_splits_dtype(row_splits_dtype)


def _unpadded_lengths(tensor: Tensor, padding: Any, columns: Tensor) -> Tensor:
    differs = tensor != padding
    inner = list(range(2, spec.require_rank(tensor.shape)))
    if inner:
        differs = apply.op("reduce_any", differs, inner)
    ends = create.cast(differs, _dtypes.int64) * create.range(1, columns + 1)
    return apply.op("reduce_max", ends, 1)


def from_tensor(tensor: Tensor, lengths: Any, padding: Any, dtype: _dtypes.DType) -> RaggedTensor:
    if lengths is not None and padding is not None:
        raise InvalidArgumentError("from_tensor: give either lengths or padding")
    if tensor.ndim is not None and tensor.ndim < 2:
        raise InvalidArgumentError(f"from_tensor: it needs rank 2 or more, got {tensor.shape}")
    dims = apply.op("shape", tensor, dtype=_dtypes.int64._number)
    values = apply.op("reshape", tensor, apply.op("concat", dims[:1] * dims[1], dims[2:], axis=0))
    if values._value.is_symbolic:
        values.set_shape(TensorShape([None]) + tensor.shape[2:])
    splits = apply.op("from_row_lengths", values, apply.op("fill", dims[:1], dims[1]))
    whole = RaggedTensor._of(values, splits, dtype)
    if padding is not None:
        lengths = _unpadded_lengths(tensor, padding, dims[1])
    if lengths is None:
        return whole
    stops = rows.as_int64(lengths, "from_tensor: lengths")
    stops.set_shape([None])
    return rows.slice_each(whole, slice(apply.elementwise("maximum", stops, 0)))
