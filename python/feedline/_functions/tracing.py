"""Traces a user's function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from feedline import _core, _elements
from feedline._functions import branches, context, fallback
from feedline._functions.draws import DrawWatch
from feedline._spec import PlainSpec
from feedline._structure import ELEMENTS, as_arguments
from feedline._tensor import Tensor
from feedline.errors import OpError, WrongTypeError

_Result = TypeVar("_Result")


@dataclass
class Traced(Generic[_Result]):
    # None if the trace did not reach the end.
    result: _Result | None
    # Why the function must run as Python, if it must. Then `result` tells only what it returns.
    obstacle: str | None
    kept: list[Any]


def trace(
    stage: str,
    function: Callable[..., Any],
    model: Any,
    spec: list[PlainSpec],
    finish: Callable[[_core.Trace, Any], _Result],
) -> Traced[_Result]:
    """Calls `function` on symbolic tensors nested like `model`, then `finish` on what it returns.

    If it branches on them, it is called once for each path, and `finish` gets the joined results.
    A plain bug in it is raised. If it cannot be traced, nor can any function around it.
    """
    if not callable(function):
        raise WrongTypeError(f"{stage}: expected a function, got {function!r}")
    attempts = context.local.attempts
    attempt = context.Attempt()
    result = None
    watch = DrawWatch(function)

    def call(arguments: list[_core.Value]) -> Any:
        element = _elements.assemble(model, map(Tensor, arguments))
        with watch:
            return fallback.normalized(function(*as_arguments(element)))

    attempts.append(attempt)
    try:
        name = context.name_of(function)
        result = branches.record(lambda: _core.Trace.begin(name, spec), call, finish, ELEMENTS)
    except Exception as error:
        if attempt.obstacle is None:
            if isinstance(error, OpError):
                error.args = (f"{stage}({context.name_of(function)}): {error}",)
            raise
    finally:
        attempts.pop()
    if attempt.obstacle is not None:
        result = None
    if watch.drew and (attempt.obstacle is None or branches.KEEPS_STATE in attempt.obstacle):
        attempt.obstacle = (
            f"{_definition_of(function)}it draws from a Python random generator, and a trace "
            "would freeze that draw (feedline.random stays native)"
        )
    if attempt.obstacle is not None and attempts:
        attempts[-1].obstacle = attempts[-1].obstacle or attempt.obstacle
        raise context.UntraceableError(attempt.obstacle)
    return Traced(result, attempt.obstacle, attempt.kept)


def _definition_of(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return f"at {code.co_filename}:{code.co_firstlineno} " if code else ""
