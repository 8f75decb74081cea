"""The methods that make datasets of datasets."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from feedline import _core, _dataset, _dtypes, _elements
from feedline._functions import stages
from feedline._nested import ANY_LENGTH, Bounds, DatasetSpec
from feedline._ops.array import ensure_shape
from feedline._ops.create import cast
from feedline._structure import ELEMENTS
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError

if TYPE_CHECKING:
    from feedline._dataset import Dataset


def _bounds(size: Any, are_full: bool) -> Bounds:
    if size is None or (isinstance(size, Tensor) and size._value.is_symbolic):
        return 1, ANY_LENGTH[1]
    return int(size) if are_full else 1, int(size)


def window(
    self: "Dataset",
    size: Any,
    shift: Any = None,
    stride: Any = 1,
    drop_remainder: Any = False,
    name: str | None = None,
) -> "Dataset":
    """Windows of `size` elements that lie `stride` apart, and start every `shift` elements.

    Each leaf of an element becomes a dataset.
    """
    counts = (
        _dataset._count(size, "window: size"),
        _dataset._count(size if shift is None else shift, "window: shift"),
        _dataset._count(stride, "window: stride"),
    )
    plan = _core.window(_core.boxed(self._plan), *counts, bool(drop_remainder))
    bounds, components = _bounds(size, bool(drop_remainder)), iter(self._plan.spec)

    def window_of(leaf: Any) -> DatasetSpec:
        plain = [next(components) for _ in _elements.expand([leaf])]
        return DatasetSpec._stacked(leaf, plain, bounds)

    return self._then(plan, ELEMENTS.map(window_of, self._model))


def group_by_window(
    self: "Dataset",
    key_func: Callable[..., Any],
    reduce_func: Callable[[Tensor, "Dataset"], "Dataset"],
    window_size: Any = None,
    window_size_func: Callable[[Tensor], Any] | None = None,
    name: str | None = None,
) -> "Dataset":
    """Gathers elements with the same key into windows, and yields `reduce_func(key, window)`'s.

    The windows that are not full at the end come in the order of their keys.
    """
    if (window_size is None) == (window_size_func is None):
        raise InvalidArgumentError("group_by_window: give either window_size or window_size_func")
    key = stages.for_tensors("group_by_window", self, key_func)
    if window_size_func is None:
        count = _dataset._count(window_size, "group_by_window: window_size")
        plan, kept = _core.groups(self._plan, key.function, count), key.kept
    else:
        keys = self._then(self._plan.map(key.function, None), key.model, key.kept)
        keys = keys.map(lambda number: cast(ensure_shape(number, []), _dtypes.int64))
        size = stages.for_tensors("group_by_window", keys, window_size_func)
        plan, kept = _core.groups(self._plan, key.function, size.function), key.kept + size.kept
    group = DatasetSpec._stacked(self._model, self._plan.spec, _bounds(window_size, False))
    groups = self._then(plan, (..., group), kept)
    reduced = stages.for_datasets("group_by_window", groups, reduce_func)
    return groups._then(plan.flat_map(reduced.function), reduced.model, reduced.kept)
