"""The ways to time a pipeline. Each runs in a process of its own, and returns its figures."""

import json
import math
import re
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import usage

STEP_SECONDS = 0.002
RESTORED_STEP = 1_000_000
CURSOR_TRIAL = 100_000  # Batches. It warms up, and sizes the run that counts.
GROWTH = 10
REPLICAS = 8
STORE_LATENCY = 0.05

# Builds the pipeline anew, and gives its dataset and batch size.
Build = Callable[..., tuple[Any, int]]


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


def throughput(
    build: Build, timing: Timing, check: Callable[[Any], None] | None = None
) -> dict[str, float]:
    dataset, batch_size = build()
    batches = iter(dataset)
    first = next(batches)
    start_s = time.monotonic() - timing.spawned
    if check:
        check(first)
    del first
    _repeat(batches.__next__, timing.warm_up)
    cpu_before, own_before = usage.cpu_seconds(), time.process_time()
    count, took = _repeat(batches.__next__, timing.seconds)
    own = time.process_time() - own_before
    cpu = usage.cpu_seconds() - cpu_before
    _keep.append(batches)
    return {
        "per_s": count * batch_size / took,
        "cpu_us": cpu / (count * batch_size) * 1e6,
        "own_cpu_us": own / (count * batch_size) * 1e6,
        "start_s": start_s,
        "peak_mb": usage.peak_megabytes(),
    }


def cursor(build: Build, timing: Timing) -> dict[str, float]:
    """Examples a second that the cursors order and batch, when all batches but one are skipped."""
    dataset, batch_size = build()

    def skip(skipped: int) -> dict[str, float]:
        with iter(dataset.skip(skipped).take(1)) as batches:
            start, cpu_before = time.perf_counter(), time.process_time()
            batch_bytes = sum(np.asarray(part).nbytes for part in next(batches))
            took, cpu = time.perf_counter() - start, time.process_time() - cpu_before
            stages = batches.stats()["stages"]
        counts = {stage["name"].partition("#")[0]: stage for stage in stages}
        examples = skipped * batch_size
        if counts["shuffle"]["elements"] < examples or counts["batch"]["elements"] < skipped:
            raise RuntimeError("skip took a short cut, so this does not measure the cursors")
        if counts["batch"]["bytes"] > batch_bytes:
            raise RuntimeError("skipped batches were computed")
        return {"per_s": examples / took, "cpu_us": cpu / examples * 1e6}

    return skip(math.ceil(skip(CURSOR_TRIAL)["per_s"] * timing.seconds / batch_size))


def iterator(build: Build, timing: Timing) -> dict[str, float]:
    """Makes an iterator, takes one element and drops it."""
    dataset, _ = build()
    _repeat(lambda: next(iter(dataset)), timing.warm_up)
    count, took = _repeat(lambda: next(iter(dataset)), timing.seconds)
    return {"ms": took / count * 1e3}


def wait(build: Build, timing: Timing) -> dict[str, float]:
    """The share of wall time inside `next`, when each step sleeps."""
    batches = iter(build()[0])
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


def restore(build: Build, timing: Timing) -> dict[str, float]:
    """From the text of a late state to the next batch, in a dataset that is built anew."""
    original = build()[0].as_numpy_iterator()
    deque(islice(original, RESTORED_STEP), maxlen=0)
    state = json.dumps(original.state_dict())
    expected = next(original)
    original.close()
    dataset, _ = build()
    start = time.perf_counter()
    resumed = dataset.as_numpy_iterator()
    resumed.load_state_dict(json.loads(state))
    batch = next(resumed)
    took = time.perf_counter() - start
    if batch.tobytes() != expected.tobytes():
        raise RuntimeError("the restored iterator gave another batch")
    return {"s": took, "state_kb": len(state) / 1e3}


def growth(build: Build, timing: Timing) -> dict[str, float]:
    """How many times the time and memory of one pass are needed for GROWTH times the data."""
    idle_mb = usage.peak_megabytes()

    def passes(count: int, scale: int) -> tuple[float, float]:
        start = time.perf_counter()
        for _ in range(count):
            deque(build(scale=scale)[0], maxlen=0)
        return (time.perf_counter() - start) / count, usage.peak_megabytes() - idle_mb

    _, small_mb = passes(1, scale=1)  # It warms up too.
    small_s, _ = passes(GROWTH // 2, scale=1)
    large_s, large_mb = passes(1, scale=GROWTH)
    return {"time": large_s / small_s, "memory": large_mb / small_mb}


def replicas(build: Build, timing: Timing) -> dict[str, float]:
    """The CPU time of a step on one of REPLICAS, as a share of that on the only one."""
    import feedline

    feedline.random.set_seed(0)
    dataset, _ = build()

    def cpu_per_step(count: int, rank: int) -> float:
        # It counts from the start to the end, so that no work of reading ahead is left out.
        cpu_before = usage.cpu_seconds()
        steps = round(20 * timing.seconds) * count
        deque(dataset.take(steps).distribute(count, rank, remainder="pad"), maxlen=0)
        return (usage.cpu_seconds() - cpu_before) / steps

    cpu_per_step(1, 0)
    return {"share": cpu_per_step(REPLICAS, 3) / cpu_per_step(1, 0)}


def latency(
    build: Callable[[], tuple[str, Callable[[str], Any]]], timing: Timing
) -> dict[str, float]:
    """The share of its rate that a whole pass loses when each answer comes STORE_LATENCY later."""
    folder, read = build()
    command = [sys.executable, str(Path(__file__).with_name("slow_store.py")), folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as store:
        assert store.stdout is not None
        port = int(store.stdout.readline())

        def pass_seconds(delay: float, seconds: float) -> float:
            dataset = read(f"http://127.0.0.1:{port}/{delay}")
            count, took = _repeat(lambda: deque(dataset, maxlen=0), seconds)
            return took / count

        pass_seconds(0, timing.warm_up)
        near, far = (pass_seconds(delay, timing.seconds) for delay in (0, STORE_LATENCY))
    return {"loss": 1 - near / far, "near_s": near, "far_s": far}


def example(build: Callable[[], list[str]], timing: Timing) -> dict[str, float]:
    """The share of its training time that a program says it waited for data."""
    output = subprocess.check_output([sys.executable, *build()], text=True)
    (percent,) = re.findall(r"Waiting for data: ([\d.]+)%", output)
    return {"share": float(percent) / 100}


def close_iterators() -> None:
    """Ends their worker processes."""
    for batches in _keep:
        if hasattr(batches, "close"):
            batches.close()


# Iterators live until the process ends: TensorFlow can hang when it drops one over a generator.
_keep: list[object] = []
