"""Between an element and the flat components that the engine sees.

A model says how they nest. Its leaves are `...` for a tensor, and the spec of a composite value.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from feedline import _spec
from feedline._composite import Composite, CompositeSpec
from feedline._structure import ELEMENTS
from feedline.errors import WrongTypeError


def leaf_model(leaf: Any) -> Any:
    """Of a value or a spec."""
    if isinstance(leaf, Composite):
        return leaf._spec()
    return leaf if isinstance(leaf, CompositeSpec) else ...


def model_of(nest: Any) -> Any:
    return ELEMENTS.map(leaf_model, nest)


def has_composites(model: Any) -> bool:
    return any(leaf is not ... for leaf in ELEMENTS.flatten(model))


def expand(leaves: Iterable[Any]) -> list[Any]:
    """The leaves, with each composite value or spec replaced by its components."""
    expanded: list[Any] = []
    for leaf in leaves:
        if isinstance(leaf, Composite):
            expanded += leaf._components()
        elif isinstance(leaf, CompositeSpec):
            expanded += leaf._component_specs()
        else:
            expanded.append(leaf)
    return expanded


def components_of(nest: Any) -> list[Any]:
    return expand(ELEMENTS.flatten(nest))


def take_leaf(model: Any, components: Iterator[Any]) -> Any:
    """The value for a leaf of a model, made of the next components."""
    if model is ...:
        return next(components)
    return model._from_components([next(components) for _ in model._component_specs()])


def assemble(model: Any, components: Iterable[Any]) -> Any:
    rest = iter(components)
    return ELEMENTS.map(lambda leaf: take_leaf(leaf, rest), model)


def spec_of(model: Any, plain: list[_spec.PlainSpec]) -> Any:
    specs = map(_spec.from_plain, plain)

    def take_spec(leaf: Any) -> Any:
        taken = [next(specs) for _ in expand([leaf])]
        return taken[0] if leaf is ... else leaf

    return ELEMENTS.map(take_spec, model)


def plain_specs_of(tensors: Any) -> list[_spec.PlainSpec]:
    """For each component of a nest."""
    return [(each._value.dtype, each._value.dims) for each in components_of(tensors)]


def common_leaf(a: Any, b: Any) -> Any:
    """The leaf of a model that fits the values of both. The engine compares their dtypes."""
    if type(a) is not type(b):
        first, second = ("a tensor" if leaf is ... else leaf for leaf in (a, b))
        raise WrongTypeError(f"the structures differ: one has {first} where the other has {second}")
    return a._common(b) if isinstance(a, CompositeSpec) else a


def common_model(a: Any, b: Any) -> Any:
    ELEMENTS.require_same(a, b)
    return ELEMENTS.pack(a, list(map(common_leaf, ELEMENTS.flatten(a), ELEMENTS.flatten(b))))


def loosened(model: Any) -> Any:
    """The model with the ranks of its composite values, but not their sizes."""
    return ELEMENTS.map(lambda leaf: leaf if leaf is ... else leaf._loosened(), model)


def loosened_element(model: Any, plain: list[_spec.PlainSpec]) -> tuple[Any, list[_spec.PlainSpec]]:
    """One result of Python code tells the dtypes and ranks of all, but not their sizes."""
    loose = loosened(model)
    leaves = zip(ELEMENTS.flatten(spec_of(model, plain)), ELEMENTS.flatten(loose), strict=True)
    specs = map(_spec.to_plain, expand(old if new is ... else new for old, new in leaves))
    return loose, [(dtype, None if dims is None else [-1] * len(dims)) for dtype, dims in specs]
