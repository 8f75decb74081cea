"""The dtypes."""

import builtins
from typing import Any

import numpy as np

from feedline._extras import import_extra
from feedline.errors import WrongTypeError


class DType:
    """The type of a tensor's values. It equals its name, and the NumPy dtype that matches it."""

    __slots__ = ("_number", "name")

    def __init__(self, number: int, name: str) -> None:
        self._number = number
        self.name = name

    @property
    def as_numpy_dtype(self) -> Any:
        if self is bfloat16:
            return numpy_bfloat16()
        return np.object_ if self is string else np.dtype(self.name).type

    @property
    def is_bool(self) -> builtins.bool:
        return self is bool

    @property
    def is_integer(self) -> builtins.bool:
        return "int" in self.name

    @property
    def is_unsigned(self) -> builtins.bool:
        return self.name.startswith("uint")

    @property
    def is_floating(self) -> builtins.bool:
        return "float" in self.name

    @property
    def is_complex(self) -> builtins.bool:
        return False

    @property
    def is_numeric(self) -> builtins.bool:
        return self.is_integer or self.is_floating

    @property
    def base_dtype(self) -> "DType":
        return self

    @property
    def size(self) -> int:
        """The bytes of one value."""
        return 2 if self is bfloat16 else int(np.dtype(self.as_numpy_dtype).itemsize)

    @property
    def min(self) -> Any:
        return self._limits().min

    @property
    def max(self) -> Any:
        return self._limits().max

    def is_compatible_with(self, other: Any) -> builtins.bool:
        return self is as_dtype(other)

    def _limits(self) -> Any:
        if not self.is_numeric:
            raise WrongTypeError(f"{self.name} has no least or greatest value")
        if self is bfloat16:
            return _import_ml_dtypes().finfo(self.as_numpy_dtype)
        return (np.iinfo if self.is_integer else np.finfo)(self.as_numpy_dtype)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"feedline.{self.name}"


# The numbers are those of feedline/dtype.h.
_ALL = (
    bool := DType(0, "bool"),
    int8 := DType(1, "int8"),
    int16 := DType(2, "int16"),
    int32 := DType(3, "int32"),
    int64 := DType(4, "int64"),
    uint8 := DType(5, "uint8"),
    uint16 := DType(6, "uint16"),
    uint32 := DType(7, "uint32"),
    uint64 := DType(8, "uint64"),
    float16 := DType(9, "float16"),
    bfloat16 := DType(10, "bfloat16"),
    float32 := DType(11, "float32"),
    float64 := DType(12, "float64"),
    string := DType(13, "string"),
)
half = float16
double = float64

# Python's own number types stand for what TensorFlow takes them for.
_NAMED: dict[Any, DType] = {dtype.name: dtype for dtype in _ALL}
_NAMED |= {"half": float16, "float": float32, "double": float64, float: float32, int: int32}


def by_number(number: int) -> DType:
    return _ALL[number]


def as_dtype(type_value: Any) -> DType:
    """The DType for a DType, a name, or a dtype of NumPy or TensorFlow."""
    if isinstance(type_value, DType):
        return type_value
    key = getattr(type_value, "name", type_value)
    is_python_number = type_value is float or type_value is int
    if isinstance(type_value, (np.dtype, type)) and not is_python_number:
        numpy_dtype = np.dtype(type_value)
        key = "string" if numpy_dtype.kind in "OSUT" else numpy_dtype.name
    if isinstance(key, (str, type)) and key in _NAMED:
        return _NAMED[key]
    raise WrongTypeError(f"{type_value!r} is not a dtype that Feedline has")


def _import_ml_dtypes() -> Any:
    return import_extra("ml_dtypes", "bfloat16", "NumPy needs ml_dtypes to hold bfloat16")


def numpy_bfloat16() -> Any:
    return _import_ml_dtypes().bfloat16
