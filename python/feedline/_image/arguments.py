"""Converts the arguments of image ops, and applies the random ones."""

from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._functions import context
from feedline._ops import apply
from feedline._ops.create import cast, convert_to_tensor
from feedline._spec import TensorShape
from feedline._tensor import Tensor


def ranked(image: Any) -> Tensor:
    """As in TensorFlow, a crop or a pad takes a tensor of unknown rank for a single image."""
    tensor = convert_to_tensor(image)
    if tensor.ndim is not None:
        return tensor
    return Tensor(apply.ensure_shape(tensor._value, TensorShape([None] * 3)))


def floats(value: Any, dtype: _dtypes.DType = _dtypes.float32) -> Tensor:
    return cast(Tensor(_convert.to_value(value, dtype)), dtype)


def shape_of(tensor: Tensor) -> Tensor:
    return apply.op("shape", tensor, dtype=_dtypes.int64._number)


def outputs(op: str, *inputs: Any, **attributes: Any) -> list[Tensor]:
    """As `apply.op`, for an op of several outputs."""
    values = [x if isinstance(x, _core.Value) else apply.per_axis(op, x) for x in inputs]
    return [Tensor(value) for value in _core.apply(op, values, **attributes)]


class Seed:
    """The optional integer of a random op, or the pair of integers of its stateless form."""

    def __init__(self, value: Any, *, stateless: bool = False) -> None:
        self._value, self._stateless = value, stateless

    def draw(self, op: str, *inputs: Any, **attributes: Any) -> list[Tensor]:
        if self._stateless:
            return outputs(f"stateless_{op}", *inputs, self._value, **attributes)
        context.local.draws += 1
        seed = _convert.to_optional_int(self._value, f"{op}: seed")
        return outputs(op, *inputs, seed=seed, **attributes)

    def uniform(self, low: Any, high: Any, shape: Any = ()) -> Tensor:
        return self.draw("random_uniform", shape, floats(low), floats(high))[0]
