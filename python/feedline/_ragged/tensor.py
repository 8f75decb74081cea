"""The RaggedTensor class."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from feedline import _dtypes
from feedline._composite import Composite
from feedline._dtypes import DType
from feedline._missing import refuse_name
from feedline._ops import apply
from feedline._ops.create import cast, convert_to_tensor, zeros
from feedline._sparse import SparseTensor
from feedline._spec import TensorShape
from feedline._tensor import Tensor
from feedline.errors import WrongTypeError


def _flat(values: Any) -> Tensor:
    if isinstance(values, RaggedTensor):
        _specs.refuse_second_dimension("a ragged tensor of ragged values", "use to_tensor on them")
    return convert_to_tensor(values)


class RaggedTensor(Composite):
    """Rows of different lengths: row i is `values[row_splits[i]:row_splits[i + 1]]`.

    Partitions are checked whatever `validate` says.
    """

    __slots__ = ("_splits", "_splits_dtype", "_values")
    __array_priority__ = 200
    ragged_rank = 1

    _values: Tensor
    _splits: Tensor  # Always int64.
    _splits_dtype: DType  # What the user sees them as.

    def __init__(self) -> None:
        raise TypeError("make a RaggedTensor with ragged.constant, from_row_splits or the like")

    @staticmethod
    def _of(values: Tensor, splits: Tensor, dtype: DType) -> "RaggedTensor":
        """Of parts that are known to fit."""
        ragged = object.__new__(RaggedTensor)
        ragged._values, ragged._splits, ragged._splits_dtype = values, splits, dtype
        return ragged

    @staticmethod
    def _partitioned(op: str, values: Any, partition: Any, *more: Any) -> "RaggedTensor":
        flat = _flat(values)
        is_typed = hasattr(partition, "dtype")
        rows = convert_to_tensor(partition, dtype_hint=None if is_typed else _dtypes.int64)
        dtype = _specs.splits_dtype(rows.dtype)
        return RaggedTensor._of(flat, apply.op(op, flat, cast(rows, _dtypes.int64), *more), dtype)

    @classmethod
    def from_row_splits(
        cls, values: Any, row_splits: Any, name: str | None = None, validate: bool = True
    ) -> "RaggedTensor":
        return cls._partitioned("from_row_splits", values, row_splits)

    @classmethod
    def from_row_lengths(
        cls, values: Any, row_lengths: Any, name: str | None = None, validate: bool = True
    ) -> "RaggedTensor":
        return cls._partitioned("from_row_lengths", values, row_lengths)

    @classmethod
    def from_value_rowids(
        cls,
        values: Any,
        value_rowids: Any,
        nrows: Any = None,
        name: str | None = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        more = () if nrows is None else (nrows,)
        return cls._partitioned("from_value_rowids", values, value_rowids, *more)

    @classmethod
    def from_tensor(
        cls,
        tensor: Any,
        lengths: Any = None,
        padding: Any = None,
        ragged_rank: int = 1,
        name: str | None = None,
        row_splits_dtype: Any = _dtypes.int64,
    ) -> "RaggedTensor":
        """The rows of a tensor, cut to `lengths`, or without the `padding` at their ends."""
        if ragged_rank != 1:
            _specs.refuse_second_dimension(f"from_tensor: ragged_rank {ragged_rank}", "give 1")
        dtype = _specs.splits_dtype(row_splits_dtype)
        return _build.from_tensor(convert_to_tensor(tensor), lengths, padding, dtype)

    @property
    def values(self) -> Tensor:
        return self._values

    flat_values = values

    @property
    def row_splits(self) -> Tensor:
        return cast(self._splits, self._splits_dtype)

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def shape(self) -> TensorShape:
        splits = self._splits.shape[0]
        return TensorShape([None if splits is None else splits - 1, None]) + self._values.shape[1:]

    def get_shape(self) -> TensorShape:
        return self.shape

    def nrows(self, out_type: Any = None, name: str | None = None) -> Tensor:
        dtype = self._splits_dtype if out_type is None else out_type
        return cast(apply.op("size", self._splits, dtype=_dtypes.int64._number) - 1, dtype)

    def row_starts(self, name: str | None = None) -> Tensor:
        return self.row_splits[:-1]

    def row_limits(self, name: str | None = None) -> Tensor:
        return self.row_splits[1:]

    def row_lengths(self, axis: int = 1, name: str | None = None) -> Any:
        axis = _rows.resolve_axis(self, axis, "row_lengths")
        if axis < 2:
            return self.nrows() if axis == 0 else self.row_limits() - self.row_starts()
        dims = apply.op("shape", self._values, dtype=self._splits_dtype._number)
        return self.with_values(apply.op("fill", dims[: axis - 1], dims[axis - 1]))

    def value_rowids(self, name: str | None = None) -> Tensor:
        items = zeros(apply.op("shape", self._values)[:1], _dtypes.bool)
        return cast(apply.op("ragged_indices", items, self._splits)[:, 0], self._splits_dtype)

    def bounding_shape(
        self, axis: Any = None, name: str | None = None, out_type: Any = None
    ) -> Tensor:
        dims = apply.op("bounding_shape", self._values, self._splits)
        if axis is not None:
            dims = apply.op("gather", dims, axis) if isinstance(axis, (list, tuple)) else dims[axis]
        return cast(dims, self._splits_dtype if out_type is None else out_type)

    def with_values(self, new_values: Any) -> "RaggedTensor":
        """The same rows with other values."""
        values = _flat(new_values)
        splits = apply.op("from_row_splits", values, self._splits)
        return RaggedTensor._of(values, splits, self._splits_dtype)

    with_flat_values = with_values

    def with_row_splits_dtype(self, dtype: Any) -> "RaggedTensor":
        return RaggedTensor._of(self._values, self._splits, _specs.splits_dtype(dtype))

    def to_tensor(
        self, default_value: Any = None, name: str | None = None, shape: Any = None
    ) -> Tensor:
        """Pads the rows to the longest, or cuts and pads each axis to `shape`."""
        default = zeros([], self.dtype) if default_value is None else default_value
        inputs = [*self._components(), *apply.alike("to_tensor", [default], self.dtype)]
        if isinstance(shape, TensorShape):
            shape = None if shape.rank is None else shape.as_list()
        if isinstance(shape, (list, tuple)):
            shape = [cast(-1 if dim is None else dim, _dtypes.int64) for dim in shape]
        return apply.op("ragged_to_tensor", *inputs, *(() if shape is None else [shape]))

    def to_sparse(self, name: str | None = None) -> SparseTensor:
        return SparseTensor(
            apply.op("ragged_indices", *self._components()),
            apply.op("reshape", self._values, [-1]),
            self.bounding_shape(out_type=_dtypes.int64),
        )

    def to_list(self) -> list[Any]:
        values = self._values.numpy().tolist()
        return [values[start:stop] for start, stop in pairwise(self._splits.numpy().tolist())]

    def numpy(self) -> Any:
        """An array of objects, which are the rows; or a plain one, if they are of one length."""
        values, splits = self._values.numpy(), self._splits.numpy()
        lengths = np.diff(splits)
        longest = lengths.max(initial=0)
        if (lengths == longest).all():
            return values.reshape(len(lengths), longest, *values.shape[1:])
        rows = np.empty(len(lengths), object)
        for index, (start, stop) in enumerate(pairwise(splits.tolist())):
            rows[index] = values[start:stop]
        return rows

    def __getitem__(self, key: Any) -> Any:
        return _rows.subscript(self, key)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self._splits) - 1))

    def __bool__(self) -> bool:
        raise WrongTypeError("a RaggedTensor has no truth value")

    def __repr__(self) -> str:
        if self._values._value.is_symbolic or self._splits._value.is_symbolic:
            return f"RaggedTensor(values={self._values!r}, row_splits={self._splits!r})"
        if (self._values.shape.num_elements() or 0) > np.get_printoptions()["threshold"]:
            return f"<feedline.RaggedTensor {self.numpy()!r}>"
        return f"<feedline.RaggedTensor {self.to_list()}>"

    def __getattr__(self, name: str) -> Any:
        refuse_name("RaggedTensor", name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Every op converts its arguments through this, and so refuses a ragged one."""
        raise WrongTypeError(
            "a RaggedTensor cannot be used here; use its to_tensor(), values or bounding_shape()"
        )

    # A tensor's operators do nothing but hand their operands to an op, which takes ragged ones.
    __hash__: Any = None
    __eq__: Any = Tensor.__eq__
    __ne__: Any = Tensor.__ne__
    __lt__, __le__, __gt__, __ge__ = Tensor.__lt__, Tensor.__le__, Tensor.__gt__, Tensor.__ge__
    __neg__, __abs__, __invert__ = Tensor.__neg__, Tensor.__abs__, Tensor.__invert__
    __add__, __radd__ = Tensor.__add__, Tensor.__radd__
    __sub__, __rsub__ = Tensor.__sub__, Tensor.__rsub__
    __mul__, __rmul__ = Tensor.__mul__, Tensor.__rmul__
    __truediv__, __rtruediv__ = Tensor.__truediv__, Tensor.__rtruediv__
    __floordiv__, __rfloordiv__ = Tensor.__floordiv__, Tensor.__rfloordiv__
    __mod__, __rmod__ = Tensor.__mod__, Tensor.__rmod__
    __pow__, __rpow__ = Tensor.__pow__, Tensor.__rpow__
    __and__ = __rand__ = Tensor.__and__
    __or__ = __ror__ = Tensor.__or__
    __xor__ = __rxor__ = Tensor.__xor__

    def _broadcast(self, function: Callable[..., Tensor], operands: Sequence[Any]) -> Any:
        return _values.broadcast(function, operands)

    def _spec(self) -> "_specs.RaggedTensorSpec":
        return _specs.RaggedTensorSpec(self.shape, self.dtype, 1, self._splits_dtype)

    def _components(self) -> tuple[Tensor, ...]:
        return self._values, self._splits

    def _boxed(self) -> Tensor:
        _specs.refuse_second_dimension(
            "batching ragged tensors", "use to_tensor and padded_batch, or unbatch first"
        )

    def _boxed_rows(self) -> Tensor:
        _specs.require_rank(self.shape)
        return apply.op("box_ragged_rows", *self._components())

    def _numpy(self) -> Any:
        return self.numpy()


# These modules need the class, and its methods need them.
from feedline._ragged import build as _build  # noqa: E402
from feedline._ragged import rows as _rows  # noqa: E402
from feedline._ragged import spec as _specs  # noqa: E402
from feedline._ragged import values as _values  # noqa: E402
