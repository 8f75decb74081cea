"""Python iterators as the engine's generators."""

import copy
import inspect
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from feedline._composite import CompositeSpec
from feedline._functions.context import Wrapper
from feedline._functions.fallback import Sampled, contents_of
from feedline._spec import TensorShape, TensorSpec
from feedline._structure import ELEMENTS, lists_to_tuples
from feedline.errors import FailedPreconditionError, WrongTypeError


class Pass:
    """One run of an iterator. Dropping the last reference to a generator runs its `finally`."""

    __slots__ = ("__weakref__", "_original", "_source", "iterator")

    def __init__(self, source: "Source", original: Iterator[Any], iterator: Iterator[Any]) -> None:
        self._source = weakref.ref(source)
        self._original = original
        self.iterator = iterator

    def close(self, exhausted: bool) -> None:
        if source := self._source():
            source.end(self, self._original if exhausted else None)
        del self.iterator, self._original


class Source(Sampled, Wrapper):
    """Starts passes, and keeps them alive for the engine."""

    def __init__(
        self, start: Callable[[int, tuple[Any, ...]], Iterable[Any]], *, keyed: bool = False
    ) -> None:
        """`start` takes a key that differs between passes, and the arguments.

        If it is `keyed`, its items depend on the key, so a sampled pass is of no use later.
        """
        self._start = start
        self._keyed = keyed
        self._passes: set[Pass] = set()
        self._spent: Iterator[Any] | None = None
        # The pass that sampling began, by its arguments, and the items taken from it. The next real
        # pass goes on with it, since a generator may read from something that does not start again.
        self._sampled: list[tuple[list[Any], Iterator[Any], list[Any]]] = []

    def wrapped(self) -> Any:
        return self._start

    def __call__(self, key: int, arguments: tuple[Any, ...]) -> Pass:
        inputs = contents_of(arguments) if self._sampled or self.sampling else None
        begun = next((entry for entry in self._sampled if entry[0] == inputs), None)
        if begun is not None:
            self._sampled = [entry for entry in self._sampled if entry is not begun]
            _, original, taken = begun
            iterator = original
            self.pass_sources_on()
        else:
            original = iterator = iter(self._start(key, arguments))
            taken = []
            is_finished = inspect.isgenerator(original) and original.gi_frame is None
            if original is self._spent or is_finished:
                iterator = _unless_empty(original)
        if self.sampling and inputs is not None and not self._keyed:
            self._sampled.append((inputs, original, taken))
            self.note_sources()
            iterator = _recording(iterator, taken)
        elif taken:
            iterator = itertools.chain(_replaying(taken), iterator)
        started = Pass(self, original, iterator)
        self._passes.add(started)
        return started

    def end(self, ended: Pass, spent: Iterator[Any] | None) -> None:
        self._passes.discard(ended)
        if spent is not None:
            self._spent = spent


def _unless_empty(iterator: Iterator[Any]) -> Iterator[Any]:
    """An object may start afresh in its `__iter__`, so only an empty pass proves it spent."""
    for first in iterator:
        return itertools.chain([first], iterator)
    raise FailedPreconditionError(
        "the callable returned a generator that is already exhausted. It must make a new one for "
        "each pass: give from_generator the generator function itself, not `lambda: generator`"
    )


def _recording(iterator: Iterator[Any], taken: list[Any]) -> Iterator[Any]:
    """Gives `taken` again, and then adds to it. An exception waits there for the real pass too."""
    yield from _replaying(list(taken))
    try:
        for item in iterator:
            taken.append(copy.deepcopy(item))
            yield item
    except Exception as error:
        taken.append(error)
        raise


def _replaying(taken: list[Any]) -> Iterator[Any]:
    for item in taken:
        if isinstance(item, Exception):
            raise item
        yield item


def output_specs(types: Any, shapes: Any, signature: Any) -> Any:
    """The nest of TensorSpecs that the arguments of from_generator describe."""
    if (signature is None) == (types is None) or (signature is not None and shapes is not None):
        raise WrongTypeError(
            "from_generator: give output_signature, or else output_types and perhaps output_shapes"
        )
    if signature is None:
        return _paired(lists_to_tuples(types), shapes)
    return signature_specs("from_generator", signature)


def signature_specs(stage: str, signature: Any) -> Any:
    specs = lists_to_tuples(signature)
    for spec in ELEMENTS.flatten(specs):
        if not isinstance(spec, (TensorSpec, CompositeSpec)):
            raise WrongTypeError(f"{stage}: output_signature needs TensorSpecs, got {spec!r}")
    return specs


def _paired(types: Any, shapes: Any) -> Any:
    """A shape is itself a sequence, so `types` decides where the nest ends."""
    if not ELEMENTS.is_nested(types):
        return TensorSpec(shapes, types)
    keys = list(types) if isinstance(types, Mapping) else range(len(types))
    if shapes is not None and (isinstance(shapes, TensorShape) or len(shapes) != len(types)):
        raise WrongTypeError(f"from_generator: output_shapes {shapes} do not match {types}")
    items = [_paired(types[key], None if shapes is None else shapes[key]) for key in keys]
    if isinstance(types, Mapping):
        return dict(zip(keys, items, strict=True))
    return type(types)(*items) if hasattr(types, "_fields") else tuple(items)
