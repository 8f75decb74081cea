"""Walks nested containers, by either of TensorFlow's two rules for what nests."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence
from typing import Any

from feedline.errors import InvalidArgumentError, WrongTypeError

_MAX_DEPTH = 64
_IN_ELEMENTS: tuple[type, ...] = (tuple, Mapping, type(None))
_ELSEWHERE: tuple[type, ...] = (tuple, list, Mapping, range, deque, MappingView)


def _sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    try:
        return sorted(mapping)
    except TypeError:
        raise WrongTypeError(f"the keys of a dict must be sortable, got {list(mapping)}") from None


def _children(node: Any) -> Sequence[Any]:
    return [node[key] for key in _sorted_keys(node)] if isinstance(node, Mapping) else node


def require_leaves(expected: int, leaves: Sequence[Any]) -> None:
    if len(leaves) != expected:
        raise InvalidArgumentError(f"the structure has {expected} leaves, not {len(leaves)}")


class Rules:
    """In an element, a list is a tensor and None is nothing. Elsewhere: a nest and a leaf."""

    def __init__(self, *, for_elements: bool) -> None:
        self._for_elements = for_elements
        self._containers = _IN_ELEMENTS if for_elements else _ELSEWHERE

    def is_nested(self, value: Any) -> bool:
        return isinstance(value, self._containers)

    def flatten(self, nest: Any, depth: int = 0) -> list[Any]:
        if not self.is_nested(nest):
            return [nest]
        if depth > _MAX_DEPTH:
            raise InvalidArgumentError(f"a structure nests more than {_MAX_DEPTH} deep")
        children = () if nest is None else _children(nest)
        return [leaf for child in children for leaf in self.flatten(child, depth + 1)]

    def pack(self, model: Any, leaves: Sequence[Any]) -> Any:
        require_leaves(len(self.flatten(model)), leaves)
        return self._pack(model, iter(leaves))

    def map(self, function: Callable[[Any], Any], nest: Any) -> Any:
        return self._pack(nest, map(function, self.flatten(nest)))

    def _pack(self, model: Any, leaves: Iterator[Any]) -> Any:
        if not self.is_nested(model):
            return next(leaves)
        if model is None:
            return None
        children = [self._pack(child, leaves) for child in _children(model)]
        if isinstance(model, Mapping):
            by_key = dict(zip(_sorted_keys(model), children, strict=True))
            return self._like_mapping(model, {key: by_key[key] for key in model})
        if hasattr(model, "_fields"):
            return type(model)(*children)
        if isinstance(model, deque):
            return deque(children)
        return tuple(children) if isinstance(model, tuple) else children

    def _like_mapping(self, model: Any, items: dict[Any, Any]) -> Any:
        if self._for_elements and not isinstance(model, OrderedDict):
            return items
        if isinstance(model, defaultdict):
            return defaultdict(model.default_factory, items)
        return type(model)(items)

    def require_same(self, a: Any, b: Any, check_types: bool = True) -> None:
        if not self.is_nested(a) and not self.is_nested(b):
            return
        problem = f"the structures differ: {self.sketch(a)} and {self.sketch(b)}"
        if self.is_nested(a) != self.is_nested(b) or (a is None) != (b is None):
            raise InvalidArgumentError(problem)
        if a is None:
            return
        if isinstance(a, Mapping) != isinstance(b, Mapping):
            raise WrongTypeError(problem)
        if isinstance(a, Mapping):
            if set(a) != set(b):
                raise InvalidArgumentError(problem)
        elif check_types and _kind(a) != _kind(b):
            raise WrongTypeError(problem)
        if len(a) != len(b):
            raise InvalidArgumentError(problem)
        for child_a, child_b in zip(_children(a), _children(b), strict=True):
            self.require_same(child_a, child_b, check_types)

    def sketch(self, nest: Any) -> str:
        return repr(self.map(lambda _: ..., nest)).replace("Ellipsis", "_")


def _kind(sequence: Any) -> tuple[bool, Any]:
    return isinstance(sequence, list), getattr(sequence, "_fields", None)


GENERAL = Rules(for_elements=False)
ELEMENTS = Rules(for_elements=True)


def lists_to_tuples(nest: Any) -> Any:
    """For a nest whose leaves cannot be tensors, so that a list in it must be a container."""
    if isinstance(nest, list):
        return lists_to_tuples(tuple(nest))
    return ELEMENTS.map(
        lambda leaf: lists_to_tuples(leaf) if isinstance(leaf, list) else leaf, nest
    )


def as_arguments(element: Any) -> tuple[Any, ...]:
    """A function gets the items of a plain tuple as its arguments, and anything else whole."""
    return element if type(element) is tuple else (element,)
