"""`Dataset.pack`, which puts several sequences in each row."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from feedline import _batching, _convert, _core, _elements
from feedline._structure import ELEMENTS
from feedline.errors import InvalidArgumentError, WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset

_PACKED_SUFFIXES = ("", "_segment_ids", "_positions")


def _packed_layout(nest: Any) -> Any:
    """What becomes of a nest of component numbers: three outputs for each, numbered in turn."""
    if not ELEMENTS.is_nested(nest):
        return tuple(range(3 * nest, 3 * nest + 3))
    if nest is None:
        return None
    if not isinstance(nest, Mapping):
        children = [_packed_layout(child) for child in nest]
        return type(nest)(*children) if hasattr(nest, "_fields") else tuple(children)
    layout: dict[Any, Any] = {}
    for key, child in nest.items():
        entries = {key: _packed_layout(child)}
        if isinstance(key, str) and not ELEMENTS.is_nested(child):
            entries = {key + end: x for end, x in zip(_PACKED_SUFFIXES, entries[key], strict=True)}
        if taken := sorted((set(entries) - {key}) & set(nest)):
            raise InvalidArgumentError(f"pack: the elements already have a feature {taken[0]!r}")
        layout |= entries
    return layout


def pack(
    self: "Dataset",
    length: Any,
    *,
    split: Literal["never", "long", "always"] = "never",
    open_rows: int = 32,
    padding_values: Any = None,
) -> "Dataset":
    """Rows of `length` that each hold several sequences, with their segment ids and positions.

    A tensor becomes `(values, segment_ids, positions)`, and a feature "x" of a dict gains
    "x_segment_ids" and "x_positions". `length` and `padding_values` are one for all components,
    or nest as the elements do. Each element goes to the oldest of `open_rows` rows that has room.

    `split` says which sequences are cut where a row ends: with "never", one that is longer than a
    row is an error; "long" cuts only those; "always" joins all end to end, and leaves no gaps.
    """
    if not isinstance(split, str) or split not in _core.PackSplit.__members__:
        raise InvalidArgumentError(
            f'pack: split must be "never", "long" or "always", got {split!r}'
        )
    if _elements.has_composites(self._model):
        raise WrongTypeError("pack: it packs only tensors, not sparse or ragged ones")
    if not isinstance(length, (tuple, list, Mapping)):
        length = ELEMENTS.map(lambda _: length, self._model)
    lengths = [
        _convert.to_int(each, "pack: length")
        for each in _batching.per_component(self._model, length, "pack: length")
    ]
    _, values = _batching.padding(self._plan, self._model, None, padding_values, "pack")
    layout = _packed_layout(ELEMENTS.pack(self._model, range(len(lengths))))
    plan = _core.pack(
        self._plan,
        lengths,
        _core.PackSplit[split],
        _convert.to_int(open_rows, "pack: open_rows"),
        values,
        np.argsort(ELEMENTS.flatten(layout)).tolist(),
    )
    return self._then(plan, _elements.model_of(layout))
