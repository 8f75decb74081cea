"""Turns Python and NumPy values into tensors, by TensorFlow's dtype rules."""

import functools
import operator
import os
import reprlib
from collections import deque
from collections.abc import KeysView, Sequence, ValuesView
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _core, _dtypes, _tensor
from feedline._dtypes import DType
from feedline._functions import context
from feedline._spec import TensorShape
from feedline.errors import InvalidArgumentError, OpError, WrongTypeError

_SEQUENCES = (list, tuple, range, deque)


def to_value(value: Any, dtype: DType | None = None) -> _core.Value:
    """A tensor keeps its dtype, whatever `dtype` says. Anything else is copied, and converted."""
    if isinstance(value, _tensor.Tensor):
        return value._value
    if type(value) in (int, float, bool) and (value or repr(value) != "-0.0"):
        return _number(value, dtype).copy()
    if isinstance(value, (list, tuple)) and (inner := _first_tensor(value)) is not None:
        return _core.apply("stack", [to_value(item, inner.dtype) for item in value], axis=0)[0]
    return from_python(value, dtype, literal=True)


@functools.lru_cache(maxsize=1024, typed=True)
def _number(value: float, dtype: DType | None) -> _core.Value:
    """Tracing meets the same few again and again. The two zeros would share an entry."""
    return from_python(value, dtype, literal=True)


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
        return _core.Value.from_array(_supported(value, value), True)
    converted = to_value(value)
    return converted.copy() if isinstance(value, _tensor.Tensor) else converted


def to_int(value: Any, what: str) -> int:
    """For an argument needed while tracing. A whole NumPy float, as from np.ceil, will do."""
    if isinstance(value, np.floating) and value.is_integer():
        value = int(value)
    try:
        number = operator.index(value)
    except TypeError:
        raise WrongTypeError(f"{what} must be an integer, got {value!r}") from None
    if not -(2**63) <= number < 2**63:
        raise InvalidArgumentError(f"{what} must fit 64 bits, got {number}")
    return number


def to_step_count(value: Any, what: str) -> int:
    """As `to_int`, but any whole float will do, since counts of steps come from `1e6` and `/`."""
    is_array = isinstance(value, (np.ndarray, _tensor.Tensor))
    number = np.asarray(value)[()] if is_array else value
    is_whole = isinstance(number, (float, np.floating)) and number.is_integer()
    return to_int(int(number) if is_whole else value, what)


def to_optional_int(value: Any, what: str) -> int | None:
    return None if value is None else to_int(value, what)


def from_python(value: Any, dtype: DType | None = None, *, literal: bool = False) -> _core.Value:
    """Arrays have their own dtype. Python's numbers become int32 or float32 unless told.

    It raises if a value would change by more than rounding. For a `literal` the kind counts too, as
    in TensorFlow: 2.0 is no integer, and 1 is no bool.
    """
    if isinstance(value, TensorShape):
        if not value.is_fully_defined():
            raise InvalidArgumentError(f"the shape {value} is not fully known; use shape(x)")
        value = value.as_list() or np.zeros(0, np.int32)
    elif isinstance(value, (KeysView, ValuesView)):
        value = list(value)
    leaf = _first_leaf(value)
    array = _to_array(value, leaf, dtype)
    if array.dtype.kind == "O":
        context.notice_text(array.flat)
    converted = _core.Value.from_array(array, False)
    is_listed = leaf is not value
    if is_listed and isinstance(leaf, np.floating):
        dtype = dtype or _dtypes.as_dtype(leaf.dtype)
    elif array.dtype.kind in "biuf" and _has_no_dtype(leaf, is_listed):
        natural = _default_dtype(array)
        dtype = dtype or natural
        if literal and array.size and natural is not dtype and not _may_become(natural, dtype):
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
    while isinstance(value, _SEQUENCES) and value:
        value = value[0]
    return value


def _to_array(value: Any, leaf: Any, dtype: DType | None) -> NDArray[Any]:
    if isinstance(leaf, os.PathLike):
        return np.asarray(np.frompyfunc(os.fspath, 1, 1)(np.array(value, object)), object)
    try:
        # NumPy's own string types would drop trailing NUL bytes, and pad to the longest.
        array = np.asarray(value, object if isinstance(leaf, (str, bytes)) else None)
        if array.dtype.kind == "O" and dtype is not None and dtype.is_numeric:
            array = np.asarray(array.tolist())
    except OpError:  # From the value's own __array__.
        raise
    except ValueError:
        raise InvalidArgumentError(
            f"cannot make a tensor of {reprlib.repr(value)}: its rows differ in length"
        ) from None
    if array.dtype.kind in "SU" and isinstance(leaf, (int, float)):
        raise WrongTypeError(f"cannot make a tensor of {reprlib.repr(value)}: it mixes types")
    if dtype is _dtypes.uint64 and array.dtype.kind == "f" and isinstance(leaf, int):
        # NumPy rounds to floats a list with integers on both sides of 2**63.
        exact = np.array(value, object)
        if all(isinstance(item, int) and item >= 0 for item in exact.flat):
            array = exact.astype(np.uint64)
    return _supported(array, value)


def _supported(array: NDArray[Any], value: Any) -> NDArray[Any]:
    _dtypes.as_dtype(array.dtype)
    if array.dtype.kind == "O" and not all(
        issubclass(kind, (str, bytes)) for kind in set(map(type, array.flat))
    ):
        raise WrongTypeError(
            f"cannot make a tensor of {reprlib.repr(value)}: it must hold only strings, or only "
            "numbers of up to 64 bits, in rows of one length"
        )
    return array


def _has_no_dtype(leaf: Any, is_listed: bool) -> bool:
    """In a list, TensorFlow takes NumPy's integers for Python's."""
    if isinstance(leaf, np.generic):
        return is_listed and isinstance(leaf, np.integer)
    return isinstance(leaf, (int, float, *_SEQUENCES))


def _default_dtype(array: NDArray[Any]) -> DType:
    if array.dtype.kind in "bf":
        return _dtypes.bool if array.dtype.kind == "b" else _dtypes.float32
    least, most = int(array.min()), int(array.max())
    if least >= -(2**31) and most < 2**31:
        return _dtypes.int32
    return _dtypes.int64 if most < 2**63 else _dtypes.uint64


def _may_become(natural: DType, dtype: DType) -> bool:
    return dtype.is_floating if natural.is_floating else dtype.is_numeric
