"""Random draws, as in `tf.random`."""

from feedline._missing import module_getattr as _module_getattr
from feedline._ops.random import normal, set_seed, uniform

__all__ = ["normal", "set_seed", "uniform"]

__getattr__ = _module_getattr(__name__)
