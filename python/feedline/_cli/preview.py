"""Shortens the values of a record to what can be shown, as text and as JSON."""

import base64
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from feedline import _core, _dtypes, io
from feedline._cli.output import counted, size_text
from feedline._dataset import Dataset
from feedline._ragged.tensor import RaggedTensor
from feedline._sparse import SparseTensor
from feedline._tensor import Tensor
from feedline.errors import OpError

_MOST_VALUES = 8
_MOST_CHARACTERS = 200
_MOST_BYTES = 24
_LOGIN = re.compile(r"(?<=://)[^/\s:@]*:[^/\s]*(?=@)")


class _Abridged(dict[str, Any]):
    """Stands for a value that is not shown whole: this dict in JSON, and `text` for a person."""

    def __init__(self, text: str, /, **content: Any) -> None:
        super().__init__(content)
        self.text = text


class _Special(str):
    """A float that JSON lacks."""


def _image_preview(data: bytes, form: str) -> _Abridged:
    try:
        height, width, channels = io.decode_image(data, expand_animations=False).shape.as_list()
    except OpError as error:
        cause = str(error).removeprefix("decode_image: ")
        text = f"<{form}, {size_text(len(data))}, cannot be decoded: {cause}>"
        return _Abridged(text, image=form, error=cause, bytes=len(data))
    text = (
        f"<{form}, {width}x{height}, {counted(channels or 0, 'channel')}, {size_text(len(data))}>"
    )
    return _Abridged(text, image=form, shape=[height, width, channels], bytes=len(data))


def _bytes_preview(data: bytes, most_characters: int) -> Any:
    if form := _core.embedded_image_format(data):
        return _image_preview(data, form)
    try:
        text: str | None = _LOGIN.sub("***", data.decode())
    except UnicodeError:
        text = None
    if text is None or 4 * text.count("\0") > len(text):
        start = data[:_MOST_BYTES]
        shown = repr(start) + (f"... ({size_text(len(data))})" if start != data else "")
        return _Abridged(shown, base64=base64.b64encode(start).decode(), bytes=len(data))
    if len(text) <= most_characters:
        return text
    text = text[:most_characters]
    return _Abridged(f"{text!r}... ({size_text(len(data))})", text=text, bytes=len(data))


def _scalar_preview(value: Any, most_characters: int) -> Any:
    if isinstance(value, bytes):
        return _bytes_preview(value, most_characters)
    if isinstance(value, (np.integer, np.bool_)):
        return value.item()
    if isinstance(value, np.complexfloating):
        return _Special(value)
    number = float(str(value))  # So a float32 keeps its own shortest digits.
    return number if math.isfinite(number) else _Special(number)


def _tensor_preview(tensor: Tensor) -> Any:
    if tensor.dtype.name == "bfloat16":  # NumPy may lack it.
        tensor = Tensor(tensor._value.convert_exactly(_dtypes.float32._number))
    value = tensor.numpy()
    if not isinstance(value, np.ndarray) or value.ndim == 0:
        return _scalar_preview(value if isinstance(value, bytes) else value[()], _MOST_CHARACTERS)
    first = [_scalar_preview(each, _MOST_CHARACTERS // 4) for each in value.flat[:_MOST_VALUES]]
    if value.ndim == 1 and value.size <= _MOST_VALUES:
        return first
    dtype, shape = tensor.dtype.name, list(value.shape)
    listed = ", ".join([*map(as_text, first), *(["..."] if value.size > len(first) else [])])
    return _Abridged(f"{dtype}{shape} [{listed}]", dtype=dtype, shape=shape, first=first)


def preview(value: Any) -> Any:
    """Only what JSON has: dicts with text as keys, lists, text, finite numbers and None."""
    if isinstance(value, Tensor):
        return _tensor_preview(value)
    if isinstance(value, RaggedTensor):
        return {"values": preview(value.values), "row_lengths": preview(value.row_lengths())}
    if isinstance(value, SparseTensor):
        return {"values": preview(value.values), "dense_shape": preview(value.dense_shape)}
    if isinstance(value, Dataset):
        with iter(value) as steps:
            return {f"step {i}": preview(step) for i, step in enumerate(itertools.islice(steps, 1))}
    if isinstance(value, dict):
        return {str(key): preview(inner) for key, inner in value.items()}
    if isinstance(value, tuple):
        keys = getattr(value, "_fields", range(len(value)))
        return {str(key): preview(inner) for key, inner in zip(keys, value, strict=True)}
    return None


def image_errors(shown: Any) -> Iterator[str]:
    """Of the images in a preview."""
    if isinstance(shown, _Abridged) and "error" in shown:
        yield f"an image cannot be decoded: {shown['error']}"
    elif isinstance(shown, (dict, list)):
        for inner in shown.values() if isinstance(shown, dict) else shown:
            yield from image_errors(inner)


def as_text(shown: Any) -> str:
    if isinstance(shown, _Abridged):
        return shown.text
    if isinstance(shown, list):
        return f"[{', '.join(map(as_text, shown))}]"
    return str(shown) if isinstance(shown, _Special) else repr(shown)


def rows_of(shown: Any, name: str = "") -> list[tuple[str, str]]:
    """A name and a text for each value in a preview."""
    if not isinstance(shown, dict) or isinstance(shown, _Abridged):
        return [(name, as_text(shown))]
    return [
        row
        for key, inner in shown.items()
        for row in rows_of(inner, f"{name}.{key}" if name else key)
    ]
