"""`io.decode_csv`."""

from collections.abc import Iterable
from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._ops.create import constant
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError


def separator_byte(function: str, field_delim: Any) -> int:
    given = field_delim.numpy() if isinstance(field_delim, Tensor) else field_delim
    encoded = given.encode() if isinstance(given, str) else given
    if not isinstance(encoded, bytes) or len(encoded) != 1:
        raise InvalidArgumentError(f"{function}: field_delim must be one byte, got {given!r}")
    return encoded[0]


def decode_columns(
    records: Any,
    record_defaults: Iterable[Any],
    separator: int,
    use_quote_delim: Any,
    na_value: Any,
    select_cols: Any,
    exclude_cols: Any = None,
    *,
    from_file: bool = False,
) -> list[Tensor]:
    """A dtype in place of a default makes its column a required one."""
    defaults = [
        _convert.to_value(constant([], each) if isinstance(each, _dtypes.DType) else each)
        for each in record_defaults
    ]
    if not defaults:
        raise InvalidArgumentError("decode_csv: record_defaults cannot be empty")
    columns = _core.apply(
        "decode_csv",
        [_convert.to_value(records, _dtypes.string), _convert.to_value(na_value), *defaults],
        separator=separator,
        quotes=int(bool(use_quote_delim)),
        select=_column_numbers("select_cols", select_cols),
        exclude=_column_numbers("exclude_cols", exclude_cols),
        from_file=int(from_file),
    )
    return [Tensor(column) for column in columns]


def _column_numbers(what: str, columns: Any) -> list[int] | None:
    if columns is None:
        return None
    return [_convert.to_int(column, f"decode_csv: {what}") for column in columns]


def decode_csv(
    records: Any,
    record_defaults: Iterable[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Iterable[int] | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """A tensor for each column of CSV records, in the shape of `records`.

    Each of `record_defaults` gives its column's dtype, and the value of a field that is empty or
    is `na_value`. With an empty default, such a field is an error.
    """
    separator = separator_byte("decode_csv", field_delim)
    return decode_columns(
        records, record_defaults, separator, use_quote_delim, na_value, select_cols
    )
