"""`io.set_store_options` and `io.get_store_options`."""

import os
from typing import Any

from feedline import _core
from feedline._file_systems import AnyPath, local_path
from feedline.errors import OpError, WrongTypeError

_NAMES = (
    *("block_bytes", "read_ahead_bytes", "retries", "timeout", "deadline"),
    *("cache_dir", "cache_bytes"),
)


def get_store_options() -> dict[str, Any]:
    """The present values, as `set_store_options` takes them."""
    settings = _core.StoreSettings.current()
    return {name: getattr(settings, name) for name in _NAMES}


def set_store_options(
    *,
    block_bytes: int | None = None,
    read_ahead_bytes: int | None = None,
    retries: int | None = None,
    timeout: float | None = None,
    deadline: float | None = None,
    cache_dir: "AnyPath | None" = None,
    cache_bytes: int | None = None,
) -> None:
    """Sets how this process reads URLs, from the next file on. None keeps a value.

    Args:
        block_bytes: the most that one request asks for.
        read_ahead_bytes: the memory that all open files share for reading ahead.
        retries: how often a request is repeated while no byte comes.
        timeout: the seconds of silence after which a request is repeated.
        deadline: the seconds without a byte, over all tries, after which reading fails.
        cache_dir: a local folder that keeps what was read. "" turns that off.
        cache_bytes: the size of that folder.
    """
    settings = _core.StoreSettings.current()
    try:
        if cache_dir:
            cache_dir = os.path.abspath(os.path.expanduser(local_path(cache_dir)))
        given = (block_bytes, read_ahead_bytes, retries, timeout, deadline, cache_dir, cache_bytes)
        for name, value in zip(_NAMES, given, strict=True):
            try:
                if value is not None:
                    setattr(settings, name, value)
            except TypeError:
                raise WrongTypeError(f"{name} cannot be {value!r}") from None
        settings.apply()
    except OpError as error:
        raise type(error)(f"set_store_options: {error}") from None
