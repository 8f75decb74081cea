"""The `Dataset` methods that cache elements in memory or in files, and the key of such a cache."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline import _convert, _core, _dataset, _dtypes
from feedline._file_systems import local_path, path_text
from feedline._functions.context import Wrapper
from feedline._ops import array, create
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, OpError, UnimplementedError, WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset

_COMPRESSES = {None: False, "": False, "NONE": False}
_COMPRESSES |= dict.fromkeys(("AUTO", "ZSTD", "GZIP", "SNAPPY", "ZLIB"), True)
# For a reader_func. TensorFlow has one for each core, but no order here depends on the machine.
_SNAPSHOT_SHARDS = 16


@dataclass(frozen=True, eq=False)
class _Keyed:
    """Among the Python code that a dataset keeps: the part that a file cache has in its key."""

    code: tuple[Any, ...]


def _path(caller: str, path: Any, *, takes_url: bool = False) -> bytes:
    if isinstance(path, Tensor):
        path = path.numpy()
    try:
        return os.fsencode(path_text(path) if takes_url else local_path(path))
    except UnimplementedError as error:
        advice = "it relies on file locks, which a store lacks; `save` and `load` take a URL"
        raise UnimplementedError(f"{caller}: {error}: {advice}") from None
    except OpError as error:
        raise type(error)(f"{caller}: {error}") from None


def _compresses(caller: str, compression: Any) -> bool:
    name = compression.upper() if isinstance(compression, str) else compression
    if not isinstance(name, str | None) or name not in _COMPRESSES:
        raise InvalidArgumentError(
            f"{caller}: compression must be None or one of "
            f"{', '.join(filter(None, _COMPRESSES))}, got {compression!r}"
        )
    return _COMPRESSES[name]


def _version(caller: str, dataset: "Dataset", version: Any) -> str | None:
    """What stands for the dataset's Python code in its key."""
    from feedline._functions.hashing import CodeHasher, UnhashableError

    if not isinstance(version, str | int | None):
        raise WrongTypeError(f"{caller}: version must be a string or an integer, got {version!r}")
    keyed = {id(code) for each in dataset._kept if isinstance(each, _Keyed) for code in each.code}
    python = [x for x in dataset._kept if isinstance(x, Wrapper) and id(x) not in keyed]
    if not python:
        return None if version is None else ascii(str(version))
    hasher = CodeHasher(code_only=version is not None)
    try:
        for kept in python:
            hasher.add(kept)
    except (UnhashableError, RecursionError) as error:
        reason = error if isinstance(error, UnhashableError) else "reaches objects nested too deep"
        raise InvalidArgumentError(
            f"{caller}: Python code in this pipeline {reason}, so Feedline cannot tell when its "
            f'results change. Pass version="1" to {caller}, and change that whenever what the code '
            "reads or computes changes"
        ) from None
    return f"{hasher.digest()} {None if version is None else str(version)!a}"


def _in_files(caller: str, ds: "Dataset", path: bytes, compression: Any, version: Any) -> "Dataset":
    compress, key = _compresses(caller, compression), _version(caller, ds, version)
    plan = _core.file_cache(ds._plan, caller == "snapshot", path, compress, key)
    return ds._then(plan, kept=[_Keyed(ds._kept)] if ds._kept else [])


def cache(
    self: "Dataset",
    filename: Any = "",
    name: str | None = None,
    *,
    version: str | int | None = None,
    compression: str | None = None,
) -> "Dataset":
    """Keeps each element once it is computed, even if a pass stops early.

    With a `filename` they are kept in the folder `<filename>.feedline`, for later runs and other
    processes too, until the pipeline or a file that it reads changes. `version` stands for Python
    code that cannot be hashed.
    """
    if path := b"" if filename is None else _path("cache", filename):
        return _in_files("cache", self, path, compression, version)
    return self._then(self._plan.cache())


def _with_shards(dataset: "Dataset", shard_func: Callable[..., Any]) -> "Dataset":
    """Pairs of a shard's number and an element."""
    is_tuple = type(dataset._model) is tuple

    def number_shard(*parts: Any) -> tuple[Any, Any]:
        number = create.convert_to_tensor(shard_func(*parts))
        if not number.dtype.is_integer:
            raise WrongTypeError(f"shard_func must give an integer, got {number.dtype.name}")
        element = parts if is_tuple else parts[0]
        return array.reshape(create.cast(number, _dtypes.int64), []), element

    return dataset.map(number_shard)


def snapshot(
    self: "Dataset",
    path: Any,
    compression: str | None = "AUTO",
    reader_func: Callable[..., "Dataset"] | None = None,
    shard_func: Callable[..., Any] | None = None,
    name: str | None = None,
    *,
    version: str | int | None = None,
) -> "Dataset":
    """A file cache in the folder `path`, which any number of pipelines may share.

    The elements keep their order, so `shard_func` matters only to a `reader_func`.
    """
    from feedline._methods import shards

    folder = _path("snapshot", path)
    if reader_func is None or shard_func is None:
        stored = _in_files("snapshot", self, folder, compression, version)
        if reader_func is None:
            return stored
        numbers = _dataset.Dataset.range(_SNAPSHOT_SHARDS)
        return shards.read(reader_func, numbers, lambda i: stored.shard(_SNAPSHOT_SHARDS, i))

    pairs = _in_files("snapshot", _with_shards(self, shard_func), folder, compression, version)
    used: set[int] = set()
    batches = pairs.indexed().map(lambda number, _: number).batch(4096)
    for some in batches._iterator(None, as_numpy=True, with_bar=False):
        used.update(some.tolist())
    return shards.read(
        reader_func,
        _dataset.Dataset.from_tensor_slices(np.array(sorted(used), np.int64)),
        lambda i: pairs.filter(lambda number, _: number == i).map(lambda _, element: element),
    )


def fingerprint(self: "Dataset", *, version: str | int | None = None) -> Tensor:
    """A uint64 that is the same in every process for the same stages, functions, arrays and seeds.

    It does not cover what is in the files that the pipeline reads.
    """
    key = _core.store_key(self._plan, _version("fingerprint", self, version))
    return Tensor(_convert.to_value(np.uint64(key)))
