"""Markdown tables, and a chart of the speed-ups in them."""

from __future__ import annotations

import dataclasses
import html
import statistics
import sys
from collections.abc import Mapping, Sequence
from typing import Any


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{0 if seconds >= 0.01 else 1 if seconds >= 0.001 else 2}f}"


def duration(seconds: float) -> str:
    return f"{milliseconds(seconds)} ms" if seconds >= 0.001 else f"{seconds * 1e6:.0f} µs"


def size(count: float) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB"


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def check_agreement(case: str, expected: Any, results: Mapping[str, Any]) -> None:
    if wrong := {name: result for name, result in results.items() if result != expected}:
        raise SystemExit(f"{case}: expected {expected}, but got {wrong}")


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Each engine's time for one case of some work, in one run."""

    work: str
    case: str
    seconds: Mapping[str, float]

    @property
    def peer(self) -> str:
        peers = (name for name in self.seconds if name != "marquet")
        return min(peers, key=self.seconds.__getitem__)

    @property
    def speedup(self) -> float:
        return self.seconds[self.peer] / self.seconds["marquet"]


@dataclasses.dataclass(frozen=True)
class Outcome:
    """One case over all the runs. Its times are those of the run with the middle speed-up."""

    middle: Comparison
    speedups: Sequence[float]

    @staticmethod
    def of(runs: Sequence[Comparison]) -> Outcome:
        speedups = [run.speedup for run in runs]
        return Outcome(runs[speedups.index(statistics.median_low(speedups))], speedups)

    def cells(self) -> dict[str, str]:
        middle = self.middle
        return {
            "work": middle.work,
            "case": middle.case,
            "marquet": duration(middle.seconds["marquet"]),
            "fastest peer": f"{middle.peer}, {duration(middle.seconds[middle.peer])}",
            "speed-up": f"{middle.speedup:.2f}x",
            "over the runs": f"{min(self.speedups):.2f}x to {max(self.speedups):.2f}x",
        }


class Report:
    """Comparisons are gathered over all runs. The other tables are those of the last."""

    def __init__(self) -> None:
        self._tables: dict[str, list[Mapping[str, str]]] = {}
        self._texts: dict[str, str] = {}
        self._comparisons: dict[tuple[str, str], list[Comparison]] = {}

    def start_run(self) -> None:
        self._tables.clear()

    def add(self, title: str, row: Mapping[str, str]) -> None:
        """Add a row, as cells by column, to the table with this title."""
        progress(" | ".join(row.values()))
        self._tables.setdefault(title, []).append(row)

    def add_text(self, title: str, markdown: str) -> None:
        self._texts[title] = markdown

    def compare(self, work: str, case: str, seconds: Mapping[str, float]) -> Comparison:
        comparison = Comparison(work, case, seconds)
        self._comparisons.setdefault((work, case), []).append(comparison)
        return comparison

    def _outcomes(self) -> list[Outcome]:
        return [Outcome.of(runs) for runs in self._comparisons.values()]

    def _closest(self) -> list[Outcome]:
        """For each work, the case in which marquet does worst."""
        by_work: dict[str, list[Outcome]] = {}
        for outcome in self._outcomes():
            by_work.setdefault(outcome.middle.work, []).append(outcome)
        return [min(cases, key=lambda case: case.middle.speedup) for cases in by_work.values()]

    def markdown(self) -> str:
        tables: dict[str, Sequence[Mapping[str, str]]] = {
            "The closest case of each work": [outcome.cells() for outcome in self._closest()],
            "Every case": [outcome.cells() for outcome in self._outcomes()],
            **self._tables,
        }
        sections = {title: _table(rows) for title, rows in tables.items() if rows} | self._texts
        return "\n".join(f"## {title}\n\n{text}" for title, text in sections.items())

    def chart(self) -> str:
        """An SVG image with a pair of bars for each closest case, each pair to its own scale."""
        left, width, pitch, top = 300, 330, 44, 44
        outcomes = self._closest()
        height = top + pitch * len(outcomes)
        title = "Time beside the fastest peer, in the closest case (shorter is better)"
        shapes = [
            f'<rect width="900" height="{height}" fill="#fff"/>',
            _text(16, 24, title, 'font-weight="bold"'),
        ]
        for index, outcome in enumerate(outcomes):
            y, row = top + index * pitch, outcome.middle
            shapes.append(_text(left - 12, y + 12, row.work, 'text-anchor="end"'))
            shapes.append(_text(left - 12, y + 28, row.case, 'text-anchor="end" fill="#656d76"'))
            longest = max(row.seconds["marquet"], row.seconds[row.peer])
            spread = f" ({outcome.cells()['over the runs']})"
            for name, colour, note in (("marquet", "#1f6feb", spread), (row.peer, "#afb8c1", "")):
                length = max(1, round(width * row.seconds[name] / longest))
                shapes.append(
                    f'<rect x="{left}" y="{y}" width="{length}" height="14" fill="{colour}"/>'
                )
                label = f"{name} {duration(row.seconds[name])}{note}"
                shapes.append(_text(left + length + 6, y + 12, label))
                y += 16
        opening = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="900" height="{height}" '
            'font-family="sans-serif" font-size="13" fill="#1f2328">'
        )
        return "\n".join([opening, *shapes, "</svg>\n"])


def _text(x: int, y: int, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{html.escape(text)}</text>'


def _table(rows: Sequence[Mapping[str, str]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[row.get(column, "") for column in columns] for row in rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
