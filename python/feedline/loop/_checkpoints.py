"""A folder of checkpoints, each of which is whole or absent. docs/training-loop.md specifies it."""

import contextlib
import fcntl
import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from feedline.errors import DataLossError, FailedPreconditionError
from feedline.loop._team import Team

_VERSION = 1
# After a kill while replicas on several disks publish, all still have the one before.
_KEPT = 2
_NAME = re.compile(r"step-(\d+)(\.partial)?")


def _sync(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_tree(folder: Path) -> None:
    for parent, _, names in os.walk(folder, topdown=False):
        for path in (*(os.path.join(parent, name) for name in names), parent):
            with contextlib.suppress(FileNotFoundError):  # Another replica's, or a broken link.
                _sync(path)


class Checkpoints:
    """Every member of the team makes the same calls. They may share the folder, or not."""

    def __init__(self, folder: Path, team: Team) -> None:
        self._folder, self._team = folder.absolute(), team
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = (folder / f".lock-{team.rank}").open("a")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise FailedPreconditionError(
                f"loop.run: another run is using '{folder}'. Replicas can share one only if their "
                "dataset is distributed, and a process group joins them"
            ) from None
        except OSError:
            pass  # This file system has no locks.

    def close(self) -> None:
        with contextlib.suppress(OSError):
            fcntl.flock(self._lock, fcntl.LOCK_UN)  # A forked child may have it open too.
        self._lock.close()

    def latest(self) -> int | None:
        """The step of the newest checkpoint that all have. It removes any that is unfinished."""
        steps = self._steps(partial=False)
        newest = self._team.gather("find its checkpoints", max(steps, default=-1))
        common = min(newest)
        if not all(self._team.gather("find its checkpoints", common in steps or not steps)) or (
            common < 0 <= max(newest)
        ):
            raise FailedPreconditionError(
                f"loop.run: the replicas have no checkpoint in common in '{self._folder}'; their "
                f"newest steps are {[step if step >= 0 else None for step in newest]}"
            )
        self._remove([step for step in steps if step > common])
        self._team.gather("find its checkpoints")
        return common if common >= 0 else None

    def read(self, step: int, restore: Callable[[Any, Path], None]) -> None:
        """Calls `restore` with the iterator's state, and the folder of the user's."""
        folder = self._path(step)
        path = folder / f"iterator-{self._team.rank}.json"
        if not path.exists():  # There were fewer replicas.
            path = min(folder.glob("iterator-*.json"), default=path)
        try:
            saved = json.loads(path.read_bytes())
            version, steps, state = saved["version"], saved["steps"], saved["iterator"]
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise DataLossError(f"loop.run: '{path}' is damaged: {error!r}") from None
        if version != _VERSION:
            raise DataLossError(f"loop.run: '{path}' has format version {version}, not {_VERSION}")
        if steps != step:
            raise DataLossError(f"loop.run: '{path}' is from step {steps}, not {step}")
        restore(state, folder / "state")

    def write(self, step: int, state: Any, save: Callable[[Path], object] | None) -> None:
        draft = self._path(step, partial=True)
        (draft / "state").mkdir(parents=True, exist_ok=True)
        if save:
            save(draft / "state")
        saved = {"version": _VERSION, "steps": step, "iterator": state}
        (draft / f"iterator-{self._team.rank}.json").write_text(json.dumps(saved))
        _sync_tree(draft)
        self._team.gather("save its checkpoint")
        try:
            draft.rename(self._path(step))
        except FileNotFoundError:
            if not self._path(step).is_dir():  # Or else a replica on the same disk was first.
                raise
        _sync(self._folder)
        self._remove(self._steps(partial=False)[:-_KEPT])
        self._team.gather("save its checkpoint")

    def _path(self, step: int, *, partial: bool = False) -> Path:
        return self._folder / f"step-{step:09d}{'.partial' if partial else ''}"

    def _steps(self, *, partial: bool) -> list[int]:
        names = filter(None, map(_NAME.fullmatch, os.listdir(self._folder)))
        own = (name for name in names if name[0] == self._path(int(name[1]), partial=partial).name)
        return sorted(int(name[1]) for name in own)

    def _remove(self, steps: list[int]) -> None:
        """Those, and all that are unfinished. Each stops counting before any of it goes."""
        for step in steps:
            with contextlib.suppress(OSError):
                self._path(step).rename(self._path(step, partial=True))
        for step in self._steps(partial=True):
            shutil.rmtree(self._path(step, partial=True), ignore_errors=True)
