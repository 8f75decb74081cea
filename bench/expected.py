"""What a batch of each reference workload must hold, so that a library that does less fails."""

from typing import Any, NamedTuple

import numpy as np

SLACK = 1e-4  # For rounding.


class Component(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    least: tuple[float, float]  # The range that its least value is in.
    greatest: tuple[float, float]


def _scaled(*shape: int) -> Component:
    return Component(shape, "float32", (0, 0.1), (0.9, 1))


_DIGITS = Component((32,), "int64", (0, 4), (5, 9))
_SIDE = Component((1, 256, 256, 3), "float32", (-1, 0), (0, 1))
_FLAGS = Component((32, 128), "int64", (0, 0), (1, 1))

# The components of a dict are in the order of their keys.
BATCHES = {
    "arrays": [_scaled(32, 28, 28, 1), _DIGITS],
    "filtered": [_scaled(32, 28, 28, 1), _DIGITS],
    "generator": [Component((32, 28, 28, 1), "uint8", (0, 0), (255, 255)), _DIGITS],
    "png_records": [_scaled(32, 28, 28, 1), _DIGITS],
    "token_records": [
        Component((32, 128), "int64", (0, 0), (1000, 120_000)),
        _FLAGS,
        Component((32,), "int64", (0, 1), (1, 1)),
        _FLAGS,
    ],
    "cyclegan": [_SIDE, _SIDE],
    "flowers": [_scaled(32, 224, 224, 3)],
    "imagenet": [Component((64, 224, 224, 3), "float32", (-2.118, -2), (2.4, 2.64))],
}


def check(workload: str, batch: Any, channels_first: bool = False) -> None:
    """Raises ValueError unless the shapes, dtypes and ranges are the workload's."""
    if isinstance(batch, dict):
        batch = [batch[key] for key in sorted(batch)]
    arrays = [np.asarray(each) for each in (batch if isinstance(batch, list | tuple) else [batch])]
    for array, wanted in zip(arrays, BATCHES[workload], strict=True):
        shape = np.moveaxis(array, 1, -1).shape if channels_first else array.shape
        extremes = (float(array.min()), float(array.max()))
        in_range = all(
            low - SLACK <= value <= high + SLACK
            for value, (low, high) in zip(extremes, (wanted.least, wanted.greatest), strict=True)
        )
        if (shape, array.dtype.name) != (wanted.shape, wanted.dtype) or not in_range:
            raise ValueError(f"{workload}: expected {wanted}, got {shape} {array.dtype} {extremes}")
    if workload == "filtered" and arrays[0][:, 14].max(axis=(1, 2)).min() < 200.5 / 255:
        raise ValueError("filtered: the batch has an image that the filter should have dropped")
