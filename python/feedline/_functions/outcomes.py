"""What a function gives on each of its paths, and how that becomes one result."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from feedline import _convert, _core, _dataset, _dtypes, _elements, _spec
from feedline._functions import raised
from feedline._ops.apply import ensure_shape
from feedline._structure import GENERAL, Rules
from feedline._tensor import Tensor
from feedline.errors import ResourceExhaustedError, WrongTypeError

# Each path adds a few stages to the pipeline.
_MAX_DATASETS = 64

# Results of one path: outputs of its function by index, or concrete values.
_Results = list[int | _core.Value]


@dataclass
class _Output:
    index: int
    dtype: _dtypes.DType


@dataclass
class _Packed:
    """A composite value."""

    spec: Any
    components: list[_Output]


@dataclass
class _Inner:
    """A dataset, and the values that it takes from its path."""

    dataset: "_dataset.Dataset" = field(repr=False)
    function: _core.DatasetFunction = field(repr=False)
    plan: str


@dataclass
class Outcome:
    # What was returned, with the classes above in place of what may be symbolic.
    skeleton: Any = None
    error: Exception | None = None

    def is_like(self, other: "Outcome") -> bool:
        return type(self.error) is type(other.error) and repr(self.skeleton) == repr(other.skeleton)


def nothing_of(dtype: _dtypes.DType) -> _core.Value:
    """The scalar that counts as false."""
    return _convert.from_python(b"" if dtype is _dtypes.string else 0, dtype)


def trace(call: Callable[[], Any], rules: Rules) -> tuple[_core.Function, Outcome]:
    """Records one path, as a function of no arguments."""
    recorder = _core.Trace.begin("path", [])
    values: list[_core.Value] = []

    def output(leaf: Any) -> _Output:
        values.append(_convert.to_value(leaf))
        return _Output(len(values) - 1, _dtypes.by_number(values[-1].dtype))

    def stand_in(leaf: Any) -> Any:
        if (model := _elements.leaf_model(leaf)) is not ...:
            return _Packed(model, list(map(output, _elements.expand([leaf]))))
        has_dtype = (isinstance(x, (Tensor, np.ndarray, np.generic)) for x in GENERAL.flatten(leaf))
        # A list is copied, since the next path may change it.
        return output(leaf) if any(has_dtype) else GENERAL.map(lambda x: x, leaf)

    try:
        returned = call()
        if isinstance(returned, _dataset.Dataset):
            function = _core.DatasetFunction.finish(recorder, returned._plan)
            inner = _Inner(returned, function, returned._plan.explain(False))
            return _core.bindings_of(function), Outcome(inner)
        outcome = Outcome(rules.map(stand_in, returned))
        return recorder.finish(values), outcome
    except Exception as error:
        return recorder.finish([]), Outcome(error=error)
    finally:
        recorder.abandon()


def join(paths: _core.Paths, outcomes: Sequence[Outcome], rules: Rules) -> Any:
    """Adds the paths to the current trace, and gives what the function returns."""

    def run(results: Sequence[_Results]) -> list[_core.Value]:
        rest = iter(results)
        return paths.join(
            [next(rest) if each.error is None else raised.defer(each.error) for each in outcomes]
        )

    skeletons = [each.skeleton for each in outcomes if each.error is None]
    if all(isinstance(each, _Inner) for each in skeletons):
        return _join_datasets(skeletons, run)
    return _join_nests(skeletons, run, rules)


def _join_nests(
    nests: list[Any], run: Callable[[list[_Results]], list[_core.Value]], rules: Rules
) -> Any:
    for other in nests[1:]:
        rules.require_same(nests[0], other, check_types=False)
    results: list[_Results] = [[] for _ in nests]

    def add_column(leaves: Sequence[Any]) -> None:
        for row, result in zip(results, _alike(leaves), strict=True):
            row.append(result)

    models: list[Any] = []
    for leaves in zip(*map(rules.flatten, nests), strict=True):
        if all(leaf is None for leaf in leaves):
            models.append(None)
        elif all(isinstance(leaf, _Packed) for leaf in leaves):
            models.append(functools.reduce(_elements.common_leaf, (leaf.spec for leaf in leaves)))
            for components in zip(*(leaf.components for leaf in leaves), strict=True):
                add_column(components)
        else:
            models.append(...)
            add_column(leaves)
    tensors = map(Tensor, run(results))
    joined = [None if model is None else _elements.take_leaf(model, tensors) for model in models]
    return rules.pack(nests[0], joined)


def _alike(leaves: Sequence[Any]) -> _Results:
    """Python's numbers take the dtype of the tensors that other paths give."""
    if any(leaf is None or isinstance(leaf, (_Packed, _Inner)) for leaf in leaves):
        raise WrongTypeError("only some of them are plain tensors")
    dtypes = {leaf.dtype for leaf in leaves if isinstance(leaf, _Output)}
    if len(dtypes) > 1:
        raise WrongTypeError(f"they are {' and '.join(sorted(each.name for each in dtypes))}")
    if not dtypes:
        return [*_convert.alike(leaves)]
    dtype = dtypes.pop()
    return [x.index if isinstance(x, _Output) else _convert.to_value(x, dtype) for x in leaves]


def _join_datasets(
    inners: list[_Inner], run: Callable[[list[_Results]], list[_core.Value]]
) -> "_dataset.Dataset":
    """All the datasets in a row, each empty unless its path is taken."""
    if len(inners) > _MAX_DATASETS:
        raise ResourceExhaustedError(f"they are more than {_MAX_DATASETS} datasets")
    specs = [_core.bindings_of(inner.function).spec for inner in inners]

    def results_of(taken: int) -> _Results:
        results: _Results = []
        for path, spec in enumerate(specs):
            results.append(_convert.to_value(int(path == taken), _dtypes.int64))
            stand_ins = (nothing_of(_dtypes.by_number(dtype)) for dtype, _ in spec)
            results += range(len(spec)) if path == taken else stand_ins
        return results

    values = iter(run(list(map(results_of, range(len(inners))))))
    parts = [
        _if_taken(inner, spec, [next(values) for _ in range(1 + len(spec))])
        for inner, spec in zip(inners, specs, strict=True)
    ]
    return functools.reduce(_dataset.Dataset.concatenate, parts)


def _if_taken(
    inner: _Inner, spec: list[_spec.PlainSpec], values: list[_core.Value]
) -> "_dataset.Dataset":
    """`values` are 1 and those that the dataset takes, or 0 and stand-ins of any shape."""
    source = _core.Plan.from_tensors(values).take(_core.Count(values[0], "path"))
    recorder = _core.Trace.begin("path", source.spec)
    try:
        shapes = (_spec.shape_from_plain(dims) for _, dims in spec)
        bindings = recorder.finish(list(map(ensure_shape, recorder.arguments()[1:], shapes)))
    finally:
        recorder.abandon()
    return inner.dataset._then(source.flat_map(_core.with_bindings(inner.function, bindings)))
