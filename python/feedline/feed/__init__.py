"""Hands a dataset to a framework's training loop."""

from collections.abc import Mapping as _Mapping
from typing import Any as _Any

from feedline._dataset import Dataset as _Dataset
from feedline._dataset import _require_dataset

__all__ = ["keras"]


def keras(dataset: _Dataset, class_weight: _Mapping[int, float] | None = None) -> _Any:
    """What Keras 3 takes as `x` or `validation_data` in `fit`, `evaluate` and `predict`.

    The dataset gives batches of inputs, `(inputs, targets)` or `(inputs, targets, weights)`. Give
    `class_weight` here: Keras ignores the one given to `fit` for this kind of input. The result's
    `wait_seconds` is how long Keras has spent getting batches from it.
    """
    _require_dataset("feed.keras", dataset)
    try:
        from feedline.feed._keras import KerasFeed
    except ModuleNotFoundError as error:
        raise ImportError(
            f"feed.keras needs Keras and its backend ({error}): pip install 'feedline[keras]', and "
            "set KERAS_BACKEND=jax to use it without TensorFlow"
        ) from error
    return KerasFeed(dataset, class_weight)
