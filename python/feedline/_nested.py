"""Datasets as elements.

Such a dataset is a composite value, in one of two layouts. A *stacked* one, such as a window, has
its elements as the rows of its components. Any other has a *closure* in its spec: a plan that waits
for the tensors that it took from a traced function, which are the components.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from feedline import _core, _elements, _spec
from feedline._composite import CompositeSpec
from feedline._functions import context
from feedline._missing import refuse_arguments
from feedline._ops import array, create
from feedline._ops.apply import op
from feedline._spec import PlainSpec, TensorShape, TensorSpec
from feedline._structure import ELEMENTS
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, OpError, WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset

Bounds = tuple[int, int]  # The least and the most elements.
ANY_LENGTH: Bounds = (0, 2**63 - 1)


@dataclass(frozen=True)
class Closure:
    plan: _core.Plan
    components: list[PlainSpec]
    kept: tuple[Any, ...]


@dataclass(frozen=True)
class Parts:
    """A dataset, taken apart."""

    spec: "DatasetSpec"
    components: tuple[Tensor, ...]


def plain_spec_of(tensor: Tensor) -> PlainSpec:
    return tensor._value.dtype, tensor._value.dims


def take_apart(dataset: "Dataset") -> Parts:
    if dataset._parts is None:
        plan, values = _core.capture(dataset._plan)
        components = tuple(map(Tensor, values))
        spec = DatasetSpec._stacked(dataset._model, dataset._plan.spec)
        spec._closure = Closure(plan, list(map(plain_spec_of, components)), dataset._kept)
        dataset._parts = Parts(spec, components)
    return dataset._parts


def refuse_batching() -> NoReturn:
    raise WrongTypeError(
        "a dataset has no rows, and cannot be a row of a batch; read it with flat_map first"
    )


class DatasetSpec(CompositeSpec):
    """The `element_spec` of a dataset that is itself an element."""

    __slots__ = ("_bounds", "_closure", "_model", "_plain")
    _bounds: Bounds
    _closure: Closure | None
    _model: Any
    _plain: list[PlainSpec]

    def __init__(self, element_spec: Any, dataset_shape: Any = ()) -> None:
        self.shape = TensorShape(dataset_shape)
        refuse_arguments("DatasetSpec", dataset_shape=self.shape.rank != 0 and repr(dataset_shape))
        specs = _elements.components_of(element_spec)
        if not all(isinstance(each, TensorSpec) for each in specs):
            raise WrongTypeError(f"DatasetSpec: expected a nest of specs, got {element_spec!r}")
        self._model, self._plain = _elements.model_of(element_spec), [*map(_spec.to_plain, specs)]
        self._bounds, self._closure = ANY_LENGTH, None

    @staticmethod
    def _stacked(model: Any, plain: list[PlainSpec], bounds: Bounds = ANY_LENGTH) -> "DatasetSpec":
        spec = DatasetSpec(())
        spec._model, spec._plain, spec._bounds = model, plain, bounds
        return spec

    @staticmethod
    def from_value(value: "Dataset") -> "DatasetSpec":
        return DatasetSpec._stacked(value._model, value._plan.spec)

    @property
    def element_spec(self) -> Any:
        return _elements.spec_of(self._model, self._plain)

    @property
    def value_type(self) -> "type[Dataset]":
        from feedline._dataset import Dataset

        return Dataset

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        if not isinstance(spec_or_value, (DatasetSpec, self.value_type)):
            return False
        ours, theirs = self.element_spec, spec_or_value.element_spec
        try:
            ELEMENTS.require_same(ours, theirs)
        except OpError:
            return False
        pairs = zip(ELEMENTS.flatten(ours), ELEMENTS.flatten(theirs), strict=True)
        return all(type(a) is type(b) and a.is_compatible_with(b) for a, b in pairs)

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, DatasetSpec) and self.element_spec == other.element_spec

    def __hash__(self) -> int:
        return hash(tuple(ELEMENTS.flatten(self.element_spec)))

    def __repr__(self) -> str:
        return f"DatasetSpec({self.element_spec!r}, {self.shape!r})"

    def __deepcopy__(self, memo: Any) -> "DatasetSpec":
        return self

    def _component_specs(self) -> tuple[TensorSpec, ...]:
        if self._closure is not None:
            return tuple(map(_spec.from_plain, self._closure.components))
        return tuple(map(_spec.from_plain, _core.stacked_spec(self._plain, *self._bounds)))

    def _from_components(self, components: Sequence[Tensor]) -> Any:
        from feedline._dataset import Dataset

        values = [each._value for each in components]
        if self._closure is None:
            plan, kept = _core.unstacked(values, self._plain, *self._bounds), ()
        else:
            plan, kept = _core.instantiate(self._closure.plan, values), self._closure.kept
        dataset = Dataset._make(plan, self._model, kept=kept)
        dataset._parts = Parts(self, tuple(components))
        return dataset

    def _components_of(self, value: Any) -> tuple[Tensor, ...] | str:
        if not isinstance(value, self.value_type) or not self.is_compatible_with(value):
            return f"expected a dataset of {self.element_spec}, got {value!r}"
        parts = value._parts
        is_alike = parts is not None and self._has_layout_of(parts.spec)
        if parts is not None and is_alike and self._common(parts.spec) is self:
            return parts.components
        if self._closure is not None:
            return "this DatasetSpec is of one pipeline's datasets; use DatasetSpec(element_spec)"
        if value._plan.cardinality == -1:
            return "Python code cannot give an endless dataset as an element"
        return self._read_whole(value)

    def _read_whole(self, dataset: "Dataset") -> tuple[Tensor, ...] | str:
        rows: list[list[Tensor]] = []
        for element in dataset._iterator(None, as_numpy=False, with_bar=False):
            rows.append([])
            for model, leaf in zip(*map(ELEMENTS.flatten, (self._model, element)), strict=True):
                components = (leaf,) if model is ... else model._components_of(leaf)
                if isinstance(components, str):
                    return components
                rows[-1] += components
        if not self._bounds[0] <= len(rows) <= self._bounds[1]:
            return f"this DatasetSpec is of windows that cannot have {len(rows)} elements"

        def stack(index: int, stacked: TensorSpec) -> Tensor:
            if not rows:
                return create.zeros([0, *stacked.shape[1:]], stacked.dtype)
            if _spec.from_plain(self._plain[index]) == TensorSpec(stacked.shape[1:], stacked.dtype):
                return array.stack([row[index] for row in rows])
            return array.stack([op("serialize_tensor", row[index]) for row in rows])

        return tuple(stack(index, spec) for index, spec in enumerate(self._component_specs()))

    def _loosened(self) -> "DatasetSpec":
        return DatasetSpec._stacked(*_elements.loosened_element(self._model, self._plain))

    def _has_layout_of(self, other: "DatasetSpec") -> bool:
        ours, theirs = self._closure, other._closure
        if ours is not None and theirs is not None:
            if ours.components != theirs.components or not _core.are_alike(ours.plan, theirs.plan):
                return False
        elif ours is not theirs:
            return False
        # The bounds of a window within these are part of what its components mean.
        return (self, self._plain) == (other, other._plain) and all(
            not isinstance(a, DatasetSpec) or (a._has_layout_of(b) and a._bounds == b._bounds)
            for a, b in zip(*map(ELEMENTS.flatten, (self._model, other._model)), strict=True)
        )

    def _common(self, other: "DatasetSpec") -> "DatasetSpec":
        if self._has_layout_of(other):
            (least, most), theirs = self._bounds, other._bounds
            bounds = min(least, theirs[0]), max(most, theirs[1])
            common = self if bounds == self._bounds else copy.copy(self)
            common._bounds = bounds
            return common
        if context.local.attempts:
            raise context.untraceable("chooses between datasets that are built differently")
        raise InvalidArgumentError(
            "the nested datasets are built differently; read them with flat_map first"
        )

    def _unboxed(self, boxes: Tensor) -> NoReturn:
        refuse_batching()

    def _with_shape(self, shape: Any) -> NoReturn:
        refuse_batching()
