"""`Dataset.ragged_batch`."""

from typing import TYPE_CHECKING, Any

from feedline import _dtypes
from feedline._ragged.spec import RaggedTensorSpec, refuse_second_dimension
from feedline._spec import TensorSpec
from feedline._structure import ELEMENTS

if TYPE_CHECKING:
    from feedline._dataset import Dataset


def _row_model(spec: Any, row_splits_dtype: Any) -> Any:
    if not isinstance(spec, TensorSpec):
        return spec
    if spec.shape.rank is None or spec.shape.is_fully_defined():
        return ...
    if not spec.shape[1:].is_fully_defined():
        refuse_second_dimension(
            f"ragged_batch: shape {spec.shape}",
            "use padded_batch, or ensure_shape if only the first dimension varies",
        )
    return RaggedTensorSpec(spec.shape, spec.dtype, 0, row_splits_dtype)


def ragged_batch(
    self: "Dataset",
    batch_size: Any,
    drop_remainder: Any = False,
    row_splits_dtype: Any = _dtypes.int64,
    name: str | None = None,
) -> "Dataset":
    """As `batch`, but a component whose first dimension is unknown becomes a RaggedTensor."""
    specs = ELEMENTS.flatten(self.element_spec)
    model = ELEMENTS.pack(self._model, [_row_model(spec, row_splits_dtype) for spec in specs])
    return self._then(self._plan, model).batch(batch_size, drop_remainder)
