"""Ops that make one string of several."""

from typing import Any

from feedline import _convert, _dtypes
from feedline._composite import broadcast_values
from feedline._ops import apply
from feedline._ragged import rows, spec
from feedline._ragged.tensor import RaggedTensor
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, UnimplementedError


def _strings(op: str, value: Any) -> Tensor:
    return Tensor(apply.alike(op, [value], _dtypes.string)[0])


def join(inputs: Any, separator: Any = "", name: str | None = None) -> Any:
    """Joins tensors of one shape value by value. A scalar goes with any shape."""

    def join_dense(*parts: Any) -> Tensor:
        return apply.op("string_join", separator, *(_strings("string_join", x) for x in parts))

    return broadcast_values(join_dense, list(inputs))


def _join_ragged(ragged: RaggedTensor, axis: Any, keepdims: bool, separator: Any) -> Any:
    if axis is None:
        joined = reduce_join(ragged.values, None, keepdims, separator)
        return joined[None] if keepdims else joined
    listed = axis if isinstance(axis, (list, tuple)) else [axis]
    result: Any = ragged
    for number in sorted(rows.resolve_axis(ragged, a, "reduce_join") for a in listed)[::-1]:
        if not isinstance(result, RaggedTensor):
            result = reduce_join(result, number, keepdims, separator)
        elif number > 1:
            result = result.with_values(reduce_join(result.values, number - 1, keepdims, separator))
        elif number == 1:
            result = apply.op("join_rows", *result._components(), separator)
            result = result[:, None] if keepdims else result
        else:
            raise UnimplementedError("reduce_join: axis=0 of a ragged tensor is not supported")
    return result


def reduce_join(
    inputs: Any,
    axis: Any = None,
    keepdims: bool = False,
    separator: Any = "",
    name: str | None = None,
) -> Any:
    """Joins along the axes, in the order listed; by default all, from the last."""
    if isinstance(inputs, RaggedTensor):
        return _join_ragged(inputs, axis, keepdims, separator)
    axes = () if axis is None else (axis,)
    strings = _strings("reduce_join", inputs)
    return apply.op("reduce_join", strings, separator, *axes, keepdims=int(bool(keepdims)))


def ngrams(
    data: Any,
    ngram_width: Any,
    separator: str = " ",
    pad_values: Any = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Any:
    """Joins each run of `ngram_width` neighbours in a vector, or in each row of a matrix."""
    listed = ngram_width if isinstance(ngram_width, (list, tuple)) else [ngram_width]
    widths = [_convert.to_int(width, "ngrams: ngram_width") for width in listed]
    padding = _convert.to_optional_int(padding_width, "ngrams: padding_width")
    if padding is not None and (pad_values is None or padding < 1):
        raise InvalidArgumentError("ngrams: padding_width must be positive, and needs pad_values")
    if pad_values is not None and padding is None:
        padding = max(widths, default=1) - 1
    left, right = pad_values if isinstance(pad_values, (list, tuple)) else [pad_values or ""] * 2

    def of_rows(words: RaggedTensor) -> RaggedTensor:
        texts = [_strings("ngrams", text) for text in (separator, left, right)]
        keeps = int(bool(preserve_short_sequences))
        attributes = {"widths": widths, "padding": padding, "preserve_short_sequences": keeps}
        return rows.ragged_op(words, "ngrams", *words._components(), *texts, **attributes)

    if isinstance(data, RaggedTensor):
        return of_rows(data)
    dense = _strings("ngrams", data)
    rank = spec.require_rank(dense.shape)
    if rank not in (1, 2):
        raise UnimplementedError(f"ngrams: data must be a vector or a matrix, got {dense.shape}")
    grams = of_rows(RaggedTensor.from_tensor(dense[None] if rank == 1 else dense))
    return grams.values if rank == 1 else grams.to_tensor()
