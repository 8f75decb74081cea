"""Ops that pick, repeat, reorder or replace parts of a tensor."""

from typing import Any

from feedline import _convert, _dtypes
from feedline._missing import refuse_arguments
from feedline._ops import apply
from feedline._ops.array import reshape
from feedline._ops.create import cast, convert_to_tensor, zeros
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError


def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Tensor:
    return apply.op("broadcast_to", input, apply.per_axis("broadcast_to", shape))


def boolean_mask(tensor: Any, mask: Any, axis: Any = None, name: str = "boolean_mask") -> Tensor:
    """The parts where `mask` is true. It covers the axes from `axis` on, which become one."""
    number = _convert.to_optional_int(axis, "boolean_mask: axis")
    return apply.op("boolean_mask", tensor, mask, axis=number or 0)


def repeat(input: Any, repeats: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """Each part along `axis`, or with none each value, as many times as `repeats` says for it."""
    if axis is None:
        input, axis = reshape(input, [-1]), 0
    return apply.op("repeat", input, repeats, axis=_convert.to_int(axis, "repeat: axis"))


def roll(input: Any, shift: Any, axis: Any, name: str | None = None) -> Tensor:
    """Moves values `shift` places up each `axis`. Those that pass the end come in at the start."""
    return apply.op("roll", input, shift, axis)


def reverse(tensor: Any, axis: Any, name: str | None = None) -> Tensor:
    return apply.op("reverse", tensor, axis)


def split(
    value: Any, num_or_size_splits: Any, axis: Any = 0, num: int | None = None, name: str = "split"
) -> list[Tensor]:
    """That many equal parts, or parts of those sizes, of which one may be -1 for the rest."""
    tensor, number = convert_to_tensor(value), _convert.to_int(axis, "split: axis")
    sizes = Tensor(apply.per_axis("split", num_or_size_splits))
    if sizes.ndim == 0:
        count = _convert.to_int(sizes, "split: the number of parts")
        return apply.outputs("split", tensor, axis=number, num=count)
    if num is None and (num := sizes.shape[0]) is None:
        raise InvalidArgumentError(f"split: give num, since the sizes have shape {sizes.shape}")
    return apply.outputs("split", tensor, sizes, axis=number, num=num)


def bitcast(input: Any, type: Any, name: str | None = None) -> Tensor:
    """The same little-endian bytes as another dtype. One of another size adds or takes an axis."""
    return apply.op("bitcast", input, dtype=_dtypes.as_dtype(type)._number)


def _require_checked_indices(function: str, policy: str) -> None:
    is_checked = policy.upper() in ("", "DEFAULT", "ERROR")
    refuse_arguments(function, bad_indices_policy=None if is_checked else policy)


def gather_nd(
    params: Any,
    indices: Any,
    batch_dims: int = 0,
    name: str | None = None,
    bad_indices_policy: str = "",
) -> Tensor:
    """The parts of `params` whose leading coordinates lie along the last axis of `indices`."""
    _require_checked_indices("gather_nd", bad_indices_policy)
    number = _convert.to_int(batch_dims, "gather_nd: batch_dims")
    return apply.op("gather_nd", params, indices, batch_dims=number)


def _scatter(op: str, tensor: Any, indices: Any, updates: Any) -> Tensor:
    whole, parts = apply.alike(op, [tensor, updates])
    return apply.op(op, whole, indices, parts)


def tensor_scatter_nd_update(
    tensor: Any, indices: Any, updates: Any, name: str | None = None
) -> Tensor:
    """A copy with parts replaced, named as for `gather_nd`. Of two for one place, the last wins."""
    return _scatter("tensor_scatter_nd_update", tensor, indices, updates)


def tensor_scatter_nd_add(
    tensor: Any, indices: Any, updates: Any, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    _require_checked_indices("tensor_scatter_nd_add", bad_indices_policy)
    return _scatter("tensor_scatter_nd_add", tensor, indices, updates)


def scatter_nd(
    indices: Any, updates: Any, shape: Any, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Zeros, with `updates` added at `indices`."""
    _require_checked_indices("scatter_nd", bad_indices_policy)
    parts = convert_to_tensor(updates)
    if parts.dtype is _dtypes.bool:
        counts = scatter_nd(indices, cast(parts, _dtypes.int32), shape)
        return cast(counts, _dtypes.bool)
    return _scatter("tensor_scatter_nd_add", zeros(shape, parts.dtype), indices, parts)
