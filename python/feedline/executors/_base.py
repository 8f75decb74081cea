"""What an executor gives the engine: src/runtime/workers/transport.h has the contract."""

import abc
import enum
import numbers
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any, Protocol

from feedline import _convert, _core
from feedline._extras import import_extra
from feedline.errors import InvalidArgumentError

Buffers = list[Any]  # A message: objects with contiguous bytes.
_MOST_WORKERS = 4096


class Reply(enum.IntEnum):
    """An answer comes with Buffers, and the others with text."""

    NOT_YET = 0
    ANSWERED = 1
    LOST = 2
    REFUSED = 3


class Workers(Protocol):
    def start(self, worker: int) -> None: ...

    def send(self, worker: int, request: Buffers) -> None: ...

    def receive(self, worker: int, seconds: float) -> tuple[Reply, Any]: ...

    def kill(self, worker: int) -> None: ...

    def stop(self) -> None: ...


def require(module: str, extra: str) -> ModuleType:
    return import_extra(module, extra, f"this executor needs {module}")


class Executor(abc.ABC):
    """It only describes workers. Each iterator starts its own, and ends them when it closes."""

    _seconds_worth_sending: float

    def __init__(self, workers: Any, timeout: Any) -> None:
        name = type(self).__name__
        self._count = _convert.to_int(workers, f"{name}: the number of workers")
        if not 1 <= self._count <= _MOST_WORKERS:
            raise InvalidArgumentError(
                f"{name}: the number of workers must be from 1 to {_MOST_WORKERS}, got {workers}"
            )
        if not isinstance(timeout, numbers.Real) or not float(timeout) > 0:
            raise InvalidArgumentError(
                f"{name}: timeout must be more than 0 seconds, got {timeout!r}"
            )
        self._timeout = min(float(timeout), 1e9)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._count})"

    def _give_to(self, options: _core.Options) -> None:
        """Called on the user's thread, before a run."""
        source = _Source(self)
        _core.use_workers(options, source, self._count, self._timeout, self._seconds_worth_sending)

    @abc.abstractmethod
    def _open(self, cargo: Buffers, *, is_first: bool) -> Workers:
        """Workers, none of them started, that will each make a `_worker.Worker` of `cargo`.

        The first are the iterator's own. Any others fill its stream caches.
        """


class _Source:
    """What the engine calls, for one iterator."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._first: Callable[[], Workers | None] = lambda: None

    def _connect(self, plan: Buffers, functions: list[Any]) -> Workers:
        from feedline.executors import _cargo

        is_first = self._first() is None
        workers = self._executor._open(_cargo.pack(plan, functions), is_first=is_first)
        if is_first:
            self._first = weakref.ref(workers)
        return workers

    def _revive(self, details: bytes) -> BaseException | None:
        from feedline.executors import _cargo

        return _cargo.unpack_exception(details)
