"""Turns the measurements into tables of medians."""

import statistics
from collections.abc import Iterable
from typing import Any, NamedTuple

from peers import PEERS
from rows import CURSOR, FEEDLINE, PINNED, SPEED, Row


class Run(NamedTuple):
    experiment: str
    pipeline: str
    contender: str
    form: str = ""


# The figures of each repeat.
Results = dict[Run, list[dict[str, float]]]


class Median(NamedTuple):
    value: float  # Of the row's own figure.
    figures: dict[str, float]
    form: str


def _medians(row: Row, results: Results, contenders: Iterable[str]) -> dict[str, Median]:
    """For those that ran, each in its best form. The best comes first."""
    wanted = {(row.measure.experiment, row.pipeline, name) for name in contenders}
    found = []
    for run, repeats in results.items():
        if run[:3] in wanted:
            figures = {key: statistics.median(each[key] for each in repeats) for key in repeats[0]}
            found.append((run.contender, Median(figures[row.measure.figure], figures, run.form)))
    found.sort(key=lambda each: each[1].value, reverse=row.measure.higher_is_better)
    best: dict[str, Median] = {}
    for name, median in found:
        best.setdefault(name, median)
    return best


def _ours(row: Row, results: Results) -> Median:
    return _medians(row, results, [FEEDLINE])[FEEDLINE]


def _gain(row: Row, ours: Median, peer: Median) -> float:
    return ours.value / peer.value if row.measure.higher_is_better else peer.value / ours.value


def _times(gain: float) -> str:
    return f"{gain:.{1 if gain > 2 else 2}f}x"


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def _summary(row: Row, results: Results) -> list[str]:
    ours = _ours(row, results)
    show = row.measure.format.format
    comparison, verdict = ["", "", ""], ["", ""]
    if peers := _medians(row, results, row.peers):
        name, best = next(iter(peers.items()))
        gain = _gain(row, ours, best)
        comparison = [show(best.value), name, _times(gain)]
        if row.gain is not None:
            verdict = [f"{row.gain:g}x", _verdict(gain >= row.gain)]
    if row.limit is not None and row.measure.higher_is_better:
        verdict = [f">= {show(row.limit)}", _verdict(ours.value >= row.limit)]
    elif row.limit is not None:
        verdict = [f"< {show(row.limit)}", _verdict(ours.value < row.limit)]
    return [row.name, show(ours.value), *comparison, *verdict]


def _layout(lines: list[list[str]]) -> str:
    """The first line is the heading. Columns with nothing under it are left out."""
    columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def summary(rows: list[Row], results: Results) -> str:
    heading = ["row", FEEDLINE, "best peer", "which", "gain", "target", ""]
    return _layout([heading, *(_summary(row, results) for row in rows)])


def other_peers(rows: list[Row], results: Results) -> str:
    """Feedline against the fastest of PEERS. It is empty if none ran."""
    lines = [["row", FEEDLINE, "best peer", "which", "gain", "target", ""]]
    for row in rows:
        if row.is_reference and (peers := _medians(row, results, PEERS)):
            ours, (name, best) = _ours(row, results), next(iter(peers.items()))
            gain = _gain(row, ours, best)
            speeds = map(row.measure.format.format, (ours.value, best.value))
            which = f"{name} ({best.form})" if best.form else name
            lines.append([row.name, *speeds, which, _times(gain), "ahead", _verdict(gain > 1)])
    return _layout(lines)


def _cell(row: Row, median: Median) -> str:
    cpu = f" ({median.figures['cpu_us']:.2f} us)" if row.measure in (SPEED, CURSOR) else ""
    return row.measure.format.format(median.value) + cpu


def scaling(rows: list[Row], results: Results) -> str:
    lines = [["row", *PINNED, "scaling"]]
    for row in rows:
        if row.is_reference and len(pinned := _medians(row, results, PINNED)) == len(PINNED):
            one, two = (pinned[name] for name in PINNED)
            lines.append([row.name, _cell(row, one), _cell(row, two), _times(_gain(row, two, one))])
    return _layout(lines)


def details(rows: list[Row], results: Results, contenders: list[str]) -> str:
    """The medians of these contenders and, for speeds, their CPU time for each example."""
    lines = [["row", *contenders]]
    for row in rows:
        medians = _medians(row, results, set(row.contenders).intersection(contenders))
        cells = {name: _cell(row, median) for name, median in medians.items()}
        lines.append([row.name, *(cells.get(name, "") for name in contenders)])
    return _layout(lines)


def as_json(rows: list[Row], results: Results) -> dict[str, dict[str, Any]]:
    """By row and contender: the row's own figure as "value", the best form, and all medians."""
    return {
        row.name: {
            name: {"value": median.value, "form": median.form, **median.figures}
            for name, median in _medians(row, results, row.contenders).items()
        }
        for row in rows
    }
