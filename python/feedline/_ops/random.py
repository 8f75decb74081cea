"""Ops that draw."""

from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._functions import context
from feedline._ops import apply
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError


def set_seed(seed: int | None) -> None:
    """Seeds the datasets that are built, and the draws that are made outside any, from now on."""
    _core.set_seed(_convert.to_optional_int(seed, "set_seed: seed"))


def _draw(op: str, shape: Any, parameters: list[Any], dtype: Any, seed: Any) -> Tensor:
    wanted = _dtypes.as_dtype(dtype)
    values = apply.alike(op, parameters, wanted)
    if (found := _dtypes.by_number(values[0].dtype)) is not wanted:
        raise WrongTypeError(f"{op}: dtype is {wanted.name}, but an argument is {found.name}")
    context.local.draws += 1
    dims = apply.per_axis(op, shape)
    return apply.op(op, dims, *values, seed=_convert.to_optional_int(seed, f"{op}: seed"))


def uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws from [minval, maxval). In a dataset, ops with one `seed` draw alike for an element."""
    if maxval is None and _dtypes.as_dtype(dtype).is_integer:
        raise InvalidArgumentError("random_uniform: integers need a maxval")
    return _draw("random_uniform", shape, [minval, 1 if maxval is None else maxval], dtype, seed)


def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws from a normal distribution. `seed` is as for `uniform`."""
    return _draw("random_normal", shape, [mean, stddev], dtype, seed)
