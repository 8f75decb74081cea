"""The methods whose elements depend on those before them."""

from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from feedline import _convert, _core, _elements
from feedline._functions import carried, context, fallback, stages
from feedline._spec import PlainSpec
from feedline._tensor import Tensor
from feedline.errors import OpError, WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset

_Step = stages.Prepared[_core.Function]  # Its model is that of the output.


def _as_pair(result: Any) -> tuple[Any, Any]:
    if not isinstance(result, (tuple, list)) or len(result) != 2:
        raise WrongTypeError("the function must return a pair: the next state and the output")
    return result[0], result[1]


def _finish_step(recorder: _core.Trace, result: Any) -> carried.Step:
    return stages.finish_tensors(recorder, _as_pair(result))


def _python_step(
    dataset: "Dataset", function: Callable[..., Any], model: Any, initial: list[_core.Value]
) -> _Step:
    def with_state(element: Any) -> tuple[Any, Any]:
        return _elements.assemble(model, (Tensor(value.copy()) for value in initial)), element

    python = fallback.PythonFunction(function)
    sample = stages.sample_from(dataset, lambda each: python.sample_tensors(map(with_state, each)))
    if sample is fallback.NO_SAMPLE:
        output_model, output_spec = dataset._model, dataset._plan.spec
    else:
        try:
            output = _as_pair(sample)[1]
        except OpError as error:
            raise WrongTypeError(f"scan({context.name_of(function)}): {error}") from None
        output_model, output_spec = _elements.model_of(output), _elements.plain_specs_of(output)
    output_model, output_spec = _elements.loosened_element(output_model, output_spec)

    state_model = _elements.loosened(model)
    state_spec: list[PlainSpec] = [(value.dtype, None) for value in initial]
    inputs = (state_model, dataset._model), state_spec + dataset._plan.spec
    outputs = (state_model, output_model), state_spec + output_spec
    step = stages.calling(context.name_of(function), python, inputs, outputs)
    return stages.Prepared(step, output_model, [python])


def scan(
    self: "Dataset",
    initial_state: Any,
    scan_func: Callable[[Any, Any], Any],
    name: str | None = None,
) -> "Dataset":
    """The outputs of `scan_func(state, element)`, which gives the next state and an output.

    It is traced as for `map`, and again if the state's shapes change. Each pass starts from
    `initial_state`. An element that fails leaves the state as it was.
    """
    model = _elements.model_of(initial_state)
    try:
        initial = [_convert.for_source(leaf) for leaf in _elements.components_of(initial_state)]
    except OpError as error:
        raise type(error)(f"scan: initial_state: {error}") from None
    state = model, carried.spec_of(initial)
    traced, _ = carried.trace_step("scan", self, scan_func, state, _finish_step, itemgetter(0))
    if traced.obstacle is None and traced.result is not None:
        step = stages.Prepared(traced.result[0], traced.result[1][1], traced.kept)
    else:
        fallback.warn("scan", scan_func, str(traced.obstacle))
        step = _python_step(self, scan_func, model, initial)
    return self._then(_core.scan(self._plan, initial, step.function), step.model, step.kept)


def take_while(
    self: "Dataset", predicate: Callable[..., Any], name: str | None = None
) -> "Dataset":
    """The elements before the first that fails `predicate`, which is traced as for `map`."""
    prepared = stages.for_tensors("take_while", self, predicate)
    return self._then(_core.take_while(self._plan, prepared.function), kept=prepared.kept)


def unique(self: "Dataset", name: str | None = None) -> "Dataset":
    """The first of each distinct element, which must be one tensor of integers or strings."""
    return self._then(_core.unique(self._plan))
