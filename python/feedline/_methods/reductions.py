"""The methods that make tensors of a whole dataset. They work inside traced functions too."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from feedline import _convert, _core, _dataset, _elements, _options
from feedline._functions import carried, context, fallback
from feedline._nested import plain_spec_of
from feedline._tensor import Tensor
from feedline.errors import FailedPreconditionError, InvalidArgumentError

if TYPE_CHECKING:
    from feedline._dataset import Dataset

_INFINITE_CARDINALITY = -1


def _is_traced(dataset: "Dataset") -> bool:
    if not context.local.attempts:
        return False
    if _core.calls_user_code(dataset._plan):
        raise context.untraceable("reads a dataset that calls Python")
    return True


def _tensors(nest: Any) -> list[Tensor]:
    return [Tensor(_convert.to_value(leaf)) for leaf in _elements.components_of(nest)]


def _finish_state(recorder: _core.Trace, state: Any) -> carried.Step:
    values = [each._value.copy() for each in _tensors(state)]
    return recorder.finish(values), _elements.model_of(state)


def reduce(
    self: "Dataset",
    initial_state: Any,
    reduce_func: Callable[[Any, Any], Any],
    name: str | None = None,
) -> Any:
    """The last state, where `reduce_func(state, element)` gives the next. It is traced."""
    if self._plan.cardinality == _INFINITE_CARDINALITY:
        raise InvalidArgumentError("reduce: the dataset is endless")
    is_traced = _is_traced(self)
    initial = _tensors(initial_state)
    model, spec = _elements.model_of(initial_state), list(map(plain_spec_of, initial))
    traced, last_model = carried.trace_step(
        "reduce", self, reduce_func, (model, spec), _finish_state
    )
    if traced.obstacle is None and traced.result is not None:
        step, values = traced.result[0], [each._value for each in initial]
        if is_traced:
            context.keep(*traced.kept)
            values = _core.reduce(self._plan, values, step)
            return _elements.assemble(last_model, map(Tensor, values))
        if not _core.calls_user_code(step):
            values = _core.reduce_now(self._plan, _options.to_core(self._settings), values, step)
            return _elements.assemble(last_model, map(Tensor, values))

    if self._settings.get("require_native"):
        raise FailedPreconditionError(
            f"reduce({context.name_of(reduce_func)}): it runs as Python, and "
            "Options.require_native forbids that"
        )
    if traced.obstacle is not None:
        fallback.warn("reduce", reduce_func, traced.obstacle)
    state = _elements.assemble(model, (Tensor(each._value.copy()) for each in initial))
    with self._iterator(None, as_numpy=False, with_bar=False) as elements:
        for element in elements:
            state = fallback.normalized(reduce_func(state, element))
            state = _elements.assemble(_elements.model_of(state), _tensors(state))
    return state


def get_single_element(self: "Dataset", name: str | None = None) -> Any:
    """The one element. It is an error if there is none, or a second."""
    if _is_traced(self):
        return _elements.assemble(self._model, map(Tensor, _core.single_element(self._plan)))
    with self._iterator(None, as_numpy=False, with_bar=False) as elements:
        found = [element for _, element in zip(range(2), elements, strict=False)]
    if len(found) != 1:
        problem = "more than one element" if found else "no element"
        raise InvalidArgumentError(f"get_single_element: the dataset has {problem}")
    return found[0]


def single_element_of(dataset: "Dataset") -> Any:
    """`Dataset.get_single_element`, as a function."""
    return _dataset._require_dataset("get_single_element", dataset).get_single_element()
