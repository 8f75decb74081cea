"""Workers as Ray actors."""

import functools
import threading
from collections import deque
from typing import Any

import numpy as np
import ray

from feedline.executors._base import Buffers, Reply


@functools.cache
def _actor_class() -> Any:
    # A local class is sent by value, so a node that lacks Feedline can still say so.
    class FeedlineWorker:
        def load(self, cargo: Any) -> tuple[int, Any]:
            try:
                from feedline.executors._worker import Worker
            except ImportError as error:
                return 3, f"it cannot import Feedline's worker: {error!r}"  # Reply.REFUSED
            self._worker = Worker()
            kind, result = self._worker.load(cargo)
            return int(kind), result

        def serve(self, request: Any) -> tuple[int, Any]:
            kind, result = self._worker.serve(request)
            return int(kind), result

    return ray.remote(FeedlineWorker)


class RayWorkers:
    def __init__(self, cargo: Buffers, options: dict[str, Any]) -> None:
        # Ray keeps arrays out of its pickles, and sends the whole to each node once.
        self._cargo = ray.put([np.frombuffer(each, np.uint8) for each in cargo])
        self._options = options
        self._actors: dict[int, Any] = {}
        self._awaited: dict[int, deque[Any]] = {}
        self._changing = threading.Lock()

    def start(self, worker: int) -> None:
        with self._changing:
            self._kill(worker)
            if self._cargo is not None:
                self._actors[worker] = _actor_class().options(**self._options).remote()
                self._awaited[worker] = deque([self._actors[worker].load.remote(self._cargo)])

    def send(self, worker: int, request: Buffers) -> None:
        awaited = self._awaited.get(worker)
        if (actor := self._actors.get(worker)) and awaited is not None:
            awaited.append(actor.serve.remote(request))

    def receive(self, worker: int, seconds: float) -> tuple[Reply, Any]:
        if not ray.is_initialized():  # Any other call would start it again.
            return Reply.REFUSED, "Ray has been shut down"
        try:
            awaited = self._awaited[worker]
            kind, result = ray.get(awaited[0], timeout=seconds)
        except ray.exceptions.GetTimeoutError:
            return Reply.NOT_YET, ""
        except (ray.exceptions.RayError, KeyError) as error:
            return Reply.LOST, f"was lost ({type(error).__name__}: {str(error).strip()[-300:]})"
        awaited.popleft()
        return Reply(kind), result

    def kill(self, worker: int) -> None:
        with self._changing:
            self._kill(worker)

    def stop(self) -> None:
        with self._changing:
            self._cargo = None
            self._awaited.clear()
            for worker in list(self._actors):
                self._kill(worker)

    def _kill(self, worker: int) -> None:
        if (actor := self._actors.pop(worker, None)) and ray.is_initialized():
            ray.kill(actor)
