"""Draws the speeds that `run.py --json` saved: Feedline and its best peers on each workload."""

import argparse
import json
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from peers import PEERS
from rows import FEEDLINE, REFERENCE, Row

# One gray for text and these three fills stand out from both white and near black.
TEXT, OURS, USUAL, OTHER = "#747d88", "#2f81f7", "#8c959f", "#d9822b"
COLUMNS, PANEL_WIDTH, PANEL_HEIGHT, GAP, TOP = 2, 420, 96, 24, 52
NAME_WIDTH, BAR_WIDTH, BAR_HEIGHT, LINE = 92, 240, 14, 19
WIDTH = COLUMNS * PANEL_WIDTH + (COLUMNS - 1) * GAP


class Bar(NamedTuple):
    name: str
    speed: float
    fill: str


def bars_of(row: Row, medians: dict[str, Any]) -> list[Bar]:
    """The fastest of each group that ran."""
    bars = []
    for names, fill in (([FEEDLINE], OURS), (row.peers, USUAL), (PEERS, OTHER)):
        group = [Bar(name, medians[name]["value"], fill) for name in names if name in medians]
        bars += sorted(group, key=lambda bar: -bar.speed)[:1]
    return bars


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style and " " + style}>{escape(content)}</text>'


def rectangle(x: float, y: float, width: float, fill: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{fill}"/>'


def panel(x: int, y: int, title: str, bars: list[Bar]) -> list[str]:
    shapes = [text(x, y + 12, title, 'font-size="14" font-weight="bold"')]
    fastest = max(bar.speed for bar in bars)
    for line, bar in enumerate(bars, start=1):
        top, width = y + 2 + line * LINE, max(1, bar.speed / fastest * BAR_WIDTH)
        shapes += [
            text(x, top + 11, bar.name),
            rectangle(x + NAME_WIDTH, top, width, bar.fill),
            text(x + NAME_WIDTH + width + 6, top + 11, f"{float(f'{bar.speed:.3g}'):,.0f}"),
        ]
    return shapes


def draw(saved: dict[str, Any]) -> str:
    rows = [row for row in REFERENCE if row.name in saved["rows"]]
    if not rows:
        raise ValueError("it has none of the reference workloads")
    title = f"Examples a second. {saved['method']}. Each workload has its own scale."
    shapes = [text(0, 14, title, 'font-size="13"')]
    others = [name for name in PEERS if any(name in saved["rows"][row.name] for row in rows)]
    legend = [(0, FEEDLINE, OURS), (92, "Faster of tf.data and DataLoader", USUAL)]
    if others:
        legend.append((330, f"Fastest of {', '.join(others)}", OTHER))
    for x, label, fill in legend:
        shapes += [rectangle(x, 24, BAR_HEIGHT, fill), text(x + 20, 35, label)]
    for index, row in enumerate(rows):
        line, column = divmod(index, COLUMNS)
        x, y = column * (PANEL_WIDTH + GAP), TOP + line * PANEL_HEIGHT
        shapes += panel(x, y, row.name, bars_of(row, saved["rows"][row.name]))
    height = TOP + -(-len(rows) // COLUMNS) * PANEL_HEIGHT
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" role="img" fill="{TEXT}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="12">'
    )
    return "\n".join([opening, f"<title>{escape(title)}</title>", *shapes, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("medians", type=Path, help="the file from run.py --json")
    default = Path(__file__).resolve().parents[1] / "docs/speed.svg"
    parser.add_argument("--output", type=Path, default=default, help="default: docs/speed.svg")
    arguments = parser.parse_args()
    try:
        arguments.output.write_text(draw(json.loads(arguments.medians.read_text())))
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot draw '{arguments.medians}': {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
