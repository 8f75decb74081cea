"""Runs a dataset through in the engine, and tells what failed and where."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from feedline import _core, _options
from feedline._credentials import hide_credentials
from feedline._dataset import Dataset

_MILLISECONDS_AT_A_TIME = 50
_FILE = "\0"  # Stands for the file's name in a message, which no path can imitate.
_UNIT = r"(?P<unit>record|line|sample|row|element) (?P<number>\d+)"
_PLACES = [
    re.compile(rf"{_FILE}[,:] {_UNIT}(?: at offset (?P<offset>\d+))?: "),
    re.compile(rf" \(at {_UNIT}(?: of {_FILE}| of \w+#\d+)?(?:, offset (?P<offset>\d+))?\)$"),
]
_ROW_GROUP = re.compile(rf" \(at row group \d+ of {_FILE}, rows \d+ to \d+\)$")
# The stages and ops that a message names are the command's own, and mean nothing to its user.
_OPS = re.compile(
    rf"^(?:(?:check_\w+|table_row|json_fields|tar_sample|read_file|parse_single_example|decode_wav"
    rf"|csv|jsonl|parquet|webdataset|load|{_FILE}): )+"
)


def _as_errors_quote(path: str) -> str:
    return f"'{_core.escape_unprintable(os.fsencode(path))}'"


@dataclass
class Problem:
    file: str
    cause: str
    unit: str | None = None  # What `number` counts, as the engine's errors do.
    number: int | None = None
    count: int = 1  # Of neighbours that have this same problem.
    offset: int | None = None
    ends_file: bool = False

    @staticmethod
    def of_message(path: str, message: str) -> "Problem":
        for spelling in (_as_errors_quote(path), repr(path)):
            message = message.replace(hide_credentials(spelling), _FILE)
        problem = Problem(path, "")
        for pattern in _PLACES:
            if place := pattern.search(message):
                problem.unit, problem.number = place["unit"], int(place["number"])
                problem.offset = None if place["offset"] is None else int(place["offset"])
                message = message[: place.start()] + message[place.end() :]
        problem.cause = _OPS.sub("", _ROW_GROUP.sub("", message)).replace(_FILE, "the file")
        return problem

    def absorb(self, later: "Problem") -> bool:
        """Whether `later` is the same problem in the next record, which this then covers too."""
        is_next = self.number is not None and later.number == self.number + self.count
        if is_next and (self.file, self.cause) == (later.file, later.cause):
            self.count += 1
            return True
        return False


@dataclass(frozen=True)
class Fault:
    position: int
    stage: str
    message: str  # Without the stage.


class Sweep:
    """The first component of the dataset's elements is an int64, and `sum` adds those up."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset  # It keeps the Python code alive.
        # A rewrite would skip the parsing of whatever nothing reads.
        self._sweep = _core.Sweep(dataset._plan, _options.to_core({"optimize": False}))

    @property
    def elements(self) -> int:
        """With those that failed."""
        return self._sweep.elements

    @property
    def sum(self) -> int:
        return self._sweep.sum

    def faults(self) -> Iterator[Fault]:
        while not self._sweep.has_ended:
            if found := self._sweep.advance(_MILLISECONDS_AT_A_TIME):
                position, stage, message = found
                yield Fault(position, stage, message.removeprefix(f"{stage}: "))

    def close(self) -> None:
        """Any thread may call it, and `faults` then ends."""
        self._sweep.close()

    def __enter__(self) -> "Sweep":
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()


def components_of(dataset: Dataset) -> Dataset:
    """The same elements as flat tuples of tensors, whatever they are made of."""
    return dataset._then(dataset._plan, (...,) * len(dataset._plan.spec))
