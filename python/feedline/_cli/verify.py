"""`feedline verify`."""

import argparse
import contextlib
import dataclasses
import re
import sys
import time
from collections.abc import Generator
from concurrent import futures
from typing import Any

from feedline._cli import jobs, tables
from feedline._cli.output import BAD_DATA, SUCCESS, Output, counted, shown_path
from feedline._cli.sources import Finder
from feedline._cli.sweep import Problem
from feedline._credentials import hide_credentials
from feedline.datasets._progress import ProgressBar

_SECONDS_BETWEEN_LOOKS = 0.1
_MOST_LISTED = 10
_ASKS_FOR_ARGUMENT = re.compile(r"\bgive \w+=")


class _Bar:
    """Only on a terminal. It is wiped before any other line is written."""

    def __init__(self, total: int) -> None:
        self._total, self._is_wanted = total, sys.stderr.isatty()
        self._bar: ProgressBar | None = None

    def show(self, done: float) -> None:
        if self._is_wanted:
            self._bar = self._bar or ProgressBar("Checking", self._total)
            self._bar.show(int(done))

    def wipe(self) -> None:
        if self._bar:
            self._bar = None
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _problems_of(work: jobs.Work) -> Generator[Problem, None, None]:
    """Runs the jobs, and gives their problems in order, as they are found."""
    yield from work.problems
    bar, finished = _Bar(sum(job.weight for job in work.jobs)), 0
    threads = jobs.threads_for_files()
    pool = futures.ThreadPoolExecutor(threads)
    try:
        running = [pool.submit(job.run) for job in work.jobs]
        for number, (job, future) in enumerate(zip(work.jobs, running, strict=True)):
            is_done = False
            while not is_done:
                ahead = zip(
                    work.jobs[number : number + 4 * threads],
                    running[number : number + 4 * threads],
                    strict=True,
                )
                bar.show(finished + sum(j.weight * (f.done() or j.progress) for j, f in ahead))
                is_done = bool(futures.wait([future], _SECONDS_BETWEEN_LOOKS).done)
                while job.problems:
                    bar.wipe()
                    yield job.problems.popleft()
            future.result()
            finished += job.weight
    finally:
        bar.wipe()
        pool.shutdown(wait=False, cancel_futures=True)
        for job in work.jobs:
            job.stop()


def _line_of(problem: Problem) -> str:
    place = ""
    if problem.number is not None and problem.count == 1:
        place = f" {problem.unit} {problem.number}:"
    elif problem.number is not None:
        place = f" {problem.unit}s {problem.number} to {problem.number + problem.count - 1}:"
    rest = "the rest of it" if place else "it"
    ending = f" ({rest} cannot be read)" if problem.ends_file else ""
    return f"{shown_path(problem.file)}:{place} {hide_credentials(problem.cause)}{ending}"


def _entry_of(problem: Problem) -> dict[str, Any]:
    return dataclasses.asdict(problem) | _remark_of(problem)


def _remark_of(problem: Problem) -> dict[str, Any]:
    return {"file": shown_path(problem.file), "cause": hide_credentials(problem.cause)}


def _print_remarks(output: Output, heading: str, remarks: list[Problem]) -> None:
    for remark in remarks[:_MOST_LISTED]:
        output.line(f"{heading}: {_line_of(remark)}")
    if len(remarks) > _MOST_LISTED:
        output.line(f"{heading}: {len(remarks) - _MOST_LISTED:,} more, which --json lists")


def run(options: argparse.Namespace, output: Output) -> int:
    began, settings = time.monotonic(), dict(options.settings)
    tables.check_settings(settings)
    sources = Finder(options.format, is_quick=False, is_suspicious=True).find(options.paths)
    work = jobs.plan(sources, settings)

    entries, bad, needs_argument = [], 0, False
    problems = _problems_of(work)
    with contextlib.closing(problems):
        for problem in problems:
            bad += problem.count
            needs_argument = needs_argument or bool(_ASKS_FOR_ARGUMENT.search(problem.cause))
            if output.is_json:
                entries.append(_entry_of(problem))
            output.line(_line_of(problem))
            output.flush()

    files = sum(len(job.paths) for job in work.jobs)
    records, images = sum(job.records for job in work.jobs), sum(job.images for job in work.jobs)
    work.notes += [Problem(job.paths[0], job.note) for job in work.jobs if job.note]
    work.notes += work.unlike_tables()
    if needs_argument:
        output.line("Note: --set NAME=VALUE gives the reader an argument")
    _print_remarks(output, "Note", work.notes)
    _print_remarks(output, "Not checked", work.unchecked)
    if bad or records:
        verdict = counted(bad, "problem") if bad else "no problems"
        decoded = f", and decoded {counted(images, 'image')}" if images else ""
        checked = f"{counted(records, 'record')} in {counted(files, 'file')}{decoded}"
        output.line(f"Checked {checked}: {verdict}.")
    else:
        output.line("Nothing was checked: there are no records.")
    is_sound = records > 0 and not bad
    output.document(
        {
            "ok": is_sound,
            "files": files,
            "records": records,
            "images": images,
            "seconds": round(time.monotonic() - began, 3),
            "problems": entries,
            "notes": list(map(_remark_of, work.notes)),
            "not_checked": list(map(_remark_of, work.unchecked)),
        }
    )
    return SUCCESS if is_sound else BAD_DATA
