"""The `Dataset` methods for sequences of many lengths."""

import numbers
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from feedline import _batching, _convert, _core, _dataset, _elements
from feedline._functions import context, stages
from feedline._structure import ELEMENTS, as_arguments
from feedline.errors import InvalidArgumentError, WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset

_BUCKET = "bucket_by_sequence_length"
_PACKED_SUFFIXES = ("", "_segment_ids", "_positions")


def _numbers(values: Any, what: str) -> list[Any]:
    array = np.asarray(list(values) if isinstance(values, range) else values)
    if array.ndim != 1 or not all(isinstance(value, numbers.Real) for value in array):
        raise WrongTypeError(f"{_BUCKET}: {what} must be a list of numbers, got {values!r}")
    return list(array)


def _of_unboxed(function: Callable[..., Any], model: Any) -> Callable[..., Any]:
    """`function`, for elements like `model` whose composite values are in boxes."""

    def wrapper(*boxed: Any) -> Any:
        pairs = zip(ELEMENTS.flatten(boxed), ELEMENTS.flatten(model), strict=True)
        leaves = [leaf if spec is ... else spec._unboxed(leaf) for leaf, spec in pairs]
        return function(*as_arguments(_elements.assemble(model, _elements.expand(leaves))))

    wrapper.__name__ = context.name_of(function)
    return wrapper


def bucket_by_sequence_length(
    self: "Dataset",
    element_length_func: Callable[..., Any],
    bucket_boundaries: Any,
    bucket_batch_sizes: Any,
    padded_shapes: Any = None,
    padding_values: Any = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: Any = False,
    name: str | None = None,
) -> "Dataset":
    """Padded batches of elements whose lengths lie between the same two boundaries.

    A batch comes as soon as its bucket is full, and at the end come the others, shortest first.
    """
    boundaries = [float(x) for x in _numbers(bucket_boundaries, "bucket_boundaries")]
    sizes = [
        _convert.to_int(size, f"{_BUCKET}: a batch size")
        for size in _numbers(bucket_batch_sizes, "bucket_batch_sizes")
    ]
    pad = _core.BucketPad.to_boundary if pad_to_bucket_boundary else _core.BucketPad.to_longest
    rows, length_of = self, element_length_func
    if no_padding:
        pad, padded_shapes, padding_values = _core.BucketPad.none, None, None
        if _elements.has_composites(self._model):
            rows = self._then(*_batching.boxed(self._plan, self._model, _batching.box))
            length_of = _of_unboxed(element_length_func, self._model)
    shapes, values = _batching.padding(
        rows._plan, rows._model, padded_shapes, padding_values, _BUCKET
    )
    length = stages.for_tensors(_BUCKET, rows, length_of)
    plan = _core.bucket_by_sequence_length(
        rows._plan, length.function, boundaries, sizes, pad, shapes, values, bool(drop_remainder)
    )
    return self._then(*_batching.unbox_batches(plan, self._model), length.kept)


def rebatch(
    self: "Dataset", batch_size: Any, drop_remainder: Any = False, name: str | None = None
) -> "Dataset":
    """The same rows in batches of another size, or of a list of sizes that are used in turn."""
    is_list = isinstance(batch_size, (list, tuple, range)) or getattr(batch_size, "ndim", 0) > 0
    sizes = [
        _dataset._count(size, "rebatch: a batch size")
        for size in (batch_size if is_list else [batch_size])
    ]
    boxes, _ = _batching.boxed(self._plan, self._model, _batching.box_rows)
    batches = _core.rebatch(boxes, sizes, bool(drop_remainder))
    rows = ELEMENTS.map(lambda x: x if x is ... else x._with_shape(x.shape[1:]), self._model)
    return self._then(*_batching.unbox_batches(batches, rows))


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
