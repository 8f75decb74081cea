"""Sparse tensors."""

from collections.abc import Sequence
from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._composite import Composite, CompositeSpec
from feedline._missing import refuse_name
from feedline._ops import apply, create
from feedline._spec import TensorShape, TensorSpec
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError


def _component(value: Any, what: str, rank: int, dtype: _dtypes.DType | None = None) -> Tensor:
    tensor = Tensor(_convert.to_value(value, dtype))
    if dtype is not None and tensor.dtype is not dtype:
        raise WrongTypeError(f"SparseTensor: {what} must be {dtype.name}, got {tensor.dtype.name}")
    if tensor.ndim not in (None, rank):
        raise InvalidArgumentError(
            f"SparseTensor: {what} must have rank {rank}, got shape {tensor.shape}"
        )
    return tensor


def _known_shape(given: Any, dense_shape: Tensor) -> TensorShape:
    if not dense_shape._value.is_symbolic:
        return TensorShape(dense_shape.numpy())
    if isinstance(given, (list, tuple)):
        return TensorShape([None if isinstance(dim, Tensor) else dim for dim in given])
    rank = dense_shape.shape[0]
    return TensorShape(None if rank is None else [None] * rank)


class SparseTensor(Composite):
    """A tensor of shape `dense_shape` that has `values[i]` at `indices[i]`, and nothing elsewhere.

    Few ops take one: use `sparse.to_dense`, or work on its `values`.
    """

    __slots__ = ("_dense_shape", "_indices", "_shape", "_values")

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        self._indices = _component(indices, "indices", 2, _dtypes.int64)
        self._values = _component(values, "values", 1)
        self._dense_shape = _component(dense_shape, "dense_shape", 1, _dtypes.int64)
        self._shape = _known_shape(dense_shape, self._dense_shape)
        needed = TensorShape([self._values.shape[0], self._shape.rank])
        if not needed.is_compatible_with(self._indices.shape):
            raise InvalidArgumentError(
                f"SparseTensor: indices must have shape {needed}, got {self._indices.shape}"
            )

    @property
    def indices(self) -> Tensor:
        return self._indices

    @property
    def values(self) -> Tensor:
        return self._values

    @property
    def dense_shape(self) -> Tensor:
        return self._dense_shape

    @property
    def dtype(self) -> _dtypes.DType:
        return self._values.dtype

    @property
    def shape(self) -> TensorShape:
        return self._shape

    def get_shape(self) -> TensorShape:
        return self._shape

    def with_values(self, new_values: Any) -> "SparseTensor":
        """The same places with other values."""
        result = SparseTensor(self._indices, new_values, self._dense_shape)
        result._shape = self._shape
        return result

    def __repr__(self) -> str:
        return (
            f"SparseTensor(indices={self._indices!r}, values={self._values!r}, "
            f"dense_shape={self._dense_shape!r})"
        )

    def __getattr__(self, name: str) -> Any:
        refuse_name("SparseTensor", name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Every op converts its arguments through this, and so refuses a sparse one."""
        raise WrongTypeError("a SparseTensor cannot be used here; sparse.to_dense makes a tensor")

    def _spec(self) -> "SparseTensorSpec":
        return SparseTensorSpec(self._shape, self.dtype)

    def _components(self) -> tuple[Tensor, ...]:
        return self._indices, self._values, self._dense_shape

    def _boxed(self) -> Tensor:
        return apply.op("box_sparse", *self._components())

    def _boxed_rows(self) -> Tensor:
        boxes = apply.op("box_sparse_rows", *self._components())
        boxes.set_shape(self._shape[:1])
        return boxes

    def _numpy(self) -> Any:
        return to_dense(self, validate_indices=False).numpy()


class SparseTensorSpec(CompositeSpec):
    """The dtype and dense shape of a SparseTensor."""

    __slots__ = ()

    def __init__(self, shape: Any = None, dtype: Any = _dtypes.float32) -> None:
        self.shape = TensorShape(shape)
        self.dtype = _dtypes.as_dtype(dtype)

    def _component_specs(self) -> tuple[TensorSpec, ...]:
        return (
            TensorSpec([None, self.shape.rank], _dtypes.int64),
            TensorSpec([None], self.dtype),
            TensorSpec([self.shape.rank], _dtypes.int64),
        )

    def _from_components(self, components: Sequence[Tensor]) -> SparseTensor:
        # The engine has checked them, and this runs for every element that Python receives.
        value = object.__new__(SparseTensor)
        value._indices, value._values, value._dense_shape = components
        dense_shape = value._dense_shape._value
        value._shape = (
            self.shape if dense_shape.is_symbolic else TensorShape(dense_shape.array().tolist())
        )
        return value

    def _unboxed(self, boxes: Tensor) -> SparseTensor:
        values = _core.apply(
            "unbox_sparse", [boxes._value], dtype=self.dtype._number, rank=self.shape.rank
        )
        return self._from_components([Tensor(value) for value in values])

    def _with_shape(self, shape: Any) -> "SparseTensorSpec":
        return SparseTensorSpec(shape, self.dtype)


def to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    """The tensor that has `default_value`, or zero, wherever the sparse one has nothing.

    With `validate_indices`, they must be in row-major order with no repeats.
    """
    if not isinstance(sp_input, SparseTensor):
        raise WrongTypeError(f"to_dense: expected a SparseTensor, got {type(sp_input).__name__}")
    if default_value is None:
        default_value = create.zeros([], sp_input.dtype)
    default = apply.alike("to_dense", [default_value], sp_input.dtype)[0]
    dense = apply.op(
        "sparse_to_dense", *sp_input._components(), default, ordered=int(bool(validate_indices))
    )
    if dense._value.is_symbolic and dense.shape != sp_input.shape:
        dense.set_shape(sp_input.shape)
    return dense
