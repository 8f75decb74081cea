"""Ops on strings, as in `tf.strings`."""

from feedline._missing import module_getattr as _module_getattr
from feedline._ops.splitting import split

__all__ = ["split"]

__getattr__ = _module_getattr(__name__)
