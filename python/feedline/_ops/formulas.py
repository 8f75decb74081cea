"""Functions that are formulas over the element-wise ops and the reductions.

So they fuse with their neighbours, and give the same bytes on every instruction set.
"""

from collections.abc import Callable
from math import inf
from typing import Any

from feedline import _dtypes
from feedline._ops import apply, math
from feedline._ops.array import select, stack
from feedline._ops.create import cast, convert_to_tensor, zeros
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError


def require_floats(function: str, x: Any) -> Tensor:
    tensor = convert_to_tensor(x)
    if not tensor.dtype.is_floating:
        raise WrongTypeError(f"{function}: it is not defined on {tensor.dtype.name}")
    return tensor


def _on_floats(function: str, x: Any, formula: Callable[[Tensor], Tensor]) -> Tensor:
    """The 16-bit floats go through float32, so that they are rounded only once."""
    tensor = require_floats(function, x)
    wide = tensor if tensor.dtype is _dtypes.float64 else cast(tensor, _dtypes.float32)
    return cast(formula(wide), tensor.dtype)


def is_nan(x: Any, name: str | None = None) -> Tensor:
    tensor = require_floats("is_nan", x)
    return math.not_equal(tensor, tensor)


def is_inf(x: Any, name: str | None = None) -> Tensor:
    return math.equal(abs(require_floats("is_inf", x)), inf)


def is_finite(x: Any, name: str | None = None) -> Tensor:
    return abs(require_floats("is_finite", x)) < inf


def reciprocal(x: Any, name: str | None = None) -> Tensor:
    return 1 / require_floats("reciprocal", x)


def rsqrt(x: Any, name: str | None = None) -> Tensor:
    """1 / sqrt(x)."""
    return _on_floats("rsqrt", x, lambda x: 1 / math.sqrt(x))


def sigmoid(x: Any, name: str | None = None) -> Tensor:
    """1 / (1 + exp(-x))."""
    return _on_floats("sigmoid", x, lambda x: 1 / (1 + math.exp(-x)))


def log1p(x: Any, name: str | None = None) -> Tensor:
    """log(1 + x), accurate near 0 too."""

    def formula(x: Tensor) -> Tensor:
        # The quotient undoes the rounding of the sum.
        total = 1 + x
        return select((total == 1) | (x == inf), x, math.log(total) * (x / (total - 1)))

    return _on_floats("log1p", x, formula)


def expm1(x: Any, name: str | None = None) -> Tensor:
    """exp(x) - 1, accurate near 0 too."""

    def formula(x: Tensor) -> Tensor:
        # The quotient undoes the rounding of the power.
        power = math.exp(x)
        small = select(power == 1, x, (power - 1) * (x / math.log(power)))
        return select(abs(x) < 1, small, power - 1)

    return _on_floats("expm1", x, formula)


def tanh(x: Any, name: str | None = None) -> Tensor:
    def formula(x: Tensor) -> Tensor:
        drop = expm1(-2 * abs(x))
        return math.sign(x) * (-drop / (drop + 2))

    return _on_floats("tanh", x, formula)


def tan(x: Any, name: str | None = None) -> Tensor:
    return _on_floats("tan", x, lambda x: math.sin(x) / math.cos(x))


def squared_difference(x: Any, y: Any, name: str | None = None) -> Tensor:
    return math.square(math.subtract(x, y))


def divide_no_nan(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x / y, but 0 where y is 0."""
    dividend, divisor = map(Tensor, apply.alike("divide_no_nan", [x, y]))
    return select(divisor == 0, 0, dividend / divisor)


def add_n(inputs: Any, name: str | None = None) -> Tensor:
    """The sum of tensors of one shape."""
    if len(inputs) == 0:
        raise InvalidArgumentError("add_n: it needs at least one tensor")
    return math.reduce_sum(stack(inputs), 0)


def count_nonzero(
    input: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = _dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """How many values are not 0, false or the empty string."""
    tensor = convert_to_tensor(input)
    flags = cast(tensor != zeros([], tensor.dtype), _dtypes.int64)
    return cast(math.reduce_sum(flags, axis, bool(keepdims)), dtype)


def _variance(x: Tensor, axis: Any, keepdims: bool) -> Tensor:
    return math.reduce_mean(math.square(x - math.reduce_mean(x, axis, True)), axis, keepdims)


def reduce_variance(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean squared distance from the mean."""
    return _on_floats("reduce_variance", input_tensor, lambda x: _variance(x, axis, keepdims))


def reduce_std(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The square root of `reduce_variance`."""
    return _on_floats("reduce_std", input_tensor, lambda x: math.sqrt(_variance(x, axis, keepdims)))
