"""A dataset as a Keras data adapter.

Keras' public inputs all reorder or replay batches, so this subclasses a private class.
pyproject.toml has the range of versions that it is tested with.
"""

import inspect
import itertools
import time
from collections.abc import Iterator, Mapping
from typing import Any

from keras.src.trainers.data_adapters import data_adapter_utils
from keras.src.trainers.data_adapters.data_adapter import DataAdapter

from feedline._dataset import Dataset
from feedline._frames import callers
from feedline._structure import ELEMENTS
from feedline.errors import InvalidArgumentError


def _draining(items: list[Any]) -> Iterator[Any]:
    while items:
        yield items.pop(0)


def _keras_is_peeking() -> bool:
    """Whether Keras reads only to build the model, and will then start again."""
    for inner, outer in itertools.pairwise(callers()):
        if outer.f_globals.get("__name__", "").startswith("keras."):
            name = outer.f_code.co_name
            # `predict` reads its peek itself, and all other batches through a function.
            reads_itself = inner.f_code.co_flags & inspect.CO_GENERATOR
            if name.endswith("_symbolic_build") or (name == "predict" and reads_itself):
                return True
    return False


class KerasFeed(DataAdapter):  # type: ignore[misc]
    def __init__(self, dataset: Dataset, class_weight: Mapping[int, float] | None) -> None:
        model = dataset._model
        if class_weight is not None and not (type(model) is tuple and model[1:] == (...,)):
            raise InvalidArgumentError(
                "feed.keras: class_weight needs elements of (inputs, one target), "
                f"got {dataset.element_spec}"
            )
        self._dataset = dataset
        self._class_weight = class_weight
        self._peeked: Iterator[Any] | None = None
        self.wait_seconds = 0.0

    def __iter__(self) -> Iterator[Any]:
        # As a generator it takes no epoch until it is read: Keras opens some that it never reads.
        batches, self._peeked = self._peeked or self._dataset.as_numpy_iterator(), None
        # After a peek, the next reader gets those batches again, and the rest.
        seen: list[Any] | None = None
        if _keras_is_peeking():
            seen = []
            self._peeked = itertools.chain(_draining(seen), batches)
        while True:
            start = time.perf_counter()
            batch = next(batches, None)
            self.wait_seconds += time.perf_counter() - start
            if batch is None:
                return
            if seen is not None:
                seen.append(batch)
            if self._class_weight is not None:
                weights = data_adapter_utils.class_weight_to_sample_weights(
                    batch[1], self._class_weight
                )
                batch = (*batch, weights)
            yield batch

    def get_numpy_iterator(self) -> Iterator[Any]:
        return iter(self)

    def get_jax_iterator(self, super_batch: int | None = None) -> Any:
        """From 3.16, Keras asks for the batches of `steps_per_execution` steps as one."""
        if super_batch:
            return data_adapter_utils.super_batch_iterator(iter(self), super_batch)
        return iter(self)

    def get_torch_dataloader(self) -> Any:
        return data_adapter_utils.get_torch_dataloader(self)

    def get_tf_dataset(self) -> Any:
        import keras
        import tensorflow as tf

        signature = ELEMENTS.map(
            lambda spec: tf.TensorSpec(spec.shape._dims, spec.dtype.name),
            self._dataset.element_spec,
        )
        if self._class_weight is not None:
            signature = (*signature, tf.TensorSpec([None], keras.config.floatx()))
        return tf.data.Dataset.from_generator(self.get_numpy_iterator, output_signature=signature)

    @property
    def num_batches(self) -> int | None:
        length = self._dataset._plan.cardinality
        return length if length >= 0 else None

    @property
    def batch_size(self) -> None:
        return None

    has_partial_batch = partial_batch_size = batch_size
