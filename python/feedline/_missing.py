"""Errors for the TensorFlow names and arguments that Feedline lacks."""

from collections.abc import Callable
from typing import Any, NoReturn

from feedline._frames import calling_module

_MODEL_NAMES = frozenset({"keras", "distribute", "GradientTape", "Variable", "nn", "optimizers"})


def refuse_name(owner: str, name: str) -> NoReturn:
    if name.startswith("_"):
        raise AttributeError(f"{owner} has no attribute {name!r}")
    if owner == "feedline" and name in _MODEL_NAMES:
        raise AttributeError(
            f"feedline has no {name!r}: it replaces TensorFlow's input pipeline only, so models "
            "need their own import (`import keras`, jax or torch). `feedline.feed` hands a dataset "
            "to a framework, and sharing one among replicas is the job of `Dataset.distribute`."
        )
    raise AttributeError(
        f"{owner} has no {name!r}. If that is a TensorFlow name, Feedline does not offer it; "
        "docs/names.md lists the names that it has."
    )


def refuse_keras(name: str) -> None:
    """Keras looks for `__array__` on its input, and then refuses a Dataset with no advice."""
    if name == "__array__" and calling_module().startswith("keras.src.trainers."):
        from feedline.errors import WrongTypeError

        raise WrongTypeError(
            "Keras does not know a Feedline Dataset: give it feedline.feed.keras(dataset) instead"
        )


def module_getattr(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module that mirrors one of TensorFlow's."""
    return lambda name: refuse_name(module, name)


def refuse_arguments(function: str, **arguments: object) -> None:
    """Raises for the first of `arguments` that is set."""
    from feedline.errors import UnimplementedError

    for name, value in arguments.items():
        if value:
            raise UnimplementedError(f"{function}: {name}={value!r} is not supported")
