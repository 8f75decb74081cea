"""Keeps the extension from binding to another package's copies of its libraries.

TensorFlow exports its own RE2, giflib and zstd to the whole process, and its RE2 has another layout
than the system's. The wheel renames its symbols, so only a build from source depends on this.
"""

import ctypes
import importlib.util
import os

_TELLTALE_SYMBOLS = ("_ZN3re23RE2D1Ev", "DGifOpen", "ZSTD_compress")


def _load_with_own_libraries_first() -> None:
    # Deep binding would also pass over a preloaded malloc, and then two allocators would mix.
    if os.environ.get("LD_PRELOAD") or not hasattr(os, "RTLD_DEEPBIND"):
        return
    process = ctypes.CDLL(None)
    if not any(hasattr(process, symbol) for symbol in _TELLTALE_SYMBOLS):
        return
    if extension := importlib.util.find_spec("feedline._core"):
        ctypes.CDLL(extension.origin, os.RTLD_NOW | os.RTLD_DEEPBIND)


_load_with_own_libraries_first()
