"""`cond`, and `function`: ops whose functions are traced."""

from collections.abc import Callable
from typing import Any

from feedline import _convert, _core, _elements
from feedline._functions import branches
from feedline._structure import GENERAL
from feedline._tensor import Tensor
from feedline.errors import OpError, WrongTypeError


def cond(
    pred: Any,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    name: str | None = None,
) -> Any:
    """The result of one of two functions. For each element, only the chosen one's ops run."""
    if not callable(true_fn) or not callable(false_fn):
        raise WrongTypeError("cond: true_fn and false_fn must be functions")
    predicate = _convert.to_value(pred)
    if not predicate.is_symbolic:
        return true_fn() if _core.cond_choice(predicate) else false_fn()
    if_true, model = _trace_branch(true_fn)
    if_false, other = _trace_branch(false_fn)
    try:
        GENERAL.require_same(model, other, check_types=False)
        leaves = GENERAL.flatten(model), GENERAL.flatten(other)
        common = list(map(_elements.common_leaf, *leaves))
    except OpError as error:
        raise type(error)(f"cond: {error}") from None
    results = map(Tensor, _core.cond(predicate, if_true, if_false))
    return GENERAL.pack(
        model, [None if x is None else _elements.take_leaf(x, results) for x in common]
    )


def _trace_branch(function: Callable[[], Any]) -> tuple[_core.Function, Any]:
    """Also gives the model of its result, in which None stays None."""

    def finish(trace: _core.Trace, result: Any) -> tuple[_core.Function, Any]:
        leaves = [leaf for leaf in GENERAL.flatten(result) if leaf is not None]
        model = GENERAL.map(lambda x: None if x is None else _elements.leaf_model(x), result)
        return trace.finish([_convert.to_value(leaf) for leaf in _elements.expand(leaves)]), model

    return branches.record(_core.Trace.begin_branch, lambda _: function(), finish, inner=[function])


def function(func: Any = None, *args: Any, **kwargs: Any) -> Any:
    """Returns `func` as it is: a dataset traces the functions that it is given."""
    return (lambda decorated: decorated) if func is None else func
