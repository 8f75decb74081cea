"""Applies an op that draws, or its stateless twin."""

from typing import Any

from feedline import _convert
from feedline._functions import context
from feedline._ops import apply
from feedline._ops.create import floats
from feedline._tensor import Tensor


class Seed:
    """The optional integer of a random op, or the pair of integers of its stateless form."""

    def __init__(self, value: Any, *, stateless: bool = False) -> None:
        self._value, self._stateless = value, stateless

    def draw(self, op: str, *inputs: Any, **attributes: Any) -> list[Tensor]:
        if self._stateless:
            return apply.outputs(f"stateless_{op}", *inputs, self._value, **attributes)
        context.local.draws += 1
        seed = _convert.to_optional_int(self._value, f"{op}: seed")
        return apply.outputs(op, *inputs, seed=seed, **attributes)

    def uniform(self, low: Any, high: Any, shape: Any = ()) -> Tensor:
        return self.draw("random_uniform", shape, floats(low), floats(high))[0]
