"""The engine inside a worker, whoever has started that."""

import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline import _core
from feedline.executors import _cargo
from feedline.executors._base import Buffers, Reply


def _reseeding(function: Callable[..., Any]) -> Callable[..., Any]:
    """Python's own draws then depend on the element, and not on which worker has it."""

    def call(*arguments: Any) -> Any:
        seed = _core.seed_of_element() or 0
        random.seed(seed)
        np.random.seed(seed & 0xFFFFFFFF)
        if generator := getattr(sys.modules.get("torch"), "default_generator", None):
            generator.manual_seed(seed)
        return function(*arguments)

    return call


class Worker:
    """Each method gives a reply, and raises nothing."""

    def load(self, cargo: Buffers) -> tuple[Reply, Any]:
        try:
            plan, functions = _cargo.unpack(cargo)
            code = [
                parts and (_reseeding(parts[0]), parts[1], _core.Signature(*parts[2]))
                for parts in functions
            ]
            self._engine = _core.Worker(plan, code, _cargo.pack_exception)
        except Exception as error:
            return Reply.REFUSED, str(error)
        return Reply.ANSWERED, []

    def serve(self, request: Buffers) -> tuple[Reply, Any]:
        try:
            return Reply.ANSWERED, self._engine.serve(request)
        except Exception as error:
            return Reply.REFUSED, str(error)
