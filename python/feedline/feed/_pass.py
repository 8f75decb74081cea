"""One pass over a dataset, read ahead of the training loop."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from feedline._iterator import Iterator
from feedline._progress import Bar


@dataclass(slots=True)
class _Entry:
    value: Any = None
    error: BaseException | None = None
    is_sent: bool = False
    has_position: bool = True  # A stall has none: the element that it waited for is still to come.


class Pass:
    """Delivers elements and errors in order, and has `ahead` more on their way to the device.

    `send` starts an element's transfer. Nothing here knows a device. Not thread-safe.
    """

    def __init__(self, elements: Iterator, send: Callable[[Any], Any], ahead: int) -> None:
        self._elements, self._send, self._ahead = elements, send, ahead
        self._first = elements._received()
        has_bar = elements._dataset._bar_settings is not None
        self._bar = Bar(elements._dataset) if has_bar else None
        self._entries: deque[_Entry] = deque()
        self._read = 0
        self._is_closed = False
        self.received = 0  # Positions that the loop has been given, errors included.
        self.is_over = False  # The loop has reached the end.

    def take(self) -> Any:
        """What `send` made of the next element. It raises that position's error instead."""
        bar = self._bar
        if bar is None or self.is_over or self._is_closed:
            return self._take()
        if not bar.is_open:
            bar.open(self.position)
        try:
            element = self._take()
        except BaseException:
            bar.close()
            raise
        bar.advance()
        return element

    @property
    def position(self) -> int:
        """Of the loop, from the start of the epoch."""
        return self._first + self.received

    def _take(self) -> Any:
        self._fill(1 + self._ahead)
        if not self._entries:
            self.is_over |= not self._is_closed
            raise StopIteration
        entry = self._entries.popleft()
        self.received += entry.has_position
        return self._open(entry)

    def peek(self, index: int) -> Any:
        """As the `take` that comes after `index` others, but it uses nothing up."""
        self._fill(index + 1)
        if index >= len(self._entries):
            raise StopIteration
        entry = self._entries[index]
        return self._open(_Entry(entry.value, entry.error, entry.is_sent))

    def has_more(self) -> bool:
        self._fill(1)
        return bool(self._entries)

    def state_dict(self, received: int | None = None) -> dict[str, Any]:
        """The place after so many positions of this pass; by default, after all that were taken."""
        behind = self._read - (self.received if received is None else received)
        return self._elements._state_before(behind) if behind else self._elements.state_dict()

    def close(self) -> None:
        """Stops all work. The state can still be read."""
        self._is_closed = True
        self._entries.clear()
        self._elements.close()
        if self._bar is not None:
            self._bar.close()

    def _fill(self, count: int) -> None:
        entries = self._entries
        while len(entries) < count and (not entries or entries[-1].has_position):
            try:
                entry = _Entry(next(self._elements))
            except StopIteration:
                return
            except BaseException as error:
                has_position = self._elements._received() > self._first + self._read
                if not has_position and not isinstance(error, Exception):
                    raise  # Ctrl-C.
                # This frame would keep its callers alive, and a dropped iterator with them.
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                entry = _Entry(error=error, has_position=has_position)
            entries.append(entry)
            self._read += entry.has_position
            if entry.error is None:
                try:
                    entry.value, entry.is_sent = self._send(entry.value), True
                except Exception:
                    continue  # `_open` meets it again when the element's turn comes.

    def _open(self, entry: _Entry) -> Any:
        if entry.error is None:
            return entry.value if entry.is_sent else self._send(entry.value)
        try:
            raise entry.error
        finally:
            entry.error = None  # Or its traceback would hold it in a cycle.
