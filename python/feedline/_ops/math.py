"""Arithmetic, comparisons and reductions."""

from typing import Any, Protocol, TypeVar

from feedline import _convert, _dtypes
from feedline._composite import Composite
from feedline._ops import apply
from feedline._ops.create import cast, convert_to_tensor
from feedline._tensor import Tensor
from feedline.errors import WrongTypeError

_Function = TypeVar("_Function")


class _Unary(Protocol):
    def __call__(self, x: Any, name: str | None = None) -> Tensor: ...


class _Binary(Protocol):
    def __call__(self, x: Any, y: Any, name: str | None = None) -> Tensor: ...


class _Reduction(Protocol):
    def __call__(
        self, input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
    ) -> Tensor: ...


class _Search(Protocol):
    def __call__(
        self, input: Any, axis: Any = None, output_type: Any = ..., name: str | None = None
    ) -> Tensor: ...


def named(function: _Function, op: str, doc: str) -> _Function:
    for attribute, value in (("__name__", op), ("__qualname__", op), ("__doc__", doc)):
        setattr(function, attribute, value)
    return function


def _unary(op: str, doc: str) -> _Unary:
    def function(x: Any, name: str | None = None) -> Tensor:
        return apply.elementwise(op, x)

    return named(function, op, doc)


def _binary(op: str, doc: str) -> _Binary:
    def function(x: Any, y: Any, name: str | None = None) -> Tensor:
        return apply.elementwise(op, x, y)

    return named(function, op, doc)


def _reduction(op: str, doc: str) -> _Reduction:
    def function(
        input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
    ) -> Tensor:
        inputs = (input_tensor,) if axis is None else (input_tensor, axis)
        return apply.op(op, *inputs, keepdims=int(bool(keepdims)))

    return named(function, op, doc)


def _search(op: str, doc: str) -> _Search:
    def function(
        input: Any, axis: Any = None, output_type: Any = _dtypes.int64, name: str | None = None
    ) -> Tensor:
        dtype = _dtypes.as_dtype(output_type)
        if not dtype.is_integer:
            raise WrongTypeError(f"{op}: output_type must be an integer dtype, got {dtype.name}")
        return cast(apply.op(op, input, 0 if axis is None else axis), dtype)

    return named(function, op, doc)


negative = _unary("negative", "-x.")
abs = _unary("abs", "|x|.")
sign = _unary("sign", "-1, 0 or 1.")
square = _unary("square", "x * x.")
sqrt = _unary("sqrt", "The square root of floats.")
exp = _unary("exp", "e to the power of floats.")
log = _unary("log", "The natural logarithm of floats.")
sin = _unary("sin", "The sine of floats, in radians.")
cos = _unary("cos", "The cosine of floats, in radians.")
floor = _unary("floor", "Floats rounded down.")
ceil = _unary("ceil", "Floats rounded up.")
round = _unary("round", "The nearest whole number. Ties go to the even one.")
logical_not = _unary("logical_not", "~x, on bools.")

add = _binary("add", "x + y. Integers wrap around, and strings are joined.")
subtract = _binary("subtract", "x - y.")
multiply = _binary("multiply", "x * y. For bools it is x & y.")
divide = truediv = _binary(
    "divide", "x / y. Integers of 8 and 16 bits give float32, others float64."
)
floordiv = _binary("floordiv", "x // y.")
floormod = mod = _binary("floormod", "x % y, with the sign of y.")
pow = _binary("pow", "x ** y.")
minimum = _binary("minimum", "The lesser of x and y, or NaN if either is.")
maximum = _binary("maximum", "The greater of x and y, or NaN if either is.")
logical_and = _binary("logical_and", "x & y, on bools.")
logical_or = _binary("logical_or", "x | y, on bools.")
equal = _binary("equal", "x == y.")
not_equal = _binary("not_equal", "x != y.")
less = _binary("less", "x < y.")
less_equal = _binary("less_equal", "x <= y.")
greater = _binary("greater", "x > y.")
greater_equal = _binary("greater_equal", "x >= y.")

reduce_sum = _reduction("reduce_sum", "The sum. Floats are added in double precision.")
reduce_mean = _reduction("reduce_mean", "The mean. For integers it is truncated.")
reduce_prod = _reduction("reduce_prod", "The product. Floats are multiplied in double precision.")
reduce_min = _reduction("reduce_min", "The least value.")
reduce_max = _reduction("reduce_max", "The greatest value.")
reduce_any = _reduction("reduce_any", "Whether any bool is true.")
reduce_all = _reduction("reduce_all", "Whether every bool is true.")

argmax = _search("argmax", "The index of the first greatest value along an axis, 0 by default.")
argmin = _search("argmin", "The index of the first least value along an axis, 0 by default.")


def _cumulate(op: str, x: Any, axis: Any, exclusive: bool, reverse: bool) -> Tensor:
    number = _convert.to_int(axis, f"{op}: axis")
    return apply.op(op, x, axis=number, exclusive=int(bool(exclusive)), reverse=int(bool(reverse)))


def cumsum(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Running sums. An `exclusive` one leaves out the value at its own place."""
    return _cumulate("cumsum", x, axis, exclusive, reverse)


def cumprod(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Running products, as `cumsum` gives sums."""
    return _cumulate("cumprod", x, axis, exclusive, reverse)


def logical_xor(x: Any, y: Any, name: str = "LogicalXor") -> Tensor:
    return convert_to_tensor(x).__xor__(y)


def clip_by_value(
    t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None
) -> Tensor:
    clipped = t if isinstance(t, Composite) else convert_to_tensor(t)
    return apply.elementwise("clip_by_value", clipped, clip_value_min, clip_value_max)
