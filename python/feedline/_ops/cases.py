"""Choices among several functions, made of `cond`."""

from collections.abc import Callable, Mapping
from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._functions import context
from feedline._functions.raised import INVALID_ARGUMENT
from feedline._ops.control import cond
from feedline._ops.create import cast
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError

_Branch = Callable[[], Any]


def _choose(index: Tensor, branches: list[_Branch], first: int = 0) -> Any:
    """The result of `branches[index - first]`. Halving keeps the conds shallow."""
    if len(branches) == 1:
        return branches[0]()
    half = len(branches) // 2
    return cond(
        index < first + half,
        lambda: _choose(index, branches[:half], first),
        lambda: _choose(index, branches[half:], first + half),
    )


def _fail_if(predicate: Tensor, message: str) -> None:
    def fail() -> None:
        _core.apply("raise", [predicate._value], code=INVALID_ARGUMENT, message=message)

    cond(predicate, fail, lambda: None)


def _require_functions(name: str, branches: list[Any]) -> None:
    if not branches or not all(map(callable, branches)):
        raise WrongTypeError(f"{name}: expected some functions, got {branches!r}")


def case(
    pred_fn_pairs: Any,
    default: _Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str | None = "case",
) -> Any:
    """The result of the first function whose predicate is true, or else of `default`."""
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, Mapping) else pred_fn_pairs)
    branches = [function for _, function in pairs] + ([] if default is None else [default])
    _require_functions("case", branches)
    passed = matches = Tensor(_convert.to_value(0))
    for predicate, _ in pairs:
        truth = Tensor(_convert.to_value(predicate))
        if truth.dtype is not _dtypes.bool:
            raise WrongTypeError(f"case: a predicate must be bool, got {truth.dtype.name}")
        matches += cast(truth, _dtypes.int32)
        passed += cast(matches == 0, _dtypes.int32)
    if exclusive:
        _fail_if(matches > 1, "case: more than one predicate is true")
    if default is None:
        _fail_if(matches == 0, "case: no predicate is true, and there is no default")

    def unpacking(branch: _Branch) -> _Branch:
        def call() -> Any:
            result = branch()
            return result[0] if isinstance(result, (list, tuple)) and len(result) == 1 else result

        return call

    # As in TensorFlow, a traced result is never unpacked.
    is_kept_whole = strict or context.local.attempts
    return _choose(passed, branches if is_kept_whole else list(map(unpacking, branches)))


def switch_case(
    branch_index: Any, branch_fns: Any, default: _Branch | None = None, name: str = "switch_case"
) -> Any:
    """The result of the function with that index, or else of `default` or the last one."""
    listed: list[Any] = list(branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns)
    by_index = dict(enumerate(listed) if all(map(callable, listed)) else listed)
    if sorted(by_index) != list(range(len(listed))):
        raise InvalidArgumentError(f"switch_case: the indices must be 0 to {len(listed) - 1}")
    branches = [by_index[i] for i in range(len(listed))] + ([] if default is None else [default])
    _require_functions("switch_case", branches)
    index = Tensor(_convert.to_value(branch_index))
    if not index.dtype.is_integer:
        raise WrongTypeError(f"switch_case: the index must be an integer, got {index.dtype.name}")
    index = cast(index, _dtypes.int64)
    return _choose(index + cast(index < 0, _dtypes.int64) * (len(branches) - index), branches)
