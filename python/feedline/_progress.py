"""The bar of `Dataset.progress`."""

import functools
import os
from typing import TYPE_CHECKING, Any

from feedline._extras import import_extra
from feedline.errors import WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset


@functools.cache
def _bar_class() -> Any:
    tqdm = import_extra("tqdm.auto", "progress", "Dataset.progress needs tqdm").tqdm
    # tqdm's monitor thread would outlive every iterator. With miniters=1 it has nothing to do.
    return type("tqdm", (tqdm,), {"monitor_interval": 0})


def check(settings: dict[str, Any]) -> None:
    """tqdm checks the rest when a bar opens."""
    _bar_class()
    if "iterable" in settings:
        raise WrongTypeError("progress: the dataset is the iterable, so it takes no other")


class Bar:
    """Shows nothing until it is opened, and may be opened again once it is closed."""

    def __init__(self, dataset: "Dataset") -> None:
        length = dataset._plan.cardinality
        defaults = {"total": length if length >= 0 else None, "miniters": 1, "initial": 0}
        self._settings: dict[str, Any] = defaults | (dataset._bar_settings or {})
        self._tqdm: Any = None
        self._process = os.getpid()
        self.is_open = False

    def open(self, position: int) -> None:
        initial = self._settings["initial"] + position
        self._tqdm = _bar_class()(**self._settings | {"initial": initial})
        self.is_open = True

    def advance(self) -> None:
        self._tqdm.update()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            if os.getpid() != self._process:
                self._tqdm.disable = True  # The line belongs to the parent of a fork.
            self._tqdm.close()
