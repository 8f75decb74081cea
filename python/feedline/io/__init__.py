"""Files and their formats, as in `tf.io`."""

from feedline._missing import module_getattr as _module_getattr
from feedline.io import gfile

__all__ = ["gfile"]

__getattr__ = _module_getattr(__name__)
