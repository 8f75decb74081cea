"""The methods that mix datasets, or draw from one."""

import reprlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline import _convert, _core, _dataset, _elements
from feedline._functions import context
from feedline._functions.freeze import freeze_bindings
from feedline._structure import as_arguments
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, OpError, WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset


def to_floats(values: Any, what: str) -> list[float]:
    """Of a list, an array or a tensor that is not empty."""
    if isinstance(values, Iterable) and not isinstance(values, (Tensor, np.ndarray, dict, set)):
        values = [each.numpy() if isinstance(each, Tensor) else each for each in values]
    array = np.asarray(values.numpy() if isinstance(values, Tensor) else values)
    if array.ndim != 1 or array.dtype.kind not in "iuf":
        raise WrongTypeError(f"{what} must be a list of numbers, got {reprlib.repr(values)}")
    if not array.size:
        raise InvalidArgumentError(f"{what} cannot be empty")
    return [float(each) for each in array]


def _to_mix(stage: str, datasets: Any) -> list["Dataset"]:
    if isinstance(datasets, _dataset.Dataset) or not isinstance(datasets, Iterable):
        raise WrongTypeError(f"{stage}: expected a list of datasets, got {type(datasets).__name__}")
    inputs = [_dataset._require_dataset(stage, each) for each in datasets]
    if not inputs:
        raise InvalidArgumentError(f"{stage}: it needs at least one dataset")
    return inputs


def mixed_model(stage: str, models: Iterable[Any]) -> Any:
    """The model that fits the elements of all."""
    model, *others = models
    try:
        for other in others:
            model = _elements.common_model(model, other)
    except OpError as error:
        raise WrongTypeError(f"{stage}: {error}") from None
    return model


def random(
    seed: int | None = None, rerandomize_each_iteration: bool | None = None, name: str | None = None
) -> "Dataset":
    """int64 numbers in [0, 2**32), without end. By default every epoch has the same ones."""
    number = _convert.to_optional_int(seed, "random: seed")
    return _dataset.Dataset._make(_core.random(number, bool(rerandomize_each_iteration)), ...)


def sample_from_datasets(
    datasets: Any,
    weights: Any = None,
    seed: int | None = None,
    stop_on_empty_dataset: bool = False,
    rerandomize_each_iteration: bool | None = None,
) -> "Dataset":
    """Takes each element from a dataset that is drawn with the odds of `weights`.

    `weights` is a list, a tensor, or a dataset with a vector for each draw. When one dataset ends,
    the others go on in their proportions, unless `stop_on_empty_dataset` is set.
    """
    stage = "sample_from_datasets"
    inputs = _to_mix(stage, datasets)
    varying = [weights] if isinstance(weights, _dataset.Dataset) else []
    fixed = [] if weights is None or varying else to_floats(weights, f"{stage}: weights")
    read = inputs
    if len(fixed) == len(inputs):
        read = [each for each, weight in zip(inputs, fixed, strict=True) if weight] or inputs[:1]
    model = mixed_model(stage, (each._model for each in read))
    plan = _core.sample_from_datasets(
        [each._plan for each in inputs],
        fixed,
        weights._plan if varying else None,
        _convert.to_optional_int(seed, f"{stage}: seed"),
        bool(stop_on_empty_dataset),
        bool(rerandomize_each_iteration),
    )
    return _dataset.Dataset._make(plan, model, [*varying, *read])


def choose_from_datasets(
    datasets: Any, choice_dataset: "Dataset", stop_on_empty_dataset: bool = True
) -> "Dataset":
    """Takes each element from the dataset whose index `choice_dataset` gives.

    A choice of a dataset that has ended is the end, or without `stop_on_empty_dataset` is skipped.
    """
    stage = "choose_from_datasets"
    inputs = _to_mix(stage, datasets)
    choices = _dataset._require_dataset(f"{stage}: choice_dataset", choice_dataset)
    model = mixed_model(stage, (each._model for each in inputs))
    plans = [each._plan for each in inputs]
    plan = _core.choose_from_datasets(plans, choices._plan, bool(stop_on_empty_dataset))
    return _dataset.Dataset._make(plan, model, [choices, *inputs])


def rejection_resample(
    self: "Dataset",
    class_func: Callable[..., Any],
    target_dist: Any,
    initial_dist: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> "Dataset":
    """Drops elements at random, so that the classes of the rest follow `target_dist`.

    It gives `(class, element)`. With no `initial_dist`, the classes are counted on the way.
    """
    stage = "rejection_resample"
    target = to_floats(target_dist, f"{stage}: target_dist")
    initial = [] if initial_dist is None else to_floats(initial_dist, f"{stage}: initial_dist")
    number = _convert.to_optional_int(seed, f"{stage}: seed")
    model, classify = self._model, freeze_bindings(class_func)

    def with_class(*arguments: Any) -> Any:
        # The function gets containers of its own, since it may change them.
        copies = _elements.assemble(as_arguments(model), _elements.components_of(arguments))
        return classify(*copies), arguments[0] if len(arguments) == 1 else arguments

    with_class.__name__ = context.name_of(class_func)
    labelled = self.map(with_class)
    if labelled._model[0] is not ...:
        raise WrongTypeError(f"{stage}: class_func must give one integer scalar")
    return labelled._then(_core.rejection_resample(labelled._plan, target, initial, number))
