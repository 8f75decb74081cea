"""Datasets that are read in place from the files of their publishers."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from feedline import _core, _dtypes, io
from feedline._dataset import Dataset
from feedline._file_systems import is_url
from feedline._structure import ELEMENTS
from feedline._tensor import Tensor
from feedline.datasets import features
from feedline.datasets._builder import ReadConfig
from feedline.datasets._columns import Column
from feedline.datasets._info import DatasetInfo, SplitDict, SplitInfo
from feedline.datasets._splits import Range
from feedline.errors import NotFoundError

# A split, with a row for each example. An image is its pixels, or the path of its file.
Table = dict[str, Tensor]


class Download(NamedTuple):
    file_name: str
    url: str
    sha256: str


@dataclasses.dataclass(frozen=True)
class Places:
    """Where the files of the dataset `name` may be, and where downloads go."""

    name: str
    data_dir: Path | None
    may_download: bool

    @property
    def _cache(self) -> Path:
        root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        return Path(root, "feedline", "datasets", self.name).absolute()

    def folders(self, *system: Path) -> list[Path]:
        """In the order to search them."""
        given = [] if self.data_dir is None else [self.data_dir / self.name, self.data_dir]
        return [*given, *system, self._cache]

    @property
    def own_folder(self) -> Path:
        """The only one to write to. It is always local."""
        return self._cache if is_url(str(self.data_dir)) else self.folders()[0]

    def fetch(self, download: Download, searched: list[Path]) -> Path:
        """`searched` are the folders that did not have all that is needed."""
        path = self.own_folder / download.file_name
        if path.is_file():
            return path
        if not self.may_download:
            raise NotFoundError(
                f"{self.name}: download is False, and {download.file_name} with the rest of its "
                f"split is in none of {[str(folder) for folder in searched]}; "
                "`download_and_prepare()` or `load(download=True)` fetches it"
            )
        from feedline.datasets._download import fetch

        return fetch(download.url, download.sha256, path)


class Publication(Protocol):
    @property
    def info(self) -> DatasetInfo:
        """With the sizes of the splits as published."""

    def read_split(self, split: str, places: Places) -> Table: ...


def one_shard_each(sizes: dict[str, int]) -> SplitDict:
    return SplitDict(SplitInfo(name, [size]) for name, size in sizes.items())


def prepared_order(split: str, keys: Sequence[bytes]) -> list[int]:
    """The order that TensorFlow Datasets would store examples in, by a hash of their keys.

    It mixes the classes, and makes "train[:80%]" the same examples here as there.
    """
    import hashlib

    hashes = [hashlib.md5(split.encode() + key, usedforsecurity=False).digest() for key in keys]
    return sorted(range(len(keys)), key=hashes.__getitem__)


def _length(table: Table) -> int:
    return len(next(iter(table.values())))


class RawFiles:
    def __init__(self, publication: Publication, name: str, data_dir: Path | None) -> None:
        self._publication, self._name, self._data_dir = publication, name, data_dir
        self._tables: dict[str, Table] = {}

    @property
    def info(self) -> DatasetInfo:
        info = self._publication.info
        splits = (SplitInfo(name, partial(self._shard_lengths, name)) for name in info.splits)
        return dataclasses.replace(info, splits=SplitDict(splits))

    def _shard_lengths(self, split: str) -> Sequence[int]:
        """Those of the files that are here, or else those that a download would give."""
        try:
            return self.prepare(split, download=False)
        except NotFoundError:
            return self._publication.info.splits[split].shard_lengths

    def prepare(self, split: str, download: bool) -> Sequence[int]:
        if split not in self._tables:
            places = Places(self._name, self._data_dir, download)
            self._tables[split] = self._publication.read_split(split, places)
        return [_length(self._tables[split])]

    def read(self, ranges: list[Range], columns: Any, shuffle: bool, config: ReadConfig) -> Dataset:
        """A split is one shard, so there are no files to shuffle or interleave."""
        flat: list[Column] = ELEMENTS.flatten(columns)
        model = ELEMENTS.map(lambda _: ..., columns)
        dataset = reduce(Dataset.concatenate, (self._rows(part, flat, model) for part in ranges))
        table = self._tables[ranges[0].split]
        steps = [_remaining_step(column, table[column.key]) for column in flat]
        if not any(steps):
            return dataset

        def decode_example(*element: Any) -> Any:
            pairs = zip(steps, ELEMENTS.flatten(element), strict=True)
            return ELEMENTS.pack(model, [step(value) if step else value for step, value in pairs])

        return dataset.map(decode_example)

    def _rows(self, part: Range, columns: list[Column], model: Any) -> Dataset:
        table = self._tables[part.split]
        # The user never sees these tensors, so they need no copy.
        plan = _core.Plan.from_tensor_slices([table[column.key]._value for column in columns])
        dataset = Dataset._make(plan, model)
        if part.stop < len(dataset):
            dataset = dataset.take(part.stop)
        return dataset.skip(part.start) if part.start else dataset


def _remaining_step(column: Column, rows: Tensor) -> Callable[[Tensor], Any] | None:
    if not isinstance(column.feature, features.Image):
        return None
    if rows.dtype is _dtypes.string:
        return lambda path: column.decode(io.read_file(path))
    return io.encode_png if column.skips_decoding else None
