"""Turns Python and NumPy values into tensors, by TensorFlow's dtype rules."""

import operator
import os
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _core, _dtypes, _tensor
from feedline._dtypes import DType
from feedline._spec import TensorShape
from feedline.errors import InvalidArgumentError, WrongTypeError

_INT32_RANGE = np.iinfo(np.int32)
_PYTHON_NUMBERS = (bool, int, float)


def to_value(value: Any, dtype: DType | None = None) -> _core.Value:
    """A tensor keeps its dtype, whatever `dtype` says. Anything else is copied, and converted."""
    if isinstance(value, _tensor.Tensor):
        return value._value
    if isinstance(value, (list, tuple)) and (inner := _first_tensor(value)) is not None:
        return _core.apply("stack", [to_value(item, inner.dtype) for item in value], axis=0)[0]
    return from_python(value, dtype)


def alike(values: Sequence[Any], dtype: DType | None = None) -> list[_core.Value]:
    """Converts operands that must share a dtype: the first tensor's, if there is one."""
    if (model := _first_tensor(values)) is not None:
        dtype = model.dtype
    if dtype is None:
        natural = [_dtypes.by_number(from_python(value).dtype) for value in values]
        typed = [d for d, value in zip(natural, values, strict=True) if hasattr(value, "dtype")]
        dtype = (typed or [d for d in natural if d.is_floating] or natural)[0]
    return [to_value(value, dtype) for value in values]


def for_source(value: Any) -> _core.Value:
    """A value that nothing can change: a copy, unless it is a read-only array."""
    if isinstance(value, np.ndarray):
        return _core.Value.from_array(_supported(value), True)
    converted = to_value(value)
    return converted.copy() if isinstance(value, _tensor.Tensor) else converted


def to_int(value: Any, what: str) -> int:
    """For an argument that must be known while tracing."""
    try:
        number = operator.index(value)
    except TypeError:
        raise WrongTypeError(f"{what} must be an integer, got {value!r}") from None
    if not -(2**63) <= number < 2**63:
        raise InvalidArgumentError(f"{what} must fit 64 bits, got {number}")
    return number


def to_optional_int(value: Any, what: str) -> int | None:
    return None if value is None else to_int(value, what)


def from_python(value: Any, dtype: DType | None = None) -> _core.Value:
    """Arrays have their own dtype. Python's numbers become int32 or float32 unless told."""
    if isinstance(value, TensorShape):
        if not value.is_fully_defined():
            raise InvalidArgumentError(f"the shape {value} is not fully known; use shape(x)")
        return from_python(value.as_list(), dtype or _dtypes.int32)
    array = _to_array(value)
    converted = _core.Value.from_array(array, False)
    if _is_python_number(value, array):
        natural = _default_dtype(array)
        dtype = dtype or natural
        if array.size and natural is not dtype and not _may_become(natural, dtype):
            raise WrongTypeError(f"cannot convert {reprlib.repr(value)} to {dtype.name}")
    return converted if dtype is None else converted.convert_exactly(dtype._number)


def _first_tensor(items: Sequence[Any]) -> "_tensor.Tensor | None":
    kinds = set(map(type, items))
    if not any(issubclass(kind, (_tensor.Tensor, list, tuple)) for kind in kinds):
        return None
    for item in items:
        found = _first_tensor(item) if isinstance(item, (list, tuple)) else item
        if isinstance(found, _tensor.Tensor):
            return found
    return None


def _first_leaf(value: Any) -> Any:
    while isinstance(value, (list, tuple, range)) and value:
        value = value[0]
    return value


def _to_array(value: Any) -> NDArray[Any]:
    leaf = _first_leaf(value)
    if isinstance(leaf, os.PathLike):
        return np.asarray(np.frompyfunc(os.fspath, 1, 1)(np.array(value, object)), object)
    try:
        # NumPy's own string types would drop trailing NUL bytes, and pad to the longest.
        array = np.asarray(value, object if isinstance(leaf, (str, bytes)) else None)
    except ValueError:
        raise InvalidArgumentError(
            f"cannot make a tensor of {reprlib.repr(value)}: its rows differ in length"
        ) from None
    if array.dtype.kind in "SU" and isinstance(leaf, _PYTHON_NUMBERS):
        raise WrongTypeError(f"cannot make a tensor of {reprlib.repr(value)}: it mixes types")
    return _supported(array)


def _supported(array: NDArray[Any]) -> NDArray[Any]:
    _dtypes.as_dtype(array.dtype)
    if array.dtype.kind == "O" and array.size and not isinstance(array.flat[0], (str, bytes)):
        raise WrongTypeError(f"cannot make a tensor of {reprlib.repr(array.flat[0])}")
    return array


def _is_python_number(value: Any, array: NDArray[Any]) -> bool:
    leaf = _first_leaf(value)
    is_empty = isinstance(leaf, (list, tuple, range))
    return (is_empty or type(leaf) in _PYTHON_NUMBERS) and array.dtype.kind in "biuf"


def _default_dtype(array: NDArray[Any]) -> DType:
    if array.dtype.kind == "f":
        return _dtypes.float32
    fits = (
        array.dtype.kind == "i"
        and _INT32_RANGE.min <= array.min() <= array.max() <= _INT32_RANGE.max
    )
    return _dtypes.int32 if fits else _dtypes.as_dtype(array.dtype)


def _may_become(natural: DType, dtype: DType) -> bool:
    return dtype.is_floating if natural.is_floating else natural.is_integer and dtype.is_numeric
