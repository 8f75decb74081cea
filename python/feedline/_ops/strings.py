"""Ops that make one value of each string, or one string of each value."""

from typing import Any

from feedline import _convert, _dtypes
from feedline._composite import map_values
from feedline._ops import apply
from feedline._ragged.tensor import RaggedTensor
from feedline._tensor import Tensor
from feedline.errors import UnimplementedError


def _each(op: str, strings: Any, *more: Any, **attributes: Any) -> Any:
    def on_dense(dense: Any) -> Tensor:
        return apply.op(op, *apply.alike(op, [dense], _dtypes.string), *more, **attributes)

    return map_values(on_dense, strings)


def length(input: Any, unit: str = "BYTE", name: str | None = None) -> Any:
    """As int32. `unit` is "BYTE" or "UTF8_CHAR"."""
    return _each("string_length", input, unit=unit)


def lower(input: Any, encoding: str = "", name: str | None = None) -> Any:
    """Changes only ASCII letters, unless `encoding` is "utf-8"."""
    return _each("string_lower", input, encoding=encoding)


def upper(input: Any, encoding: str = "", name: str | None = None) -> Any:
    """Changes only ASCII letters, unless `encoding` is "utf-8"."""
    return _each("string_upper", input, encoding=encoding)


def strip(input: Any, name: str | None = None) -> Any:
    """Without the ASCII white space at both ends."""
    return _each("string_strip", input)


def substr(input: Any, pos: Any, len: Any, unit: str = "BYTE", name: str | None = None) -> Any:
    """Up to `len` units from `pos`, which may count from the end. The three broadcast."""
    if isinstance(input, RaggedTensor) and any(_convert.to_value(x).dims for x in (pos, len)):
        raise UnimplementedError("substr: with a ragged input, pos and len must be scalars")
    return _each("substr", input, pos, len, unit=unit)


def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Any:
    """Whether all of each string matches an RE2 pattern."""
    return _each("regex_full_match", input, pattern)


def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Any:
    r"""Replaces the matches of an RE2 pattern. In `rewrite`, \1 to \9 are its groups."""
    return _each("regex_replace", input, pattern, rewrite, only_first=int(not replace_global))


def to_number(input: Any, out_type: Any = _dtypes.float32, name: str | None = None) -> Any:
    return _each("to_number", input, dtype=_dtypes.as_dtype(out_type)._number)


def to_hash_bucket_fast(input: Any, num_buckets: int, name: str | None = None) -> Any:
    """FarmHash's 64-bit fingerprint of each string, modulo `num_buckets`, as in TensorFlow."""
    buckets = _convert.to_int(num_buckets, "to_hash_bucket_fast: num_buckets")
    return _each("to_hash_bucket_fast", input, num_buckets=buckets)


def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Any:
    """Each value as printf writes it. `fill` is one of printf's flags."""
    attributes = {
        "precision": _convert.to_int(precision, "as_string: precision"),
        "scientific": int(bool(scientific)),
        "shortest": int(bool(shortest)),
        "width": _convert.to_int(width, "as_string: width"),
        "fill": fill,
    }
    return map_values(lambda dense: apply.op("as_string", dense, **attributes), input)
