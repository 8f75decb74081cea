"""The engine inside a worker, whoever has started that."""

import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline import _core
from feedline.executors import _cargo
from feedline.executors._base import Buffers, Reply


def _reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed & 0xFFFFFFFF)


class Worker:
    """Each public method gives a reply, and raises nothing."""

    _missing: ImportError | None = None

    def _guarded(self, function: Callable[..., Any], generators: list[Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            # Python's own draws then depend on the element, and not on which worker has it.
            seed = _core.seed_of_element() or 0
            for number, generator in enumerate((random, np.random, *generators)):
                _reseed(generator, seed + number)
            if of_torch := getattr(sys.modules.get("torch"), "default_generator", None):
                of_torch.manual_seed(seed)
            try:
                return function(*arguments)
            except ImportError as error:
                self._missing = error  # It is no fault of the element, for ignore_errors to drop.
                raise

        return call

    def load(self, cargo: Buffers) -> tuple[Reply, Any]:
        try:
            plan, functions, generators = _cargo.unpack(cargo)
            code = [
                parts
                and (self._guarded(parts[0], generators), parts[1], _core.Signature(*parts[2]))
                for parts in functions
            ]
            self._engine = _core.Worker(plan, code, _cargo.pack_exception)
        except Exception as error:
            return Reply.REFUSED, str(error)
        return Reply.ANSWERED, []

    def serve(self, request: Buffers) -> tuple[Reply, Any]:
        try:
            reply = self._engine.serve(request)
        except Exception as error:
            return Reply.REFUSED, str(error)
        return (Reply.REFUSED, repr(self._missing)) if self._missing else (Reply.ANSWERED, reply)
