"""`loop.run`."""

import contextlib
import math
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from feedline import _convert
from feedline._file_systems import local_path
from feedline.errors import FailedPreconditionError, InvalidArgumentError, WrongTypeError
from feedline.loop._checkpoints import Checkpoints
from feedline.loop._team import Team

_Reason = Literal["max_steps", "end_of_data", "signal"]
_END = object()


@dataclass(frozen=True)
class Result:
    """How a loop ended. `steps` includes those of the runs that it resumed."""

    steps: int
    reason: _Reason


class _Termination:
    """Notes SIGTERM, so that the loop can end between two steps."""

    def __init__(self) -> None:
        self.was_asked = False
        self._process = os.getpid()
        self._previous: Any = signal.SIG_DFL
        self.end_wait: Callable[[], object] | None = None

    @contextlib.contextmanager
    def noted(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield  # Only that one can have a handler.
            return
        self._previous = signal.signal(signal.SIGTERM, self._note) or signal.SIG_DFL
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, self._previous)

    def _note(self, *frame: object) -> None:
        if os.getpid() != self._process:  # A child that was forked in the loop.
            signal.signal(signal.SIGTERM, self._previous)
            signal.raise_signal(signal.SIGTERM)
            return
        self.was_asked = True
        if self.end_wait:
            self.end_wait()


def _step_count(value: Any, name: str, least: int) -> int:
    count = _convert.to_step_count(value, f"loop.run: {name}")
    if count < least:
        raise InvalidArgumentError(f"loop.run: {name} must be at least {least}, got {count}")
    return count


def run(
    step: Callable[[Any], object],
    ds: Iterable[Any],
    max_steps: Any = None,
    steps_per_loop: Any = 100,
    checkpoint_dir: str | os.PathLike[str] | None = None,
    *,
    save: Callable[[Path], object] | None = None,
    restore: Callable[[Path], object] | None = None,
    on_loop: Callable[[int], object] | None = None,
) -> Result:
    """Calls `step(batch)` until `max_steps`, the end of the data, or SIGTERM.

    Args:
        ds: a dataset, or a feed of one. Every replica of a distributed one calls `run`.
        max_steps: counted from the start of the first run. None has no limit.
        steps_per_loop: after so many steps, and after the last, it saves and calls `on_loop`.
        checkpoint_dir: a local folder where it saves, and resumes from if there is a checkpoint.
        save, restore: write your state into the folder that they are given, and read it back.
            It is published together with the iterator's place, or not at all.
        on_loop: is given the number of steps so far.
    """
    limit = (
        None
        if max_steps is None or max_steps == math.inf
        else _step_count(max_steps, "max_steps", 0)
    )
    period = _step_count(steps_per_loop, "steps_per_loop", 1)
    if not callable(step):
        raise WrongTypeError(f"loop.run: step must be a function, got {type(step).__name__}")
    if (save is None) != (restore is None):
        raise InvalidArgumentError("loop.run: give both save and restore, or neither")

    folder = None if checkpoint_dir is None else Path(local_path(checkpoint_dir))
    team, termination = Team(ds), _Termination()
    with contextlib.ExitStack() as stack:
        stack.enter_context(termination.noted())
        batches: Any = iter(ds)
        if batches is not ds and hasattr(batches, "close"):
            stack.callback(batches.close)
        steps, checkpoints = 0, None
        if folder is not None:
            if not hasattr(batches, "load_state_dict"):
                raise WrongTypeError(
                    f"loop.run: a {type(ds).__name__} cannot be resumed; give a dataset or a feed"
                )
            checkpoints = Checkpoints(folder, team)
            stack.callback(checkpoints.close)
            steps = _resume(checkpoints, batches, restore)
        if team.is_alone:  # Replicas must all reach the same step first.
            termination.end_wait = getattr(batches, "_stop", None)

        reason: _Reason | None = None
        while reason is None:
            start, end = steps, (steps // period + 1) * period
            while reason is None and steps < end:
                if limit is not None and steps >= limit:
                    reason = "max_steps"
                elif team.agrees_to_stop(termination.was_asked):
                    reason = "signal"
                elif (batch := next(batches, _END)) is _END:
                    reason = "end_of_data"
                else:
                    step(batch)
                    steps += 1
            if steps > start and checkpoints:
                checkpoints.write(steps, batches.state_dict(), save)
            if steps > start and on_loop:
                on_loop(steps)
        # It may have come in the last step, or have ended the wait for data.
        was_asked = any(team.gather("end its loop", termination.was_asked))
        return Result(steps, "signal" if was_asked else reason)


def _resume(
    checkpoints: Checkpoints, batches: Any, restore: Callable[[Path], object] | None
) -> int:
    def restore_both(state: Any, folder: Path) -> None:
        if not restore and folder.is_dir() and any(folder.iterdir()):
            raise FailedPreconditionError(
                f"loop.run: '{folder}' holds saved state, which going on without save and restore "
                "would lose"
            )
        batches.load_state_dict(state)
        if restore:
            restore(folder)

    latest = checkpoints.latest()
    if latest is not None:
        checkpoints.read(latest, restore_both)
    return latest or 0
