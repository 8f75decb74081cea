"""Ops that sort, search, or find the distinct values. NaN sorts as the greatest."""

from typing import Any, NamedTuple

from feedline import _convert, _dtypes
from feedline._ops import apply
from feedline._ops.create import cast, convert_to_tensor
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError


class TopKV2(NamedTuple):
    values: Tensor
    indices: Tensor


class Unique(NamedTuple):
    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]  # TensorFlow's name hides the tuple's method.


def _sorted(function: str, values: Any, axis: Any, direction: str) -> list[Tensor]:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise InvalidArgumentError(
            f"{function}: direction must be ASCENDING or DESCENDING, got {direction!r}"
        )
    number = _convert.to_int(axis, f"{function}: axis")
    descending = int(direction == "DESCENDING")
    return apply.outputs("sort", convert_to_tensor(values), axis=number, descending=descending)


def sort(
    values: Any, axis: Any = -1, direction: str = "ASCENDING", name: str | None = None
) -> Tensor:
    return _sorted("sort", values, axis, direction)[0]


def argsort(
    values: Any,
    axis: Any = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The int32 indexes that would sort `values`. It is always stable."""
    return _sorted("argsort", values, axis, direction)[1]


def top_k(
    input: Any,
    k: Any = 1,
    sorted: bool = True,
    index_type: Any = _dtypes.int32,
    name: str | None = None,
) -> TopKV2:
    """The `k` greatest values along the last axis, always in descending order, and their places."""
    dtype = _dtypes.as_dtype(index_type)
    if not dtype.is_integer:
        raise WrongTypeError(f"top_k: index_type must be an integer dtype, got {dtype.name}")
    values, indices = apply.outputs("sort", convert_to_tensor(input), k, axis=-1, descending=1)
    return TopKV2(values, cast(indices, dtype))


def searchsorted(
    sorted_sequence: Any,
    values: Any,
    side: str = "left",
    out_type: Any = _dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Where each value would go in its row of `sorted_sequence`, on that side of equal ones."""
    if side not in ("left", "right"):
        raise InvalidArgumentError(f"searchsorted: side must be left or right, got {side!r}")
    operands = apply.alike("searchsorted", [sorted_sequence, values])
    number = _dtypes.as_dtype(out_type)._number
    return apply.op("searchsorted", *operands, right=int(side == "right"), dtype=number)


def unique_with_counts(
    x: Any, out_idx: Any = _dtypes.int32, name: str | None = None
) -> UniqueWithCounts:
    """As `unique`, and how often each distinct value occurs."""
    number = _dtypes.as_dtype(out_idx)._number
    return UniqueWithCounts(*apply.outputs("unique", convert_to_tensor(x), dtype=number))


def unique(x: Any, out_idx: Any = _dtypes.int32, name: str | None = None) -> Unique:
    """A vector's distinct values, in the order that they first occur, and each value's index."""
    return Unique(*unique_with_counts(x, out_idx)[:2])
