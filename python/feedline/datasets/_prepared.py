"""A folder that TensorFlow Datasets prepared: two JSON files, and shards of Examples."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from feedline._dataset import Dataset
from feedline._file_systems import reporting
from feedline._records import read_shards
from feedline.datasets._builder import ReadConfig
from feedline.datasets._columns import example_decoder
from feedline.datasets._feature_json import read_features
from feedline.datasets._info import DatasetInfo, SplitDict, SplitInfo
from feedline.datasets._splits import Range
from feedline.errors import (
    DataLossError,
    InvalidArgumentError,
    NotFoundError,
    OpError,
    UnimplementedError,
)
from feedline.io import gfile

_INFO_FILE = "dataset_info.json"
_DEFAULT_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
_DEFAULT_CYCLE_LENGTH = 16
_VERSION = re.compile(r"\d+\.\d+\.\d+")


@contextlib.contextmanager
def _json_in(path: Path) -> Iterator[Any]:
    """Whatever goes wrong while the content is picked apart means that the file is damaged."""
    with reporting(f"read '{path}'"):
        text = path.read_bytes()
    try:
        content = json.loads(text)
        json.dumps(content, ensure_ascii=False).encode()  # No name can hold half a surrogate pair.
        yield content
    except OpError:
        raise
    except KeyError as error:
        raise DataLossError(f"'{path}' is damaged: it lacks {error}") from error
    except (ValueError, TypeError, AttributeError, ArithmeticError, IndexError) as error:
        raise DataLossError(f"'{path}' is damaged: {error}") from error
    except RecursionError:
        raise DataLossError(f"'{path}' is damaged: it nests too deep") from None


class PreparedFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if (folder / _INFO_FILE).is_file() and not (folder / "features.json").exists():
            raise NotFoundError(
                f"'{folder}' has no features.json, which TensorFlow Datasets writes since 4.0"
            )
        with _json_in(folder / _INFO_FILE) as stored:
            formats = [stored.get("fileFormat") or "tfrecord"]
            self._formats: list[str] = formats + stored.get("alternativeFileFormats", [])
            self._templates = {
                split["name"]: str(split.get("filepathTemplate") or _DEFAULT_TEMPLATE)
                for split in stored.get("splits", ())
            }
            with _json_in(folder / "features.json") as node:
                features = read_features(node, folder)
            self.info = _info_of(stored, features)

    def prepare(self, split: str, download: bool) -> Sequence[int]:
        return self.info.splits[split].shard_lengths

    def read(self, ranges: list[Range], columns: Any, shuffle: bool, config: ReadConfig) -> Dataset:
        if "tfrecord" not in self._formats:
            kind = "ArrayRecord" if self._formats[0] == "array_record" else self._formats[0]
            raise UnimplementedError(
                f"'{self._folder}' is stored as {kind}, which cannot be read; prepare it with "
                "file_format='tfrecord'"
            )
        is_ordered = self.info.disable_shuffling
        cycle = config.interleave_cycle_length or (1 if is_ordered else _DEFAULT_CYCLE_LENGTH)
        if is_ordered and config.enable_ordering_guard and (shuffle or cycle != 1):
            raise InvalidArgumentError(
                f"the order of {self.info.name} matters, and shuffle_files or an interleave cycle "
                "would change it; ReadConfig(enable_ordering_guard=False) allows that"
            )
        shards = [
            (self._shard_path(part.split, shard), first, count)
            for part in ranges
            for shard, first, count in part.pieces(self.info.splits[part.split].shard_lengths)
        ]
        block = config.interleave_block_length or 1
        records = read_shards(shards, cycle, block, shuffle, config.shuffle_seed)
        return records.map(example_decoder(columns))

    def _shard_path(self, split: str, shard: int) -> str:
        count = f"{self.info.splits[split].num_shards:05}"
        index = f"{shard:0{len(count)}}"
        variables = {
            "{DATASET}": self.info.name,
            "{SPLIT}": split,
            "{FILEFORMAT}": "tfrecord",
            "{SHARD_INDEX}": index,
            "{NUM_SHARDS}": count,
            "{SHARD_X_OF_Y}": f"{index}-of-{count}",
        }
        name = re.sub(r"{\w+}", lambda m: variables.get(m[0], m[0]), self._templates[split])
        return os.path.join(self._folder, name)


def _info_of(stored: dict[str, Any], features: Any) -> DatasetInfo:
    keys = stored.get("supervisedKeys")
    if keys:
        keys = (keys["input"], keys["output"]) if keys.get("input") else _nest_of(keys)
    return DatasetInfo(
        name=str(stored["name"]),
        config_name=stored.get("configName", ""),
        version=stored.get("version", ""),
        description=stored.get("description", ""),
        homepage=next(iter(stored.get("location", {}).get("urls", ())), ""),
        features=features,
        supervised_keys=keys or None,
        splits=SplitDict(map(_split_of, stored.get("splits", ()))),
        disable_shuffling=bool(stored.get("disableShuffling")),
        citation=stored.get("citation", ""),
    )


def _split_of(stored: dict[str, Any]) -> SplitInfo:
    name, lengths = stored["name"], [int(length) for length in stored.get("shardLengths", ())]
    if not isinstance(name, str) or min(lengths, default=0) < 0 or sum(lengths) >= 2**63:
        raise ValueError(f"the split {name!r} has impossible shards")
    return SplitInfo(name, lengths, int(stored.get("numBytes", 0)))


def _nest_of(keys: dict[str, Any]) -> Any:
    if "tuple" in keys:
        return tuple(map(_nest_of, keys["tuple"].get("items", ())))
    if "dict" in keys:
        return {name: _nest_of(inner) for name, inner in keys["dict"].get("dict", {}).items()}
    return str(keys["featureKey"])


def matches_version(pattern: str | None, version: str) -> bool:
    """`pattern` is like "3.*.*"."""
    pairs = zip((pattern or "*.*.*").split("."), version.split("."), strict=True)
    return all(wanted in ("*", part) for wanted, part in pairs)


def _names_in(folder: Path) -> list[str]:
    return gfile.listdir(folder) if gfile.isdir(folder) else []


def _versions_in(folder: Path) -> list[str]:
    """Oldest first. A preparation that never finished has another name, or no description."""
    names = _names_in(folder)
    versions = [n for n in names if _VERSION.fullmatch(n) and (folder / n / _INFO_FILE).is_file()]
    return sorted(versions, key=lambda version: [int(part) for part in version.split(".")])


def find_folder(root: Path, name: str, config: str | None, version: str | None) -> Path | None:
    """The newest match among <root>/<name>[/<config>]/<version>."""
    metadata = root / name / ".config" / "metadata.json"
    folder = root / name / (config or "")
    if config is None and gfile.exists(metadata):
        with _json_in(metadata) as stored:
            folder /= stored.get("default_config_name") or ""
    found = [each for each in _versions_in(folder) if matches_version(version, each)]
    return folder / found[-1] if found else None


def prepared_names(root: Path, name: str) -> list[str]:
    """Every config and version of a dataset that is there, as `load` takes them."""
    names = [name, *(f"{name}/{config}" for config in _names_in(root / name))]
    return [f"{each}:{version}" for each in names for version in _versions_in(root / each)]
