"""Regular patterns of values, composed of other ops."""

from typing import Any

from feedline import _convert, _dtypes
from feedline._ops import apply, array, create, math
from feedline._ops.rearrange import broadcast_to
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError


def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: Any = _dtypes.bool, name: str | None = None
) -> Tensor:
    """A new last axis that is true at its first `lengths` places."""
    tensor = create.convert_to_tensor(lengths)
    width = math.maximum(math.reduce_max(tensor), 0) if maxlen is None else maxlen
    places = create.range(width, dtype=create.convert_to_tensor(width).dtype)
    return create.cast(places < create.cast(array.expand_dims(tensor, -1), places.dtype), dtype)


def meshgrid(*args: Any, indexing: str = "xy", name: str = "meshgrid") -> list[Tensor]:
    """Each vector, spread over a grid with an axis for each. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise InvalidArgumentError(f"meshgrid: indexing must be xy or ij, got {indexing!r}")
    axes = list(range(len(args)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    lines = [
        array.reshape(vector, [-1 if axis == own else 1 for axis in range(len(args))])
        for vector, own in zip(args, axes, strict=True)
    ]
    shape = [array.size(lines[axis]) for axis in axes]
    return [broadcast_to(line, shape) for line in lines]


def linspace(start: Any, stop: Any, num: Any, name: str | None = None, axis: Any = 0) -> Tensor:
    """`num` evenly spaced values from `start` to exactly `stop`, along a new axis."""
    number = _convert.to_int(axis, "linspace: axis")
    if not (count := create.convert_to_tensor(num)).dtype.is_integer:
        raise WrongTypeError(f"linspace: num must be an integer, got {count.dtype.name}")
    # Dividing makes floats of integers.
    first, last = (Tensor(end) / 1 for end in apply.alike("linspace", [start, stop]))
    shape = array.shape(last - first)
    first, last = (array.expand_dims(broadcast_to(end, shape), number) for end in (first, last))
    rank = array.rank(first)
    along_axis = array.select(create.range(rank) == number % rank, -1, 1)
    places = array.reshape(create.range(count), array.ensure_shape(along_axis, [first.ndim]))
    steps = math.maximum(count - 1, 1)
    step = (last - first) / create.cast(steps, first.dtype)
    inner = array.select(places == 0, first, first + step * create.cast(places, first.dtype))
    return array.select(places == steps, last, inner)


def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = _dtypes.float32,
    name: str | None = None,
) -> Tensor:
    columns = num_rows if num_columns is None else num_columns
    matrix = create.one_hot(create.range(num_rows), columns, dtype=dtype)
    if batch_shape is None:
        return matrix
    leading = create.cast(batch_shape, _dtypes.int32)
    return broadcast_to(matrix, array.concat([leading, array.shape(matrix)], 0))
