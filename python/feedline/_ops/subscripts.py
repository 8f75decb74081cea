"""`tensor[...]`."""

from typing import Any

from feedline import _dtypes, _tensor
from feedline._ops import apply


def subscript(tensor: "_tensor.Tensor", key: Any) -> "_tensor.Tensor":
    if isinstance(key, bool) or getattr(key, "dtype", None) == _dtypes.bool:
        return apply.op("boolean_mask", tensor, key, axis=0)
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
