"""Keeps PyTorch's DataLoader from misreading a dataset. It never imports PyTorch."""

import re
import sys
import threading
from typing import TYPE_CHECKING, Any

from feedline._frames import callers, calling_module
from feedline.errors import FailedPreconditionError, WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset

_MODULE = "torch.utils.data"
# They read a dataset for their own ends, such as `reduce`, and pass no element on.
_OWN_READERS = ("feedline._methods.", "feedline._nested")


def worker_info() -> Any:
    """PyTorch's description of this process if it is a DataLoader's worker, and else None."""
    get = getattr(sys.modules.get(_MODULE), "get_worker_info", None)
    return get and get()


def _is_sharded_for(worker: Any, dataset: "Dataset") -> bool:
    """Whether a shard in it can be this worker's. One by rank alone is the same on every worker."""
    for numbers in re.findall(r"^ *shard#\d+ (\d+), (\d+)", dataset.explain(), re.MULTILINE):
        count, index = map(int, numbers)
        each, rest = divmod(count, worker.num_workers)
        if count == 1 or (not rest and worker.id in (index % worker.num_workers, index // each)):
            return True
    return False


def refuse_duplicates(dataset: "Dataset") -> None:
    """Raises if each of several workers is about to yield the whole of `dataset`."""
    worker = worker_info()
    if (
        worker is not None
        and worker.num_workers > 1
        and isinstance(worker.dataset, sys.modules[_MODULE].IterableDataset)
        and threading.current_thread() is threading.main_thread()
        and dataset._parts is None  # Or it is an element of another.
        and not any(f.f_globals.get("__name__", "").startswith(_OWN_READERS) for f in callers())
        and not _is_sharded_for(worker, dataset)
    ):
        raise FailedPreconditionError(
            f"each of this DataLoader's {worker.num_workers} workers would yield the whole "
            "dataset. Give the DataLoader feed.torch(dataset), made in the main process; or read "
            "dataset.shard(num_workers, worker_id), or shard(1, 0) if the workers' data differs"
        )


def refuse_sampler() -> None:
    """For `Dataset.__len__`, which is the first thing that PyTorch's samplers ask for."""
    if calling_module().startswith(_MODULE):
        raise WrongTypeError(
            "PyTorch takes a Dataset for one that it can index. Loop over feed.torch(dataset), or "
            "use DataLoader(feed.torch(dataset), batch_size=None)"
        )
