"""As in `tf.random.experimental`."""

from feedline._missing import module_getattr as _module_getattr
from feedline._ops.random import fold_in as stateless_fold_in
from feedline._ops.random import split as stateless_split
from feedline._ops.random import stateless_shuffle

__all__ = ["stateless_fold_in", "stateless_shuffle", "stateless_split"]

__getattr__ = _module_getattr(__name__)
