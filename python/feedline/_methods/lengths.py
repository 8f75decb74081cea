"""The functions of `data.experimental` that state or use the length of a dataset."""

from collections.abc import Callable, Mapping
from typing import Any

from feedline import _convert, _core, _elements
from feedline._dataset import Dataset, _count, _require_dataset, _source_values
from feedline._methods.mixing import mixed_model
from feedline._ops.create import zeros
from feedline._spec import TensorSpec
from feedline._structure import ELEMENTS
from feedline.errors import InvalidArgumentError, OutOfRangeError, WrongTypeError

Transformation = Callable[[Dataset], Dataset]


def assert_cardinality(expected_cardinality: Any) -> Transformation:
    """Gives a dataset a length. A pass that finds another raises FailedPreconditionError."""
    length = _convert.to_int(expected_cardinality, "assert_cardinality: expected_cardinality")
    return lambda dataset: dataset._then(_core.assert_cardinality(dataset._plan, length))


def from_list(elements: list[Any], name: str | None = None) -> Dataset:
    """The items of a list, copied now. They nest alike, but their shapes may differ."""
    if not isinstance(elements, list) or not elements:
        got = "an empty one" if isinstance(elements, list) else type(elements).__name__
        raise InvalidArgumentError(f"from_list: expected a list with some elements, got {got}")
    model = mixed_model("from_list", map(_elements.model_of, elements))
    plan = _core.from_list([_source_values("from_list", element) for element in elements])
    return Dataset._make(plan, model)


def at(dataset: Dataset, index: Any) -> Any:
    """Element `index` of epoch 0. An indexable dataset computes no other."""
    plan = _require_dataset("at", dataset)._plan
    position = _convert.to_int(index, "at: index")
    if position >= 0:
        one = plan.skip(_count(position, "at: index")).take(_count(1, "at"))
        with dataset._then(one)._iterator(0, as_numpy=False, with_bar=False) as elements:
            for element in elements:
                return element
    length = f" of {plan.cardinality} elements" if plan.cardinality >= 0 else ""
    raise OutOfRangeError(f"at: a dataset{length} has no index {position}")


def _zeros_for(spec: Any) -> Any:
    if not isinstance(spec, TensorSpec) or not spec.shape.is_fully_defined():
        raise InvalidArgumentError(f"pad_to_cardinality: it cannot make zeros for {spec}")
    return zeros(spec.shape.as_list(), spec.dtype)


def pad_to_cardinality(cardinality: Any, mask_key: str = "valid") -> Transformation:
    """Adds dicts of zeros up to that length, and to every dict a flag that is False for those."""
    length = _convert.to_int(cardinality, "pad_to_cardinality: cardinality")

    def pad(dataset: Dataset) -> Dataset:
        found = dataset._plan.cardinality
        if not 0 <= found <= length:
            raise InvalidArgumentError(
                f"pad_to_cardinality: the dataset must be known to have {length} elements or "
                f"fewer, but its cardinality is {found}"
            )
        if not isinstance(dataset._model, Mapping):
            raise WrongTypeError("pad_to_cardinality: the elements must be dicts")

        def flagged(element: Any, is_real: bool = True) -> Any:
            element[mask_key] = is_real
            return element

        filler = flagged(ELEMENTS.map(_zeros_for, dataset.element_spec), False)
        padding = Dataset.from_tensors(filler).repeat(length - found)
        return dataset.map(flagged).concatenate(padding)

    return pad
