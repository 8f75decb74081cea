"""The iterator over a dataset."""

import atexit
import base64
import os
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from feedline import _core, _groups, _options, _reprs
from feedline._progress import Bar
from feedline.errors import (
    DataLossError,
    FailedPreconditionError,
    InvalidArgumentError,
    OutOfRangeError,
    WrongTypeError,
)

if TYPE_CHECKING:
    from feedline._dataset import Dataset

_STATE_KEY = "feedline_iterator_state"
_live: "weakref.WeakSet[Iterator]" = weakref.WeakSet()


class Iterator(_core.Iterator):
    """One epoch of a dataset. Work starts at the first `next`, and stops when it is dropped.

    If an element fails, `next` raises, and the next call goes on with the element after it.
    """

    def __init__(
        self, dataset: "Dataset", *, as_numpy: bool, epoch: int | None = None, advance: bool = True
    ) -> None:
        options = _options.to_core(dataset._settings)
        if group := _groups.group_of(dataset._plan.replica):
            group.give_to(options)
        super().__init__(dataset._plan, options, epoch, advance, dataset._model, as_numpy)
        self._dataset = dataset  # It keeps the Python code alive.
        _live.add(self)

    def __iter__(self) -> "Iterator":
        return self

    def next(self) -> Any:
        return self.__next__()

    def get_next(self) -> Any:
        """As `next`, but the end is an OutOfRangeError."""
        try:
            return self.__next__()
        except StopIteration:
            raise OutOfRangeError("the dataset has no more elements") from None

    @property
    def element_spec(self) -> Any:
        return self._dataset.element_spec

    def state_dict(self) -> dict[str, Any]:
        """The place just after the last element received. It survives `json.dumps`."""
        return self._state_before(0)

    def _state_before(self, count: int) -> dict[str, Any]:
        """The state from `count` elements ago, if `_allow_behind` was told so before those."""
        plan = self._dataset._plan
        # Checkpoint libraries keep one replica's value of a key that all have.
        key = (
            f"{_STATE_KEY}_{plan.replica[1]}" if plan.replica and plan.is_by_source else _STATE_KEY
        )
        return {key: base64.b64encode(self._save(count)).decode()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Goes to a saved place, and restores the dataset's seeds and epoch counters.

        A state that is damaged, or from another pipeline, raises and changes nothing.
        """
        try:
            keys = [key for key in state if str(key).startswith(_STATE_KEY)]
            (key,) = keys if len(keys) == 1 else self.state_dict()
            saved = base64.b64decode(state[key], validate=True)
        except (LookupError, TypeError, ValueError) as error:
            raise DataLossError(
                f"iterator state: it is damaged, or not from state_dict(): {error!r}"
            ) from None
        self._restore(saved)

    def stats(self) -> dict[str, Any]:
        """Counters for the iterator, and under "stages" for each stage and its ops.

        "bottleneck" says what kept the loop waiting, and what to do about it.
        """
        return self._stats()

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes the plan, `stats()` and the loop's waiting over time as one HTML page.

        It works at any moment, also after the end and after `close`. The file is replaced whole.
        """
        try:
            name = os.fsencode(path)
        except TypeError:
            raise WrongTypeError(f"report: expected a path, got {type(path).__name__}") from None
        if not name or b"://" in name:
            given = _reprs.shortened(repr(path))
            raise InvalidArgumentError(f"report: expected the path of a local file, got {given}")
        self._report(name)

    def _received(self) -> int:
        """Positions from the start of the epoch, errors included."""
        return self._place()[0]

    def __repr__(self) -> str:
        if "_dataset" not in vars(self):
            return "<Iterator, not made>"
        plan = self._dataset._plan
        try:
            place = _reprs.place(plan, *self._place())
        except FailedPreconditionError:
            place = "inherited through a fork"
        return f"<Iterator {place}: {_core.outline(plan)}>"

    def close(self) -> None:
        """Stops all work. Afterwards `next` raises StopIteration."""
        self._close()

    def __enter__(self) -> "Iterator":
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def __del__(self) -> None:
        # Before the dataset goes, so that a generator ends on the thread that ran it.
        if "_dataset" in vars(self):
            self._close()


class IteratorWithBar(Iterator):
    """For `Dataset.progress`. It is a class of its own so that other iterators pay nothing."""

    def __init__(self, dataset: "Dataset", *, as_numpy: bool, epoch: int | None) -> None:
        self._bar = Bar(dataset)
        super().__init__(dataset, as_numpy=as_numpy, epoch=epoch)

    def __next__(self) -> Any:
        bar = self._bar
        try:
            if not bar.is_open:
                received, _, is_closed = self._place()
                if not is_closed:
                    bar.open(received)
            element = super().__next__()
        except BaseException:
            bar.close()
            del self  # Or the traceback would keep a dropped iterator running.
            raise
        bar.advance()
        return element

    def _restore(self, state: bytes, /) -> None:
        super()._restore(state)
        self._bar.close()

    def _close(self) -> None:
        super()._close()
        self._bar.close()


class NumpyDataset:
    """A dataset that yields NumPy arrays. Each pass over it is a new epoch."""

    def __init__(self, dataset: "Dataset") -> None:
        self._dataset = dataset

    @property
    def element_spec(self) -> Any:
        return self._dataset.element_spec

    def __iter__(self) -> Iterator:
        return self._dataset.as_numpy_iterator()

    def __len__(self) -> int:
        return len(self._dataset)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<NumpyDataset {_reprs.dataset(self._dataset)}>"


def close_all() -> None:
    iterators = list(_live)
    for iterator in iterators:
        iterator._stop()
    for iterator in iterators:
        iterator._close()


@atexit.register
def _prepare_exit() -> None:
    try:
        close_all()
    finally:
        _core.begin_exit()
