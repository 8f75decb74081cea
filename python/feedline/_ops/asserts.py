"""Checks. One that can be decided while tracing is; any other runs for every element."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import numpy as np

from feedline import _convert, _dtypes
from feedline._ops import apply, math
from feedline._ops.create import convert_to_tensor, zeros
from feedline._ops.formulas import is_finite, require_floats
from feedline._sparse import SparseTensor
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError

# The gap between 1 and the next float.
_EPSILON = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-23, "float64": 2**-52}


def Assert(condition: Any, data: Any, summarize: Any = None, name: str | None = None) -> None:
    """Fails unless the one bool `condition` holds, and shows `summarize` values of each datum."""
    items = data if isinstance(data, (list, tuple)) else [data]
    most = _convert.to_optional_int(summarize, "Assert: summarize")
    apply.outputs("assert", *map(convert_to_tensor, [condition, *items]), summarize=most)


def require(
    holds: Tensor, expected: str, *shown: Tensor, message: Any, summarize: Any, subject: str = "x"
) -> None:
    """Fails unless all of `holds` is true. The error calls the tensors `subject` and y."""
    if not holds._value.is_symbolic and math.reduce_all(holds):
        return
    if not isinstance(message, (str, bytes, Tensor)):
        message = "" if message is None else str(message)
    most = _convert.to_optional_int(summarize, "summarize")
    apply.outputs(
        "assert_all", holds, message, *shown, expected=expected, subject=subject, summarize=most
    )


def _compare(op: str, symbol: str, x: Any, y: Any, message: Any, summarize: Any) -> None:
    left, right = map(Tensor, apply.alike(f"assert_{op}", [x, y]))
    holds = apply.op(op, left, right)
    require(holds, f"x {symbol} y", left, right, message=message, summarize=summarize)


class _OfTwo(Protocol):
    def __call__(
        self, x: Any, y: Any, message: Any = None, summarize: Any = None, name: str | None = None
    ) -> None: ...


class _OfOne(Protocol):
    def __call__(
        self, x: Any, message: Any = None, summarize: Any = None, name: str | None = None
    ) -> None: ...


def _comparison(op: str, symbol: str) -> _OfTwo:
    def function(
        x: Any, y: Any, message: Any = None, summarize: Any = None, name: str | None = None
    ) -> None:
        _compare(op, symbol, x, y, message, summarize)

    return math.named(function, f"assert_{op}", f"Fails unless x {symbol} y everywhere.")


def _sign(kind: str, op: str, symbol: str) -> _OfOne:
    def function(
        x: Any, message: Any = None, summarize: Any = None, name: str | None = None
    ) -> None:
        tensor = convert_to_tensor(x)
        holds = apply.op(op, tensor, zeros([], tensor.dtype))
        require(holds, f"x {symbol} 0", tensor, message=message, summarize=summarize)

    return math.named(function, f"assert_{kind}", f"Fails unless x {symbol} 0 everywhere.")


assert_equal = _comparison("equal", "==")
assert_less = _comparison("less", "<")
assert_less_equal = _comparison("less_equal", "<=")
assert_greater = _comparison("greater", ">")
assert_greater_equal = _comparison("greater_equal", ">=")

assert_positive = _sign("positive", "greater", ">")
assert_negative = _sign("negative", "less", "<")
assert_non_negative = _sign("non_negative", "greater_equal", ">=")
assert_non_positive = _sign("non_positive", "less_equal", "<=")


def assert_none_equal(
    x: Any, y: Any, summarize: Any = None, message: Any = None, name: str | None = None
) -> None:
    """Fails unless x != y everywhere."""
    _compare("not_equal", "!=", x, y, message, summarize)


def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    message: Any = None,
    summarize: Any = None,
    name: str | None = None,
) -> None:
    """Fails unless |x - y| < atol + rtol * |y|. By default both are ten epsilons."""
    left, right = map(Tensor, apply.alike("assert_near", [x, y]))
    default = 10 * _EPSILON[require_floats("assert_near", left).dtype.name]
    rtol, atol = (default if each is None else each for each in (rtol, atol))
    holds = abs(left - right) < abs(right) * rtol + atol
    bound = f"{atol:g} + {rtol:g}" if {type(atol), type(rtol)} <= {int, float} else "atol + rtol"
    require(holds, f"|x - y| < {bound} * |y|", left, right, message=message, summarize=summarize)


def check_numerics(tensor: Any, message: Any, name: str | None = None) -> Tensor:
    """Gives `tensor` back, and fails if it holds a NaN or an infinity."""
    floats = require_floats("check_numerics", tensor)
    require(is_finite(floats), "no NaN or Inf", floats, message=message, summarize=None)
    return Tensor(floats._value)


def assert_all_finite(x: Any, message: Any, name: str | None = None) -> Tensor:
    """As `check_numerics`."""
    return check_numerics(x, message)


def failure(message: Any, expected: str, found: str) -> str:
    """The text for a check that is decided at once, in the form that the op gives it."""
    prefix = "" if message is None else f"{message}: "
    return f"{prefix}expected {expected}, but {found}"


def assert_type(tensor: Any, tf_type: Any, message: Any = None, name: str | None = None) -> None:
    found, wanted = _dtype_of(tensor), _dtypes.as_dtype(tf_type)
    if found is not wanted:
        raise WrongTypeError(failure(message, wanted.name, f"the dtype is {found.name}"))


def assert_integer(x: Any, message: Any = None, name: str | None = None) -> None:
    if not (found := _dtype_of(x)).is_integer:
        raise WrongTypeError(failure(message, "integers", f"the dtype is {found.name}"))


def assert_same_float_dtype(tensors: Any = None, dtype: Any = None) -> _dtypes.DType:
    """The one dtype of all that are not None, or float32 if all are."""
    found = [_dtype_of(each) for each in tensors or () if each is not None]
    if dtype is not None:
        found.append(_dtypes.as_dtype(dtype))
    if len(set(found)) > 1 or not all(each.is_floating for each in found):
        names = " and ".join(dict.fromkeys(each.name for each in found))
        raise InvalidArgumentError(
            f"assert_same_float_dtype: expected one float dtype, got {names}"
        )
    return found[0] if found else _dtypes.float32


def assert_proper_iterable(values: Any) -> None:
    """Refuses text, arrays and tensors, which are iterable but were meant as one value."""
    is_one_value = isinstance(values, str | bytes | np.ndarray | Tensor | SparseTensor)
    if is_one_value or not isinstance(values, Iterable):
        raise WrongTypeError(
            f"assert_proper_iterable: expected a collection, got {type(values).__name__}"
        )


def _dtype_of(x: Any) -> _dtypes.DType:
    """Of sparse and ragged tensors too."""
    dtype = getattr(x, "dtype", None)
    return dtype if isinstance(dtype, _dtypes.DType) else convert_to_tensor(x).dtype


@contextlib.contextmanager
def control_dependencies(control_inputs: Any) -> Iterator[None]:
    """Does nothing: ops run in the order written, and no assert or Python call is dropped."""
    yield


@contextlib.contextmanager
def name_scope(name: str) -> Iterator[str]:
    """Does nothing, since ops have no names."""
    yield f"{name}/" if name else ""
