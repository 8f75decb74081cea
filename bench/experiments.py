"""The ways to time a pipeline. Each runs in a process of its own, and returns its figures."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import usage

STEP_SECONDS = 0.002


class Timing(NamedTuple):
    spawned: float  # The parent's time.monotonic(), a clock that all processes share.
    warm_up: float
    seconds: float


def _repeat(action: Callable[[], object], seconds: float) -> tuple[int, float]:
    """How often `action` ran, which is at least once, and for how long."""
    count, start = 0, time.perf_counter()
    while True:
        action()
        count += 1
        if (took := time.perf_counter() - start) >= seconds:
            return count, took


def throughput(dataset: Iterable[Any], batch_size: int, timing: Timing) -> dict[str, float]:
    batches = iter(dataset)
    next(batches)
    start_s = time.monotonic() - timing.spawned
    _repeat(batches.__next__, timing.warm_up)
    cpu_before = usage.cpu_seconds()
    count, took = _repeat(batches.__next__, timing.seconds)
    cpu = usage.cpu_seconds() - cpu_before
    _keep.append(batches)
    return {
        "per_s": count * batch_size / took,
        "cpu_us": cpu / (count * batch_size) * 1e6,
        "start_s": start_s,
        "peak_mb": usage.peak_megabytes(),
    }


def iterator(dataset: Iterable[Any], batch_size: int, timing: Timing) -> dict[str, float]:
    """Makes an iterator, takes one element and drops it."""
    _repeat(lambda: next(iter(dataset)), timing.warm_up)
    count, took = _repeat(lambda: next(iter(dataset)), timing.seconds)
    return {"ms": took / count * 1e3}


def wait(dataset: Iterable[Any], batch_size: int, timing: Timing) -> dict[str, float]:
    """The share of wall time inside `next`, when each step sleeps."""
    batches = iter(dataset)
    waits = []

    def step() -> None:
        start = time.perf_counter()
        next(batches)
        waits.append(time.perf_counter() - start)
        time.sleep(STEP_SECONDS)

    _repeat(step, timing.warm_up)
    count, took = _repeat(step, timing.seconds)
    _keep.append(batches)
    return {"share": sum(waits[-count:]) / took}


# Iterators live until the process ends: TensorFlow can hang when it drops one over a generator.
_keep: list[object] = []
