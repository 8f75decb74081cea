"""Hands a dataset to a framework's training loop.

Each pass over a feed is a new epoch. A feed has `len` where the dataset has, `wait_seconds`, and
`state_dict()` and `load_state_dict(state)`, which describe what the loop has received. Its
iterators have those two methods as well, and `close()`.
"""

from collections.abc import Mapping as _Mapping
from typing import Any as _Any

from feedline._dataset import Dataset as _Dataset
from feedline._dataset import _require_dataset
from feedline._extras import import_extra as _import_extra

__all__ = ["jax", "keras", "torch"]


def _module(extra: str, needs: str, dataset: _Dataset, advice: str = "") -> _Any:
    _require_dataset(f"feed.{extra}", dataset)
    return _import_extra(f"{__name__}._{extra}", extra, f"feed.{extra} needs {needs}", advice)


def torch(dataset: _Dataset, device: _Any = None) -> _Any:
    """An IterableDataset of PyTorch tensors, nested as the elements are. Strings stay NumPy's.

    On the CPU nothing is copied. To any other `device`, the next batch is sent before the loop
    asks for it; for CUDA through pinned memory, on a stream of its own.
    """
    return _module("torch", "PyTorch", dataset).TorchFeed(dataset, device)


def jax(dataset: _Dataset, sharding: _Any = None) -> _Any:
    """An iterable of JAX arrays, nested as the elements are. Strings stay NumPy's.

    `sharding` is a Sharding or a Device, or a nest of them. If it spans processes the arrays are
    global: a distributed dataset gives this process's rows, and any other gives all the rows. To
    an accelerator, the next batch is sent before the loop asks for it.
    """
    return _module("jax", "JAX", dataset).JaxFeed(dataset, sharding)


def keras(dataset: _Dataset, class_weight: _Mapping[int, float] | None = None) -> _Any:
    """What Keras 3 takes as `x` or `validation_data` in `fit`, `evaluate` and `predict`.

    The dataset gives batches of inputs, `(inputs, targets)` or `(inputs, targets, weights)`. The
    mask from `distribute(remainder="pad")` becomes sample weights. Give `class_weight` here: Keras
    ignores the one given to `fit` for this kind of input. The result's `backup_and_restore` makes
    a callback with which `fit` resumes exactly.
    """
    advice = ", and set KERAS_BACKEND=jax to use it without TensorFlow"
    module = _module("keras", "Keras and its backend", dataset, advice)
    return module.KerasFeed(dataset, class_weight)
