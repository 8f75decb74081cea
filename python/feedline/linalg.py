"""Ops on matrices, as in `tf.linalg`."""

from feedline._missing import module_getattr as _module_getattr
from feedline._ops.grids import eye
from feedline._ops.linalg import matmul

__all__ = ["eye", "matmul"]

__getattr__ = _module_getattr(__name__)
