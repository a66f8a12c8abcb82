"""Results, and their form in Markdown."""

import json
import math
from dataclasses import dataclass
from statistics import median

from bench.settings import MIB

type Row = dict[str, str]


@dataclass(frozen=True)
class Target:
    goal: str
    measured: str
    met: bool


@dataclass(frozen=True)
class Chart:
    unit: str
    bars: dict[str, float]

    def mermaid(self) -> str:
        look = {
            "xyChart": {"height": 80 + 28 * len(self.bars)},
            "themeVariables": {"xyChart": {"plotColorPalette": "#3b82c4"}},
        }
        lines = [
            f"%%{{init: {json.dumps(look)}}}%%",
            "xychart-beta horizontal",
            f"  x-axis {json.dumps(list(self.bars))}",
            f'  y-axis "{self.unit}" 0 --> {math.ceil(max(self.bars.values()))}',
            f"  bar {[round(value, 2) for value in self.bars.values()]}",
        ]
        return "\n".join(["```mermaid", *lines, "```"])


@dataclass(frozen=True)
class Section:
    title: str
    method: str
    tables: list[list[Row]]
    targets: list[Target]
    # The unrounded numbers behind the tables, for the JSON file.
    measurements: object
    chart: Chart | None = None

    def markdown(self) -> str:
        targets = [
            {"Target": t.goal, "Measured": t.measured, "Result": "met" if t.met else "**missed**"}
            for t in self.targets
        ]
        tables = [table(rows) for rows in [*self.tables, targets] if rows]
        charts = [self.chart.mermaid()] if self.chart else []
        return "\n\n".join([f"## {self.title}", self.method, *charts, *tables])


def rate_target(
    subject: str, least: float, ours: list[float], theirs: list[float], peer: str = "Kvrocks"
) -> Target:
    """Compares the medians of two lists of rates, each with one rate for each round."""
    ratio = median(ours) / median(theirs)
    rounds = [a / b for a, b in zip(ours, theirs, strict=True)]
    return Target(
        f"{subject}: at least {least:g} x {peer}",
        f"{times(ratio)} (rounds: {min(rounds):.2f} to {max(rounds):.2f})",
        ratio >= least,
    )


def table(rows: list[Row]) -> str:
    """All rows have the same keys, which become the headings."""
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def mib(size: float) -> str:
    return f"{size / MIB:,.1f} MiB"


def times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f} x"
