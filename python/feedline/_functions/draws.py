"""Notices Python's own random draws, which a trace would freeze and threads would reorder."""

import functools
import gc
import os
import pickle
import random
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from feedline._frames import is_ours
from feedline._functions.inspection import closure_of, names_in

# The search for generators stops at this many objects, nearest first, and takes this many items
# from a container. Functions often close over the data itself.
_MAX_OBJECTS = 20_000
_MAX_ITEMS = 256
_PLAIN = (str, bytes, int, float, type(None), np.ndarray)

_Reader = Callable[[], Any]


def _named_by(code: CodeType, scope: dict[str, Any], others: Iterable[Any]) -> Iterator[Any]:
    """`others`, the globals that `code` names, and what it may name in the modules among them."""
    names = names_in(code)
    pending = [
        *others,
        *(where[name] for where in (scope, sys.modules) for name in names if name in where),
    ]
    modules = set()
    while pending:
        value = pending.pop()
        if isinstance(value, ModuleType) and id(value) not in modules:
            modules.add(id(value))
            pending += [vars(value)[name] for name in names if name in vars(value)]
        yield value


def _is_standard(module: Any) -> bool:
    """The standard library's code reaches everything, and its own draws are seen as they happen."""
    return str(module).partition(".")[0] in sys.stdlib_module_names


def _referents(value: Any) -> Iterable[Any]:
    if isinstance(value, FunctionType):
        if (value.__module__ or "").partition(".")[0] == "feedline":
            return ()
        bound = [*closure_of(value), value.__defaults__, value.__kwdefaults__]
        if _is_standard(value.__globals__.get("__name__")):
            return bound
        return _named_by(value.__code__, value.__globals__, bound)
    if isinstance(value, MethodType):
        return value.__self__, value.__func__
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, (dict, list, tuple, set, deque)):
        return list(islice(value.values() if isinstance(value, dict) else value, _MAX_ITEMS))
    if isinstance(value, (ModuleType, threading.Thread)):
        return ()
    if isinstance(value, type):
        return () if _is_standard(value.__module__) else [*vars(value).values(), *value.__bases__]
    if type(value).__name__ in ("builtin_function_or_method", "cython_function_or_method"):
        return [getattr(value, "__self__", None)]
    # Reading attributes by name could run the user's properties.
    return [type(value), *islice(gc.get_referents(value), _MAX_ITEMS)]


def _state_reader(value: Any) -> _Reader | None:
    """For a generator, or a module that has a global one."""
    if value is np.random:
        return lambda: pickle.dumps(np.random.get_state(legacy=False))
    if value is sys.modules.get("torch") and (read := getattr(value, "get_rng_state", None)):
        return lambda: read().numpy().tobytes()
    if value is random:
        return random.getstate
    if type(value) is random.Random:
        # The base class's, which works on one that is still being constructed.
        return super(random.Random, value).getstate
    if isinstance(value, (np.random.Generator, np.random.RandomState, np.random.BitGenerator)):
        return lambda: pickle.dumps(value)
    return None


def _global_states() -> list[Any]:
    readers = map(_state_reader, (random, np.random, sys.modules.get("torch")))
    return [read() for read in readers if read]


class DrawWatch:
    """A context in which `function` is traced. Afterwards `drew` says whether Python drew.

    It compares the states of the generators that the function can reach, and no others, since other
    threads may be drawing too. A profile hook adds those that the code it calls can reach, and sees
    the standard library's draws directly. A profiler that is already running keeps that hook.
    """

    def __init__(self, function: Any) -> None:
        self.drew = False
        self._seen: dict[int, Any] = {}
        self._states: list[tuple[_Reader, Any]] = []
        self._profiles = sys.getprofile() is None
        self._watch([function])

    def __enter__(self) -> "DrawWatch":
        if self._profiles:
            sys.setprofile(self._on_event)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._profiles:
            sys.setprofile(None)
        self.drew = self.drew or any(read() != state for read, state in self._states)

    def _watch(self, roots: Iterable[Any]) -> None:
        queue = deque(roots)
        while queue and len(self._seen) < _MAX_OBJECTS:
            value = queue.popleft()
            if type(value) in _PLAIN or id(value) in self._seen:
                continue
            self._seen[id(value)] = value
            if read := _state_reader(value):
                self._states.append((read, read()))
            else:
                queue += _referents(value)

    def _on_event(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call":
            owner = getattr(called, "__self__", None)
            draws = isinstance(owner, random.Random) and called.__name__ in (
                "random",
                "getrandbits",
            )
            self.drew = self.drew or draws or called is os.urandom
        elif event == "call" and id(frame.f_code) not in self._seen and not is_ours(frame):
            self._seen[id(frame.f_code)] = frame.f_code
            module = str(frame.f_globals.get("__name__"))
            if not _is_standard(module) and not module.startswith("namedtuple_"):
                self._watch(_named_by(frame.f_code, frame.f_globals, frame.f_locals.values()))


class ParallelDrawCheck:
    """Python code that warns once if it draws from a global generator while it runs in parallel."""

    # Reading the generators costs more than many calls do, so only the first calls are checked.
    _calls_to_check = 0
    _stays_here: tuple[str, ...] = ("_calls_to_check", "_warned")

    def __getstate__(self) -> dict[str, Any]:
        """A copy is for a worker, which seeds the generators for each element."""
        return {name: value for name, value in vars(self).items() if name not in self._stays_here}

    def runs_in_parallel(self) -> None:
        self._calls_to_check = 16

    def checking_draws(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if self._calls_to_check <= 0:
            return function(*arguments)
        self._calls_to_check -= 1
        before = _global_states()
        result = function(*arguments)
        # Of several threads that notice, only the first gets its own mark back.
        mark = object()
        if _global_states() != before and vars(self).setdefault("_warned", mark) is mark:
            warnings.warn(
                "a function that map runs in parallel seems to draw from a global Python random "
                "generator, so its results depend on timing, and do not resume exactly. Use "
                "feedline.random, or leave out num_parallel_calls",
                stacklevel=1,
            )
        return result


def check_in_parallel(kept: Iterable[Any]) -> None:
    for code in kept:
        if isinstance(code, ParallelDrawCheck):
            code.runs_in_parallel()
