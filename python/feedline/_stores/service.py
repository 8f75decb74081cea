"""The thread that does all talking to stores: for the engine's requests, and for `gfile`."""

import asyncio
import contextlib
import os
import selectors
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from feedline import _core, _hooks, errors
from feedline._stores.drivers import Driver, make_driver
from feedline._stores.failures import Failure, describe
from feedline._stores.threads import DaemonThreads

T = TypeVar("T")


class Service:
    """It lives as long as the process, and so do its connections."""

    def __init__(self) -> None:
        # fsspec's own loop uses epoll, through which a forked child can disturb its parent.
        self._loop = asyncio.SelectorEventLoop(selectors.PollSelector())
        self._loop.set_default_executor(DaemonThreads())
        self._drivers: dict[tuple[str, str], asyncio.Future[Driver]] = {}
        self._reads: dict[asyncio.Task[None], _core.Request] = {}
        self._pipe, to_wake = os.pipe()
        self._loop.add_reader(self._pipe, self._wake)
        self.thread = threading.Thread(target=self._serve, name="feedline-store", daemon=True)
        self.thread.start()
        _core.serve_requests_through(to_wake)

    def _serve(self) -> None:
        """Its frame keeps the sessions from being collected, with a warning, at exit."""
        self._loop.run_forever()

    def run(
        self, action: str, url: str, work: Callable[[Driver], Awaitable[T]], *, size: int = 0
    ) -> T:
        """Waits for `work`, and repeats it after a fault. An error starts "cannot <action>".

        It cannot tell progress, so `size` stretches the time: by a timeout for each MiB.
        """
        future = asyncio.run_coroutine_threadsafe(self._persist(url, work, size), self._loop)
        try:
            result = future.result()
        finally:
            future.cancel()
        if isinstance(result, Failure):
            raise result.kind(f"cannot {action}: {result.cause}")
        return result

    async def _persist(
        self, url: str, work: Callable[[Driver], Awaitable[T]], size: int
    ) -> T | Failure:
        settings = _core.StoreSettings.current()
        extra = settings.timeout * (size >> 20)
        give_up = time.monotonic() + settings.deadline + extra
        failures = 0
        while True:
            # Each try gets longer, since a listing may have any number of pages.
            patience = settings.timeout * 2 ** min(failures, 30) + extra
            try:
                driver = await self._driver(url)
                patience = min(patience, give_up - time.monotonic())
                return await asyncio.wait_for(work(driver), patience)
            except asyncio.TimeoutError:
                failure = Failure(errors.DeadlineExceededError, "the store did not answer", True)
            except Exception as error:
                failure = describe(error, url)
            if not failure.is_transient:
                return failure
            failures += 1
            pause = _core.back_off(failures)
            if failures > settings.retries or time.monotonic() + pause > give_up:
                return failure._replace(cause=f"{failure.cause} (tried {failures} times)")
            await asyncio.sleep(pause)

    async def _driver(self, url: str) -> Driver:
        scheme = url.partition("://")[0]
        if "fsspec.config" not in sys.modules:
            with contextlib.suppress(ImportError):  # make_driver reports it.
                await asyncio.to_thread(__import__, "fsspec")
        # A change to fsspec's settings takes effect at once.
        key = scheme, repr(getattr(sys.modules.get("fsspec.config"), "conf", None))
        made = self._drivers.get(key)
        if made is None or (made.done() and made.exception()):
            made = self._loop.run_in_executor(None, make_driver, scheme, self._loop)
            made.add_done_callback(asyncio.Future.exception)  # Else it is logged, if nobody waits.
            self._drivers[key] = made
        return await asyncio.shield(made)

    def _wake(self) -> None:
        os.read(self._pipe, 64)
        for request in _core.take_requests():
            task = self._loop.create_task(self._read(request))
            task.add_done_callback(self._reads.pop)
            self._reads[task] = request
        for task, request in self._reads.items():
            if not request.is_wanted:
                task.cancel()

    async def _read(self, request: _core.Request) -> None:
        url = os.fsdecode(request.url)
        try:
            if request.delay:
                await asyncio.sleep(request.delay)
            await (await self._driver(url)).read(request, url)
        except Exception as error:
            kind, cause, is_transient = describe(error, url)
            cause = cause.encode(errors="backslashreplace").decode()
            request.fail(_hooks.code_of(kind), cause, is_transient)
        else:
            request.finish()


_lock = threading.Lock()
_service: Service | None = None
# Collecting a parent's service would make its libraries warn of unclosed connections.
_inherited: list[Any] = []


def current() -> Service:
    """That of this process. The engine calls it before its first request."""
    global _service
    with _lock:
        _service = _service or Service()
        return _service


def _forget_in_child() -> None:
    global _lock, _service
    _inherited.append(_service)
    _lock, _service = threading.Lock(), None


os.register_at_fork(after_in_child=_forget_in_child)
