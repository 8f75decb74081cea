"""Values that are made of several tensors, such as a sparse one.

The engine sees only their components. In the model of an element, the leaf for such a value is its
spec, which knows how to put them together again.
"""

import abc
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from feedline._dtypes import DType
    from feedline._spec import TensorShape, TensorSpec
    from feedline._tensor import Tensor

_Spec = TypeVar("_Spec", bound="CompositeSpec")


class Composite(abc.ABC):
    __slots__ = ()

    @abc.abstractmethod
    def _spec(self) -> "CompositeSpec": ...

    @abc.abstractmethod
    def _components(self) -> tuple["Tensor", ...]: ...

    @abc.abstractmethod
    def _boxed(self) -> "Tensor":
        """The whole value as a string scalar, which can be batched whatever its size."""

    @abc.abstractmethod
    def _boxed_rows(self) -> "Tensor":
        """A vector with a box for each row."""

    @abc.abstractmethod
    def _numpy(self) -> Any:
        """What `as_numpy_iterator` yields for it."""


def map_values(function: Callable[[Any], "Tensor"], value: Any) -> Any:
    """Applies an op that works value by value to a tensor, or to the values of a composite."""
    if hasattr(type(value), "with_values"):
        return value.with_values(function(value.values))
    return function(value)


def broadcast_values(function: Callable[..., "Tensor"], operands: Sequence[Any]) -> Any:
    """Applies an element-wise op, whose result is ragged if any of its operands is."""
    for operand in operands:
        if hasattr(type(operand), "_broadcast"):
            return operand._broadcast(function, operands)
    return function(*operands)


class CompositeSpec(abc.ABC):
    """What is known of a composite value. The bindings call the first four methods."""

    __slots__ = ("dtype", "shape")
    dtype: "DType"
    shape: "TensorShape"

    @abc.abstractmethod
    def _component_specs(self) -> tuple["TensorSpec", ...]: ...

    @abc.abstractmethod
    def _from_components(self, components: Sequence["Tensor"]) -> Composite: ...

    def _numpy_from_components(self, components: Sequence["Tensor"]) -> Any:
        return self._from_components(components)._numpy()

    def _components_of(self, value: Any) -> tuple["Tensor", ...] | str:
        """Of what user code gave, or else why it does not fit."""
        if isinstance(value, Composite) and self.is_compatible_with(value):
            return value._components()
        got = value._spec() if isinstance(value, Composite) else type(value).__name__
        return f"expected a value of {self}, got {got}"

    def _for_boxing(self, value: Any) -> Any:
        """A value of this spec as a Composite, even if users see it as a plain tensor."""
        return value

    @abc.abstractmethod
    def _unboxed(self, boxes: "Tensor") -> Composite:
        """The value of this spec from its box, or from a vector with the box of each row."""

    @abc.abstractmethod
    def _with_shape(self: _Spec, shape: Any) -> _Spec: ...

    def _common(self: _Spec, other: _Spec) -> _Spec:
        """The spec that fits the values of both. The engine compares their dtypes."""
        a, b = self.shape, other.shape
        if a.rank is None or a.rank != b.rank:
            return self._with_shape(None)
        return self._with_shape([x if x == y else None for x, y in zip(a, b, strict=True)])

    def _loosened(self: _Spec) -> _Spec:
        """With its rank, but not its sizes."""
        return self if self.shape.rank is None else self._with_shape([None] * self.shape.rank)

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        other = spec_or_value._spec() if isinstance(spec_or_value, Composite) else spec_or_value
        return (
            type(other) is type(self)
            and self.dtype is other.dtype
            and self.shape.is_compatible_with(other.shape)
        )

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and (self.dtype, self.shape) == (other.dtype, other.shape)

    def __hash__(self) -> int:
        return hash((type(self), self.dtype, self.shape))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.shape!r}, {self.dtype!r})"
