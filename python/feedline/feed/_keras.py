"""A dataset as a Keras data adapter.

Keras' public inputs all reorder or replay batches, so this subclasses a private class.
pyproject.toml has the range of versions that it is tested with.
"""

import itertools
import os
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras
from keras.src.trainers.data_adapters import data_adapter_utils
from keras.src.trainers.data_adapters.data_adapter import DataAdapter

from feedline._dataset import Dataset
from feedline._structure import ELEMENTS
from feedline.errors import FailedPreconditionError
from feedline.feed import _keras_stack
from feedline.feed._base import Feed, FeedIterator
from feedline.feed._keras_backup import BackupAndRestore
from feedline.feed._keras_weights import Weighting
from feedline.feed._pass import Pass

# Keras holds up to two executions' batches. On TensorFlow, tf.data may prefetch some more.
_PREFETCHED_BY_BACKEND = 64 if keras.backend.backend() == "tensorflow" else 0


def _splits_batches() -> bool:
    """Whether Keras divides each batch among devices, so that no row can be left out."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return bool(tf.distribute.has_strategy())
    return keras.distribution.distribution() is not None


class _Batches:
    """Opens a new pass each time that PyTorch's DataLoader iterates over it."""

    def __init__(self, open_pass: Callable[[], Iterator[Any]]) -> None:
        self._open_pass = open_pass

    def __iter__(self) -> Iterator[Any]:
        return self._open_pass()


class KerasFeed(Feed, DataAdapter):  # type: ignore[misc]
    _name = "feed.keras"

    def __init__(self, dataset: Dataset, class_weight: Mapping[int, float] | None) -> None:
        super().__init__(dataset)
        self._weighting = Weighting(dataset, class_weight)
        self._peeked: Pass | None = None
        self._drops_padding = False
        self._steps_per_execution = 1
        self._loop: Callable[[], Any] = lambda: None  # Keras' EpochIterator, held weakly.
        self._lock = threading.RLock()  # On TensorFlow, another thread reads.

    def backup_and_restore(
        self,
        backup_dir: str | os.PathLike[str],
        save_freq: int | str = "epoch",
        delete_checkpoint: bool = True,
    ) -> Any:
        """A callback like Keras' BackupAndRestore, for a `fit` that trains on this feed.

        It saves the feed's place with the model, and resumes at the very step.
        """
        return BackupAndRestore(self, backup_dir, save_freq, delete_checkpoint)

    def state_dict(self) -> dict[str, Any]:
        with self._lock:
            return super().state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        if self._peeked is not None:
            self._peeked.close()
            self._peeked = None

    def _receive(self, sent: Any) -> Any:
        return self._weighting(sent)

    def _most_behind(self) -> int:
        return 2 * self._steps_per_execution + 1 + _PREFETCHED_BY_BACKEND

    def _next_pass(self) -> Pass:
        peeked, self._peeked = self._peeked, None
        return peeked or super()._next_pass()

    def _batches(self) -> Iterator[Any]:
        # As a generator it takes no epoch until it is read: Keras opens some that it never reads.
        if _keras_stack.is_peeking():
            yield from self._peek()
            return
        receive = self._real_rows if self._drops_padding else self._receive
        with FeedIterator(self, receive) as batches:
            while True:
                with self._lock:
                    batch = next(batches, self)
                if batch is self:
                    return
                if batch is not None:
                    yield batch

    def _peek(self) -> Iterator[Any]:
        """The next reader gets these batches again, and the rest."""
        self._peeked = peeked = self._next_pass()
        for index in itertools.count():
            start = time.perf_counter()
            try:
                element = peeked.peek(index)
            except StopIteration:
                return
            finally:
                self.wait_seconds += time.perf_counter() - start
            yield self._receive(element)

    def _real_rows(self, element: Any) -> Any:
        """None if it has none."""
        batch, mask = self._receive(element), element[1]
        if mask.all():
            return batch
        return ELEMENTS.map(lambda leaf: leaf[mask], batch) if mask.any() else None

    def _should_drop_padding(self) -> bool:
        """Weights cannot hide a row from `predict`, from `metrics=`, or from the mean of a loss."""
        method = _keras_stack.method()
        if method == "predict":
            if _splits_batches():
                raise FailedPreconditionError(
                    "feed.keras: predict would return the padding rows too, since under a "
                    "distribution each batch must divide over the devices. Call predict_on_batch "
                    "on each (batch, mask) of the dataset, and keep the rows where mask is true"
                )
            return True
        if method != "evaluate":
            return False
        if not _splits_batches() and self._replicas == 1:
            return True
        compiled = _keras_stack.evaluated_model()._compile_metrics
        if compiled is not None and compiled._user_metrics:
            warnings.warn(
                "feed.keras: Keras gives no sample weights to compile(metrics=...), so those count "
                "the padding rows. Use compile(weighted_metrics=...)",
                stacklevel=1,
            )
        return False

    # What Keras calls.

    def on_epoch_begin(self) -> None:
        self._drops_padding = self._dataset._is_masked and self._should_drop_padding()

    def on_epoch_end(self) -> None:
        loop = _keras_stack.epoch_iterator()
        if loop is None:
            return
        if loop.steps_per_epoch is None:
            # Keras would cut later epochs to the length of this one, which may have been resumed.
            loop._num_batches = self._length()
        goes_on = loop.steps_per_epoch and loop._current_iterator is not None and loop._steps_seen
        if not goes_on and self._latest is not None and self._latest is not self._peeked:
            self._latest.is_over = True  # Where it knows the length, Keras never reads the end.

    def get_numpy_iterator(self) -> Iterator[Any]:
        return self._batches()

    def get_jax_iterator(self, super_batch: int | None = None) -> Any:
        """From 3.16, Keras asks for the batches of `steps_per_execution` steps as one."""
        if super_batch:
            return data_adapter_utils.super_batch_iterator(self._batches(), super_batch)
        return self._batches()

    def get_torch_dataloader(self) -> Any:
        import torch

        loader = data_adapter_utils.get_torch_dataloader(_Batches(self._batches))
        # Or each pass, a resumed one too, would take a draw from the generator that dropout uses.
        loader.generator = torch.Generator()
        return loader

    def get_tf_dataset(self) -> Any:
        import tensorflow as tf

        signature = ELEMENTS.map(
            lambda spec: tf.TensorSpec(spec.shape._dims, spec.dtype.name), self._weighting.spec
        )
        nothing = tf.type_spec_from_value(None)
        signature = tf.nest.map_structure(lambda spec: spec or nothing, signature)
        return tf.data.Dataset.from_generator(self._batches, output_signature=signature)

    @property
    def num_batches(self) -> int | None:
        # Each fit, evaluate and predict asks for this first.
        if (loop := _keras_stack.epoch_iterator()) is not None:
            self._loop, self._steps_per_execution = weakref.ref(loop), loop.steps_per_execution
        return self._length()

    def _length(self) -> int | None:
        length = self._dataset._plan.cardinality
        return length if length >= 0 else None

    @property
    def batch_size(self) -> None:
        return None

    has_partial_batch = partial_batch_size = batch_size
