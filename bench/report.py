"""Turns the measurements into tables of medians."""

import statistics
from typing import NamedTuple

from rows import FEEDLINE, SPEED, Row


class Run(NamedTuple):
    experiment: str
    pipeline: str
    contender: str


# The figures of each repeat.
Results = dict[Run, list[dict[str, float]]]


def _medians(row: Row, results: Results, figure: str) -> dict[str, float]:
    """By contender, for those that ran."""
    runs = [Run(row.measure.experiment, row.pipeline, name) for name in (FEEDLINE, *row.peers)]
    return {
        run.contender: statistics.median(figures[figure] for figures in results[run])
        for run in runs
        if run in results
    }


def _summary(row: Row, results: Results) -> list[str]:
    peers = _medians(row, results, row.measure.figure)
    ours = peers.pop(FEEDLINE)
    show = row.measure.format.format
    comparison, verdict = ["", "", ""], ["", ""]
    if peers:
        higher = row.measure.higher_is_better
        best = (max if higher else min)(peers, key=peers.__getitem__)
        gain = ours / peers[best] if higher else peers[best] / ours
        comparison = [show(peers[best]), best, f"{gain:.{1 if gain > 2 else 2}f}x"]
        if row.gain is not None:
            verdict = [f"{row.gain:g}x", "met" if gain >= row.gain else "MISSED"]
    if row.limit is not None:
        verdict = [f"< {show(row.limit)}", "met" if ours < row.limit else "MISSED"]
    return [row.name, show(ours), *comparison, *verdict]


def _layout(lines: list[list[str]]) -> str:
    """The first line is the heading. Columns with nothing under it are left out."""
    columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def summary(rows: list[Row], results: Results) -> str:
    heading = ["row", FEEDLINE, "best peer", "which", "gain", "target", ""]
    return _layout([heading, *(_summary(row, results) for row in rows)])


def details(rows: list[Row], results: Results) -> str:
    """Every contender's median and, for speeds, its CPU time for each example."""
    contenders = list(dict.fromkeys(name for row in rows for name in (FEEDLINE, *row.peers)))
    lines = [["row", *contenders]]
    for row in rows:
        medians = _medians(row, results, row.measure.figure)
        cells = {name: row.measure.format.format(value) for name, value in medians.items()}
        if row.measure == SPEED:
            for name, cpu in _medians(row, results, "cpu_us").items():
                cells[name] += f" ({cpu:.2f} us)"
        lines.append([row.name, *(cells.get(name, "") for name in contenders)])
    return _layout(lines)
