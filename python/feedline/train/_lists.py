"""Messages whose one field is repeated."""

import abc
from array import array
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from typing import Any

import numpy as np

from feedline import _core, _dtypes
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError
from feedline.train._message import Message, encode_field, quoted


class ListMessage(Message):
    __slots__ = ("_items",)

    def __init__(self, items: Any) -> None:
        self._parent = None
        self._items = self._convert(() if items is None else items)

    @abc.abstractmethod
    def _convert(self, items: Iterable[Any]) -> MutableSequence[Any]:
        """A checked copy, in the kind of sequence that `_items` is."""

    def _clear(self, field: str) -> None:
        del self._items[:]

    def _contents(self) -> Any:
        return self._items


class Repeated(MutableSequence[Any]):
    """A repeated field: a list that checks what is put in it."""

    __slots__ = ("_message",)

    def __init__(self, message: ListMessage) -> None:
        self._message = message

    def __len__(self) -> int:
        return len(self._message._items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._message._items)

    def __getitem__(self, key: Any) -> Any:
        found = self._message._items[key]
        return list(found) if isinstance(key, slice) else found

    def __setitem__(self, key: Any, value: Any) -> None:
        convert = self._message._convert
        self._message._items[key] = (
            convert(value) if isinstance(key, slice) else convert([value])[0]
        )
        self._message.SetInParent()

    def __delitem__(self, key: Any) -> None:
        del self._message._items[key]

    def insert(self, index: int, value: Any) -> None:
        self[index:index] = [value]

    def extend(self, values: Iterable[Any]) -> None:
        self[len(self) :] = values

    def sort(self, **options: Any) -> None:
        self[:] = sorted(self, **options)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self[:], dtype)

    def __repr__(self) -> str:
        return repr(self[:])


class _Values(ListMessage):
    __slots__ = ()
    _FIELDS = ("value",)

    def __init__(self, *, value: Any = None) -> None:
        super().__init__(value)

    @property
    def value(self) -> Repeated:
        return Repeated(self)

    @abc.abstractmethod
    def _stored(self, items: list[Any]) -> MutableSequence[Any]: ...

    def _convert(self, items: Iterable[Any]) -> MutableSequence[Any]:
        name = type(self).__name__
        try:
            if isinstance(items, (np.ndarray, Tensor)) and items.ndim == 1:
                return self._stored(np.asarray(items).tolist())
            return self._stored(list(items))
        except OverflowError as error:
            raise InvalidArgumentError(f"{name}: a value is out of range: {error}") from None
        except TypeError as error:
            raise WrongTypeError(
                f"{name}: value must be a flat list of its type: {error}"
            ) from None

    def _merge(self, other: Any) -> None:
        self._items.extend(other._items)


class BytesList(_Values):
    __slots__ = ()

    def _stored(self, items: list[Any]) -> MutableSequence[Any]:
        for item in items:
            if not isinstance(item, bytes):
                raise TypeError(f"expected bytes, got {type(item).__name__}")
        return [bytes(item) for item in items]

    def _merge_bytes(self, serialized: bytes) -> None:
        self._items.extend(_core.decode_list(serialized, _dtypes.string._number).tolist())

    def _encode(self) -> bytes:
        return b"".join([encode_field(1, item) for item in self._items])

    def _lines(self) -> Iterator[str]:
        return (f"value: {quoted(item)}" for item in self._items)


class FloatList(_Values):
    """Its values are rounded to float32."""

    __slots__ = ()
    _items: "array[float]"

    def _stored(self, items: list[Any]) -> MutableSequence[Any]:
        return array("f", items)

    def _merge_bytes(self, serialized: bytes) -> None:
        self._items.frombytes(_core.decode_list(serialized, _dtypes.float32._number).tobytes())

    def _encode(self) -> bytes:
        return encode_field(1, self._items.tobytes()) if self._items else b""

    def _contents(self) -> Any:
        return self._items.tobytes()  # So that a copy is equal even if it holds a NaN.

    def _lines(self) -> Iterator[str]:
        return (f"value: {np.float32(item)!s}".removesuffix(".0") for item in self._items)


class Int64List(_Values):
    __slots__ = ()
    _items: "array[int]"

    def _stored(self, items: list[Any]) -> MutableSequence[Any]:
        return array("q", items)

    def _merge_bytes(self, serialized: bytes) -> None:
        self._items.frombytes(_core.decode_list(serialized, _dtypes.int64._number).tobytes())

    def _encode(self) -> bytes:
        return encode_field(1, _core.encode_varints(self._items)) if self._items else b""

    def _lines(self) -> Iterator[str]:
        return (f"value: {item}" for item in self._items)
