"""`datasets.webdataset`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from feedline import _convert, _core, _dtypes
from feedline._dataset import Dataset
from feedline._ops import apply
from feedline._records import read_records
from feedline._tensor import Tensor
from feedline.datasets import _arguments
from feedline.errors import WrongTypeError

_KEY = "__key__"


def webdataset(
    paths: Any,
    *,
    columns: str | Iterable[str] | None = None,
    defaults: Mapping[str, bytes | str] | None = None,
    shuffle_files: bool = False,
    seed: int | None = None,
    num_parallel_reads: int | None = None,
) -> Dataset:
    """A dict for each sample of tar shards: `__key__`, and each file's bytes by its extension.

    `paths` is a path, a pattern, or a list of them. `columns` are the extensions, by default those
    of the first samples and of `defaults`. A sample that lacks one is an error, unless `defaults`
    has bytes for it.
    """
    files = _arguments.files_of("webdataset", paths)
    defaults = defaults or {}
    listed = _arguments.some_names("webdataset", "columns", columns)
    if listed is None:
        listed = [*map(os.fsdecode, _core.survey_tar(files)), *defaults]
    extensions = [name for name in dict.fromkeys(listed) if name != _KEY]
    _arguments.require_known("webdataset", "defaults", defaults, extensions)
    for name, default in defaults.items():
        if not isinstance(default, (bytes, str)):
            raise WrongTypeError(
                f"webdataset: the default of {name!r} must be bytes or text, got {default!r}"
            )
    constants = [
        _convert.to_value(texts, _dtypes.string)
        for texts in (
            [os.fsencode(name).lower() for name in extensions],
            *(defaults.get(name, []) for name in extensions),
        )
    ]

    def split_sample(record: Tensor) -> dict[str, Tensor]:
        parts = apply.outputs("tar_sample", record._value, *constants)
        return dict(zip([_KEY, *extensions], parts, strict=True))

    names = _arguments.in_order("webdataset", files, shuffle_files, seed)
    records = read_records(names, "webdataset", num_parallel_reads=num_parallel_reads)
    return records.map(split_sample)
