"""`TensorArray`."""

import copy
from collections.abc import Iterable
from typing import Any, NoReturn

from feedline import _convert, _dtypes
from feedline._functions import context
from feedline._ops import array, create
from feedline._ops.apply import ensure_shape
from feedline._spec import TensorShape
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, OutOfRangeError, WrongTypeError


def _integers(values: Any, what: str) -> list[int]:
    return [_convert.to_int(each, f"TensorArray: {what}") for each in values]


class TensorArray:
    """A list of tensors of one dtype, for gathering the results of a loop.

    Use what `write` returns: in a traced function the array itself does not change. The items may
    be traced, but a traced index or size makes the function run as Python. An item that was never
    written reads as zeros, and reading clears nothing.
    """

    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Any = None,
        flow: Any = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if handle is not None or flow is not None:
            raise InvalidArgumentError("TensorArray: handle and flow are not supported")
        self.dtype = _dtypes.as_dtype(dtype)
        self.dynamic_size = bool(dynamic_size)
        self.element_shape = TensorShape(element_shape)
        self._infers_shape = infer_shape
        self._size = _convert.to_int(size, "TensorArray: size")
        if self._size < 0:
            raise InvalidArgumentError(f"TensorArray: size must be 0 or more, got {self._size}")
        self._items: dict[int, Tensor] = {}

    def __repr__(self) -> str:
        return f"<TensorArray {self.dtype.name}, size={self._size}, shape={self.element_shape}>"

    def size(self, name: str | None = None) -> Tensor:
        return Tensor(_convert.to_value(self._size))

    def read(self, index: Any, name: str | None = None) -> Tensor:
        position = _convert.to_int(index, "TensorArray: index")
        if not 0 <= position < self._size:
            raise OutOfRangeError(f"TensorArray: cannot read item {position} of {self._size}")
        if position in self._items:
            return self._items[position]
        if self.element_shape.is_fully_defined():
            return create.zeros(self.element_shape, self.dtype)
        if not self._items:
            raise InvalidArgumentError(
                f"TensorArray: item {position} was never written, and its shape is not known"
            )
        return create.zeros_like(next(iter(self._items.values())))

    def write(self, index: Any, value: Any, name: str | None = None) -> "TensorArray":
        return self._with(_integers([index], "index"), [value])

    def stack(self, name: str | None = None) -> Tensor:
        return self.gather(range(self._size))

    def unstack(self, value: Any, name: str | None = None) -> "TensorArray":
        rows = Tensor(_convert.to_value(value, self.dtype))
        return self._with(range(len(rows)), rows)

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        if items := [self.read(index) for index in indices]:
            return array.stack(items)
        dims = self.element_shape if self.element_shape.rank else ()
        return create.zeros([0, *(size or 0 for size in dims)], self.dtype)

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> "TensorArray":
        positions, rows = _integers(indices, "index"), Tensor(_convert.to_value(value, self.dtype))
        if len(positions) != len(rows):
            raise InvalidArgumentError(
                f"TensorArray: {len(rows)} rows for {len(positions)} indices"
            )
        return self._with(positions, rows)

    def concat(self, name: str | None = None) -> Any:
        if self._size == 0:
            return array.reshape(empty := self.stack(), [0, *empty.shape[2:]])
        return array.concat([self.read(index) for index in range(self._size)], 0)

    def split(self, value: Any, lengths: Any, name: str | None = None) -> "TensorArray":
        whole, pieces, start = Tensor(_convert.to_value(value, self.dtype)), [], 0
        for length in _integers(lengths, "a length"):
            pieces.append(whole[start : start + length])
            start += length
        if start != len(whole):
            raise InvalidArgumentError(f"TensorArray: lengths sum to {start}, not {len(whole)}")
        return self._with(range(len(pieces)), pieces)

    def identity(self) -> "TensorArray":
        return self

    def close(self, name: str | None = None) -> None:
        """Does nothing: the items go with the array."""

    def mark_used(self) -> None:
        """Does nothing: there is no warning to silence."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        if context.local.attempts:
            raise context.untraceable("uses a TensorArray as a result")
        raise WrongTypeError("a TensorArray is not a tensor; call its stack()")

    def _with(self, positions: Iterable[int], values: Iterable[Any]) -> "TensorArray":
        result = self
        if context.local.attempts:  # Another path or branch may go on from this one.
            result = copy.copy(self)
            result._items = dict(self._items)
        for position, value in zip(positions, values, strict=True):
            result._put(position, value)
        return result

    def _put(self, position: int, value: Any) -> None:
        if position < 0 or (position >= self._size and not self.dynamic_size):
            raise OutOfRangeError(f"TensorArray: cannot write item {position} of {self._size}")
        item = Tensor(_convert.to_value(value, self.dtype))
        if item.dtype is not self.dtype:
            raise WrongTypeError(f"TensorArray: expected {self.dtype.name}, got {item.dtype.name}")
        if not self.element_shape.is_compatible_with(item.shape):
            raise InvalidArgumentError(
                f"TensorArray: expected shape {self.element_shape}, got {item.shape}"
            )
        if item.shape != self.element_shape:
            item = Tensor(ensure_shape(item._value, self.element_shape))
        if self._infers_shape:
            self.element_shape = item.shape
        self._items[position] = item
        self._size = max(self._size, position + 1)
