"""`datasets.load`."""

import os
from pathlib import Path
from typing import Any

from feedline._missing import refuse_arguments
from feedline.datasets import _mnist
from feedline.errors import InvalidArgumentError, NotFoundError


def load(
    name: str,
    *,
    split: Any = None,
    data_dir: "str | os.PathLike[str] | None" = None,
    batch_size: int | None = None,
    shuffle_files: bool = False,
    download: bool = True,
    as_supervised: bool = False,
    decoders: Any = None,
    read_config: Any = None,
    with_info: bool = False,
    try_gcs: bool = False,
) -> Any:
    """Loads "mnist" or "fashion_mnist", in the order of their IDX files.

    The files come from `data_dir`, else from the system's copy, else from an earlier download, else
    from the publisher. Each split is one file, so `shuffle_files` has no effect.

    Args:
        split: "train", "test" or a list of them. With None, the result is a dict of both.
        batch_size: batches the elements. With -1, the result is one batch of all, not a dataset.
        as_supervised: gives `(image, label)` instead of a dict.
        with_info: also returns the sizes of the splits and the names of the classes.
    """
    refuse_arguments("datasets.load", decoders=decoders, read_config=read_config)
    source = _mnist.SOURCES.get(name)
    if source is None:
        raise NotFoundError(f"datasets.load: {name!r} is not one of {sorted(_mnist.SOURCES)}")
    folder = None if data_dir is None else Path(data_dir).expanduser()
    sizes = {}

    def load_split(part: Any) -> Any:
        if part not in _mnist.SPLITS:
            raise InvalidArgumentError(
                f"datasets.load: split must be one of {list(_mnist.SPLITS)}, got {part!r}"
            )
        dataset = _mnist.read_split(source, part, folder, download, as_supervised)
        sizes[part] = len(dataset)
        if batch_size == -1:
            return next(iter(dataset.batch(len(dataset))))
        return dataset if batch_size is None else dataset.batch(batch_size)

    result: Any
    if split is None:
        result = {part: load_split(part) for part in _mnist.SPLITS}
    elif isinstance(split, (list, tuple)):
        result = type(split)(map(load_split, split))
    else:
        result = load_split(split)
    return (result, _mnist.info(source, sizes)) if with_info else result
