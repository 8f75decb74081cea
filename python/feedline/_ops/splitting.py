"""Ops that make a row of each string."""

from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._ops import apply
from feedline._tensor import Tensor


def split(input: Any, sep: Any = None, maxsplit: int = -1, name: str | None = None) -> Any:
    """The pieces of a string between separators, by default runs of white space."""
    inputs = apply.alike("string_split", [input, "" if sep is None else sep], _dtypes.string)
    most = _convert.to_int(maxsplit, "string_split: maxsplit")
    return Tensor(_core.apply("string_split", inputs, maxsplit=most, one_row=1)[0])
