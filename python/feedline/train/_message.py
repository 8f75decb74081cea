"""What every message has. The public names are those of protobuf's Python classes."""

import abc
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, NoReturn, TypeVar

from feedline import _core
from feedline.errors import InvalidArgumentError, OpError, WrongTypeError

_Message = TypeVar("_Message", bound="Message")
_LENGTH_DELIMITED = 2


def encode_field(number: int, contents: bytes) -> bytes:
    return _core.encode_varints((number << 3 | _LENGTH_DELIMITED, len(contents))) + contents


def text_block(name: str, lines: Iterable[str]) -> Iterator[str]:
    yield f"{name} {{"
    yield from (f"  {line}" for line in lines)
    yield "}"


_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), *range(127, 256))} | str.maketrans(
    {"\t": r"\t", "\n": r"\n", "\r": r"\r", '"': r"\"", "\\": r"\\"}
)


def quoted(value: bytes) -> str:
    return f'"{value.decode("latin-1").translate(_ESCAPES)}"'


class Message(abc.ABC):
    """A message owns what it holds: one that is put in it is copied.

    Reading a field that is not set gives an empty placeholder, and changing that sets the field.
    """

    __slots__ = ("__weakref__", "_parent")
    _FIELDS: ClassVar[tuple[str, ...]]
    _parent: "weakref.ref[Message] | None"  # Only of a placeholder.

    @abc.abstractmethod
    def _clear(self, field: str) -> None: ...

    @abc.abstractmethod
    def _merge(self, other: Any) -> None: ...

    @abc.abstractmethod
    def _merge_bytes(self, serialized: bytes) -> None: ...

    @abc.abstractmethod
    def _encode(self) -> bytes: ...

    @abc.abstractmethod
    def _lines(self) -> Iterator[str]: ...

    @abc.abstractmethod
    def _contents(self) -> Any:
        """Something that is equal for equal messages."""

    def _adopt(self, placeholder: "Message") -> None:
        raise NotImplementedError("only a message with single fields gives out placeholders")

    @classmethod
    def _made_from(cls: type[_Message], given: Any) -> _Message:
        """A new message from one of this class, or from a dict of its fields."""
        if isinstance(given, dict):
            return cls(**given)
        cls._require_instance(given)
        copy = cls()
        copy._merge(given)
        return copy

    @classmethod
    def _require_instance(cls, given: Any) -> None:
        if type(given) is not cls:
            raise WrongTypeError(f"expected a train.{cls.__name__}, got {type(given).__name__}")

    def _refuse_field(self, name: str, kind: str = "field") -> NoReturn:
        raise InvalidArgumentError(f"{type(self).__name__} has no {kind} {name!r}")

    def SetInParent(self) -> None:
        """Makes this message count as set, even if it stays empty."""
        if self._parent is not None:
            parent, self._parent = self._parent(), None
            if parent is not None:
                parent._adopt(self)

    def HasField(self, field_name: str) -> bool:
        self._refuse_field(field_name, "single field")

    def WhichOneof(self, oneof_group: str) -> str | None:
        self._refuse_field(oneof_group, "oneof")

    def ClearField(self, field_name: str) -> None:
        if field_name not in self._FIELDS:
            self._refuse_field(field_name)
        self._clear(field_name)
        self.SetInParent()

    def Clear(self) -> None:
        for field in self._FIELDS:
            self.ClearField(field)

    def MergeFrom(self, other_msg: Any) -> None:
        self._require_instance(other_msg)
        self._merge(other_msg)
        self.SetInParent()

    def CopyFrom(self, other_msg: Any) -> None:
        self._require_instance(other_msg)
        if other_msg is not self:
            self.Clear()
            self._merge(other_msg)

    def SerializeToString(self, deterministic: bool | None = None) -> bytes:
        """Keys are always written in sorted order, so equal messages give equal bytes."""
        return self._encode()

    def ByteSize(self) -> int:
        return len(self._encode())

    def MergeFromString(self, serialized: Any) -> int:
        name = type(self).__name__
        if not isinstance(serialized, (bytes, bytearray, memoryview)):
            raise WrongTypeError(f"{name}: expected bytes, got {type(serialized).__name__}")
        try:
            self._merge_bytes(bytes(serialized))
        except OpError as error:
            raise type(error)(f"the bytes are not a valid {name}: {error}") from None
        self.SetInParent()
        return len(serialized)

    def ParseFromString(self, serialized: Any) -> int:
        self.Clear()
        return self.MergeFromString(serialized)

    @classmethod
    def FromString(cls: type[_Message], s: Any) -> _Message:
        message = cls()
        message.MergeFromString(s)
        return message

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self._contents() == other._contents()

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return "".join(f"{line}\n" for line in self._lines())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).FromString, (self._encode(),)
