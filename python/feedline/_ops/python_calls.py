"""Ops that call Python for each element."""

import functools
from collections.abc import Callable
from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._functions import context
from feedline._functions.draws import ParallelDrawCheck
from feedline._spec import TensorSpec
from feedline._tensor import Tensor
from feedline.errors import WrongTypeError


class _PythonCall(ParallelDrawCheck, context.Wrapper):
    """What the engine calls for a py_function: it gives a tuple of `num_outputs` results."""

    def __init__(self, function: Callable[..., Any], num_outputs: int) -> None:
        self._function, self._num_outputs = function, num_outputs

    def wrapped(self) -> Any:
        return self._function

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        result = self.checking_draws(self._function, arguments)
        if self._num_outputs == 0:
            return ()
        is_several = isinstance(result, (list, tuple))
        return tuple(result) if is_several and len(result) == self._num_outputs else (result,)


def _call_python(func: Callable[..., Any], inp: Any, Tout: Any, as_numpy: bool) -> Any:
    is_list = isinstance(Tout, (list, tuple))
    outputs = [] if Tout is None else list(Tout) if is_list else [Tout]
    dtypes = [out.dtype if isinstance(out, TensorSpec) else out for out in outputs]
    spec = [(_dtypes.as_dtype(dtype)._number, None) for dtype in dtypes]

    call = _PythonCall(func, len(outputs))
    inputs = [_convert.to_value(value) for value in inp]
    signature = _core.Signature((...,) * len(inputs), as_numpy, (...,) * len(spec), spec)
    context.keep(call)
    values = _core.call(call, f"Python function {context.name_of(func)}", signature, inputs)
    results = [Tensor(value) for value in values]
    return results if is_list else results[0] if results else None


def _or_decorator(func: Any, inp: Any, Tout: Any, as_numpy: bool) -> Any:
    if func is None:
        return lambda decorated: _or_decorator(decorated, inp, Tout, as_numpy)
    if not callable(func):
        raise WrongTypeError(f"func must be a function, got {func!r}")
    if inp is not None:
        return _call_python(func, inp, Tout, as_numpy)
    return functools.wraps(func)(lambda *arguments: _call_python(func, arguments, Tout, as_numpy))


def py_function(
    func: Any = None, inp: Any = None, Tout: Any = None, name: str | None = None
) -> Any:
    """Calls Python for each element, on tensors. The results' shapes are unknown to tracing.

    With no `inp` it is a decorator.
    """
    return _or_decorator(func, inp, Tout, as_numpy=False)


def numpy_function(
    func: Any = None,
    inp: Any = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """As `py_function`, but on NumPy arrays, which are the function's own to change."""
    return _or_decorator(func, inp, Tout, as_numpy=True)
