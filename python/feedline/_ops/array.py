"""Ops on shapes, and ops that move values."""

from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._composite import broadcast_values, map_values
from feedline._ops import apply
from feedline._ops.create import cast, convert_to_tensor, zeros
from feedline._ragged import rows
from feedline._ragged.tensor import RaggedTensor
from feedline._sparse import SparseTensor
from feedline._spec import TensorShape
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError

newaxis = None


def _out_type(out_type: Any) -> int | None:
    return None if out_type is None else _dtypes.as_dtype(out_type)._number


def _operands(op: str, values: Any) -> list[_core.Value]:
    items = list(values)
    if not items:
        raise InvalidArgumentError(f"{op}: it needs at least one tensor")
    return apply.alike(op, items)


def is_tensor(x: Any) -> bool:
    return isinstance(x, (Tensor, RaggedTensor, SparseTensor))


def identity(input: Any, name: str | None = None) -> Any:
    return map_values(lambda dense: Tensor(convert_to_tensor(dense)._value), input)


def stop_gradient(input: Any, name: str | None = None) -> Any:
    """As `identity`: a pipeline has no gradients."""
    return identity(input)


def shape(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    if isinstance(input, SparseTensor):
        return cast(input.dense_shape, _dtypes.int32 if out_type is None else out_type)
    return apply.op("shape", input, dtype=_out_type(out_type))


def size(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    dense = input.values if isinstance(input, RaggedTensor) else input
    return apply.op("size", dense, dtype=_out_type(out_type))


def rank(input: Any, name: str | None = None) -> Tensor:
    if isinstance(input, SparseTensor):
        return size(input.dense_shape)
    if isinstance(input, RaggedTensor):
        return rank(input.values) + 1
    return apply.op("rank", input)


def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Tensor:
    """Tells tracing more of the shape, and checks it for every element."""
    return Tensor(apply.ensure_shape(_convert.to_value(x), TensorShape(shape)))


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    return apply.op("reshape", tensor, apply.per_axis("reshape", shape))


def expand_dims(input: Any, axis: Any, name: str | None = None) -> Tensor:
    is_listed = isinstance(axis, (list, tuple)) or getattr(axis, "ndim", 0) == 1
    only = axis[0] if is_listed and len(axis) == 1 else axis
    return apply.op("expand_dims", input, axis=_convert.to_int(only, "expand_dims: axis"))


def squeeze(input: Any, axis: Any = None, name: str | None = None) -> Tensor:
    axes = [] if axis is None else axis if isinstance(axis, (list, tuple)) else [axis]
    return apply.op("squeeze", input, axes=[_convert.to_int(a, "squeeze: axis") for a in axes])


def transpose(a: Any, perm: Any = None, conjugate: bool = False, name: str = "transpose") -> Tensor:
    return apply.op("transpose", a) if perm is None else apply.op("transpose", a, perm)


def concat(values: Any, axis: Any, name: str = "concat") -> Any:
    items = values if isinstance(values, (list, tuple)) else [values]
    if any(isinstance(item, RaggedTensor) for item in items):
        return rows.concat(items, axis)
    return apply.op(
        "concat", *_operands("concat", items), axis=_convert.to_int(axis, "concat: axis")
    )


def stack(values: Any, axis: Any = 0, name: str = "stack") -> Tensor:
    number = _convert.to_int(axis, "stack: axis")
    if number == 0 and (isinstance(values, Tensor) or len(values) == 0):
        return convert_to_tensor(values)
    return apply.op("stack", *_operands("stack", values), axis=number)


def unstack(
    value: Any, num: int | None = None, axis: Any = 0, name: str = "unstack"
) -> list[Tensor]:
    tensor = convert_to_tensor(value)
    number = _convert.to_int(axis, "unstack: axis")
    if num is None and tensor.ndim is not None:
        # For an axis that is out of range, the op gives the error.
        num = tensor.shape[number] if -tensor.ndim <= number < tensor.ndim else 0
    if num is None:
        raise InvalidArgumentError(f"unstack: give num, since the shape is {tensor.shape}")
    return [Tensor(part) for part in _core.apply("unstack", [tensor._value], num=num, axis=number)]


def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    return apply.op("slice", input_, apply.per_axis("slice", begin), apply.per_axis("slice", size))


def gather(
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    axis: Any = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Any:
    """Indices are always checked."""
    number = _convert.to_optional_int(axis, "gather: axis")
    if isinstance(params, RaggedTensor) or isinstance(indices, RaggedTensor):
        return rows.gather_either(params, indices, number, batch_dims)
    return apply.op("gather", params, indices, axis=number, batch_dims=batch_dims)


def pad(
    tensor: Any,
    paddings: Any,
    mode: str = "CONSTANT",
    constant_values: Any = 0,
    name: str | None = None,
) -> Tensor:
    source = convert_to_tensor(tensor)
    if isinstance(constant_values, (int, float)) and constant_values == 0:
        constant_values = zeros([], source.dtype)
    _, constant = apply.alike("pad", [source, constant_values])
    return apply.op("pad", source, paddings, constant, mode=mode.upper())


def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
    return apply.op("tile", input, apply.per_axis("tile", multiples))


def select(condition: Any, x: Any, y: Any) -> Tensor:
    """`where`, of dense tensors."""
    return apply.op("where", condition, *apply.alike("where", [x, y]))


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """Values of `x` or `y`; with neither, the coordinates at which `condition` holds."""
    if x is None and y is None:
        return apply.op("argwhere", condition)
    if x is None or y is None:
        raise InvalidArgumentError("where: give both x and y, or neither")
    return broadcast_values(select, [condition, x, y])
