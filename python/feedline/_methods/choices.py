"""Elements that are one of several datasets, each built in its own way."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline import _batching, _core, _dataset, _elements
from feedline._nested import DatasetSpec
from feedline._ops.create import constant, zeros
from feedline._structure import ELEMENTS
from feedline._tensor import Tensor
from feedline.errors import OpError, WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset


def _select(caller: str, datasets: Sequence["Dataset"], index: Tensor) -> "Dataset":
    try:
        model = datasets[0]._model
        for each in datasets:
            model = _elements.common_model(model, each._model)
        plan = _core.select([each._plan for each in datasets], _core.Count(index._value, "index"))
    except OpError as error:
        raise WrongTypeError(f"{caller}: {error}") from None
    return _dataset.Dataset._make(plan, model, datasets)


def is_list_of_datasets(leaf: Any) -> bool:
    return isinstance(leaf, list) and bool(leaf) and isinstance(leaf[0], _dataset.Dataset)


def from_lists(tensors: Any) -> "Dataset":
    """`from_tensor_slices` of a nest in which some leaves are lists of datasets."""

    def to_indexes(leaf: Any) -> Any:
        return np.arange(len(leaf)) if is_list_of_datasets(leaf) else leaf

    def to_dataset(row: Any, leaf: Any) -> Any:
        if not is_list_of_datasets(leaf):
            return row
        items = [_dataset._require_dataset("from_tensor_slices", item) for item in leaf]
        return _select("from_tensor_slices", items, row)

    rows = _dataset.Dataset.from_tensor_slices(ELEMENTS.map(to_indexes, tensors))
    planned = rows._plan, rows._model
    return rows._then(*_batching.map_leaves("select", planned, to_dataset, tensors))


def _differ(a: Any, b: Any) -> bool:
    return isinstance(a, DatasetSpec) and isinstance(b, DatasetSpec) and not a._has_layout_of(b)


def needs_choice(first: "Dataset", second: "Dataset") -> bool:
    """Whether the two have nested datasets whose components mean different things."""
    return any(map(_differ, ELEMENTS.flatten(first._model), ELEMENTS.flatten(second._model)))


def concatenate(first: "Dataset", second: "Dataset") -> "Dataset":
    """Each such dataset travels as the number of its side, and the components of both sides'."""
    ELEMENTS.require_same(first._model, second._model)
    pairs = list(zip(ELEMENTS.flatten(first._model), ELEMENTS.flatten(second._model), strict=True))

    def placeholders(spec: DatasetSpec) -> tuple[Tensor, ...]:
        parts = spec._component_specs()
        return tuple(zeros([dim or 0 for dim in each.shape or ()], each.dtype) for each in parts)

    def widened(side: int, dataset: "Dataset") -> "Dataset":
        def widen(*leaves: Any) -> Any:
            return tuple(map(widen_leaf, leaves, pairs))

        def widen_leaf(leaf: Any, pair: tuple[Any, Any]) -> Any:
            if not _differ(*pair):
                return leaf
            both = [placeholders(spec) for spec in pair]
            both[side] = leaf._components()
            return constant(side), *both

        return dataset._then(dataset._plan, tuple(pair[side] for pair in pairs)).map(widen)

    def choose(*leaves: Any) -> Any:
        return ELEMENTS.pack(first._model, list(map(choose_leaf, leaves, pairs)))

    def choose_leaf(leaf: Any, pair: tuple[Any, Any]) -> Any:
        if not _differ(*pair):
            return leaf
        side, *both = leaf
        datasets = [spec._from_components(parts) for spec, parts in zip(pair, both, strict=True)]
        return _select("concatenate", datasets, side)

    return widened(0, first).concatenate(widened(1, second)).map(choose)
