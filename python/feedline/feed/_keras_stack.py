"""What Keras is doing, which it does not tell a data adapter: read from the call stack."""

import inspect
import itertools
from types import FrameType
from typing import Any

from keras.src.trainers.epoch_iterator import EpochIterator

from feedline._frames import callers


def _is_in_keras(frame: FrameType) -> bool:
    return bool(frame.f_globals.get("__name__", "").startswith("keras."))


def is_peeking() -> bool:
    """Whether Keras reads only to build the model, and will then start again."""
    for inner, outer in itertools.pairwise(callers()):
        if _is_in_keras(outer):
            name = outer.f_code.co_name
            # `predict` reads its peek itself, and all other batches through a function.
            reads_itself = inner.f_code.co_flags & inspect.CO_GENERATOR
            if name.endswith("_symbolic_build") or (name == "predict" and reads_itself):
                return True
    return False


def epoch_iterator() -> Any:
    """The object that counts Keras' steps, if it is the one that called the adapter."""
    caller = callers()[1]
    owner = caller.f_locals.get("self") if _is_in_keras(caller) else None
    return owner if isinstance(owner, EpochIterator) else None


def method() -> str | None:
    """The innermost of "fit", "evaluate" and "predict" that is running."""
    names = (frame.f_code.co_name for frame in callers() if _is_in_keras(frame))
    return next((name for name in names if name in ("fit", "evaluate", "predict")), None)


def evaluated_model() -> Any:
    """The model whose `evaluate` is running."""
    frames = (f for f in callers() if _is_in_keras(f) and f.f_code.co_name == "evaluate")
    return next(frames).f_locals["self"]
