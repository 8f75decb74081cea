"""What the feeds of all frameworks share: passes, state, length and the time spent waiting."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from feedline import _core, _data_loader, _reprs
from feedline._dataset import Dataset
from feedline._iterator import Iterator
from feedline._structure import ELEMENTS
from feedline.errors import FailedPreconditionError, WrongTypeError
from feedline.feed._pass import Pass


def require_dense(name: str, dataset: Dataset) -> None:
    for leaf in ELEMENTS.flatten(dataset._model):
        if leaf is not ...:
            raise WrongTypeError(
                f"{name}: it takes only dense tensors, and the elements hold a {leaf!r}; first map "
                "it with sparse.to_dense or to_tensor(), or flat_map a nested dataset"
            )


class Feed:
    """A dataset in a framework's types. Each pass over it is a new epoch.

    `wait_seconds` is how long the training loop has spent in `next`, over all passes.
    """

    _name: str
    _as_numpy = True
    _ahead = 0  # How many elements are sent before the loop asks for them.

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._replicas = (dataset._plan.replica or (1, 0))[0]
        self._latest: Pass | None = None
        self._loaded: dict[str, Any] | None = None
        self.wait_seconds = 0.0

    def __iter__(self) -> Any:
        _data_loader.refuse_duplicates(self._dataset)
        return self._iterator()

    def __len__(self) -> int:
        return len(self._dataset)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<{self._name} {_reprs.dataset(self._dataset)}>"

    def __reduce__(self) -> NoReturn:
        raise FailedPreconditionError(
            f"{self._name}: a feed cannot be pickled. To save its place, use state_dict(). In a "
            "DataLoader use num_workers=0, since Feedline has its own threads; workers that start "
            "by spawn or forkserver cannot receive it"
        )

    def state_dict(self) -> dict[str, Any]:
        """The place after the last element that the loop received, or else the next pass's start.

        It survives `json.dumps`, and has the same keys at every place.
        """
        if self._loaded is not None:
            return dict(self._loaded)
        if self._latest is None or self._latest.is_over:
            return self._state_between_passes()
        return self._latest.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass starts at the saved place. A bad state raises and changes nothing."""
        with self._elements(advance=False) as elements:
            elements.load_state_dict(state)
            self._loaded = elements.state_dict()

    # A framework's part.

    def _send(self, element: Any) -> Any:
        """Starts the transfer of an element. After a failure it is called again."""
        return element

    def _receive(self, sent: Any) -> Any:
        """What the loop gets for a result of `_send`."""
        return sent

    def _most_behind(self) -> int:
        """How far a state may lie behind what has been read."""
        return self._ahead + 1  # One more if Ctrl-C comes between reading and delivering.

    # Passes.

    def _iterator(self) -> "FeedIterator":
        self._latest = None
        return FeedIterator(self, self._receive)

    def _elements(self, *, advance: bool) -> Iterator:
        return Iterator(self._dataset, as_numpy=self._as_numpy, advance=advance)

    def _start_of_next_pass(self) -> dict[str, Any]:
        """It takes no epoch, so saving changes nothing that comes later."""
        with self._elements(advance=False) as elements:
            return elements.state_dict()

    def _state_between_passes(self) -> dict[str, Any]:
        if self._latest is not None and self._replicas > 1:
            # Only a pass knows the seeds that the replicas agreed on, and all must save those.
            with self._elements(advance=False) as elements:
                elements.load_state_dict(self._latest.state_dict())
        return self._start_of_next_pass()

    def _next_pass(self) -> Pass:
        return self._pass_from(self._loaded)

    def _pass_from(self, state: Mapping[str, Any] | None) -> Pass:
        elements = None
        if state is not None:
            elements = self._elements(advance=False)
            elements.load_state_dict(state)
        # A state from between two passes has only set the counters: its epoch is yet to be taken.
        if elements is None or elements.state_dict() == self._start_of_next_pass():
            elements = self._elements(advance=True)
        elements._allow_behind(self._most_behind())
        self._latest, self._loaded = Pass(elements, self._send, self._ahead), None
        return self._latest


class FeedIterator:
    """One pass over a feed. It takes its epoch when first used, and stops when it is dropped.

    If an element fails, `next` raises, and the next call goes on with the element after it.
    """

    def __init__(self, feed: Feed, receive: Callable[[Any], Any]) -> None:
        self._feed, self._receive = feed, receive
        self._pass: Pass | None = None
        self._is_closed = False

    def __iter__(self) -> "FeedIterator":
        return self

    def __repr__(self) -> str:
        plan, opened = self._feed._dataset._plan, self._pass
        if opened is None:
            place = "not started, closed" if self._is_closed else "not started"
        else:
            place = _reprs.place(plan, opened.position, opened.is_over, self._is_closed)
        return f"<{self._feed._name} iterator {place}: {_core.outline(plan)}>"

    def __next__(self) -> Any:
        if self._is_closed:
            raise StopIteration
        start = time.perf_counter()
        try:
            self._feed._latest = opened = self._opened()
            return self._receive(opened.take())
        finally:
            self._feed.wait_seconds += time.perf_counter() - start

    def state_dict(self) -> dict[str, Any]:
        """The place just after the last element received, whatever was transferred ahead."""
        return self._opened().state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Goes to a saved place. A bad state raises and changes nothing."""
        resumed = self._feed._pass_from(state)
        self.close()
        self._pass, self._is_closed = resumed, False

    def close(self) -> None:
        """Stops all work. Afterwards `next` raises StopIteration."""
        self._is_closed = True
        if self._pass is not None:
            self._pass.close()

    def _stop(self) -> None:
        """Ends a wait in `next`, and is safe in a signal handler."""
        if self._pass is not None:
            self._pass._elements._stop()

    def __enter__(self) -> "FeedIterator":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()  # The feed keeps the pass, for its state.

    def _opened(self) -> Pass:
        if self._pass is None:
            self._pass = self._feed._next_pass()
        return self._pass
