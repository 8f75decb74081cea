"""Runs a function that cannot be traced as Python, for each element."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from feedline import _convert, _core, _elements
from feedline._frames import user_stacklevel
from feedline._functions import context
from feedline._functions.draws import ParallelDrawCheck
from feedline._functions.freeze import freeze_bindings
from feedline._structure import as_arguments
from feedline._tensor import Tensor
from feedline.errors import SlowPathWarning

# If this many elements in a row fail, the function is taken to have a plain bug.
_MAX_FAILED_SAMPLES = 16
# The result for a dataset that has no elements.
NO_SAMPLE: Any = object()


def warn(stage: str, function: Any, obstacle: str) -> None:
    if not context.local.in_fallback:  # The function around it has been warned of.
        name = context.name_of(function)
        warnings.warn(
            f"{stage}({name}) runs as Python, one element at a time: {obstacle}",
            SlowPathWarning,
            stacklevel=user_stacklevel(),
        )


def normalized(result: Any) -> Any:
    """What a function returns, as an element: a list at the top counts as a tuple."""
    return tuple(result) if isinstance(result, list) else result


class Sampled:
    """Python code that is told when a dataset is only being sampled, so that it loses nothing."""

    sampling = False
    _sources: tuple[_core.SourceLog, ...] = ()

    def set_sampling(self, sampling: bool) -> None:
        self.sampling = sampling

    def note_sources(self) -> None:
        """Call it when work is kept."""
        if (log := _core.SourceLog.current()) and log not in self._sources:
            self._sources += (log,)

    def pass_sources_on(self) -> None:
        """Call it when that work is used: the files that it read are then this run's."""
        for log in self._sources:
            log.pass_on()


@contextmanager
def sampling(kept: Iterable[Any]) -> Iterator[None]:
    sampled = [code for code in kept if isinstance(code, Sampled)]
    for code in sampled:
        code.set_sampling(True)
    try:
        yield
    finally:
        for code in sampled:
            code.set_sampling(False)


def contents_of(arguments: tuple[Any, ...]) -> list[Any]:
    """Something that is equal for equal arguments."""
    arrays = [np.asarray(leaf) for leaf in _elements.components_of(arguments)]
    return [(a.shape, a.tolist() if a.dtype == object else a.tobytes()) for a in arrays]


class PythonFunction(Sampled, ParallelDrawCheck, context.Wrapper):
    """What the engine calls for each element."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = freeze_bindings(function)
        # The inputs and results of the calls made while sampling. They stand in for the first calls
        # of the next run, since the function may keep state and should see each element once.
        self._samples: list[tuple[list[Any], Any]] = []
        self._reused = 0

    def __getstate__(self) -> dict[str, Any]:
        function = getattr(self._function, "without_sharing", self._function)
        return {"_function": function, "_samples": [], "_reused": 0}

    def wrapped(self) -> Any:
        return self._function

    def set_sampling(self, sampling: bool) -> None:
        self.sampling, self._reused = sampling, 0

    def __call__(self, *arguments: Any) -> Any:
        samples, index = self._samples, self._reused
        if index < len(samples) and (sample := samples[index])[0] == contents_of(arguments):
            self._reused = index + 1
            self.pass_sources_on()
            return sample[1]
        if self.sampling:
            return self._call_and_remember(arguments)
        self._samples = []
        return self.checking_draws(self.call, arguments)

    def _call_and_remember(self, arguments: tuple[Any, ...]) -> Any:
        inputs = contents_of(arguments)  # Before the function can change them.
        draws = context.local.draws
        result = self.call(*arguments)
        # In a real run, Feedline's random ops draw by that run's epoch.
        if context.local.draws == draws and self._reused == len(self._samples):
            self._samples.append((inputs, copy.deepcopy(result)))
            self._reused += 1
            self.note_sources()
        return result

    def call(self, *arguments: Any) -> Any:
        was_in_fallback, context.local.in_fallback = context.local.in_fallback, True
        try:
            return self._function(*arguments)
        finally:
            context.local.in_fallback = was_in_fallback

    def sample_tensors(self, elements: Iterator[Any]) -> Any:
        """The result for a sample, as a nest of tensors, or NO_SAMPLE."""

        with sampling([self]):
            result = first_result(self, elements)
        if result is NO_SAMPLE:
            return result
        element = normalized(result)
        tensors = [Tensor(_convert.to_value(leaf)) for leaf in _elements.components_of(element)]
        return _elements.assemble(_elements.model_of(element), tensors)


def first_result(function: Callable[..., Any], elements: Iterator[Any]) -> Any:
    """The result for the first element on which `function` succeeds, or NO_SAMPLE."""
    failures: list[Exception] = []
    while len(failures) < _MAX_FAILED_SAMPLES:
        try:
            element = next(elements, NO_SAMPLE)
            if element is NO_SAMPLE:
                break
            return function(*as_arguments(element))
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return NO_SAMPLE
