"""Split expressions, such as "train[:80%]+test", with the rounding of TensorFlow Datasets."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from feedline import _convert
from feedline.errors import InvalidArgumentError, UnimplementedError, WrongTypeError

_BOUND = r"(?:(-?[\d_.]+)(%|shard)?)?"
_TERM = re.compile(rf"([\w-]+)(?:\[{_BOUND}:{_BOUND}\]|\[(-?\d+)shard\])?")


class Split(str):
    """The usual names. Any string serves as well."""

    TRAIN: ClassVar["Split"]
    TEST: ClassVar["Split"]
    VALIDATION: ClassVar["Split"]
    ALL: ClassVar["Split"]


Split.TRAIN, Split.TEST = Split("train"), Split("test")
Split.VALIDATION, Split.ALL = Split("validation"), Split("all")


class Range(NamedTuple):
    """Examples `start` to `stop` of a split, counted through its shards in order."""

    split: str
    start: int
    stop: int

    def pieces(self, shard_lengths: Sequence[int]) -> Iterator[tuple[int, int, int]]:
        """For each shard that it touches: the shard, its first example there, and how many."""
        offset = 0
        for shard, length in enumerate(shard_lengths):
            start, stop = max(self.start - offset, 0), min(self.stop - offset, length)
            if start < stop:
                yield shard, start, stop - start
            offset += length


@dataclass(frozen=True)
class Splits:
    """The splits of a dataset. `shard_lengths` is asked only about those that are used."""

    names: Sequence[str]
    shard_lengths: Callable[[str], Sequence[int]]

    def resolve(self, split: object) -> list[Range]:
        if isinstance(split, _Sum):
            return self.resolve(split.left) + self.resolve(split.right)
        if isinstance(split, _EvenPart):
            return [split.of(whole) for whole in self.resolve(split.whole)]
        if not isinstance(split, str):
            raise WrongTypeError(f"a split must be a string or from even_splits, got {split!r}")
        terms = [term.strip() for term in split.split("+")]
        named = [each for term in terms for each in (self.names if term == "all" else [term])]
        return [self._resolve_term(term) for term in named]

    def _resolve_term(self, term: str) -> Range:
        match = _TERM.fullmatch(term)
        if match is None or term.endswith("[:]"):
            raise InvalidArgumentError(
                f"cannot understand the split {term!r}; examples are 'train', 'train[:100]', "
                "'train[80%:]', 'train[:2shard]' and 'train+test'"
            )
        name, start, start_unit, stop, stop_unit, one_shard = match.groups()
        if name == "all":
            raise UnimplementedError(f"{term!r}: slice each split by its name, and add the slices")
        if name not in self.names:
            raise InvalidArgumentError(f"the split {name!r} is not one of {list(self.names)}")
        if one_shard:
            start, stop, start_unit = one_shard, str(int(one_shard) + 1), "shard"
        lengths = self.shard_lengths(name)
        try:
            # As in TFDS, the first unit that is written holds for both bounds.
            return Range(name, *_bounds(start, stop, start_unit or stop_unit, lengths))
        except ValueError as error:
            raise InvalidArgumentError(f"cannot take {term!r}: {error}") from None


def _bounds(
    start: str | None, stop: str | None, unit: str | None, shard_lengths: Sequence[int]
) -> tuple[int, int]:
    total = sum(shard_lengths)

    def position(bound: str) -> int:
        if unit == "shard":
            return sum(shard_lengths[: int(bound)])
        if unit == "%" and abs(float(bound)) > 100:
            raise ValueError(f"{bound}% is more than the whole")
        # A half goes to the even neighbour, before a negative bound is counted from the end.
        index = round(float(bound) * total / 100) if unit == "%" else int(bound)
        if abs(index) > total:
            raise ValueError(f"the split has {total} examples")
        return index + total if index < 0 else index

    first = 0 if start is None else position(start)
    # The shard after shard -1 is written as 0, and means the end.
    last = total if stop is None or (unit == "shard" and int(stop) == 0) else position(stop)
    return first, max(first, last)


class _Expression:
    def __add__(self, other: "str | _Expression") -> "_Sum":
        return _Sum(self, other)

    def __radd__(self, other: str) -> "_Sum":
        return _Sum(other, self)


@dataclass(frozen=True)
class _Sum(_Expression):
    left: str | _Expression
    right: str | _Expression


@dataclass(frozen=True)
class _EvenPart(_Expression):
    whole: str | _Expression
    index: int
    count: int
    drop_remainder: bool

    def of(self, whole: Range) -> Range:
        size, remainder = divmod(whole.stop - whole.start, self.count)
        larger_parts = 0 if self.drop_remainder else remainder
        start, stop = (
            whole.start + size * index + min(index, larger_parts)
            for index in (self.index, self.index + 1)
        )
        return Range(whole.split, start, stop)


def even_splits(
    split: "str | _Expression", n: int, *, drop_remainder: bool = False
) -> list[_Expression]:
    """`n` disjoint splits that together make `split`. Each term of a sum is divided on its own."""
    count = _convert.to_int(n, "even_splits: n")
    if count < 1:
        raise InvalidArgumentError(f"even_splits: n must be positive, got {count}")
    return [_EvenPart(split, index, count, drop_remainder) for index in range(count)]
