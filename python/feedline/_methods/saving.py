"""`Dataset.save` and `Dataset.load`."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline import _core, _dataset, _options, _saved_structure
from feedline._file_systems import is_url
from feedline._methods.storing import _compresses, _path, _with_shards
from feedline._missing import refuse_arguments
from feedline._ops import array, create
from feedline._structure import ELEMENTS, lists_to_tuples
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, OpError

if TYPE_CHECKING:
    from feedline._dataset import Dataset


def save(
    self: "Dataset",
    path: Any,
    compression: str | None = None,
    shard_func: Callable[..., Any] | None = None,
    checkpoint_args: Any = None,
) -> None:
    """Writes one epoch to the folder `path`. An earlier save there stays until this succeeds."""
    refuse_arguments("save", checkpoint_args=checkpoint_args)
    folder, compress = _path("save", path, takes_url=True), _compresses("save", compression)
    structure = _saved_structure.encode(self._model)
    source = self if shard_func is None else _with_shards(self, shard_func)
    options = _options.to_core(self._settings)

    def write(local: bytes) -> None:
        _core.save(source._plan, options, local, structure, compress, shard_func is not None)

    if is_url(name := os.fsdecode(folder)):
        from feedline._stores.saving import save_to

        save_to(name, write)
    else:
        write(folder)


def _as_declared(dataset: "Dataset", element_spec: Any) -> "Dataset":
    """With the user's own classes of tuple, and any sizes that only `element_spec` knows."""
    declared, saved = lists_to_tuples(element_spec), dataset.element_spec
    problem = f"load: element_spec is {element_spec}, but the saved elements have {saved}"
    try:
        ELEMENTS.require_same(declared, saved, check_types=False)
    except OpError:
        raise InvalidArgumentError(problem) from None
    pairs = list(zip(ELEMENTS.flatten(declared), ELEMENTS.flatten(saved), strict=True))
    if not all(type(a) is type(b) and a.is_compatible_with(b) for a, b in pairs):
        raise InvalidArgumentError(problem)
    dataset = dataset._then(
        dataset._plan, ELEMENTS.pack(declared, ELEMENTS.flatten(dataset._model))
    )
    if all(a.shape == b.shape for a, b in pairs):
        return dataset

    def ensure_shapes(*parts: Any) -> Any:
        leaves = [
            array.ensure_shape(leaf, spec.shape) if isinstance(leaf, Tensor) else leaf
            for leaf, (spec, _) in zip(ELEMENTS.flatten(parts), pairs, strict=True)
        ]
        return ELEMENTS.pack(declared, leaves)

    return dataset.map(ensure_shapes)


def load(
    path: Any,
    element_spec: Any = None,
    compression: str | None = None,
    reader_func: Callable[..., "Dataset"] | None = None,
    wait: bool = False,
) -> "Dataset":
    """What `save` wrote, in the same order and indexable. The files know their own compression."""
    from feedline._methods import shards

    refuse_arguments("load", wait=wait)
    _compresses("load", compression)
    folder = _path("load", path, takes_url=True)
    folder = folder.removesuffix(b"/") if is_url(os.fsdecode(folder)) else folder
    plan, structure, sizes = _core.load(folder, reader_func is not None)
    dataset = _dataset.Dataset._make(plan, _saved_structure.decode(structure, plan.spec))
    if element_spec is not None:
        dataset = _as_declared(dataset, element_spec)
    if reader_func is None:
        return dataset
    bounds = create.constant(np.cumsum([0, *sizes], dtype=np.int64))
    return shards.read(
        reader_func,
        _dataset.Dataset.range(len(sizes)),
        lambda i: dataset.take(bounds[i + 1]).skip(bounds[i]),
    )
