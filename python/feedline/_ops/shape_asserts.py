"""Checks of ranks and shapes. Those that tracing can decide cost nothing later."""

from typing import Any

from feedline import _dtypes
from feedline._ops import array, math
from feedline._ops.asserts import Assert, failure, require
from feedline._ops.create import cast, convert_to_tensor
from feedline._spec import TensorShape
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError


def _require_rank(x: Any, ranks: Any, message: Any, *, or_more: bool = False) -> None:
    """`ranks` lists the ranks that will do."""
    shape = array.shape(x)
    wanted = array.stack([cast(each, _dtypes.int32) for each in ranks])
    fits = array.size(shape) >= wanted if or_more else array.size(shape) == wanted
    holds = math.reduce_any(fits)
    if wanted._value.is_symbolic:
        expected = "a rank of y or more" if or_more else "a rank in y"
        require(holds, expected, shape, wanted, message=message, summarize=-1, subject="shape")
        return
    expected = f"rank {' or '.join(map(str, wanted.numpy()))}{' or more' if or_more else ''}"
    if not holds._value.is_symbolic and not holds and shape._value.is_symbolic:
        raise InvalidArgumentError(failure(message, expected, f"shape = {x.shape}"))
    require(holds, expected, shape, message=message, summarize=-1, subject="shape")


def assert_rank(x: Any, rank: Any, message: Any = None, name: str | None = None) -> None:
    _require_rank(x, [rank], message)


def assert_rank_at_least(x: Any, rank: Any, message: Any = None, name: str | None = None) -> None:
    _require_rank(x, [rank], message, or_more=True)


def assert_rank_in(x: Any, ranks: Any, message: Any = None, name: str | None = None) -> None:
    _require_rank(x, ranks, message)


def assert_scalar(tensor: Any, message: Any = None, name: str | None = None) -> None:
    _require_rank(tensor, [0], message)


def assert_shapes(
    shapes: Any,
    data: Any = None,
    summarize: Any = None,
    message: Any = None,
    name: str | None = None,
) -> None:
    """Checks pairs of a tensor and a pattern, such as `(boxes, ("N", 4))`.

    In a pattern a number is that size, None or "." is any size, and any other item is one size
    wherever it occurs. A first item of `...` or "*" stands for any leading axes. A scalar counts as
    a vector of one value. `data`, if given, is what an error about a size shows.
    """
    bound: dict[Any, Tensor] = {}
    pairs = shapes.items() if isinstance(shapes, dict) else shapes
    for number, (x, pattern) in enumerate(pairs):
        if pattern is None or (isinstance(pattern, TensorShape) and not pattern):
            continue
        if not hasattr(pattern, "__iter__"):
            raise InvalidArgumentError(f"assert_shapes: a pattern must be a list, got {pattern!r}")
        items = [int(item) if _is_size(item) else item for item in pattern]
        where = f"tensor {number} must match {tuple(items)}"
        context = where if message is None else f"{message}: {where}"
        for axis, item, size in _sizes_to_check(x, items, context):
            wanted = convert_to_tensor(item) if _is_size(item) else bound.setdefault(item, size)
            if wanted is size:
                continue
            if data is not None:
                Assert(size == wanted, data, summarize)
                continue
            expected = f"axis {axis} to have size y" + (
                "" if _is_size(item) else f", as {item} has"
            )
            require(
                size == wanted,
                expected,
                size,
                wanted,
                message=context,
                summarize=None,
                subject="size",
            )


def _is_size(item: Any) -> bool:
    return item.isdigit() if isinstance(item, str) else hasattr(item, "__index__")


def _is_any_prefix(item: Any) -> bool:
    return item is ... or item == "*"


def _sizes_to_check(x: Any, items: list[Any], context: str) -> list[tuple[int, Any, Tensor]]:
    """Checks the rank, and gives each axis that the pattern constrains, its item and its size."""
    if any(map(_is_any_prefix, items[1:])):
        raise InvalidArgumentError(f"assert_shapes: only the first item may be ... in {items}")
    if items and _is_any_prefix(items[0]):
        items = items[1:]
        _require_rank(x, [len(items) if len(items) > 1 else 0], context, or_more=True)
    else:
        items = items or [1]
        _require_rank(x, [len(items)] if len(items) > 1 else [0, 1], context)
    dims = array.concat([[1], array.shape(x)], 0)
    return [
        (axis, item, dims[axis])
        for axis, item in enumerate(items, -len(items))
        if item not in (None, ".")
    ]
