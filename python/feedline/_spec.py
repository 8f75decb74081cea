"""What is known of a tensor before it is computed."""

import math
import operator
from collections.abc import Iterator
from typing import Any, overload

from feedline import _dtypes
from feedline.errors import InvalidArgumentError

Dims = tuple[int | None, ...]
# As the extension takes it: a dtype's number, and dimensions with -1 for unknown ones.
PlainSpec = tuple[int, list[int] | None]


class TensorShape:
    """Dimensions, of which any may be None for unknown. `TensorShape(None)` has unknown rank."""

    __slots__ = ("_dims",)
    _dims: Dims | None

    def __init__(self, dims: Any) -> None:
        if dims is None or isinstance(dims, TensorShape):
            self._dims = None if dims is None else dims._dims
            return
        items = dims if hasattr(dims, "__len__") or hasattr(dims, "__next__") else [dims]
        self._dims = tuple(None if dim is None else operator.index(dim) for dim in items)
        if any(dim is not None and dim < 0 for dim in self._dims):
            raise InvalidArgumentError(f"TensorShape: a dimension is negative in {self._dims}")

    @property
    def rank(self) -> int | None:
        return None if self._dims is None else len(self._dims)

    ndims = rank

    def as_list(self) -> list[int | None]:
        return list(self._known_dims())

    def is_fully_defined(self) -> bool:
        return self._dims is not None and None not in self._dims

    def num_elements(self) -> int | None:
        return math.prod(dim or 0 for dim in self) if self.is_fully_defined() else None

    def is_compatible_with(self, other: Any) -> bool:
        ours, theirs = self._dims, TensorShape(other)._dims
        if ours is None or theirs is None:
            return True
        return len(ours) == len(theirs) and all(
            a == b or a is None or b is None for a, b in zip(ours, theirs, strict=True)
        )

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise InvalidArgumentError(f"shapes {self} and {TensorShape(other)} do not match")

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise InvalidArgumentError(f"shape {self} is not fully known")

    def assert_has_rank(self, rank: int) -> None:
        self._bounded(rank, rank, f"rank {rank}")

    def with_rank(self, rank: int) -> "TensorShape":
        self.assert_has_rank(rank)
        return self or TensorShape([None] * rank)

    def with_rank_at_least(self, rank: int) -> "TensorShape":
        return self._bounded(rank, math.inf, f"rank {rank} or more")

    def with_rank_at_most(self, rank: int) -> "TensorShape":
        return self._bounded(0, rank, f"rank {rank} or less")

    def _bounded(self, least: int, most: float, wanted: str) -> "TensorShape":
        if self._dims is not None and not least <= len(self._dims) <= most:
            raise InvalidArgumentError(f"shape {self} must have {wanted}")
        return self

    def merge_with(self, other: Any) -> "TensorShape":
        """Everything that is known from either shape."""
        other = TensorShape(other)
        self.assert_is_compatible_with(other)
        if self._dims is None or other._dims is None:
            return TensorShape(other if self._dims is None else self)
        return TensorShape([b if a is None else a for a, b in zip(self, other, strict=True)])

    def concatenate(self, other: Any) -> "TensorShape":
        ours, theirs = self._dims, TensorShape(other)._dims
        return TensorShape(None if ours is None or theirs is None else ours + theirs)

    __add__ = concatenate

    def __radd__(self, other: Any) -> "TensorShape":
        return TensorShape(other).concatenate(self)

    def _known_dims(self) -> Dims:
        if self._dims is None:
            raise InvalidArgumentError(
                "the rank of this shape is unknown; set_shape or ensure_shape can give it"
            )
        return self._dims

    def __len__(self) -> int:
        return len(self._known_dims())

    def __iter__(self) -> Iterator[int | None]:
        return iter(self._known_dims())

    @overload
    def __getitem__(self, key: int) -> int | None: ...
    @overload
    def __getitem__(self, key: slice) -> "TensorShape": ...
    def __getitem__(self, key: int | slice) -> "int | TensorShape | None":
        if not isinstance(key, slice):
            return None if self._dims is None else self._dims[key]
        if self._dims is not None:
            return TensorShape(self._dims[key])
        # As TensorFlow does, this trusts that the axes that are asked for exist.
        is_bounded = key.stop is not None and min(key.start or 0, key.stop) >= 0
        return TensorShape(([None] * key.stop)[key] if is_bounded else None)

    def __bool__(self) -> bool:
        return self._dims is not None

    def __eq__(self, other: object) -> bool:
        try:
            return self._dims == TensorShape(other)._dims
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self._dims)

    def __repr__(self) -> str:
        return f"TensorShape({None if self._dims is None else list(self._dims)})"

    def __str__(self) -> str:
        return "<unknown>" if self._dims is None else str(self._dims)


class TensorSpec:
    """A dtype and a shape."""

    __slots__ = ("dtype", "name", "shape")

    def __init__(self, shape: Any, dtype: Any = _dtypes.float32, name: str | None = None) -> None:
        self.shape = TensorShape(shape)
        self.dtype = _dtypes.as_dtype(dtype)
        self.name = name

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> "TensorSpec":
        return cls(tensor.shape, tensor.dtype, name)

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        return self.dtype == spec_or_tensor.dtype and self.shape.is_compatible_with(
            spec_or_tensor.shape
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorSpec):
            return False
        return self.dtype is other.dtype and self.shape == other.shape

    def __hash__(self) -> int:
        return hash((self.dtype, self.shape))

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"


def shape_from_plain(dims: list[int] | None) -> TensorShape:
    shape = TensorShape(None)
    if dims is not None:
        shape._dims = tuple(None if dim < 0 else dim for dim in dims)
    return shape


def shape_to_plain(shape: TensorShape) -> list[int] | None:
    return None if shape._dims is None else [-1 if dim is None else dim for dim in shape._dims]


def from_plain(spec: PlainSpec) -> TensorSpec:
    return TensorSpec(shape_from_plain(spec[1]), _dtypes.by_number(spec[0]))


def to_plain(spec: TensorSpec) -> PlainSpec:
    return spec.dtype._number, shape_to_plain(spec.shape)
