"""The one tensor class, symbolic or concrete."""

from collections.abc import Callable, Iterator
from typing import Any

from numpy.typing import NDArray

from feedline import _core, _dtypes
from feedline._functions import context
from feedline._spec import TensorShape, shape_from_plain
from feedline.errors import InvalidArgumentError, WrongTypeError

_DLPACK_CPU = (1, 0)


def _operator(op: str, *, reflected: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    def method(self: "Tensor", other: Any) -> "Tensor":
        return (
            _apply.elementwise(op, other, self)
            if reflected
            else _apply.elementwise(op, self, other)
        )

    return method


class Tensor:
    """An array of one dtype.

    Inside a function that is being traced it is symbolic, and ops on it are recorded. Anywhere
    else it is concrete, and they run at once. `numpy()`, `__array__` and `__dlpack__` share the
    memory of a concrete one. No op changes a tensor: `x /= 2` makes a new one.
    """

    __slots__ = ("__weakref__", "_value")
    __array_priority__ = 100  # So that `array + tensor` is a Feedline op.

    def __init__(self, value: _core.Value) -> None:
        self._value = value

    @property
    def dtype(self) -> _dtypes.DType:
        return _dtypes.by_number(self._value.dtype)

    @property
    def shape(self) -> TensorShape:
        return shape_from_plain(self._value.dims)

    @property
    def ndim(self) -> int | None:
        return self.shape.rank

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Tells tracing more of the shape, and checks it for every element."""
        self._value = _apply.ensure_shape(self._value, TensorShape(shape))

    def _concrete(self, use: str) -> _core.Value:
        if self._value.is_symbolic:
            raise context.untraceable(use)
        return self._value

    def numpy(self) -> Any:
        """An array, or for rank 0 a NumPy scalar or bytes."""
        return self._concrete("calls .numpy() on a tensor").numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        array = self._concrete("hands a tensor to NumPy").array()
        converted = array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))
        if copy is False and converted is not array:
            raise InvalidArgumentError(f"a {self.dtype.name} tensor needs a copy to be {dtype}")
        return converted

    # Pillow reads these two.
    @property
    def __array_interface__(self) -> dict[str, Any]:
        array = self._concrete("hands a tensor to NumPy or Pillow").array()
        if self.dtype in (_dtypes.string, _dtypes.bfloat16):
            raise AttributeError("__array_interface__")  # NumPy then calls __array__.
        return {**array.__array_interface__, "data": array, "strides": array.strides}

    def tobytes(self) -> bytes:
        return self._concrete("reads a tensor's bytes").array().tobytes()

    def __dlpack__(self, **options: Any) -> Any:
        value = self._concrete("hands a tensor to another library")
        if self.dtype is _dtypes.bfloat16:
            return (value.copy() if options.get("copy") else value).export_bfloat16()
        return value.array().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __bool__(self) -> bool:
        if self._value.is_symbolic:
            from feedline._functions.branches import decide

            return decide(self._value)
        return bool(self._value.array())

    def __int__(self) -> int:
        return int(self._item("makes an int of a tensor"))

    def __float__(self) -> float:
        return float(self._item("makes a float of a tensor"))

    def __index__(self) -> int:
        return self._concrete("uses a tensor as a Python index").array().__index__()

    def _item(self, use: str) -> Any:
        array = self._concrete(use).array()
        if array.size != 1:
            raise WrongTypeError(f"a tensor of shape {self.shape} is not one number")
        return array.item()

    def __len__(self) -> int:
        dims = self._value.dims
        if dims == []:
            raise WrongTypeError("a scalar tensor has no length")
        if dims is None or dims[0] < 0:
            raise context.untraceable("needs a length that differs between elements")
        return dims[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Any) -> "Tensor":
        return _subscripts.subscript(self, key)

    def __eq__(self, other: object) -> Any:
        if other is None:
            return False
        result = _apply.elementwise("equal", self, other)
        if type(other) is int and self.dtype.is_integer:
            context.note_equality(result._value, self._value, other)
        return result

    def __ne__(self, other: object) -> Any:
        return True if other is None else _apply.elementwise("not_equal", self, other)

    def __hash__(self) -> int:
        self._concrete("uses a tensor as a key")
        raise WrongTypeError("a tensor is unhashable: use its .numpy() as the key")

    def __neg__(self) -> "Tensor":
        return _apply.elementwise("negative", self)

    def __abs__(self) -> "Tensor":
        return _apply.elementwise("abs", self)

    def __invert__(self) -> "Tensor":
        return _apply.elementwise("logical_not", self)

    def __xor__(self, other: Any) -> "Tensor":
        either, both = (_apply.elementwise(op, self, other) for op in ("logical_or", "logical_and"))
        return _apply.elementwise("logical_and", either, ~both)

    __rxor__ = __xor__
    __add__ = _operator("add")
    __radd__ = _operator("add", reflected=True)
    __sub__ = _operator("subtract")
    __rsub__ = _operator("subtract", reflected=True)
    __mul__ = _operator("multiply")
    __rmul__ = _operator("multiply", reflected=True)
    __truediv__ = _operator("divide")
    __rtruediv__ = _operator("divide", reflected=True)
    __floordiv__ = _operator("floordiv")
    __rfloordiv__ = _operator("floordiv", reflected=True)
    __mod__ = _operator("floormod")
    __rmod__ = _operator("floormod", reflected=True)
    __pow__ = _operator("pow")
    __rpow__ = _operator("pow", reflected=True)
    __matmul__ = _operator("matmul")
    __rmatmul__ = _operator("matmul", reflected=True)
    __and__ = __rand__ = _operator("logical_and")
    __or__ = __ror__ = _operator("logical_or")
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_array, (self._concrete("copies a tensor with pickle").array(),)

    def __copy__(self) -> "Tensor":
        return Tensor(self._value)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Tensor":
        return Tensor(self._value.copy())

    def __format__(self, format_spec: str) -> str:
        if self._value.is_symbolic and not format_spec:
            return repr(self)
        value = self._concrete("formats a tensor").numpy()
        return format(value, format_spec)

    def __repr__(self) -> str:
        head = f"feedline.Tensor: shape={self.shape}, dtype={self.dtype.name}"
        if self._value.is_symbolic:
            return f"<{head}{context.TRACED_MARK}"
        shown = (
            _core.apply("cast", [self._value], dtype=_dtypes.float32._number)[0]
            if (self.dtype is _dtypes.bfloat16)
            else self._value
        )
        value = shown.numpy()
        return f"<{head}, numpy={value if self.ndim == 0 else repr(value)}>"


def _from_array(array: NDArray[Any]) -> Tensor:
    return Tensor(_core.Value.from_array(array, False))


# These modules need the class, and its methods need them.
from feedline._ops import apply as _apply  # noqa: E402
from feedline._ops import subscripts as _subscripts  # noqa: E402
