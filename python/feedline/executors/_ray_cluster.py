"""Joins the user's Ray cluster, or starts one on this machine that contacts nothing outside."""

import atexit
import contextlib
import functools
import logging
import os
import secrets
import signal
import site
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path

import ray

from feedline import _iterator

# Figures for a dashboard that is not started, and idle workers, take some 2% of two cores.
_LEAN = {
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_timeline": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_event_stats": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_task_events_report_interval_ms": "0",
}

_starting = threading.Lock()
_started_here: tempfile.TemporaryDirectory[str] | None = None


@contextlib.contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _start_local() -> None:
    global _started_here
    # Ray asks cloud metadata addresses where it runs, unless its home folder has this file.
    home = tempfile.TemporaryDirectory(prefix="feedline-ray-")
    Path(home.name, "ray_bootstrap_config.yaml").write_text("{}")
    for_tasks = {"env_vars": {"HOME": os.path.expanduser("~")}}
    ray._private.ray_constants.ENABLE_RAY_CLUSTER = False  # It then listens on loopback.
    with _environment(
        HOME=home.name,
        PYTHONUSERBASE=site.getuserbase(),
        # Or Ray would keep a new one in that folder, where its workers do not look.
        RAY_AUTH_TOKEN=os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        # By default it frees once a second, and meanwhile fills fresh memory with batches.
        RAY_free_objects_period_milliseconds="0",
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="nowhere:",  # Some releases report that reports are off.
        **{name: os.environ.get(name, value) for name, value in _LEAN.items()},
    ):
        ray.init(
            "local", include_dashboard=False, logging_level=logging.ERROR, runtime_env=for_tasks
        )
    _started_here = home


def _on_a_thread_that_lasts(function: Callable[[], None]) -> None:
    """A local cluster ends with the thread that started it."""
    if threading.current_thread() is threading.main_thread():
        function()
        return
    done: Future[None] = Future()

    def call_and_stay() -> None:
        try:
            function()
        except Exception as error:
            done.set_exception(error)
        else:
            done.set_result(None)
            threading.Event().wait()

    threading.Thread(target=call_and_stay, name="feedline-ray", daemon=True).start()
    done.result()


@functools.cache
def _close_iterators_before_ray() -> None:
    """Ray registers its exit function on import, and later ones run first."""
    atexit.register(_iterator.close_all)


def join() -> None:
    global _started_here
    with _starting:
        if not ray.is_initialized():
            _started_here = None
            on_sigterm = signal.getsignal(signal.SIGTERM)
            try:
                ray.init("auto", logging_level=logging.ERROR)
            except ConnectionError:
                if os.environ.get("RAY_ADDRESS"):
                    raise
                _on_a_thread_that_lasts(_start_local)
            if on_sigterm is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray has put its own there.
        _close_iterators_before_ray()


def is_ours() -> bool:
    return _started_here is not None
