"""Ops that work on the values of ragged tensors, and keep their rows."""

from collections.abc import Callable, Sequence
from typing import Any

from feedline._ops import apply
from feedline._ops.create import convert_to_tensor
from feedline._ragged import spec
from feedline._ragged.tensor import RaggedTensor
from feedline._spec import TensorShape
from feedline._structure import GENERAL
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError


def _common_rows(ragged: Sequence[RaggedTensor]) -> RaggedTensor:
    """The first, once the others are checked to have its row lengths."""
    first, splits = ragged[0], ragged[0]._splits
    for other in ragged[1:]:
        if other._splits is not first._splits:
            splits = apply.op("same_rows", splits, other._splits)
    return RaggedTensor._of(first.values, splits, first._splits_dtype)


def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls `op` with each ragged argument replaced by its values, and gives those their rows."""
    leaves = GENERAL.flatten((args, kwargs))
    ragged = [leaf for leaf in leaves if isinstance(leaf, RaggedTensor)]
    if not ragged:
        return op(*args, **kwargs)
    rows = _common_rows(ragged)
    flat = [leaf.values if isinstance(leaf, RaggedTensor) else leaf for leaf in leaves]
    args, kwargs = GENERAL.pack((args, kwargs), flat)
    return rows.with_values(op(*args, **kwargs))


def _beside_values(operand: Any, rows: RaggedTensor) -> Any:
    """An operand in a form that broadcasts with `rows.values` as it would with `rows`."""
    if isinstance(operand, RaggedTensor):
        if operand.shape.rank != rows.shape.rank:
            raise InvalidArgumentError(
                f"ragged tensors of shapes {rows.shape} and {operand.shape} do not broadcast"
            )
        return operand.values
    if isinstance(operand, (int, float, str, bytes)):
        return operand
    dense = Tensor(convert_to_tensor(operand, dtype_hint=rows.dtype)._value)
    if dense.ndim is None:
        dense.set_shape([])
    if not dense.ndim:
        return dense
    outer = dense.ndim - (spec.require_rank(rows.shape) - 2)
    if outer <= 0:
        return dense
    if outer > 2 or dense.shape[outer - 1] not in (1, None):
        raise InvalidArgumentError(
            f"shape {dense.shape} does not broadcast with the ragged shape {rows.shape}: "
            "it must have 1 for the ragged dimension"
        )
    dense.set_shape(dense.shape[: outer - 1] + TensorShape([1]) + dense.shape[outer:])
    if outer == 1 or dense.shape[0] == 1:
        return dense[(0,) * outer]
    # With the lengths set aside, this compares the numbers of rows.
    apply.op("same_rows", rows._splits * 0, RaggedTensor.from_tensor(dense)._splits * 0)
    return apply.op("gather", dense[:, 0], rows.value_rowids())


def broadcast(function: Callable[..., Tensor], operands: Sequence[Any]) -> RaggedTensor:
    """Applies an element-wise function to operands of which some are ragged."""
    rows = _common_rows([each for each in operands if isinstance(each, RaggedTensor)])
    result = function(*(_beside_values(each, rows) for each in operands))
    return RaggedTensor._of(result, rows._splits, rows._splits_dtype)
