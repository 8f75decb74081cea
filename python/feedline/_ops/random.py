"""Ops that draw. A stateless one depends on nothing but its arguments, its seed among them."""

from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._missing import refuse_arguments
from feedline._ops import apply
from feedline._ops.array import stack
from feedline._ops.create import cast, convert_to_tensor
from feedline._ops.seed import Seed
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError


def set_seed(seed: int | None) -> None:
    """Seeds the datasets that are built, and the draws that are made outside any, from now on."""
    _core.set_seed(_convert.to_optional_int(seed, "set_seed: seed"))


def _pair(function: str, seed: Any, alg: Any = "auto_select") -> Seed:
    refuse_arguments(function, alg=None if alg in ("auto_select", "philox", None) else alg)
    return Seed(seed, stateless=True)


def _parameters(op: str, parameters: list[Any], dtype: Any) -> list[_core.Value]:
    wanted = _dtypes.as_dtype(dtype)
    values = apply.alike(op, parameters, wanted)
    for value in values:
        if (found := _dtypes.by_number(value.dtype)) is not wanted:
            raise WrongTypeError(f"{op}: dtype is {wanted.name}, but an argument is {found.name}")
    return values


def _draw(op: str, shape: Any, parameters: list[Any], dtype: Any, seed: Seed) -> Tensor:
    return seed.draw(op, shape, *_parameters(op, parameters, dtype))[0]


def _uniform(shape: Any, minval: Any, maxval: Any, dtype: Any, seed: Seed) -> Tensor:
    if maxval is None and _dtypes.as_dtype(dtype).is_integer:
        raise InvalidArgumentError("random_uniform: integers need a maxval")
    return _draw("random_uniform", shape, [minval, 1 if maxval is None else maxval], dtype, seed)


def _bits(shape: Any, dtype: Any, seed: Seed) -> Tensor:
    return seed.draw("random_bits", shape, dtype=_dtypes.as_dtype(dtype)._number)[0]


def _gamma(shape: Any, alpha: Any, beta: Any, dtype: Any, seed: Seed, appended: bool) -> Tensor:
    parameters = _parameters("random_gamma", [alpha, 1 if beta is None else beta], dtype)
    number = parameters[0].dtype
    return seed.draw("random_gamma", shape, *parameters, dtype=number, appended=int(appended))[0]


def _poisson(shape: Any, lam: Any, dtype: Any, seed: Seed, appended: bool) -> Tensor:
    mean, number = _convert.to_value(lam, _dtypes.float64), _dtypes.as_dtype(dtype)._number
    return seed.draw("random_poisson", shape, mean, dtype=number, appended=int(appended))[0]


def _categorical(logits: Any, num_samples: Any, dtype: Any, seed: Seed) -> Tensor:
    wanted = _dtypes.int64 if dtype is None else _dtypes.as_dtype(dtype)
    if wanted not in (_dtypes.int32, _dtypes.int64):
        raise WrongTypeError(f"random_categorical: dtype must be int32 or int64, got {wanted.name}")
    return cast(seed.draw("random_categorical", convert_to_tensor(logits), num_samples)[0], wanted)


def uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws from [minval, maxval). In a dataset, ops with one `seed` draw alike for an element."""
    return _uniform(shape, minval, maxval, dtype, Seed(seed))


def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws from a normal distribution. `seed` is as for `uniform`."""
    return _draw("random_normal", shape, [mean, stddev], dtype, Seed(seed))


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """As `normal`, but a value more than two deviations from the mean is drawn again."""
    return _draw("random_truncated_normal", shape, [mean, stddev], dtype, Seed(seed))


def gamma(
    shape: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws `shape` values for each pair of `alpha` and the rate `beta`, whose axes come last.

    No value is 0, so `a / (a + b)` of two draws is a beta draw that is never NaN.
    """
    return _gamma(shape, alpha, beta, dtype, Seed(seed), appended=True)


def poisson(
    shape: Any,
    lam: Any,
    dtype: Any = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws `shape` counts for each mean in `lam`, whose axes come last."""
    return _poisson(shape, lam, dtype, Seed(seed), appended=True)


def categorical(
    logits: Any,
    num_samples: Any,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws classes for each row of log-probabilities, which need not be normalised."""
    return _categorical(logits, num_samples, dtype, Seed(seed))


def shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows in a random order. With one `seed`, tensors of one length are shuffled alike."""
    return Seed(seed).draw("random_shuffle", convert_to_tensor(value))[0]


def stateless_uniform(
    shape: Any,
    seed: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = _dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """With both bounds None, integers cover their dtype's whole range."""
    pair = _pair("stateless_uniform", seed, alg)
    if minval is None and maxval is None:
        return _bits(shape, dtype, pair)
    return _uniform(shape, minval, maxval, dtype, pair)


def stateless_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = _dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    pair = _pair("stateless_normal", seed, alg)
    return _draw("random_normal", shape, [mean, stddev], dtype, pair)


def stateless_truncated_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = _dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    pair = _pair("stateless_truncated_normal", seed, alg)
    return _draw("random_truncated_normal", shape, [mean, stddev], dtype, pair)


def stateless_parameterized_truncated_normal(
    shape: Any,
    seed: Any,
    means: Any = 0.0,
    stddevs: Any = 1.0,
    minvals: Any = -2.0,
    maxvals: Any = 2.0,
    name: str | None = None,
) -> Tensor:
    """Normal draws between `minvals` and `maxvals`. The parameters broadcast to `shape`."""
    op = "random_bounded_normal"
    given = [means, stddevs, minvals, maxvals]
    dtype = _dtypes.by_number(apply.alike(op, given)[0].dtype)
    parameters = _parameters(op, given, dtype)
    return Seed(seed, stateless=True).draw(op, shape, *parameters, dtype=parameters[0].dtype)[0]


def stateless_gamma(
    shape: Any,
    seed: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = _dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Unlike in `gamma`, `shape` is the whole result's, and the parameters broadcast to it."""
    return _gamma(shape, alpha, beta, dtype, Seed(seed, stateless=True), appended=False)


def stateless_binomial(
    shape: Any,
    seed: Any,
    counts: Any,
    probs: Any,
    output_dtype: Any = _dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """The successes in `counts` trials. The parameters broadcast to `shape`."""
    parameters = [_convert.to_value(each, _dtypes.float64) for each in (counts, probs)]
    number = _dtypes.as_dtype(output_dtype)._number
    return Seed(seed, stateless=True).draw("random_binomial", shape, *parameters, dtype=number)[0]


def stateless_poisson(
    shape: Any, seed: Any, lam: Any, dtype: Any = _dtypes.int32, name: str | None = None
) -> Tensor:
    """Unlike in `poisson`, `shape` is the whole result's, and `lam` broadcasts to it."""
    return _poisson(shape, lam, dtype, Seed(seed, stateless=True), appended=False)


def stateless_categorical(
    logits: Any, num_samples: Any, seed: Any, dtype: Any = _dtypes.int64, name: str | None = None
) -> Tensor:
    return _categorical(logits, num_samples, dtype, Seed(seed, stateless=True))


def stateless_shuffle(
    value: Any, seed: Any, alg: Any = "auto_select", name: str | None = None
) -> Tensor:
    pair = _pair("stateless_shuffle", seed, alg)
    return pair.draw("random_shuffle", convert_to_tensor(value))[0]


def split(seed: Any, num: Any = 2, alg: Any = "auto_select") -> Tensor:
    """`num` new seeds, one in each row."""
    given = convert_to_tensor(seed)
    return _bits([num, 2], given.dtype, _pair("split", given, alg))


def fold_in(seed: Any, data: Any, alg: Any = "auto_select") -> Tensor:
    """A new seed for each integer `data`, such as an element's index. It has that one's dtype."""
    number = convert_to_tensor(data)
    return stack([_bits([], number.dtype, _pair("fold_in", seed, alg)), number])
