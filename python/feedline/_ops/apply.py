"""The one way from Python to an op."""

from typing import Any

from feedline import _convert, _core, _dtypes, _tensor
from feedline._composite import broadcast_values
from feedline._spec import TensorShape, shape_to_plain
from feedline.errors import OpError


def op(name: str, *inputs: Any, **attributes: Any) -> "_tensor.Tensor":
    """Applies an op of one output. An input is a Value, or anything that converts to a tensor."""
    try:
        values = [x if isinstance(x, _core.Value) else _convert.to_value(x) for x in inputs]
    except OpError as error:
        raise _named(name, error) from None
    return _tensor.Tensor(_core.apply(name, values, **attributes)[0])


def outputs(name: str, *inputs: Any, **attributes: Any) -> list["_tensor.Tensor"]:
    """As `op`, for any number of outputs. An input that is a list is converted by `per_axis`."""
    values = [x if isinstance(x, _core.Value) else per_axis(name, x) for x in inputs]
    return [_tensor.Tensor(value) for value in _core.apply(name, values, **attributes)]


def per_axis(name: str, numbers: Any) -> _core.Value:
    """Converts a shape or the like. A list has a known length, whatever is known of its items."""
    try:
        value = _convert.to_value(numbers)
    except OpError as error:
        raise _named(name, error) from None
    if value.dims is None and isinstance(numbers, (list, tuple)):
        return ensure_shape(value, TensorShape([len(numbers)]))
    return value


def alike(name: str, operands: Any, dtype: _dtypes.DType | None = None) -> list[_core.Value]:
    try:
        return _convert.alike(operands, dtype)
    except OpError as error:
        raise _named(name, error) from None


def elementwise(name: str, *operands: Any) -> "_tensor.Tensor":
    def on_dense(*dense: Any) -> "_tensor.Tensor":
        return _tensor.Tensor(_core.apply(name, alike(name, dense))[0])

    result: _tensor.Tensor = broadcast_values(on_dense, operands)
    return result


def ensure_shape(value: _core.Value, shape: TensorShape) -> _core.Value:
    dims = shape_to_plain(shape)
    return value if dims is None else _core.apply("ensure_shape", [value], shape=dims)[0]


def _named(name: str, error: OpError) -> OpError:
    return type(error)(f"{name}: {error}")
