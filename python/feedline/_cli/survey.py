"""Counts the records of files and learns their features, from a sample if they are large."""

import os
from dataclasses import dataclass, field
from typing import Literal

from feedline import _core
from feedline._cli.sources import File, Source, evenly
from feedline._file_systems import is_url, locate, look
from feedline.errors import OpError

SAMPLE_BYTES = 32 << 20
_MOST_SMALL_FILES = 256
_SAMPLED_FILES = 8
_ENGINE_FORMATS = {"text": "lines", "csv": "lines"}


@dataclass(frozen=True)
class Count:
    value: int
    kind: Literal["exact", "estimate", "at least"] = "exact"

    @staticmethod
    def estimate(value: float) -> "Count":
        """It claims no more digits than it can know."""
        return Count(int(float(f"{value:.2g}")), "estimate")


@dataclass
class Survey:
    seen: _core.RecordSurvey
    count: Count
    faults: list[str] = field(default_factory=list)  # The first of each file that has any.


def new_survey(form: str) -> _core.RecordSurvey:
    return _core.RecordSurvey(_core.RecordFormat(_ENGINE_FORMATS.get(form, form)))


def _size_of(file: File) -> int | None:
    if file.kind is not None:
        return file.kind.size
    found = None if is_url(file.path) else look(*locate(file.path))
    return found.length if found else None


def total_size(source: Source) -> int | None:
    """None if that would take a request for each file."""
    sizes = [_size_of(file) for file in source.files]
    return None if None in sizes else sum(filter(None, sizes))


def survey(source: Source, reads_all: bool) -> Survey:
    """Small files are read whole, unless they inflate to a great deal more."""
    size = total_size(source)
    files = source.files
    if reads_all:
        budgets = [2**63] * len(files)
    elif size is not None and size <= SAMPLE_BYTES and len(files) <= _MOST_SMALL_FILES:
        budgets = [8 * SAMPLE_BYTES * (_size_of(file) or 0) // max(size, 1) for file in files]
        budgets = [max(budget, 1 << 20) for budget in budgets]
    else:
        files = evenly(files, _SAMPLED_FILES)
        budgets = [SAMPLE_BYTES // len(files)] * len(files)

    seen, faults = new_survey(source.format), []
    is_whole, records, expected = len(files) == len(source.files), 0, 0.0
    for file, budget in zip(files, budgets, strict=True):
        try:
            part = seen.add(os.fsencode(file.path), budget)
        except OpError as error:
            faults.append(str(error))
            continue
        faults += [part.first_fault] if part.first_fault else []
        is_whole = is_whole and part.is_whole
        records += part.records
        expected += part.records / part.fraction

    if not source.is_whole:
        return Survey(seen, Count(records, "at least"), faults)
    if is_whole:
        return Survey(seen, Count(records), faults)
    sampled = sum(_size_of(file) or 0 for file in files)
    scale = size / sampled if size and sampled else len(source.files) / len(files)
    return Survey(seen, Count.estimate(expected * scale), faults)


def holds_images(tally: _core.FeatureTally) -> bool:
    """Most of its values are, so one that is not is taken to be damaged."""
    return tally.images > 0 and 2 * tally.images >= tally.strings


def holds_examples(seen: _core.RecordSurvey) -> bool:
    """Other bytes hardly ever pass for an Example, so a few are evidence enough."""
    return seen.examples > 0 and 4 * seen.examples >= seen.others
