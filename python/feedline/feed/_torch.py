"""A dataset as a PyTorch IterableDataset."""

import mmap
import os
from collections.abc import Mapping
from typing import Any

import torch

from feedline import _data_loader, _dtypes
from feedline._dataset import Dataset
from feedline._structure import ELEMENTS
from feedline._tensor import Tensor
from feedline.errors import FailedPreconditionError, InvalidArgumentError
from feedline.feed._base import Feed, require_dense
from feedline.feed._pass import Pass

# Those whose modules have CUDA's interface for streams, and whose allocators follow them.
_DEVICES_WITH_STREAMS = ("cuda", "xpu")


def _shared(leaf: Tensor) -> Any:
    """A tensor on the same memory, which it keeps out of the pool. Strings stay NumPy's."""
    dtype = leaf.dtype
    if dtype is _dtypes.string:
        return leaf.numpy()
    if dtype is _dtypes.bfloat16:
        return torch.from_dlpack(leaf)
    return torch.from_numpy(leaf._value.array())


def _map_tensors(function: Any, nest: Any) -> Any:
    return ELEMENTS.map(lambda x: function(x) if isinstance(x, torch.Tensor) else x, nest)


class _SideStream:
    """Copies to a device while the stream of the training step computes."""

    def __init__(self, device: Any) -> None:
        self._module = torch.get_device_module(device)
        self._stream = self._module.Stream(device)
        self._device = self._stream.device  # It has an index, which "cuda" lacks.

    def send(self, batch: Any) -> Any:
        # pin_memory() has copied when it returns, so the pool may have its buffer back. PyTorch
        # does not reuse the pinned block before the asynchronous copy from it has run.
        with self._module.stream(self._stream):
            moved = _map_tensors(
                lambda tensor: tensor.pin_memory().to(self._device, non_blocking=True), batch
            )
        return moved, self._stream.record_event()

    def receive(self, sent: Any) -> Any:
        batch, copied = sent
        stream = self._module.current_stream(self._device)
        # Waiting for the side stream itself would also wait for the next batch.
        stream.wait_event(copied)
        for leaf in ELEMENTS.flatten(batch):
            if isinstance(leaf, torch.Tensor):
                # Or a later copy could get this memory while the step still reads it.
                leaf.record_stream(stream)
        return batch


class TorchFeed(Feed, torch.utils.data.IterableDataset):  # type: ignore[misc]
    """In a DataLoader, worker 0 yields everything, which is right for any pipeline."""

    _name = "feed.torch"
    _as_numpy = False  # NumPy has no bfloat16 of its own.

    def __init__(self, dataset: Dataset, device: Any) -> None:
        require_dense(self._name, dataset)
        super().__init__(dataset)
        try:
            self._device = torch.device("cpu" if device is None else device)
        except (RuntimeError, TypeError) as error:
            raise InvalidArgumentError(f"feed.torch: bad device {device!r}: {error}") from None
        self._ahead = int(self._device.type != "cpu")
        has_streams = self._device.type in _DEVICES_WITH_STREAMS
        if has_streams and not torch.get_device_module(self._device).is_available():
            raise FailedPreconditionError(f"feed.torch: PyTorch finds no {self._device} device")
        self._side_stream = _SideStream(self._device) if has_streams else None
        self._process = os.getpid()
        # A worker's epoch counters die with it, so its passes are counted in shared memory.
        self._passes_by_workers = memoryview(mmap.mmap(-1, 8)).cast("q")
        self._passes_counted = 0

    def __iter__(self) -> Any:
        worker = _data_loader.worker_info()
        if worker is not None and self._device.type != "cpu":
            raise FailedPreconditionError(
                f"feed.torch: a DataLoader's worker cannot send to {self._device}; loop over the "
                "feed itself, or use num_workers=0"
            )
        if worker is None or self._process == os.getpid():
            return super().__iter__()
        if worker.id != 0:
            return iter(())
        iterator = self._iterator()
        iterator._opened()
        self._passes_counted += 1
        self._passes_by_workers[0] = self._passes_counted
        return iterator

    def state_dict(self) -> dict[str, Any]:
        self._refuse_after_workers()
        return super().state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._refuse_after_workers()
        super().load_state_dict(state)

    def _refuse_after_workers(self) -> None:
        if self._passes_by_workers[0]:
            raise FailedPreconditionError(
                "feed.torch: a DataLoader's worker has read this feed, so it cannot know what the "
                "loop received; to save and resume, loop over the feed itself or use num_workers=0"
            )

    def _next_pass(self) -> Pass:
        while self._passes_counted < self._passes_by_workers[0]:
            super()._next_pass().close()  # It takes the epoch, and computes nothing.
            self._passes_counted += 1
        return super()._next_pass()

    def _send(self, element: Any) -> Any:
        batch = ELEMENTS.map(_shared, element)
        if self._side_stream is not None:
            return self._side_stream.send(batch)
        if self._device.type == "cpu":
            return batch
        # With no pinned copy in between, it must be done with the pooled buffer when it returns.
        return _map_tensors(lambda tensor: tensor.to(self._device), batch)

    def _receive(self, sent: Any) -> Any:
        return sent if self._side_stream is None else self._side_stream.receive(sent)
