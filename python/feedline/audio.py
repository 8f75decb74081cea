"""Sound, as in `tf.audio`."""

from feedline._missing import module_getattr as _module_getattr
from feedline._ops.audio import decode_wav

__all__ = ["decode_wav"]

__getattr__ = _module_getattr(__name__)
