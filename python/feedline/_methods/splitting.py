"""`Dataset.split`, and the warning for parts that `take` and `skip` cut from a shuffle."""

import warnings
from typing import TYPE_CHECKING, Any

from feedline import _convert, _core
from feedline._frames import user_stacklevel
from feedline._methods.mixing import to_floats
from feedline.errors import LeakWarning

if TYPE_CHECKING:
    from feedline._dataset import Dataset


def split(self: "Dataset", fractions: Any, seed: int = 0) -> list["Dataset"]:
    """A dataset for each fraction. Every element is in just one, and always in the same one.

    The fractions add up to 1. Only `seed` and the data decide the parts, which keep the order of
    this dataset. Where no parts could last, as for batches of a shuffle, it raises.
    """
    shares = to_floats(fractions, "split: fractions")
    parts = _core.split(self._plan, shares, _convert.to_int(seed, "split: seed"))
    return [self._then(part) for part in parts]


def watched_for_leaks(cut: _core.Plan) -> _core.Plan:
    """For the plan of a take or a skip."""
    if warning := _core.note_cut(cut):
        warnings.warn(warning, LeakWarning, stacklevel=user_stacklevel())
    return cut
