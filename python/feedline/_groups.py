"""Finds this process's place among others, and their process group. It imports no framework."""

import os
import sys
from collections.abc import Callable
from typing import Any

from feedline import _core
from feedline.errors import InvalidArgumentError, UnavailableError

_JAX_TIMEOUT_SECONDS = 600


class _Store:
    """A framework's key-value store, as feedline/replicas.h wants it."""

    def __init__(
        self,
        put: Callable[[str, bytes], object],
        get: Callable[[str], bytes | None],
        erase: Callable[[str], object],
    ) -> None:
        self.put = _naming_its_loss(put)
        self.get = _naming_its_loss(get)
        self.erase = _naming_its_loss(erase)


def _naming_its_loss(call: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(*arguments: Any) -> Any:
        try:
            return call(*arguments)
        except RuntimeError as error:
            raise UnavailableError(
                f"the process group's store is lost, so replica 0 may have died: {error}"
            ) from error

    return guarded


class _TorchGroup:
    def __init__(self, distributed: Any) -> None:
        self._distributed = distributed
        self.identity = distributed.group.WORLD
        self.place = distributed.get_world_size(), distributed.get_rank()

    def open(self) -> _core.ProcessGroup:
        store = self._distributed.distributed_c10d._get_default_store()
        # Its own `get` waits, deaf to Ctrl-C, and prints when it gives up.
        own = _Store(
            store.set, lambda key: store.get(key) if store.check([key]) else None, store.delete_key
        )
        innermost = store  # Only that one has the timeout that the user chose.
        while hasattr(innermost, "underlying_store"):
            innermost = innermost.underlying_store
        return _core.ProcessGroup(*self.place, innermost.timeout.total_seconds(), own)


class _JaxGroup:
    def __init__(self, client: Any) -> None:
        jax = sys.modules["jax"]
        self.identity = client
        self.place = jax.process_count(), jax.process_index()

    def open(self) -> _core.ProcessGroup:
        client = self.identity

        def put(key: str, value: bytes) -> None:
            client.key_value_set_bytes(key, value, allow_overwrite=True)

        def get(key: str) -> bytes | None:
            try:
                return bytes(client.key_value_try_get_bytes(key))
            except RuntimeError as error:
                if "NOT_FOUND" in str(error):
                    return None
                raise

        own = _Store(put, get, client.key_value_delete)
        return _core.ProcessGroup(*self.place, _JAX_TIMEOUT_SECONDS, own)


def _torch_distributed() -> Any:
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def _jax_client() -> Any:
    return getattr(
        getattr(sys.modules.get("jax._src.distributed"), "global_state", None), "client", None
    )


def _framework_group() -> _TorchGroup | _JaxGroup | None:
    if distributed := _torch_distributed():
        return _TorchGroup(distributed)
    client = _jax_client()
    return None if client is None else _JaxGroup(client)


def _place_from_environment() -> tuple[int, int] | None:
    size, rank = os.environ.get("WORLD_SIZE"), os.environ.get("RANK")
    if size is None and rank is None:
        return None
    try:
        return int(size or ""), int(rank or "")
    except ValueError:
        raise InvalidArgumentError(
            f"distribute: WORLD_SIZE and RANK must both be integers, got {size!r} and {rank!r}"
        ) from None


def default_place() -> tuple[int, int]:
    """The number of processes, and this one's rank."""
    if group := _framework_group():
        return group.place
    # A TPU pod has several processes with no group. Asking earlier would start JAX's backends.
    bridge = sys.modules.get("jax._src.xla_bridge")
    if bridge and bridge.backends_are_initialized() and bridge.process_count() > 1:
        return bridge.process_count(), bridge.process_index()
    return _place_from_environment() or (1, 0)


# The engine counts conversations in its object, so there is one for each of a framework's groups.
_opened: tuple[object, _core.ProcessGroup] | None = None
_inherited: list[object] = []  # A forked child must not write to its parent's connection.


def group_of(place: tuple[int, int] | None) -> _core.ProcessGroup | None:
    """The process group in which this process has that place, if there are others in it."""
    global _opened
    group = _framework_group() if place and place[0] > 1 else None
    if not group or group.place != place or any(each is group.identity for each in _inherited):
        return None
    if _opened is None or _opened[0] is not group.identity:
        _opened = group.identity, group.open()
    return _opened[1]


def _disown_groups() -> None:
    distributed = _torch_distributed()
    _inherited.extend((distributed and distributed.group.WORLD, _jax_client()))


os.register_at_fork(after_in_child=_disown_groups)
