"""Divides what `verify` was given into jobs, which can run side by side."""

import collections
import functools
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from feedline._cli import checks, names, prepared
from feedline._cli.describe import idx_layout
from feedline._cli.output import counted
from feedline._cli.sources import MEDIA, UNREAD, File, Finder, Source
from feedline._cli.sweep import Fault, Problem, Sweep
from feedline.errors import OpError, UnimplementedError

_TYPICAL_BYTES = 100_000  # Of a file whose size is not known.
_READERS = ("tfrecord#", "lines#", "csv#", "jsonl#", "webdataset#", "fixed_length#")
_DAMAGED_DATA = "its checksum does not match"  # Of a TFRecord record, whose length is sound.


class Job:
    """Checks one file, or many that are one element each. One thread runs it, and others watch."""

    def __init__(
        self,
        paths: list[str],
        make: Callable[[], checks.Check],
        weight: int,
        expected: tuple[int, str] | None = None,
        is_media: bool = False,
    ) -> None:
        """`expected` is a number of records, and what states it."""
        self.paths, self.weight = paths, weight
        self.problems: collections.deque[Problem] = collections.deque()
        self._make, self._expected, self._is_media = make, expected, is_media
        self._sweep: Sweep | None = None
        self._length = 0.0
        self._lock = threading.Lock()
        self._is_stopped = False
        self.records = self.images = 0
        self.note = ""
        self.columns: Mapping[str, str] | None = None

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        sweep = self._sweep
        return min(sweep.elements / self._length, 1) if sweep and self._length else 0

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            if self._sweep:
                self._sweep.close()

    def run(self) -> None:
        try:
            check = self._make()
        except OpError as error:
            problem = Problem.of_message(self.paths[0], str(error))
            problem.ends_file = True
            self.problems.append(problem)
            return
        self.note, self.columns = check.note, check.columns
        with self._lock:
            if self._is_stopped:
                return
            self._sweep, self._length = Sweep(check.dataset), check.rough_length
        with self._sweep as sweep:
            self._collect(sweep, check.refusal)
            self.records, self.images = sweep.elements, sweep.sum
        with self._lock:
            self._sweep = None

    def _collect(self, sweep: Sweep, refusal: str) -> None:
        refused = Problem.of_message(self.paths[0], refusal) if refusal else None
        if refused:
            self.problems.append(refused)
        # The latest is held back: the next may be the same, or the file may prove to end at it.
        latest: Problem | None = None
        fault: Fault | None = None
        for fault in sweep.faults():
            problem = self._problem_of(fault)
            if refused and refused.number is not None and problem.number == refused.number:
                continue
            if latest is None or not latest.absorb(problem):
                self.problems += [latest] if latest else []
                latest = problem
        if latest and fault:
            is_last = fault.position == sweep.elements - 1 and fault.stage.startswith(_READERS)
            latest.ends_file = is_last and latest.cause != _DAMAGED_DATA
            self.problems.append(latest)
        if self._expected and not (latest and latest.ends_file):
            length, authority = self._expected
            if sweep.elements != length:
                cause = (
                    f"it holds {counted(sweep.elements, 'record')}, but {authority} says {length:,}"
                )
                self.problems.append(Problem(self.paths[0], cause))

    def _problem_of(self, fault: Fault) -> Problem:
        path = self.paths[fault.position if self._is_media else 0]
        problem = Problem.of_message(path, fault.message)
        if self._is_media:
            return Problem(path, problem.cause)
        if problem.number is None and fault.stage.startswith("parquet#"):
            problem.unit, problem.number = "row", fault.position
        return problem


@dataclass
class Work:
    jobs: list[Job] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # Those that need no reading.
    unchecked: list[Problem] = field(default_factory=list)  # Files that hold no records.
    notes: list[Problem] = field(default_factory=list)
    sets: list[list[Job]] = field(default_factory=list)  # The jobs of each dataset of files.

    def unlike_tables(self) -> Iterator[Problem]:
        """Once the jobs have run. Each file is checked alone, so no job can see this."""
        for jobs in self.sets:
            tables = [(job.paths[0], job.columns) for job in jobs if job.columns is not None]
            for path, columns in tables[1:]:
                first, expected = tables[0]
                if cause := _difference(columns, expected, names.name_of(first)):
                    yield Problem(path, cause)


def _difference(columns: Mapping[str, str], expected: Mapping[str, str], other: str) -> str | None:
    if odd := columns.keys() ^ expected.keys():
        return f"only one of it and {other!r} has a column {min(odd)!r}"
    for name, held in columns.items():
        if held != expected[name]:
            return f"its column {name!r} holds {held}, but that of {other!r} holds {expected[name]}"
    return None


def _weight_of(file: File) -> int:
    return max(file.kind.size, 1) if file.kind else _TYPICAL_BYTES


def _add_empty(file: File, work: Work) -> None:
    """A writer may leave a shard with no records, but not a table or gzip file with no header."""
    is_cut = file.kind and file.kind.size == 0 and names.name_of(file.path).lower().endswith(".gz")
    is_damaged = is_cut or names.suggested_format(file.path) == "csv"
    (work.problems if is_damaged else work.notes).append(Problem(file.path, "it is empty"))


def _file_jobs(source: Source, settings: Mapping[str, Any], work: Work) -> Iterator[Job]:
    for file in source.files:
        if file.kind and file.kind.format == "empty" and file.format in ("tfrecord", "text"):
            _add_empty(file, work)
        expected = (idx_layout(file)[1][0], "its header") if file.format == "idx" else None
        make = functools.partial(checks.check_file, file, settings)
        yield Job([file.path], make, _weight_of(file), expected)


def _add_prepared(source: Source, settings: Mapping[str, Any], work: Work) -> None:
    try:
        folder, shards = prepared.open_folder(source)
    except OpError as error:
        work.problems.append(Problem(source.folder, str(error)))
        data = [path for path in source.paths if names.suggested_format(path) == "tfrecord"]
        for each in Finder(None, is_quick=False, is_suspicious=True).of_files(data):
            work.jobs += _file_jobs(each, settings, work)
        return

    def check_as_examples(path: str, length: int) -> checks.Check:
        return checks.check_file(File(path, False, "tfrecord"), settings)

    try:
        check = checks.prepared_checker(folder.info.features)
    except UnimplementedError as error:
        work.notes.append(Problem(source.folder, f"its features were not compared, as {error}"))
        check = check_as_examples
    for shard in shards:
        if not shard.is_present:
            cause = f"it is missing, with {counted(shard.length, 'record')} of {shard.split!r}"
            work.problems.append(Problem(shard.path, cause))
            continue
        split = folder.info.splits[shard.split]
        weight = max(split.num_bytes // split.num_shards, shard.length, 1)
        make = functools.partial(check, shard.path, shard.length)
        work.jobs.append(Job([shard.path], make, weight, (shard.length, "dataset_info.json")))
    known = {names.name_of(shard.path) for shard in shards}
    work.unchecked += [
        Problem(path, "dataset_info.json does not list it")
        for path in source.paths
        if names.name_of(path) not in known and not path.endswith((".json", ".txt"))
    ]


def _add_unread(file: File, beside_media: bool, work: Work) -> None:
    """Beside files of records, bytes of no known format may be a damaged one of those."""
    is_harmless = not file.is_named and not file.failure
    is_harmless = is_harmless and (file.format == "document" or beside_media)
    cause = Problem.of_message(file.path, file.trouble).cause
    (work.unchecked if is_harmless else work.problems).append(Problem(file.path, cause))


def plan(sources: Sequence[Source], settings: Mapping[str, Any]) -> Work:
    work = Work()
    media = sum(len(source.files) for source in sources if source.format in MEDIA)
    is_mostly_media = 2 * media > sum(len(source.files) for source in sources)
    for source in sources:
        if source.format == "tfds":
            _add_prepared(source, settings, work)
        elif source.format == "saved":
            make = functools.partial(checks.check_saved, source.folder)
            work.jobs.append(Job([source.folder], make, _TYPICAL_BYTES))
        elif source.format in MEDIA:
            make = functools.partial(checks.check_media, source.paths, source.format)
            weight = sum(map(_weight_of, source.files))
            work.jobs.append(Job(source.paths, make, weight, is_media=True))
        elif source.format == "empty":
            _add_empty(source.files[0], work)
        elif source.format in UNREAD:
            _add_unread(source.files[0], is_mostly_media, work)
        else:
            work.sets.append(list(_file_jobs(source, settings, work)))
            work.jobs += work.sets[-1]
    # Whoever names files may mean only some of a set.
    found = [source for source in sources if source.format not in ("tfds", *MEDIA)]
    listed = [file.path for source in found for file in source.files if not file.is_named]
    work.problems += [
        Problem(path, "it is missing from its set of shards")
        for path in names.missing_shards(listed)
    ]
    return work


def threads_for_files() -> int:
    """Each only reads its file and waits. The engine's own pool does the rest."""
    return min(max(os.cpu_count() or 1, 2), 16)
