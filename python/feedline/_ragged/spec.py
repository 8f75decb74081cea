"""What is known of a ragged tensor, and how stages stack and split one."""

from collections.abc import Sequence
from typing import Any, NoReturn

from feedline import _core, _dtypes
from feedline._composite import Composite, CompositeSpec
from feedline._missing import refuse_arguments
from feedline._ops import apply
from feedline._ragged import tensor as _tensor
from feedline._spec import TensorShape, TensorSpec, shape_to_plain
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, UnimplementedError, WrongTypeError


def refuse_second_dimension(what: str, advice: str) -> NoReturn:
    raise UnimplementedError(
        f"{what} needs more than one ragged dimension, and Feedline offers one: {advice}"
    )


def splits_dtype(dtype: Any) -> _dtypes.DType:
    found = _dtypes.as_dtype(dtype)
    if found not in (_dtypes.int32, _dtypes.int64):
        raise WrongTypeError(f"row partitions must be int32 or int64, got {found.name}")
    return found


def require_rank(shape: TensorShape) -> int:
    if shape.rank is None:
        raise InvalidArgumentError(
            "this use of a ragged tensor needs the rank of its values; ensure_shape can give it"
        )
    return shape.rank


class RaggedTensorSpec(CompositeSpec):
    """The dtype and shape of a RaggedTensor.

    With `ragged_rank=0` it is that of a row: a plain tensor, of which `batch` makes a ragged one.
    """

    __slots__ = ("ragged_rank", "row_splits_dtype")

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = _dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: Any = _dtypes.int64,
        flat_values_spec: Any = None,
    ) -> None:
        refuse_arguments("RaggedTensorSpec", flat_values_spec=flat_values_spec)
        self.shape = TensorShape(shape)
        self.dtype = _dtypes.as_dtype(dtype)
        self.row_splits_dtype = splits_dtype(row_splits_dtype)
        rank = self.shape.rank
        if ragged_rank is None:
            if rank is None:
                raise InvalidArgumentError("RaggedTensorSpec: give a shape or a ragged_rank")
            ragged_rank = rank - 1
        if ragged_rank < 0 or (rank is not None and ragged_rank >= rank):
            raise InvalidArgumentError(
                f"RaggedTensorSpec: shape {self.shape} cannot have ragged_rank {ragged_rank}"
            )
        if ragged_rank > 1:
            refuse_second_dimension(
                f"RaggedTensorSpec: ragged_rank {ragged_rank}",
                "give ragged_rank=1 if the inner dimensions are uniform",
            )
        self.ragged_rank: int = ragged_rank

    @classmethod
    def from_value(cls, value: "_tensor.RaggedTensor") -> "RaggedTensorSpec":
        return value._spec()

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        if isinstance(spec_or_value, (Tensor, TensorSpec)):
            return self.ragged_rank == 0 and self._component_specs()[0].is_compatible_with(
                spec_or_value
            )
        is_value = isinstance(spec_or_value, Composite)
        other: Any = spec_or_value._spec() if is_value else spec_or_value
        return super().is_compatible_with(other) and self._rows() == other._rows()

    def __eq__(self, other: Any) -> bool:
        return super().__eq__(other) and self._rows() == other._rows()

    __hash__ = CompositeSpec.__hash__

    def __repr__(self) -> str:
        return (
            f"RaggedTensorSpec({self.shape!r}, {self.dtype!r}, {self.ragged_rank}, "
            f"{self.row_splits_dtype!r})"
        )

    def _rows(self) -> tuple[int, _dtypes.DType]:
        return self.ragged_rank, self.row_splits_dtype

    def _component_specs(self) -> tuple[TensorSpec, ...]:
        if self.ragged_rank == 0:
            return (TensorSpec(self.shape, self.dtype),)
        rows = self.shape[0]
        return (
            TensorSpec(TensorShape([None]) + self.shape[2:], self.dtype),
            TensorSpec([None if rows is None else rows + 1], _dtypes.int64),
        )

    def _from_components(self, components: Sequence[Tensor]) -> Any:
        if self.ragged_rank == 0:
            return components[0]
        return _tensor.RaggedTensor._of(components[0], components[1], self.row_splits_dtype)

    def _for_boxing(self, value: Any) -> Composite:
        return RaggedRow(value, self.row_splits_dtype) if self.ragged_rank == 0 else value

    def _numpy_from_components(self, components: Sequence[Tensor]) -> Any:
        return self._from_components(components).numpy()

    def _components_of(self, value: Any) -> tuple[Any, ...] | str:
        return (value,) if self.ragged_rank == 0 else super()._components_of(value)

    def _unboxed(self, boxes: Tensor) -> Composite:
        item = shape_to_plain(self.shape[self.ragged_rank + 1 :])
        parts = _core.apply("unbox_ragged", [boxes._value], dtype=self.dtype._number, item=item)
        return self._for_boxing(self._from_components([Tensor(part) for part in parts]))

    def _with_shape(self, shape: Any) -> "RaggedTensorSpec":
        """A dimension more or fewer is a ragged one."""
        new, old = TensorShape(shape).rank, self.shape.rank
        gained = 0 if new is None or old is None else new - old
        return RaggedTensorSpec(shape, self.dtype, self.ragged_rank + gained, self.row_splits_dtype)


class RaggedRow(Composite):
    """A tensor whose spec has `ragged_rank=0`, on its way into or out of a box."""

    __slots__ = ("_dtype", "_row")

    def __init__(self, row: Tensor, row_splits_dtype: _dtypes.DType) -> None:
        self._row, self._dtype = row, row_splits_dtype

    def _spec(self) -> RaggedTensorSpec:
        return RaggedTensorSpec(self._row.shape, self._row.dtype, 0, self._dtype)

    def _components(self) -> tuple[Tensor, ...]:
        return (self._row,)

    def _boxed(self) -> Tensor:
        require_rank(self._row.shape)
        return apply.op("box_ragged_row", self._row)

    def _boxed_rows(self) -> Tensor:
        raise InvalidArgumentError(
            "the rows of a ragged tensor cannot be split again as they are; "
            "map(lambda row: row) makes plain tensors of them"
        )

    def _numpy(self) -> Any:
        return self._row.numpy()
