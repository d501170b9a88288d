"""What the sources for other engines share: a handle, and their filters in marquet's language."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from marquet import _read


class Condition(NamedTuple):
    text: str
    params: tuple[Any, ...] = ()


class UntranslatableError(Exception):
    pass


def join(word: str, left: Condition, right: Condition) -> Condition:
    return Condition(f"({left.text} {word} {right.text})", left.params + right.params)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def compare(column: str, operator: str, value: Any, is_float: bool) -> Condition:
    """Polars and DuckDB rank NaN above all else."""
    condition = Condition(f"{column} {operator} ?", (value,))
    if is_float and operator in (">", ">="):
        return join("OR", condition, Condition(f"{column} IS NAN"))
    return condition


def handle_for(source: Any, storage: Mapping[str, Any] | None, options: Mapping[str, Any]) -> Any:
    """Anything with marquet's `read` is one already."""
    is_open = hasattr(source, "read") and hasattr(type(source), "schema")
    return source if is_open else _read.open(source, storage=storage, **options)
