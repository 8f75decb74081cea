"""Sums over groups of rows."""

from typing import Any

from feedline import _dtypes
from feedline._ops import array, math
from feedline._ops.create import cast, convert_to_tensor
from feedline._ops.rearrange import boolean_mask, scatter_nd
from feedline._tensor import Tensor
from feedline.errors import WrongTypeError


def unsorted_segment_sum(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Row i is the sum of the parts of `data` whose id is i. A negative id drops its part."""
    values, ids = convert_to_tensor(data), convert_to_tensor(segment_ids)
    if not ids.dtype.is_integer:
        raise WrongTypeError(f"segment_ids must be integers, got {ids.dtype.name}")
    depth = array.rank(ids) if ids.shape.rank is None else ids.shape.rank
    shape = array.concat([[cast(num_segments, _dtypes.int32)], array.shape(values)[depth:]], 0)
    kept = ids >= 0
    return scatter_nd(boolean_mask(ids, kept)[:, None], boolean_mask(values, kept), shape)


def segment_sum(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """The same for a vector of ids, with rows up to the greatest. They need not be sorted."""
    ids = array.ensure_shape(segment_ids, [None])
    return unsorted_segment_sum(data, ids, math.maximum(math.reduce_max(ids), -1) + 1)
