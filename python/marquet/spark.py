"""The data source `marquet` for PySpark 4.1, for files, folders and Iceberg tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql.datasource import (
    DataSource,
    DataSourceArrowWriter,
    DataSourceReader,
    Filter,
    InputPartition,
)
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

import marquet
from marquet import splits
from marquet._errors import InvalidArgumentError, LimitExceededError, UnsupportedError
from marquet._spark_filters import Condition, all_of, translate
from marquet._spark_options import Options
from marquet._spark_types import spark_schema
from marquet._spark_writers import FolderWriter, TableWriter

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["MarquetDataSource", "index", "register"]

_READ_OPTIONS = ("columns", "where", "split_bytes", "snapshot_id", "pushdown", "index_location")


def _open(options: Options) -> tuple[Any, str | None]:
    """What to read, and the location of its metadata if it is a table."""
    if options.table is None:
        paths = options.paths
        return marquet.open(
            paths[0] if len(paths) == 1 else paths,
            storage=options.storage,
            index_location=options.rest().get("index_location"),
        ), None
    table, snapshot_id = options.load_table(), options.number("snapshot_id")
    return table if snapshot_id is None else table.at(snapshot_id), table.metadata_location


def _reach(options: Options, metadata_location: str | None) -> dict[str, Any]:
    """How an executor gets at the files."""
    if options.has_rest_catalog or options.group("catalog."):  # It may say how to reach S3.
        return {"table": options.load_table(metadata_location)}
    return {"storage": options.storage}


def _schema_of(source: Any, columns: Sequence[str] | None) -> StructType:
    return spark_schema(pa.schema(source.read(columns, strings="plain").schema))


def _accepts(source: Any, condition: Condition) -> bool:
    try:
        source.read([], condition.text, condition.params)
    except (InvalidArgumentError, LimitExceededError, UnsupportedError):
        return False
    return True


class _Reader(DataSourceReader):
    def __init__(self, options: Options, schema: StructType) -> None:
        self._options = options
        self._schema = schema
        self._filters: list[Filter] = []

    def partitions(self) -> list[InputPartition]:
        source, metadata_location = _open(self._options)
        names = self._schema.names
        stored = _schema_of(source, [name for name in names if name in source.schema.names])
        translated = (translate(test, self._schema, stored) for test in self._filters)
        conditions = [each for each in translated if each and _accepts(source, each)]
        if where := self._options.rest().get("where"):
            source.read([], where)  # It must stand alone, not only between parentheses.
            conditions.append(Condition(where))
        scan = source.read(names, *all_of(conditions), strings="plain")
        target_bytes = self._options.number("split_bytes")
        planned = splits.plan(scan, splits.TARGET_BYTES if target_bytes is None else target_bytes)
        return [InputPartition((split, metadata_location)) for split in planned]

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        if partition is None:  # Spark runs one task even where pruning left nothing.
            return
        split, metadata_location = partition.value
        scan = split.read(**_reach(self._options, metadata_location))
        wanted = to_arrow_schema(self._schema)
        for batch in scan:
            yield pa.record_batch(batch).cast(wanted)


class _PushingReader(_Reader):
    """Only on request: Spark 4.1 keeps one plan for each `load`, whatever filters come later."""

    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        """Spark applies them all again, so any of them may be left out when the plan is made."""
        self._filters = filters
        return filters


class MarquetDataSource(DataSource):
    """What `register` registers."""

    @classmethod
    def name(cls) -> str:
        return "marquet"

    def _read_options(self) -> Options:
        options = Options(self.options)
        options.allow(_READ_OPTIONS)
        if options.table is None and options.number("snapshot_id") is not None:
            raise InvalidArgumentError('option "snapshot_id" goes with a table')
        return options

    def schema(self) -> StructType:
        options = self._read_options()
        source, _ = _open(options)
        return _schema_of(source, options.rest().get("columns"))

    def reader(self, schema: StructType) -> DataSourceReader:
        options = self._read_options()
        return (_PushingReader if options.switch("pushdown") else _Reader)(options, schema)

    def writer(self, schema: StructType, overwrite: bool) -> DataSourceArrowWriter:
        options = Options(self.options)
        return (FolderWriter if options.table is None else TableWriter)(options, schema, overwrite)


def register(spark: SparkSession) -> None:
    """Make `format("marquet")` known to a session, and let it push filters to Python sources."""
    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    spark.dataSource.register(MarquetDataSource)


def index(
    spark: SparkSession,
    keys: str | Sequence[str] | None = None,
    options: Mapping[str, object] | None = None,
    **more: object,
) -> marquet.IndexStatus:
    """As `marquet.index` or `Table.index`, with the files read by Spark's executors.

    The options are the source's, such as `path`, or `catalog` and `table`, and `index_location`,
    `memory_bytes` and `task_bytes`.
    """
    given = Options({name: str(value) for name, value in {**(options or {}), **more}.items()})
    given.allow(("index_location", "memory_bytes", "task_bytes"))
    table = None if given.table is None else given.load_table()
    metadata_location = None if table is None else table.metadata_location

    def build(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for task in batch["task"].to_pylist():
                run = splits.run_index_task(task, **_reach(given, metadata_location))
                yield pa.record_batch({"run": [run]})

    def distribute(tasks: list[bytes]) -> list[bytes]:
        frame = spark.createDataFrame([(task,) for task in tasks], "task binary")
        return [
            bytes(row.run)
            for row in frame.repartition(len(tasks)).mapInArrow(build, "run binary").collect()
        ]

    if table is not None:
        return table.index(keys, distribute=distribute, **given.rest())
    if len(given.paths) != 1:
        raise InvalidArgumentError("a key index is of one folder, glob or file")
    return marquet.index(
        given.paths[0], keys, storage=given.storage, distribute=distribute, **given.rest()
    )
