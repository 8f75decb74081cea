"""Ops that choose, cut and join the rows of ragged tensors."""

from collections.abc import Sequence
from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._ops import apply, create
from feedline._ragged import spec, values
from feedline._ragged.tensor import RaggedTensor
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, UnimplementedError, WrongTypeError

_FIRST, _LAST = -(2**63), 2**63 - 1
_ALL = slice(None)


def resolve_axis(ragged: RaggedTensor, axis: Any, op: str) -> int:
    number = _convert.to_int(axis, f"{op}: axis")
    rank = spec.require_rank(ragged.shape) if number < 0 else ragged.shape.rank
    if rank is not None and not -rank <= number < rank:
        raise InvalidArgumentError(f"{op}: there is no axis {number} in shape {ragged.shape}")
    return number if rank is None else number % rank


def as_int64(value: Any, what: str) -> Tensor:
    tensor = Tensor(_convert.to_value(value, _dtypes.int64))
    if not tensor.dtype.is_integer:
        raise WrongTypeError(f"{what} must be integers, got {tensor.dtype.name}")
    return Tensor(create.cast(tensor, _dtypes.int64)._value)


def ragged_op(like: RaggedTensor, op: str, *inputs: Tensor, **attributes: Any) -> RaggedTensor:
    """Applies an op that gives values and row splits."""
    flat, splits = map(Tensor, _core.apply(op, [each._value for each in inputs], **attributes))
    return RaggedTensor._of(flat, splits, like._splits_dtype)


def slice_each(ragged: RaggedTensor, cut: slice) -> RaggedTensor:
    step = as_int64(1 if cut.step is None else cut.step, "a slice")

    def bound(given: Any, forwards: int, backwards: int) -> Tensor:
        if given is not None:
            return as_int64(given, "a slice")
        ends = (as_int64(end, "a slice") for end in (forwards, backwards))
        return apply.op("where", step > 0, *ends)

    bounds = bound(cut.start, _FIRST, _LAST), bound(cut.stop, _LAST, _FIRST), step
    return ragged_op(ragged, "ragged_slice", *ragged._components(), *bounds)


def gather(ragged: RaggedTensor, indices: Any) -> Any:
    if isinstance(indices, RaggedTensor):
        spec.refuse_second_dimension("gather: this pair", "make one of them a tensor")
    chosen = as_int64(indices, "gather: indices")
    is_scalar = chosen.ndim == 0
    listed = apply.op("reshape", chosen, [1]) if is_scalar else chosen
    rows = ragged_op(ragged, "ragged_gather", *ragged._components(), listed)
    return rows.values if is_scalar else rows


def _is_all(key: Any) -> bool:
    return isinstance(key, slice) and key.start is None and key.stop is None and key.step is None


def _without_ellipsis(ragged: RaggedTensor, keys: list[Any]) -> list[Any]:
    for place, key in enumerate(keys):
        if key is Ellipsis:
            named = sum(each is not None for each in keys) - 1
            skipped = max(spec.require_rank(ragged.shape) - named, 0)
            return [*keys[:place], *[_ALL] * skipped, *keys[place + 1 :]]
    return keys


def subscript(ragged: RaggedTensor, key: Any) -> Any:
    keys = _without_ellipsis(ragged, list(key) if isinstance(key, (tuple, list)) else [key])
    outer, column = (*keys, _ALL, _ALL)[:2]
    if outer is not None and not isinstance(outer, slice):
        row = ragged.values[ragged._splits[:-1][outer] : ragged._splits[1:][outer]]
        return row[tuple(keys[1:])] if len(keys) > 1 else row
    if outer is None or column is None:
        spec.refuse_second_dimension("a new axis before the ragged one", "use to_tensor first")
    if not isinstance(column, slice):
        raise InvalidArgumentError(
            "a ragged dimension takes a slice and not an index, since a row may be too short"
        )
    if not _is_all(outer):
        ragged = gather(ragged, create.range(ragged.nrows())[outer])
    if not _is_all(column):
        ragged = slice_each(ragged, column)
    return ragged.with_values(ragged.values[(_ALL, *keys[2:])]) if len(keys) > 2 else ragged


def concat(items: Sequence[Any], axis: Any) -> RaggedTensor:
    """At least one of the items is ragged."""
    like = next(item for item in items if isinstance(item, RaggedTensor))
    parts = [
        item
        if isinstance(item, RaggedTensor)
        else RaggedTensor.from_tensor(Tensor(_convert.to_value(item, like.dtype)))
        for item in items
    ]
    number = resolve_axis(like, axis, "concat")
    if number > 1:
        joined: RaggedTensor = values.map_flat_values(
            lambda *flat: apply.op("concat", *flat, axis=number - 1), *parts
        )
        return joined
    inputs = [component for part in parts for component in part._components()]
    return ragged_op(like, "ragged_concat", *inputs, axis=number)


def gather_either(params: Any, indices: Any, axis: int | None, batch_dims: int) -> Any:
    """`tf.gather`, where the params or the indices are ragged."""
    if axis or batch_dims:
        raise UnimplementedError("gather: with a ragged tensor, axis and batch_dims must be 0")
    if isinstance(params, RaggedTensor):
        return gather(params, indices)
    return indices.with_values(apply.op("gather", params, indices.values))
