"""`io.read_file`."""

from typing import Any

from feedline._ops.apply import op
from feedline._tensor import Tensor


def read_file(filename: Any, name: str | None = None) -> Tensor:
    """The bytes of a file. An op that fails on them names its path."""
    return op("read_file", filename)
