"""Makes the functions that stages such as map and flat_map give the engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from feedline import _convert, _core, _dataset, _dtypes, _elements
from feedline._functions import context, fallback, tracing
from feedline._functions.generators import Source
from feedline._iterator import Iterator
from feedline._spec import PlainSpec
from feedline._structure import as_arguments
from feedline.errors import WrongTypeError

_Function = TypeVar("_Function")
_BOOL_SCALAR: PlainSpec = (_dtypes.bool._number, [])


@dataclass
class Prepared(Generic[_Function]):
    function: _Function
    model: Any  # How the resulting components nest.
    kept: list[Any]


def finish_tensors(recorder: _core.Trace, element: Any) -> tuple[_core.Function, Any]:
    values = [_convert.to_value(leaf) for leaf in _elements.components_of(element)]
    return recorder.finish(values), _elements.model_of(element)


def sample_from(dataset: "_dataset.Dataset", take: Callable[[Iterator], Any]) -> Any:
    """What `take` makes of the dataset's next epoch, which this does not use up."""

    def read() -> Any:
        local = dataset._then(dataset._plan)
        local._settings.pop("executor", None)  # One element is not worth starting workers for.
        with Iterator(local, as_numpy=False, advance=False) as elements:
            return take(elements)

    # A run that takes this work over must learn which files it came from, for a cache's sake.
    with fallback.sampling(dataset._kept):
        return _core.SourceLog.during(read)


def calling(
    name: str,
    python: fallback.PythonFunction,
    inputs: tuple[Any, list[PlainSpec]],
    outputs: tuple[Any, list[PlainSpec]],
) -> _core.Function:
    """A function whose one op calls `python`. Each pair is a model and its spec."""
    signature = _core.Signature(as_arguments(inputs[0]), False, *outputs)
    recorder = _core.Trace.begin(name, inputs[1])
    try:
        results = _core.call(python, f"Python function {name}", signature, recorder.arguments())
        return recorder.finish(results)
    finally:
        recorder.abandon()


def for_tensors(
    stage: str, dataset: "_dataset.Dataset", function: Callable[..., Any]
) -> Prepared[_core.Function]:
    """For map, and for the predicates, keys and lengths of other stages."""
    traced = tracing.trace(stage, function, dataset._model, dataset._plan.spec, finish_tensors)
    if traced.obstacle is None and traced.result is not None:
        return Prepared(*traced.result, traced.kept)

    fallback.warn(stage, function, str(traced.obstacle))
    python = fallback.PythonFunction(function)
    if stage in ("filter", "take_while"):
        model, spec = ..., [_BOOL_SCALAR]
    elif traced.result is not None:
        model, spec = traced.result[1], traced.result[0].spec
    elif (sample := sample_from(dataset, python.sample_tensors)) is not fallback.NO_SAMPLE:
        model, spec = _elements.model_of(sample), _elements.plain_specs_of(sample)
    else:
        model, spec = dataset._model, dataset._plan.spec
    model, spec = _elements.loosened_element(model, spec)
    inputs = dataset._model, dataset._plan.spec
    return Prepared(
        calling(context.name_of(function), python, inputs, (model, spec)), model, [python]
    )


def _require_dataset(result: Any) -> "_dataset.Dataset":
    if not isinstance(result, _dataset.Dataset):
        raise WrongTypeError(f"the function must return a Dataset, got {type(result).__name__}")
    return result


def _finish_dataset(
    recorder: _core.Trace, result: Any
) -> tuple[_core.DatasetFunction, "_dataset.Dataset"]:
    inner = _require_dataset(result)
    return _core.DatasetFunction.finish(recorder, inner._plan), inner


def for_datasets(
    stage: str, dataset: "_dataset.Dataset", function: Callable[..., Any]
) -> Prepared[_core.DatasetFunction]:
    """For flat_map, interleave and group_by_window."""
    traced = tracing.trace(stage, function, dataset._model, dataset._plan.spec, _finish_dataset)
    if traced.obstacle is None and traced.result is not None:
        native, inner = traced.result
        return Prepared(native, inner._model, [*traced.kept, *inner._kept])

    # Each inner dataset is built by Python, and read through an iterator of its own.
    fallback.warn(stage, function, str(traced.obstacle))
    python = fallback.PythonFunction(function)
    sample = sample_from(dataset, lambda elements: fallback.first_result(python.call, elements))
    inner = dataset if sample is fallback.NO_SAMPLE else _require_dataset(sample)

    model, spec = _elements.loosened_element(inner._model, inner._plan.spec)
    as_numpy = not _elements.has_composites(model)

    def start(key: int, arguments: tuple[Any, ...]) -> Iterator:
        built = _require_dataset(python.call(*arguments))
        return Iterator(built, as_numpy=as_numpy, epoch=key >> 1)

    source = Source(start, keyed=True)
    name = context.name_of(function)
    signature = _core.Signature(as_arguments(dataset._model), False, model, spec)
    recorder = _core.Trace.begin(name, dataset._plan.spec)
    try:
        description = f"Python function {name}"
        plan = _core.Plan.from_generator(source, description, signature, recorder.arguments())
        return Prepared(_core.DatasetFunction.finish(recorder, plan), model, [source])
    finally:
        recorder.abandon()
