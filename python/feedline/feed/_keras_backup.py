"""A Keras callback that saves a feed's place together with the model."""

import itertools
import json
import os
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras
import numpy as np

from feedline import _convert
from feedline._file_systems import local_path
from feedline.errors import DataLossError, FailedPreconditionError, InvalidArgumentError

if TYPE_CHECKING:
    from feedline.feed._keras import KerasFeed
    from feedline.feed._pass import Pass

_NAME = "feed.keras: backup_and_restore"
_FILE = "feedline_backup.npz"
_VERSION = 1


def _read(path: Path) -> tuple[dict[str, Any], list[Any]]:
    """The feed's place, and the values of the variables."""
    with path.open("rb") as file:
        try:
            # NumPy stops where an array's header says, which may be short of the checksum.
            if damaged := zipfile.ZipFile(file).testzip():
                raise ValueError(f"{damaged} is damaged")
            file.seek(0)
            with np.load(file) as saved:
                place = json.loads(str(saved["place"]))
                values = [saved[f"arr_{index}"] for index in range(len(saved.files) - 1)]
            if place["version"] != _VERSION:
                raise ValueError(f"its version is {place['version']}")
        except MemoryError:
            raise
        except Exception as error:  # zipfile has no one class for a garbled header.
            raise DataLossError(f"{_NAME}: cannot read {path}: {error}") from error
    return place, values


def _global_generators() -> dict[str, Any]:
    """On PyTorch, dropout with no seed draws from these, which are no variables of the model."""
    if keras.backend.backend() != "torch":
        return {}
    import torch

    generators = {"cpu": torch.default_generator}
    if torch.cuda.is_initialized():
        generators["cuda"] = torch.cuda.default_generators[torch.cuda.current_device()]
    return generators


class BackupAndRestore(keras.callbacks.Callback):  # type: ignore[misc]
    """Keras' own starts an interrupted epoch again, and saves neither data nor dropout's seeds.

    This one writes a single file, by rename. It takes the number of trained steps from Keras'
    EpochIterator, since more batches than that may have been read.
    """

    def __init__(
        self,
        feed: "KerasFeed",
        backup_dir: str | os.PathLike[str],
        save_freq: int | str,
        delete_checkpoint: bool,
    ) -> None:
        super().__init__()
        self._every = None
        if not (isinstance(save_freq, str) and save_freq == "epoch"):
            self._every = _convert.to_step_count(save_freq, f'{_NAME}: save_freq, unless "epoch",')
            if self._every < 1:
                raise InvalidArgumentError(f"{_NAME}: save_freq must be positive, got {save_freq}")
        self._feed, self._path = feed, Path(local_path(backup_dir)) / _FILE
        self._deletes = delete_checkpoint

    def on_train_begin(self, logs: Any = None) -> None:
        self._loop = self._feed._loop()
        if self._loop is None:
            raise FailedPreconditionError(f"{_NAME}: fit does not train on this callback's feed")
        if not self.model.built:
            raise FailedPreconditionError(f"{_NAME}: build the model before fit")
        self._pass: Pass | None = None
        self._skipped = 0  # Steps of the first pass that were trained before it was resumed.
        self._unsaved = 0
        # Killed writers leave these. No replica writes before all have taken a step together.
        for draft in self._path.parent.glob(f"{_FILE}.*.draft"):
            draft.unlink(missing_ok=True)
        if self._path.exists():
            self._restore()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch
        self.model._initial_epoch = None  # Keras has read it, and would use it in a later fit too.

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self._pass not in (None, self._feed._latest):
            self._skipped = 0
        self._pass, self._step = self._feed._latest, batch + 1
        self._unsaved += self._loop.steps_per_execution
        is_due = self._every is not None and self._unsaved >= self._every
        if is_due and self._epoch_goes_on():
            self._save(self._epoch, self._step)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.model.stop_training and self._epoch_goes_on():
            self._save(epoch, self._step)
        else:
            self._save(epoch + 1, 0)

    def on_train_end(self, logs: Any = None) -> None:
        self.model._initial_epoch = self._loop = self._pass = None
        if self._deletes:
            self._path.unlink(missing_ok=True)

    def _trained(self) -> int:
        """Steps of the current pass, counted from where this process began it."""
        return int(self._loop._steps_seen - self._skipped)

    def _epoch_goes_on(self) -> bool:
        """Keras cannot run an epoch of no steps, so the last step is saved with its epoch."""
        if self._pass is None or self._step >= (self._loop.steps_per_epoch or float("inf")):
            return False
        with self._feed._lock:
            return self._pass_goes_on()

    def _pass_goes_on(self) -> bool:
        current = self._pass
        # Keras counts from 0 again once it has read all that the length promised.
        if current is None or not self._loop._steps_seen:
            return False
        return current.received > self._trained() or current.has_more()

    def _variables(self) -> list[Any]:
        """Unlike the weights, they include the state of random layers."""
        model = self.model
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        return [*model.variables, *model.optimizer.variables]

    def _save(self, epoch: int, step: int) -> None:
        with self._feed._lock:
            spans_epochs = self._loop.steps_per_epoch and self._pass_goes_on()
            if self._pass is not None and (step or spans_epochs):
                state, seen = self._pass.state_dict(self._trained()), self._loop._steps_seen
            else:
                state, seen = self._feed._state_between_passes(), 0
        place = {"version": _VERSION, "epoch": epoch, "step": step, "seen": seen, "feed": state}
        place["generators"] = {
            name: generator.get_state().tolist() for name, generator in _global_generators().items()
        }
        values = [keras.ops.convert_to_numpy(variable) for variable in self._variables()]
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_name(f"{_FILE}.{uuid.uuid4().hex}.draft")
        try:
            with draft.open("wb") as file:
                np.savez(file, *values, place=json.dumps(place))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)
        self._unsaved = 0

    def _restore(self) -> None:
        place, values = _read(self._path)
        variables = self._variables()
        if [value.shape for value in values] != [tuple(each.shape) for each in variables]:
            raise FailedPreconditionError(f"{_NAME}: {self._path} is of another model or optimizer")
        self._feed.load_state_dict(place["feed"])
        for variable, value in zip(variables, values, strict=True):
            # NumPy's files keep bfloat16 as plain bytes.
            variable.assign(value.view(variable.dtype) if value.dtype.kind == "V" else value)
        for name, generator in _global_generators().items():
            if name in place["generators"]:
                generator.set_state(generator.get_state().new_tensor(place["generators"][name]))
        self.model._initial_epoch = place["epoch"]
        self._skipped = place["seen"]
        self._resume_loop(place["step"], place["seen"])

    def _resume_loop(self, step: int, seen: int) -> None:
        """Makes Keras begin its next epoch at `step`, and `seen` steps into a pass."""
        loop = self._loop

        def rest_of_epoch() -> Iterator[Any]:
            del loop._enumerate_iterator
            if loop.steps_per_epoch:  # Then a pass may span epochs.
                loop._current_iterator = iter(loop._get_iterator())
                loop._steps_seen = seen - step
            # It only counts steps. Whoever is given one reads the batch.
            steps = loop._enumerate_iterator()
            return itertools.islice(steps, step // loop.steps_per_execution, None)

        loop._enumerate_iterator = rest_of_epoch
