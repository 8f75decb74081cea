"""Values that each step of a loop, a scan or a reduction hands to the next."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from feedline import _core, _elements, _spec
from feedline._functions import context, tracing
from feedline._spec import PlainSpec
from feedline.errors import OpError, WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset

# A traced step, whose first outputs are the next state, and the model of all its outputs.
Step = tuple[_core.Function, Any]


def spec_of(values: list[_core.Value]) -> list[PlainSpec]:
    return [(value.dtype, value.dims) for value in values]


def covering(before: list[PlainSpec], after: list[PlainSpec]) -> list[PlainSpec]:
    """What is known of them both before and after a step, which is traced until that is settled."""

    def cover(old: PlainSpec, new: PlainSpec) -> PlainSpec:
        (dtype, a), b = old, new[1]
        if dtype != new[0]:
            names = (_spec.from_plain(each).dtype.name for each in (old, new))
            raise WrongTypeError("{} becomes {}".format(*names))
        if a is None or b is None or len(a) != len(b):
            return dtype, None
        return dtype, [x if x == y else -1 for x, y in zip(a, b, strict=True)]

    return list(map(cover, before, after))


def trace_step(
    stage: str,
    dataset: "Dataset",
    function: Callable[..., Any],
    state: tuple[Any, list[PlainSpec]],
    finish: Callable[[_core.Trace, Any], Step],
    state_in: Callable[[Any], Any] = lambda model: model,
) -> tuple[tracing.Traced[Step], Any]:
    """Traces `function(state, element)` until it keeps to what is known of the state's shapes.

    `state` is the model and spec of the initial one. `state_in` finds the next one in the model of
    the outputs. It also gives the model that fits every state.
    """
    while True:
        model, spec = state
        inputs = (model, dataset._model), spec + dataset._plan.spec
        traced = tracing.trace(stage, function, *inputs, finish)
        if traced.obstacle is not None or traced.result is None:
            return traced, model
        step, given = traced.result
        try:
            state = _elements.common_model(model, state_in(given)), covering(spec, step.spec)
        except OpError as error:
            raise WrongTypeError(
                f"{stage}({context.name_of(function)}): the function must keep the state's "
                f"structure and dtypes: {error}"
            ) from None
        if state == (model, spec):
            return traced, model
