"""What each engine does for the benchmarks. A module imports its library, so a worker loads one."""

from __future__ import annotations

import abc
import dataclasses
import datetime
import decimal
import importlib
import operator
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from servers import S3

NAMES = ("marquet", "pyarrow", "DuckDB", "Polars", "DataFusion")
ZSTD_LEVEL = 1

Literal = int | str | decimal.Decimal | datetime.date
Settings = Mapping[str, Any]
_OPERATORS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">=": operator.ge}


@dataclasses.dataclass(frozen=True)
class Query:
    """Some columns of the rows that meet every (column, operator, literal)."""

    columns: tuple[str, ...] = ()
    conditions: tuple[tuple[str, str, Literal], ...] = ()

    def where(self) -> str:
        def spell(value: Literal) -> str:
            return f"'{value}'" if isinstance(value, str | datetime.date) else str(value)

        return " AND ".join(f"{name} {op} {spell(value)}" for name, op, value in self.conditions)

    def sql(self, table: str) -> str:
        select = f"SELECT {', '.join(self.columns) or '*'} FROM {table}"
        return f"{select} WHERE {self.where()}" if self.conditions else select

    def expression(self, column: Callable[[str], Any]) -> Any:
        """The conditions in a library that builds them with Python's operators, or None."""
        whole = None
        for name, op, value in self.conditions:
            part = _OPERATORS[op](column(name), value)
            whole = part if whole is None else whole & part
        return whole


class Engine(abc.ABC):
    """Results are fully decoded, in memory, and in the engine's own form of Arrow."""

    # Choices, by a short label, that can make a read faster. Each is tried, and the best counts.
    # The first is the default, and has no label.
    read_settings: ClassVar[Mapping[str, Settings]] = {"": {}}

    def __init__(self, cores: int, s3: S3 | None) -> None:
        self.cores = cores
        self.s3 = s3

    def forget(self) -> None:  # noqa: B027
        """Drop what is cached outside handles. Not timed."""

    @abc.abstractmethod
    def open(self, location: str, settings: Settings, cached: bool) -> Any:
        """A handle that keeps what it can. With `cached`, that includes data."""

    @abc.abstractmethod
    def query(self, handle: Any, query: Query) -> Any: ...

    def read(self, location: str, settings: Settings, query: Query) -> Any:
        """One query, with no handle kept."""
        return self.query(self.open(location, settings, cached=False), query)

    @abc.abstractmethod
    def load(self, path: Path) -> Any:
        """The file's rows, in the form that the engine writes fastest from. Not timed."""

    @abc.abstractmethod
    def write(self, rows: Any, path: Path, codec: str) -> None: ...

    @abc.abstractmethod
    def convert(self, csv: Path, path: Path) -> None:
        """Infer the types of a CSV file, and write it with zstd."""


def level_of(codec: str) -> int | None:
    return ZSTD_LEVEL if codec == "zstd" else None


def start(name: str, cores: int, s3: S3 | None) -> Engine:
    engine: Engine = importlib.import_module(f"engines.{name.lower()}").Runner(cores, s3)
    return engine
