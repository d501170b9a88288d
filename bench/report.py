"""Markdown tables, and a chart of the speed-ups in them."""

from __future__ import annotations

import dataclasses
import html
import sys
from collections.abc import Mapping, Sequence
from typing import Any


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{0 if seconds >= 0.01 else 1 if seconds >= 0.001 else 2}f}"


def size(count: float) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def check_agreement(case: str, expected: Any, results: Mapping[str, Any]) -> None:
    if wrong := {name: result for name, result in results.items() if result != expected}:
        raise SystemExit(f"{case}: expected {expected}, but got {wrong}")


@dataclasses.dataclass(frozen=True)
class Comparison:
    """How marquet did against the fastest peer."""

    case: str
    seconds: float
    peer: str
    peer_seconds: float

    @staticmethod
    def of(case: str, seconds: Mapping[str, float]) -> Comparison:
        peer = min((name for name in seconds if name != "marquet"), key=seconds.__getitem__)
        return Comparison(case, seconds["marquet"], peer, seconds[peer])

    @property
    def speedup(self) -> float:
        return self.peer_seconds / self.seconds


class Report:
    def __init__(self) -> None:
        self._tables: dict[str, list[Mapping[str, str]]] = {}
        self._texts: dict[str, str] = {}
        self.comparisons: list[Comparison] = []

    def add(self, title: str, row: Mapping[str, str]) -> None:
        """Add a row, as cells by column, to the table with this title."""
        progress(" | ".join(row.values()))
        self._tables.setdefault(title, []).append(row)

    def add_text(self, title: str, markdown: str) -> None:
        self._texts[title] = markdown

    def markdown(self) -> str:
        sections = {title: _table(rows) for title, rows in self._tables.items()} | self._texts
        return "\n".join(f"## {title}\n\n{text}" for title, text in sections.items())

    def chart(self) -> str:
        """An SVG image with a pair of bars for each comparison, each pair to its own scale."""
        left, width, pitch, top = 300, 380, 44, 44
        height = top + pitch * len(self.comparisons)
        shapes = [
            f'<rect width="900" height="{height}" fill="#fff"/>',
            _text(16, 24, "Time beside the fastest peer (shorter is better)", 'font-weight="bold"'),
        ]
        for index, row in enumerate(self.comparisons):
            y = top + index * pitch
            shapes.append(_text(left - 12, y + 20, row.case, 'text-anchor="end"'))
            ours = ("marquet", row.seconds, "#1f6feb", f" ({row.speedup:.1f}x)")
            for name, seconds, colour, note in (ours, (row.peer, row.peer_seconds, "#afb8c1", "")):
                length = max(1, round(width * seconds / max(row.seconds, row.peer_seconds)))
                shapes.append(
                    f'<rect x="{left}" y="{y}" width="{length}" height="14" fill="{colour}"/>'
                )
                label = f"{name} {milliseconds(seconds)} ms{note}"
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
