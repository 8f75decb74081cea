"""What the `decoders` argument takes, as in `tfds.decode`."""

from feedline._missing import module_getattr as _module_getattr

__all__ = ["SkipDecoding"]


class SkipDecoding:
    """Leaves a feature as it is stored: an image stays the bytes of its file."""


__getattr__ = _module_getattr(__name__)
