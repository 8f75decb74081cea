"""Ops that make a row of each string: a vector for a scalar, and a RaggedTensor for a vector."""

from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._ops import apply
from feedline._ragged.spec import refuse_second_dimension
from feedline._ragged.tensor import RaggedTensor
from feedline._tensor import Tensor
from feedline.errors import UnimplementedError


def _rows(op: str, strings: Any, *more: Any, **attributes: Any) -> Any:
    if isinstance(strings, RaggedTensor):
        refuse_second_dimension(f"{op}: a ragged input", "split its values")
    inputs = [apply.alike(op, [each], _dtypes.string)[0] for each in (strings, *more)]
    one_row = inputs[0].dims == []
    values, splits = map(Tensor, _core.apply(op, inputs, one_row=int(one_row), **attributes))
    return values if one_row else RaggedTensor._of(values, splits, _dtypes.int64)


def _characters(
    op: str, strings: Any, encoding: str, errors: str, replacement: int, controls: bool = False
) -> Any:
    if str(encoding).lower() not in ("utf-8", "utf8"):
        raise UnimplementedError(f"{op}: input_encoding={encoding!r} is not supported, only UTF-8")
    return _rows(
        op,
        strings,
        errors=errors,
        replacement_char=_convert.to_int(replacement, f"{op}: replacement_char"),
        replace_control_characters=int(bool(controls)),
    )


def split(input: Any, sep: Any = None, maxsplit: int = -1, name: str | None = None) -> Any:
    """The pieces between separators, which by default are runs of ASCII white space."""
    most = _convert.to_int(maxsplit, "string_split: maxsplit")
    return _rows("string_split", input, "" if sep is None else sep, maxsplit=most)


def bytes_split(input: Any, name: str | None = None) -> Any:
    return _rows("bytes_split", input)


def unicode_split(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> Any:
    """A string for each character. `errors` is "strict", "replace" or "ignore"."""
    return _characters("unicode_split", input, input_encoding, errors, replacement_char)


def unicode_decode(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """The int32 code point of each character."""
    arguments = input_encoding, errors, replacement_char, replace_control_characters
    return _characters("unicode_decode", input, *arguments)
