"""What is known of a dataset before it is read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from feedline.datasets._splits import Splits


@dataclass(frozen=True)
class SplitInfo:
    name: Any
    _lengths: Sequence[int] | Callable[[], Sequence[int]]  # A function, if files must be read.
    num_bytes: int = 0

    @property
    def shard_lengths(self) -> list[int]:
        return list(self._lengths() if callable(self._lengths) else self._lengths)

    @property
    def num_examples(self) -> int:
        return sum(self.shard_lengths)

    @property
    def num_shards(self) -> int:
        return len(self.shard_lengths)

    def __repr__(self) -> str:
        return f"<SplitInfo num_examples={self.num_examples}, num_shards={self.num_shards}>"


class SplitDict(dict[Any, SplitInfo]):
    """By name. Any split expression works as a key too."""

    def __init__(self, splits: Iterable[SplitInfo]) -> None:
        super().__init__({split.name: split for split in splits})

    @property
    def total_num_examples(self) -> int:
        return sum(split.num_examples for split in self.values())

    def __missing__(self, expression: Any) -> SplitInfo:
        splits = Splits(list(self), lambda name: self[name].shard_lengths)
        lengths = [
            count
            for part in splits.resolve(expression)
            for _, _, count in part.pieces(self[part.split].shard_lengths)
        ]
        return SplitInfo(expression, lengths)


@dataclass(frozen=True, kw_only=True)
class DatasetInfo:
    name: str
    config_name: str = ""
    version: str
    description: str = ""
    homepage: str = ""
    features: Any
    supervised_keys: Any = None
    splits: SplitDict
    disable_shuffling: bool = False  # Whether the order of the examples has a meaning.
    citation: str = field(default="", repr=False)

    @property
    def full_name(self) -> str:
        return "/".join(filter(None, (self.name, self.config_name, self.version)))
