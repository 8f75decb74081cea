"""The `Dataset` methods that make batches of several sizes."""

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline import _batching, _convert, _core, _dataset, _elements
from feedline._functions import context, stages
from feedline._structure import ELEMENTS, as_arguments
from feedline.errors import WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset

_BUCKET = "bucket_by_sequence_length"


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
