"""How Arrow's types become tensors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from feedline import _dtypes
from feedline._extras import import_extra


def import_pyarrow() -> Any:
    need = "datasets.parquet needs pyarrow"
    pyarrow = import_extra("pyarrow", "parquet", need)
    import_extra("pyarrow.parquet", "parquet", need)
    return pyarrow


class Leaf(NamedTuple):
    """A column as Parquet stores it: plain values, inside any structs and lists."""

    keys: tuple[str, ...]
    dims: tuple[int, ...]
    type: Any

    def is_under(self, name: str) -> bool:
        return f"{'.'.join(self.keys)}.".startswith(f"{name}.")


def plain_type(kind: Any) -> Any:
    """A type with the same values that the engine reads. A decimal becomes its exact digits.

    No extension type may reach the engine: dropping one that Python defines needs the GIL.
    """
    pa = import_pyarrow()
    is_a = pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return plain_type(kind.storage_type)
    if is_a.is_dictionary(kind):
        return plain_type(kind.value_type)
    if is_a.is_null(kind) or is_a.is_decimal(kind) or is_a.is_string_view(kind):
        return pa.large_string()
    if is_a.is_binary_view(kind):
        return pa.large_binary()
    if is_a.is_struct(kind):
        return pa.struct([_plain_field(field) for field in kind])
    if is_a.is_map(kind):
        return pa.map_(_plain_field(kind.key_field), _plain_field(kind.item_field))
    if is_a.is_fixed_size_list(kind):
        return pa.list_(_plain_field(kind.value_field), kind.list_size)
    if is_a.is_list(kind):
        return pa.list_(_plain_field(kind.value_field))
    if is_a.is_large_list(kind):
        return pa.large_list(_plain_field(kind.value_field))
    return kind


def _plain_field(field: Any) -> Any:
    return field.with_type(plain_type(field.type))


def leaves_of(kind: Any, keys: tuple[str, ...] = (), dims: tuple[int, ...] = ()) -> Iterator[Leaf]:
    """Of a plain type, in the order of the file's columns. A map is a list of keys and values."""
    is_a = import_pyarrow().types
    if is_a.is_struct(kind):
        for field in kind:
            yield from leaves_of(field.type, (*keys, field.name), dims)
    elif is_a.is_map(kind) or is_a.is_list(kind) or is_a.is_large_list(kind):
        yield from leaves_of(kind.field(0).type, keys, (*dims, -1))
    elif is_a.is_fixed_size_list(kind):
        yield from leaves_of(kind.value_type, keys, (*dims, kind.list_size))
    elif kind.num_fields:  # It has no dtype, but its columns must be counted.
        for i in range(kind.num_fields):
            for leaf in leaves_of(kind.field(i).type, keys, dims):
                yield leaf._replace(type=kind)
    else:
        yield Leaf(keys, dims, kind)


def dtype_of(kind: Any) -> _dtypes.DType | None:
    """Of a leaf's type. A date, a time or a duration is the integer that Arrow stores."""
    is_a = import_pyarrow().types
    if is_a.is_boolean(kind):
        return _dtypes.bool
    if is_a.is_integer(kind):
        return _dtypes.as_dtype(str(kind))
    if is_a.is_floating(kind):
        return _dtypes.as_dtype(f"float{kind.bit_width}")
    if is_a.is_temporal(kind) and not is_a.is_interval(kind):
        return _dtypes.as_dtype(f"int{kind.bit_width}")
    texts = (is_a.is_string, is_a.is_large_string, is_a.is_binary, is_a.is_large_binary)
    if any(test(kind) for test in (*texts, is_a.is_fixed_size_binary)):
        return _dtypes.string
    return None
