"""Lookup tables, and what fills them."""

import abc
import os
from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._composite import map_values
from feedline._dtypes import DType, as_dtype
from feedline._ops import apply
from feedline._ops.create import cast, convert_to_tensor
from feedline._ops.strings import as_string, to_hash_bucket_fast
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, OpError, WrongTypeError


def _known_now(value: Any, dtype: Any = None) -> _core.Value:
    return convert_to_tensor(value, dtype)._concrete("makes a lookup table of a tensor")


def _apply(owner: str, op: str, inputs: list[_core.Value], **attributes: Any) -> list[_core.Value]:
    """Its errors name the class that the user made, and not the op."""
    try:
        return _core.apply(op, inputs, **attributes)
    except OpError as error:
        raise type(error)(f"{owner}: {str(error).removeprefix(f'{op}: ')}") from None


class Initializer(abc.ABC):
    key_dtype: DType
    value_dtype: DType

    @abc.abstractmethod
    def _entries(self) -> list[_core.Value]:
        """The keys and the values."""


class KeyValueTensorInitializer(Initializer):
    """Fills a table from two vectors of one length."""

    def __init__(
        self,
        keys: Any,
        values: Any,
        key_dtype: Any = None,
        value_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        self._keys = Tensor(_known_now(keys, key_dtype))
        self._values = Tensor(_known_now(values, value_dtype))
        self.key_dtype, self.value_dtype = self._keys.dtype, self._values.dtype

    def _entries(self) -> list[_core.Value]:
        return [self._keys._value, self._values._value]


class TextFileIndex:
    """What `key_index` and `value_index` may be, beside the index of a field."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


class TextFileInitializer(Initializer):
    """Fills a table from a file with an entry on each line. It is read when the table is made.

    `value_index_offset` is the number of the first line. With `vocab_size`, only so many lines are
    read.
    """

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        self.key_dtype, self.value_dtype = as_dtype(key_dtype), as_dtype(value_dtype)
        self._path = filename if isinstance(filename, Tensor) else os.fsencode(filename)
        self._delimiter = delimiter
        self._layout = {
            "key_index": _convert.to_int(key_index, "TextFileInitializer: key_index"),
            "key_dtype": self.key_dtype._number,
            "value_index": _convert.to_int(value_index, "TextFileInitializer: value_index"),
            "value_dtype": self.value_dtype._number,
            "size": _convert.to_optional_int(vocab_size, "TextFileInitializer: vocab_size"),
            "first_number": _convert.to_int(
                value_index_offset, "TextFileInitializer: value_index_offset"
            ),
        }

    def _entries(self) -> list[_core.Value]:
        inputs = [_known_now(self._path), _known_now(self._delimiter)]
        return _apply("TextFileInitializer", "read_vocabulary", inputs, **self._layout)


class StaticHashTable:
    """An immutable map from strings or integers, which all threads and pipelines share."""

    def __init__(
        self,
        initializer: Initializer,
        default_value: Any,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        if not isinstance(initializer, Initializer):
            raise WrongTypeError(
                "StaticHashTable: expected a KeyValueTensorInitializer or a TextFileInitializer, "
                f"got {type(initializer).__name__}"
            )
        self.key_dtype, self.value_dtype = initializer.key_dtype, initializer.value_dtype
        self.default_value = Tensor(_known_now(default_value, self.value_dtype))
        if self.default_value.ndim != 0:
            raise InvalidArgumentError(
                f"StaticHashTable: default_value must be a scalar, got {self.default_value.shape}"
            )
        self._handle, self._size = _apply("StaticHashTable", "make_table", initializer._entries())

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key, or the default. Ragged and sparse keys keep their form."""

        def look_up(dense: Any) -> Tensor:
            [values] = apply.alike("lookup", [dense], self.key_dtype)
            return apply.op("lookup", values, self._handle, self.default_value)

        return map_values(look_up, keys)

    def __getitem__(self, keys: Any) -> Any:
        return self.lookup(keys)

    # Otherwise Python would iterate by looking up 0, 1, 2 and so on without end.
    __iter__ = None

    def size(self, name: str | None = None) -> Tensor:
        return Tensor(self._size.copy())

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The keys and the values, in the order given."""
        keys, values = _core.apply("export_table", [self._handle])
        return Tensor(keys), Tensor(values)

    def __repr__(self) -> str:
        types = f"{self.key_dtype.name} -> {self.value_dtype.name}"
        return f"<StaticHashTable {types}, size={int(self.size())}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return StaticHashTable, (KeyValueTensorInitializer(*self.export()), self.default_value)


class StaticVocabularyTable:
    """A table of int64 ids, which gives an unknown key one of `num_oov_buckets` ids after its own.

    The bucket is that of `strings.to_hash_bucket_fast`. With no initializer, every key is unknown.
    """

    value_dtype = _dtypes.int64

    def __init__(
        self,
        initializer: Initializer | None,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        self._buckets = _convert.to_int(num_oov_buckets, "StaticVocabularyTable: num_oov_buckets")
        if self._buckets < 1:
            raise InvalidArgumentError(
                "StaticVocabularyTable: num_oov_buckets must be positive; use StaticHashTable"
            )
        if initializer is None:
            initializer = KeyValueTensorInitializer([], [], _dtypes.string, _dtypes.int64)
        self._known = StaticHashTable(initializer, -1)
        own = self._known.key_dtype
        self.key_dtype = own if lookup_key_dtype is None else as_dtype(lookup_key_dtype)
        if self._known.value_dtype is not _dtypes.int64:
            raise WrongTypeError(
                f"StaticVocabularyTable: the values must be int64, got {self._known.value_dtype!r}"
            )
        if self.key_dtype is not own and not (own is _dtypes.int64 and self.key_dtype.is_integer):
            raise WrongTypeError(
                f"StaticVocabularyTable: keys of {own!r} cannot be looked up by {self.key_dtype!r}"
            )

    def __repr__(self) -> str:
        sizes = f"vocabulary={int(self._known.size())}, num_oov_buckets={self._buckets}"
        return f"<StaticVocabularyTable {self.key_dtype.name} -> int64, {sizes}>"

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The id of each key. Ragged and sparse keys keep their form."""

        def look_up(dense: Any) -> Tensor:
            given = cast(convert_to_tensor(dense, self.key_dtype), self._known.key_dtype)
            ids = self._known.lookup(given)
            text = given if self.key_dtype is _dtypes.string else as_string(given)
            unknown = to_hash_bucket_fast(text, self._buckets) + self._known.size()
            return apply.op("where", ids == -1, unknown, ids)

        return map_values(look_up, keys)

    def __getitem__(self, keys: Any) -> Any:
        return self.lookup(keys)

    __iter__ = None

    def size(self, name: str | None = None) -> Tensor:
        """The number of ids, with the buckets."""
        return self._known.size() + self._buckets
