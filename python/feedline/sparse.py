"""Sparse tensors, as in `tf.sparse`."""

from feedline._missing import module_getattr as _module_getattr
from feedline._sparse import SparseTensor, to_dense

__all__ = ["SparseTensor", "to_dense"]

__getattr__ = _module_getattr(__name__)
