"""Notices Python's own random draws, which a trace would freeze and threads would reorder."""

import functools
import gc
import pickle
import random
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

# The search for generators stops at this many objects, nearest first, and takes this many items
# from a container. Functions often close over the data itself.
_MAX_OBJECTS = 20_000
_MAX_ITEMS = 256
_PLAIN = (str, bytes, int, float, type(None), np.ndarray)

# Code that runs when a generator is made on the spot from the system's entropy.
_ENTROPY_CODE = (random.SystemRandom.getrandbits.__code__, random.SystemRandom.random.__code__)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _referents_of_function(function: FunctionType) -> Iterator[Any]:
    names = {name for code in nested_code(function.__code__) for name in code.co_names}
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        try:
            found.append(cell.cell_contents)
        except ValueError:  # It is not bound yet.
            continue
    for value in found:
        if isinstance(value, ModuleType):
            yield from (vars(value)[name] for name in names if name in vars(value))
        else:
            yield value
    yield from (function.__defaults__, function.__kwdefaults__)


def _referents(value: Any) -> Iterable[Any]:
    if isinstance(value, FunctionType):
        is_ours = (value.__module__ or "").partition(".")[0] == "feedline"
        return vars(value).values() if is_ours else _referents_of_function(value)
    if isinstance(value, MethodType):
        return value.__self__, value.__func__
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, (dict, list, tuple, set, deque)):
        return list(islice(value.values() if isinstance(value, dict) else value, _MAX_ITEMS))
    if isinstance(value, ModuleType):
        return ()
    if isinstance(value, type):
        return [*vars(value).values(), *value.__bases__] if value.__module__ != "builtins" else ()
    if type(value).__name__ in ("builtin_function_or_method", "cython_function_or_method"):
        return [getattr(value, "__self__", None)]
    # Reading attributes by name could run the user's properties.
    return [type(value), *islice(gc.get_referents(value), _MAX_ITEMS)]


def _state_reader(value: Any) -> Callable[[], Any] | None:
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return value.getstate
    if isinstance(value, (np.random.Generator, np.random.RandomState, np.random.BitGenerator)):
        return lambda: pickle.dumps(value)
    return None


def _global_states() -> list[Any]:
    states = [random.getstate(), pickle.dumps(np.random.get_state(legacy=False))]
    if read_torch_state := getattr(sys.modules.get("torch"), "get_rng_state", None):
        states.append(read_torch_state().numpy().tobytes())
    return states


def _state_readers(function: Any) -> list[Callable[[], Any]]:
    readers: list[Callable[[], Any]] = [_global_states]
    seen = {id(function): function}
    queue = deque([function])
    while queue and len(seen) < _MAX_OBJECTS:
        value = queue.popleft()
        if reader := _state_reader(value):
            readers.append(reader)
            continue
        for referent in _referents(value):
            if type(referent) not in _PLAIN and id(referent) not in seen:
                seen[id(referent)] = referent
                queue.append(referent)
    return readers


class DrawWatch:
    """A context in which `function` is traced. Afterwards `drew` says whether Python drew."""

    def __init__(self, function: Any) -> None:
        self.drew = False
        self._readers = _state_readers(function)
        self._states = [read() for read in self._readers]
        self._profiles = sys.getprofile() is None  # A profiler that is running stays on.

    def __enter__(self) -> "DrawWatch":
        if self._profiles:
            sys.setprofile(self._on_event)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._profiles:
            sys.setprofile(None)
        self.drew = self.drew or self._states != [read() for read in self._readers]

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "call" and frame.f_code in _ENTROPY_CODE:
            self.drew = True


class ParallelDrawCheck:
    """Python code that warns once if it draws from a global generator while it runs in parallel."""

    # Reading the generators costs more than many calls do, so only the first calls are checked.
    _calls_to_check = 0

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
