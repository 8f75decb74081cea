"""Messages that hold other messages."""

import weakref
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, MutableSequence
from typing import Any, ClassVar

from feedline import _core
from feedline.errors import InvalidArgumentError, WrongTypeError
from feedline.train._lists import BytesList, FloatList, Int64List, ListMessage, Repeated
from feedline.train._message import Message, encode_field, quoted, text_block


class _Record(Message):
    """Each field is one message. They are numbered from 1."""

    __slots__ = ("_placeholders", "_set")
    _TYPES: ClassVar[tuple[type[Message], ...]]

    def __init__(self, *given: Any) -> None:
        self._parent = None
        self._set: dict[int, Message] = {}  # Both by place in _FIELDS.
        self._placeholders: dict[int, Message] = {}
        for place, value in enumerate(given):
            if value is not None:
                self._put(place, self._TYPES[place]._made_from(value))

    def _put(self, place: int, child: Message) -> None:
        self._set[place] = child

    def _get(self, place: int) -> Any:
        child = self._set.get(place, self._placeholders.get(place))
        if child is None:
            child = self._placeholders[place] = self._TYPES[place]()
            child._parent = weakref.ref(self)
        return child

    def _adopt(self, placeholder: Message) -> None:
        place = self._TYPES.index(type(placeholder))
        self._put(place, self._placeholders.pop(place))
        self.SetInParent()

    def _clear(self, field: str) -> None:
        self._set.pop(self._FIELDS.index(field), None)

    def _merge(self, other: Any) -> None:
        for place, child in other._set.items():
            if place in self._set or place in self._placeholders:
                self._get(place).MergeFrom(child)
            else:
                self._put(place, child._made_from(child))

    def _merge_bytes(self, serialized: bytes) -> None:
        for number, contents in _core.split_message(serialized):
            if number <= len(self._FIELDS):
                child = self._get(number - 1)
                child._merge_bytes(contents)
                child.SetInParent()

    def _encode(self) -> bytes:
        return b"".join([encode_field(i + 1, self._set[i]._encode()) for i in sorted(self._set)])

    def _lines(self) -> Iterator[str]:
        for place in sorted(self._set):
            yield from text_block(self._FIELDS[place], self._set[place]._lines())

    def _contents(self) -> Any:
        return self._set

    def HasField(self, field_name: str) -> bool:
        if field_name not in self._FIELDS:
            self._refuse_field(field_name)
        return self._FIELDS.index(field_name) in self._set


def _field(place: int) -> Any:
    return property(lambda record: record._get(place))


class Feature(_Record):
    """One of three kinds of list. Setting one clears the others."""

    __slots__ = ()
    _FIELDS = ("bytes_list", "float_list", "int64_list")
    _TYPES = (BytesList, FloatList, Int64List)
    bytes_list: BytesList = _field(0)
    float_list: FloatList = _field(1)
    int64_list: Int64List = _field(2)

    def __init__(
        self, *, bytes_list: Any = None, float_list: Any = None, int64_list: Any = None
    ) -> None:
        super().__init__(bytes_list, float_list, int64_list)

    def _put(self, place: int, child: Message) -> None:
        self._set = {place: child}

    def WhichOneof(self, oneof_group: str) -> str | None:
        if oneof_group != "kind":
            self._refuse_field(oneof_group, "oneof")
        return next((self._FIELDS[place] for place in self._set), None)

    def HasField(self, field_name: str) -> bool:
        return bool(self._set) if field_name == "kind" else super().HasField(field_name)

    def ClearField(self, field_name: str) -> None:
        return self.Clear() if field_name == "kind" else super().ClearField(field_name)


class RepeatedFeatures(Repeated):
    __slots__ = ()

    def add(self, **fields: Any) -> Feature:
        """Appends a new Feature, and returns it."""
        self.append(fields)
        return self[-1]  # type: ignore[no-any-return]


class FeatureList(ListMessage):
    """A Feature for each step."""

    __slots__ = ()
    _FIELDS = ("feature",)

    def __init__(self, *, feature: Any = None) -> None:
        super().__init__(feature)

    @property
    def feature(self) -> RepeatedFeatures:
        return RepeatedFeatures(self)

    def _convert(self, items: Iterable[Any]) -> MutableSequence[Any]:
        return [Feature._made_from(item) for item in items]

    def _merge(self, other: Any) -> None:
        self._items.extend(self._convert(other._items))

    def _merge_bytes(self, serialized: bytes) -> None:
        for number, contents in _core.split_message(serialized):
            if number == 1:
                self._items.append(Feature())
                self._items[-1]._merge_bytes(contents)

    def _encode(self) -> bytes:
        return b"".join([encode_field(1, item._encode()) for item in self._items])

    def _lines(self) -> Iterator[str]:
        for item in self._items:
            yield from text_block("feature", item._lines())


def _as_key(key: Any) -> str:
    if isinstance(key, str):
        return key
    if not isinstance(key, bytes):
        raise WrongTypeError(f"a key must be a string, got {key!r}")
    try:
        return key.decode()
    except UnicodeDecodeError:
        raise InvalidArgumentError(f"the key {key!r} is not UTF-8") from None


class _MapMessage(Message):
    """Its one field maps keys to messages."""

    __slots__ = ("_entries",)
    _VALUE: ClassVar[type[Message]]

    def __init__(self, entries: Mapping[Any, Any] | None) -> None:
        self._parent = None
        self._entries: dict[str, Message] = {}
        if entries is None:
            return
        if not isinstance(entries, Mapping):
            raise WrongTypeError(f"{self._FIELDS[0]} must be a dict, got {type(entries).__name__}")
        for key, value in entries.items():
            try:
                self._entries[_as_key(key)] = self._VALUE._made_from(value)
            except InvalidArgumentError as error:
                raise type(error)(f"{self._FIELDS[0]} {key!r}: {error}") from None

    def _clear(self, field: str) -> None:
        self._entries.clear()

    def _merge(self, other: Any) -> None:
        self._entries |= {key: value._made_from(value) for key, value in other._entries.items()}

    def _merge_bytes(self, serialized: bytes) -> None:
        for number, entry in _core.split_message(serialized):
            if number == 1:
                parts = dict(_core.split_message(entry))
                value = self._entries[_as_key(parts.get(1, b""))] = self._VALUE()
                value._merge_bytes(parts.get(2, b""))

    def _encode(self) -> bytes:
        entries = (
            encode_field(1, key.encode()) + encode_field(2, self._entries[key]._encode())
            for key in sorted(self._entries)
        )
        return b"".join([encode_field(1, entry) for entry in entries])

    def _lines(self) -> Iterator[str]:
        for key in sorted(self._entries):
            value = text_block("value", self._entries[key]._lines())
            yield from text_block(self._FIELDS[0], [f"key: {quoted(key.encode())}", *value])

    def _contents(self) -> Any:
        return self._entries


class Map(MutableMapping[str, Any]):
    """A map field. Looking up a key that it lacks adds an empty message, to be filled in."""

    __slots__ = ("_message",)

    def __init__(self, message: _MapMessage) -> None:
        self._message = message

    def __getitem__(self, key: Any) -> Any:
        message, key = self._message, _as_key(key)
        if key not in message._entries:
            message._entries[key] = message._VALUE()
            message.SetInParent()
        return message._entries[key]

    get_or_create = __getitem__

    def __setitem__(self, key: str, value: Any) -> None:
        raise InvalidArgumentError(f"a message cannot be assigned: use [{key!r}].CopyFrom(message)")

    def __delitem__(self, key: Any) -> None:
        del self._message._entries[_as_key(key)]

    def __contains__(self, key: object) -> bool:
        return _as_key(key) in self._message._entries

    def get(self, key: Any, default: Any = None) -> Any:
        return self._message._entries.get(_as_key(key), default)

    def pop(self, key: Any, *default: Any) -> Any:
        return self._message._entries.pop(_as_key(key), *default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._message._entries)

    def __len__(self) -> int:
        return len(self._message._entries)

    def __repr__(self) -> str:
        return repr(self._message._entries)


class Features(_MapMessage):
    """Features by key."""

    __slots__ = ()
    _FIELDS = ("feature",)
    _VALUE = Feature

    def __init__(self, *, feature: Any = None) -> None:
        super().__init__(feature)

    @property
    def feature(self) -> Map:
        return Map(self)


class FeatureLists(_MapMessage):
    """FeatureLists by key."""

    __slots__ = ()
    _FIELDS = ("feature_list",)
    _VALUE = FeatureList

    def __init__(self, *, feature_list: Any = None) -> None:
        super().__init__(feature_list)

    @property
    def feature_list(self) -> Map:
        return Map(self)


class Example(_Record):
    """What `io.parse_single_example` reads."""

    __slots__ = ()
    _FIELDS = ("features",)
    _TYPES = (Features,)
    features: Features = _field(0)

    def __init__(self, *, features: Any = None) -> None:
        super().__init__(features)


class SequenceExample(_Record):
    """What `io.parse_single_sequence_example` reads."""

    __slots__ = ()
    _FIELDS = ("context", "feature_lists")
    _TYPES = (Features, FeatureLists)
    context: Features = _field(0)
    feature_lists: FeatureLists = _field(1)

    def __init__(self, *, context: Any = None, feature_lists: Any = None) -> None:
        super().__init__(context, feature_lists)
