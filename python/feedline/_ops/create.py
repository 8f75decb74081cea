"""Ops that make tensors."""

import builtins
from collections.abc import Callable
from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._composite import Composite, map_values
from feedline._dtypes import DType, as_dtype
from feedline._missing import refuse_arguments
from feedline._ops import apply
from feedline._spec import TensorShape
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError

# From narrow to wide: what `range` promotes its arguments along.
_RANGE_DTYPES = (
    _dtypes.int32,
    _dtypes.int64,
    _dtypes.float16,
    _dtypes.bfloat16,
    _dtypes.float32,
    _dtypes.float64,
)


def _of_values(function: Callable[[Any], Tensor], composite: Composite) -> Tensor:
    """The result is a composite like the argument, which the types of the ops do not say."""
    result: Tensor = map_values(function, composite)
    return result


def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
    """Floats become integers by truncation, saturating at the ends of the range; NaN becomes 0."""
    if isinstance(x, Composite):
        return _of_values(lambda values: cast(values, dtype), x)
    target = as_dtype(dtype)
    tensor = convert_to_tensor(x)
    return tensor if tensor.dtype is target else apply.op("cast", tensor, dtype=target._number)


def floats(value: Any, dtype: _dtypes.DType = _dtypes.float32) -> Tensor:
    return cast(Tensor(_convert.to_value(value, dtype)), dtype)


def convert_to_tensor(
    value: Any, dtype: Any = None, dtype_hint: Any = None, name: str | None = None
) -> Tensor:
    if dtype is None and dtype_hint is not None:
        try:
            return convert_to_tensor(value, dtype_hint)
        except WrongTypeError:
            pass
    wanted = None if dtype is None else as_dtype(dtype)
    is_array = hasattr(value, "dtype") and not isinstance(value, Tensor)
    if wanted is not None and is_array and getattr(value.dtype, "kind", None) != "O":
        own = Tensor(_convert.to_value(value))
        if _dtypes.string not in (own.dtype, wanted):
            return cast(own, wanted)
    tensor = value if isinstance(value, Tensor) else Tensor(_convert.to_value(value, wanted))
    if wanted is not None and tensor.dtype is not wanted:
        raise WrongTypeError(f"expected a {wanted.name} tensor, got {tensor.dtype.name}; use cast")
    return tensor


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str = "Const") -> Tensor:
    tensor = convert_to_tensor(value, dtype)
    if shape is None:
        return tensor
    dims = TensorShape(shape)
    if tensor.shape.num_elements() == 1:
        return fill(dims, apply.op("reshape", tensor, []))
    return apply.op("reshape", tensor, dims)


def fill(dims: Any, value: Any, name: str | None = None, layout: Any = None) -> Tensor:
    refuse_arguments("fill", layout=layout)
    return apply.op("fill", apply.per_axis("fill", dims), value)


def _scalar(number: int, dtype: DType) -> Tensor:
    if dtype is not _dtypes.string:
        return cast(number, dtype)
    if number != 0:
        raise WrongTypeError("there is no string that stands for 1")
    return constant(b"")


def zeros(
    shape: Any, dtype: Any = _dtypes.float32, name: str | None = None, layout: Any = None
) -> Tensor:
    refuse_arguments("zeros", layout=layout)
    return fill(shape, _scalar(0, as_dtype(dtype)))


def ones(
    shape: Any, dtype: Any = _dtypes.float32, name: str | None = None, layout: Any = None
) -> Tensor:
    refuse_arguments("ones", layout=layout)
    return fill(shape, _scalar(1, as_dtype(dtype)))


def zeros_like(
    input: Any, dtype: Any = None, name: str | None = None, layout: Any = None
) -> Tensor:
    refuse_arguments("zeros_like", layout=layout)
    if isinstance(input, Composite):
        return _of_values(lambda values: zeros_like(values, dtype), input)
    tensor = convert_to_tensor(input)
    return zeros(apply.op("shape", tensor), tensor.dtype if dtype is None else dtype)


def ones_like(input: Any, dtype: Any = None, name: str | None = None, layout: Any = None) -> Tensor:
    refuse_arguments("ones_like", layout=layout)
    if isinstance(input, Composite):
        return _of_values(lambda values: ones_like(values, dtype), input)
    tensor = convert_to_tensor(input)
    return ones(apply.op("shape", tensor), tensor.dtype if dtype is None else dtype)


def range(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str = "range"
) -> Tensor:
    arguments = (0, start, delta) if limit is None else (start, limit, delta)
    if dtype is None:
        dtypes = [convert_to_tensor(argument).dtype for argument in arguments]
        if any(each not in _RANGE_DTYPES for each in dtypes):
            raise WrongTypeError(f"range: it cannot take {[each.name for each in dtypes]}")
        dtype = builtins.max(dtypes, key=_RANGE_DTYPES.index)
    operands = [cast(x, dtype) if hasattr(x, "dtype") else x for x in arguments]
    return apply.op("range", *apply.alike("range", operands, as_dtype(dtype)))


def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """An index outside [0, depth) gives a row of `off_value`."""
    wanted = None if dtype is None else as_dtype(dtype)
    given = [value for value in (on_value, off_value) if value is not None]
    found = _dtypes.by_number(apply.alike("one_hot", given, wanted)[0].dtype) if given else wanted
    found = found or _dtypes.float32
    if wanted not in (None, found):
        raise InvalidArgumentError(f"one_hot: dtype is {wanted!r}, but the values are {found!r}")
    values: list[_core.Value] = [
        _convert.to_value(_scalar(default, found) if value is None else value, found)
        for value, default in ((on_value, 1), (off_value, 0))
    ]
    return apply.op("one_hot", indices, depth, *values, axis=-1 if axis is None else axis)
