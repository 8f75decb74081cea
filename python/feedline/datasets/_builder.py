"""What every dataset offers, whether it was prepared by TensorFlow Datasets or is raw files."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol

from feedline import _elements
from feedline._dataset import Dataset
from feedline._missing import refuse_arguments
from feedline._options import Options
from feedline._structure import ELEMENTS, GENERAL
from feedline.datasets._columns import columns_of
from feedline.datasets._info import DatasetInfo
from feedline.datasets._splits import Range, Splits
from feedline.errors import InvalidArgumentError, UnimplementedError, WrongTypeError


@dataclass(kw_only=True)
class ReadConfig:
    """How shards are read. The cycle is 16 by default, or 1 if the dataset's order matters."""

    options: Options | None = None
    shuffle_seed: int | None = None
    interleave_cycle_length: int | None = None
    interleave_block_length: int | None = 16
    enable_ordering_guard: bool = True
    # These cannot change a result.
    try_autocache: bool = True
    skip_prefetch: bool = False
    assert_cardinality: bool = True
    num_parallel_calls_for_decode: int | None = None
    num_parallel_calls_for_interleave_files: int | None = None
    override_buffer_size: int | None = None

    def __new__(cls, **given: Any) -> "ReadConfig":
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise UnimplementedError(f"ReadConfig: {unknown[0]} is not supported; it takes {known}")
        return super().__new__(cls)


class Source(Protocol):
    """Where the examples of a dataset are."""

    @property
    def info(self) -> DatasetInfo: ...

    def prepare(self, split: str, download: bool) -> Sequence[int]:
        """Makes a split ready to read, and gives the lengths of its shards."""

    def read(self, ranges: list[Range], columns: Any, shuffle: bool, config: ReadConfig) -> Dataset:
        """Elements nested as `columns` is. The ranges are prepared, and none is empty."""


class DatasetBuilder:
    """A dataset's description, and its splits. `builder` and `builder_from_directory` make one."""

    def __init__(self, source: Source, download: bool = False) -> None:
        self._source, self._download = source, download

    @property
    def info(self) -> DatasetInfo:
        return self._source.info

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def version(self) -> str:
        return self.info.version

    def __repr__(self) -> str:
        return f"<DatasetBuilder {self.info.full_name!r}>"

    def download_and_prepare(self, **unsupported: Any) -> None:
        """Downloads any raw files that are missing. They are read in place, with no conversion."""
        refuse_arguments("download_and_prepare", **unsupported)
        for split in self.info.splits:
            self._source.prepare(split, download=True)

    def as_dataset(
        self,
        split: Any = None,
        *,
        batch_size: int | None = None,
        shuffle_files: bool = False,
        decoders: Any = None,
        read_config: ReadConfig | None = None,
        as_supervised: bool = False,
    ) -> Any:
        """As `load`, but it downloads nothing."""
        config = ReadConfig() if read_config is None else read_config
        if not isinstance(config, ReadConfig):
            raise WrongTypeError(f"read_config must be a ReadConfig, got {config!r}")
        columns = columns_of(self.info.features, decoders)
        if as_supervised:
            columns = self._supervised(columns)
        names = list(self.info.splits)
        splits = Splits(names, lambda name: self._source.prepare(name, self._download))

        def read(expression: Any) -> Any:
            ranges = [part for part in splits.resolve(expression) if part.start < part.stop]
            if not ranges:
                raise InvalidArgumentError(f"the split {expression!r} has no examples")
            dataset = self._source.read(ranges, columns, shuffle_files, config)
            if config.options is not None:
                dataset = dataset.with_options(config.options)
            if batch_size == -1:
                with iter(_batched(dataset, len(dataset))) as iterator:
                    return next(iterator)
            return _batched(dataset, batch_size) if batch_size else dataset

        return GENERAL.map(read, {name: name for name in names} if split is None else split)

    def _supervised(self, columns: Any) -> Any:
        keys = self.info.supervised_keys
        names = list(columns) if isinstance(columns, dict) else []
        if not keys or not names or not set(ELEMENTS.flatten(keys)) <= set(names):
            raise InvalidArgumentError(
                f"as_supervised: {self.name} does not say which of {names} are its input "
                f"and label (its supervised_keys are {keys}); pick them with `map`"
            )
        return ELEMENTS.map(columns.get, keys)


def _batched(dataset: Dataset, size: int) -> Dataset:
    if _elements.has_composites(dataset._model):
        raise InvalidArgumentError("batch_size: episodes cannot be batched; batch their steps")
    if all(spec.shape.is_fully_defined() for spec in ELEMENTS.flatten(dataset.element_spec)):
        return dataset.batch(size)
    return dataset.padded_batch(size)
