"""Ragged tensors, as in `tf.ragged`."""

from feedline._missing import module_getattr as _module_getattr
from feedline._ragged.build import constant
from feedline._ragged.values import map_flat_values

__all__ = ["constant", "map_flat_values"]

__getattr__ = _module_getattr(__name__)
