"""Keeps Python's own branches native: calls a function once for each way through it."""

import operator
from collections import deque
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, TypeVar

from feedline import _core, _dtypes
from feedline._frames import user_line
from feedline._functions import context, outcomes, raised
from feedline._functions.inspection import closure_of
from feedline._structure import GENERAL, Rules
from feedline.errors import InvalidArgumentError, OpError

# Ten independent coin flips.
_MAX_PATHS = 1024
# On one path. Each may nest a cond in the one before.
_MAX_DECISIONS = 48
# This many paths are taken twice, to see that the function keeps no state.
_CHECKED_PATHS = 32
KEEPS_STATE = "does other things when it is called again, so it seems to keep state"

_Result = TypeVar("_Result")


class _Restart(BaseException):
    """Ends the plain call of a function at its first branch."""


def decide(value: _core.Value) -> bool:
    """The truth of a symbolic tensor, on the path that is being traced."""
    runs = context.local.runs
    if not runs or not context.local.attempts:
        raise context.untraceable("takes a Python branch on a tensor")
    for run in runs:
        if id(value) in run.known:
            return run.known[id(value)][1]
    run = runs[-1]
    if (implied := _implied_answer(run, value)) is not None:
        return implied
    _core.mark_decision(_as_predicate(value))
    run.line = run.line or user_line()
    if run.forced is None:
        raise _Restart
    depth = len(run.answers)
    if depth == _MAX_DECISIONS:
        raise context.untraceable(
            f"branches on tensors more than {_MAX_DECISIONS} times in one call, as a Python "
            "`while` does (while_loop stays native)"
        )
    answer = run.forced[depth] if depth < len(run.forced) else True
    run.answers.append(answer)
    run.known[id(value)] = value, answer
    return answer


def _implied_answer(run: context.Run, value: _core.Value) -> bool | None:
    """Once `k == 2` is true, `k == 3` is not: a row of n such tests has n + 1 paths, not 2^n."""
    if asked := run.equalities.get(id(value)):
        for identity, (_, answer) in run.known.items():
            if answer and (found := run.equalities.get(identity)) and found[1] is asked[1]:
                return found[2] == asked[2]
    return None


def _as_predicate(value: _core.Value) -> _core.Value:
    if value.dims is not None and any(size not in (1, -1) for size in value.dims):
        raise InvalidArgumentError(
            f"the truth of a tensor of shape {tuple(value.dims)} is ambiguous; "
            "use reduce_any or reduce_all"
        )
    dtype = _dtypes.by_number(value.dtype)
    if dtype is _dtypes.bool:
        return value
    return _core.apply("not_equal", [value, outcomes.nothing_of(dtype)])[0]


def _outer_state(functions: Iterable[Any]) -> list[Any]:
    """The objects that they close over, and the items of the lists and dicts among those."""
    state = []
    for function in functions:
        for value in closure_of(function) if isinstance(function, FunctionType) else ():
            state.append(value)
            if isinstance(value, (list, dict)):
                state += value.values() if isinstance(value, dict) else value
    return state


def record(
    begin: Callable[[], _core.Trace],
    call: Callable[[list[_core.Value]], Any],
    finish: Callable[[_core.Trace, Any], _Result],
    rules: Rules = GENERAL,
    inner: Iterable[Any] = (),
) -> _Result:
    """Opens a trace, gives `call` its arguments, and gives `finish` what that returns.

    If `call` branches on a symbolic tensor, it is called again for each path, and `finish` gets
    their joined results, which nest by `rules`. Nothing joins what the paths write to the variables
    of an enclosing function, so the user's `inner` functions, which `call` calls, may write none.
    """
    before = _outer_state(inner)
    recorder, plain = begin(), context.Run(forced=None)
    try:
        try:
            with plain:
                returned = call(recorder.arguments())
        except (_Restart, Exception):
            if plain.line is None:
                raise
        # The function may have caught the restart.
        if plain.line is not None:
            recorder.abandon()
            recorder = begin()
            returned = _explore(lambda: call(recorder.arguments()), plain.line, rules)
            after = _outer_state(inner)
            if len(before) != len(after) or any(map(operator.is_not, before, after)):
                raise context.untraceable(
                    "branches on a tensor, and changes a variable of the function around it",
                    plain.line,
                )
        return finish(recorder, returned)
    finally:
        recorder.abandon()


def _explore(call: Callable[[], Any], line: str, rules: Rules) -> Any:
    paths = _core.Paths()
    found: list[tuple[list[bool], outcomes.Outcome]] = []

    def give_up(reason: str) -> Exception:
        return context.untraceable(f"branches on a tensor, and {reason}", line)

    def follow(forced: list[bool]) -> tuple[list[bool], outcomes.Outcome]:
        with context.Run(forced) as run:
            try:
                function, outcome = outcomes.trace(call, rules)
            except SystemExit:
                raise give_up("may then exit") from None
        if obstacle := context.local.attempts[-1].obstacle:
            raise context.UntraceableError(obstacle)
        if isinstance(error := outcome.error, UnboundLocalError):
            # Two tests that always agree leave such a path, which no element takes.
            raise give_up(f"one path fails: {error}")
        if error is not None and not raised.is_deliberate(error):
            raise error
        if len(run.answers) < max(len(forced), 1) or not paths.add(function, run.answers):
            raise give_up(KEEPS_STATE)
        return run.answers, outcome

    try:
        # Breadth first, which shows soonest that there are too many.
        waiting: deque[list[bool]] = deque([[]])
        while waiting:
            forced = waiting.popleft()
            answers, outcome = follow(forced)
            found.append((answers, outcome))
            waiting += ([*answers[:depth], False] for depth in range(len(forced), len(answers)))
            if len(found) + len(waiting) > _MAX_PATHS:
                raise give_up(f"has more than {_MAX_PATHS} paths (cond has no such limit)")
        # Backwards, so that state which alternates cannot hide behind an even number of calls.
        for answers, outcome in reversed(found[:_CHECKED_PATHS]):
            if not outcome.is_like(follow(answers)[1]):
                raise give_up(KEEPS_STATE)

        ends = [outcome for _, outcome in found]
        errors = [each.error for each in ends if each.error is not None]
        if len(errors) == len(ends):
            raise errors[0]
        try:
            return outcomes.join(paths, ends, rules)
        except OpError as error:
            raise give_up(f"its results cannot be joined: {error}") from None
    finally:
        paths.close()
