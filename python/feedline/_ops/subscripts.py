"""`tensor[...]`."""

from typing import Any

from feedline import _convert, _dtypes, _tensor
from feedline._ops import apply
from feedline.errors import InvalidArgumentError


def subscript(tensor: "_tensor.Tensor", key: Any) -> "_tensor.Tensor":
    if isinstance(key, bool) or getattr(key, "dtype", None) == _dtypes.bool:
        return _masked(tensor, _tensor.Tensor(_convert.to_value(key)))
    # src/expr/ops/slice.cc defines the pattern.
    pattern = ""
    scalars: list[Any] = []
    for item in key if isinstance(key, (tuple, list)) else (key,):
        if item is None or item is Ellipsis:
            pattern += "n" if item is None else "e"
        elif isinstance(item, slice):
            parts = (item.start, item.stop, item.step)
            pattern += str(sum(1 << bit for bit, part in enumerate(parts) if part is not None))
            scalars += [part for part in parts if part is not None]
        else:
            pattern += "i"
            scalars.append(item)
    return apply.op("index", tensor, *scalars, pattern=pattern)


def _masked(tensor: "_tensor.Tensor", mask: "_tensor.Tensor") -> "_tensor.Tensor":
    rank = mask.ndim
    if not rank:
        raise InvalidArgumentError(f"a mask needs a known rank of 1 or more, got {mask.shape}")
    tensor.shape[:rank].assert_is_compatible_with(mask.shape)
    dims = apply.op("shape", tensor)
    # This checks the size where tracing cannot.
    mask = apply.op("reshape", mask, dims[:rank])
    rows = apply.op("size", mask)
    flat = apply.op("reshape", tensor, apply.op("concat", [rows], dims[rank:], axis=0))
    kept = apply.op("argwhere", apply.op("reshape", mask, [-1]))[:, 0]
    return apply.op("gather", flat, kept)
