"""Sample weights for Keras, from class weights and from the mask of a padded batch."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras.src.trainers.data_adapters import data_adapter_utils

from feedline._dataset import Dataset
from feedline._spec import TensorSpec
from feedline._structure import ELEMENTS
from feedline.errors import InvalidArgumentError


def _parts(batch: Any) -> tuple[Any, Any, Any]:
    """Inputs, targets and weights, by Keras' rule."""
    x, y, weights = (*batch, None, None)[:3] if isinstance(batch, tuple) else (batch, None, None)
    return x, y, weights


def _rank_of_weights(target: Any) -> int:
    """Keras lines weights up with a loss by its last axis, so a loss per token needs more axes.

    A loss has the rank of its target or one less, and Keras drops a last axis of 1 that is spare.
    """
    rank = target.shape.rank or 1
    is_per_row = rank == 2 and (target.dtype.is_floating or target.shape[1] == 1)
    return 1 if is_per_row else int(rank)


def _for_rows(vector: Any, rank: int) -> Any:
    return vector.reshape(-1, *[1] * (rank - 1))


class Weighting:
    """Turns an element of a dataset into the batch that Keras takes. `spec` describes that."""

    def __init__(self, dataset: Dataset, class_weight: Mapping[int, float] | None) -> None:
        self._class_weight, self._is_masked = class_weight, dataset._is_masked
        self.spec = spec = dataset.element_spec[0] if self._is_masked else dataset.element_spec
        if class_weight is not None and not (
            type(spec) is tuple and len(spec) == 2 and isinstance(spec[1], TensorSpec)
        ):
            raise InvalidArgumentError(
                f"feed.keras: class_weight needs elements of (inputs, one target), got {spec}"
            )
        if self._is_masked and isinstance(spec, tuple) and len(spec) > 3:
            raise InvalidArgumentError(
                f"feed.keras: expected at most (inputs, targets, weights), got {spec}"
            )
        x, y, weights = _parts(spec)
        ranks = ELEMENTS.map(_rank_of_weights, y)
        distinct = set(ELEMENTS.flatten(ranks))
        self._ranks = ranks if len(distinct) > 1 else max(distinct, default=1)
        if class_weight is not None:
            self._ranks = 1
        if weights is None and (self._is_masked or class_weight is not None):
            dtype = keras.config.floatx()
            weights = ELEMENTS.map(lambda n: TensorSpec([None] + [1] * (n - 1), dtype), self._ranks)
            self.spec = x, y, weights

    def __call__(self, element: Any) -> Any:
        batch, mask = element if self._is_masked else (element, None)
        if self._class_weight is not None:
            weights = data_adapter_utils.class_weight_to_sample_weights(
                batch[1], self._class_weight
            )
            batch = (*batch, weights)
        if mask is None:
            return batch
        x, y, weights = _parts(batch)
        if weights is None:
            ones = mask.astype(keras.config.floatx())
            return x, y, ELEMENTS.map(lambda rank: _for_rows(ones, rank), self._ranks)

        def masked(own: Any) -> Any:
            return np.where(_for_rows(mask, own.ndim), own, np.zeros((), own.dtype))

        return x, y, ELEMENTS.map(masked, weights)
