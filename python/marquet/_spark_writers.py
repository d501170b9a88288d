"""Writing from Spark: files on the executors, and one last step on the driver."""

from __future__ import annotations

import dataclasses
import io
import itertools
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.datasource import DataSourceArrowWriter, WriterCommitMessage
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

import marquet
from marquet import _native
from marquet._errors import InvalidArgumentError, NotFoundError, UnsupportedError
from marquet._spark_options import Options

if TYPE_CHECKING:
    from marquet.iceberg import ManifestFile


class FolderWriter(DataSourceArrowWriter):
    """Every attempt at a task publishes under one name, so a later one replaces an earlier."""

    def __init__(self, options: Options, schema: StructType, overwrite: bool) -> None:
        if len(options.paths) != 1:
            raise InvalidArgumentError("a write takes one path")
        self._folder = options.paths[0].rstrip("/") + "/"
        self._storage = options.storage
        self._layout = options.rest()
        self._schema = to_arrow_schema(schema)
        self._overwrite = overwrite
        self._ending = f"-{uuid.uuid4()}.parquet"
        # Refuses a wrong option or type before any task starts.
        marquet.Writer(io.BytesIO(), self._schema, **self._layout).abort()
        if overwrite:
            _native.check_replaceable(self._folder, self._storage, self._ending)

    def write(self, iterator: Iterator[pa.RecordBatch]) -> WriterCommitMessage:
        task = TaskContext.get()
        assert task is not None
        location = f"{self._folder}part-{task.partitionId():05}{self._ending}"
        with marquet.Writer(location, self._schema, storage=self._storage, **self._layout) as file:
            for batch in iterator:
                file.write(batch)
            # The first file keeps the schema, and a retry's may have rows to replace.
            if file.num_rows == 0 and task.partitionId() != 0 and task.attemptNumber() == 0:
                file.abort()
        return WriterCommitMessage()

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        if self._overwrite:
            _native.remove_other_files(self._folder, self._storage, self._ending)

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        # Once every task is done, an overwrite may have removed the old rows: the new must stay.
        if not (self._overwrite and all(messages)):
            _native.remove_own_files(self._folder, self._storage, self._ending)


@dataclasses.dataclass
class _Staged(WriterCommitMessage):
    manifests: list[ManifestFile]


class TableWriter(DataSourceArrowWriter):
    """Spark hands the driver one attempt of each task, so no other's files join the table."""

    def __init__(self, options: Options, schema: StructType, overwrite: bool) -> None:
        if overwrite:
            raise UnsupportedError('a table can only be appended to: use mode("append")')
        definition = ("partition_by", "keys", "sort_by", "location")
        options.allow([*definition, "create", "memory_bytes", "idempotency_key"], "property.")
        self._options = options
        self._given = given = options.rest()
        try:
            options.load_table()
        except NotFoundError:
            if not options.switch("create"):
                raise
            options.catalog().create_table(
                str(options.table),
                to_arrow_schema(schema),
                properties=options.group("property."),
                **{name: given[name] for name in definition if name in given},
            )

    def write(self, iterator: Iterator[pa.RecordBatch]) -> WriterCommitMessage:
        first = next(iterator, None)
        if first is None:
            return _Staged([])
        batches = pa.RecordBatchReader.from_batches(
            first.schema, itertools.chain([first], iterator)
        )
        layout: dict[str, Any] = {
            name: self._given.get(name) for name in ("sort_by", "memory_bytes")
        }
        return _Staged(self._options.load_table().stage(batches, **layout))

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        staged = [message.manifests for message in messages if isinstance(message, _Staged)]
        self._options.load_table().commit(
            itertools.chain(*staged), idempotency_key=self._given.get("idempotency_key")
        )

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        """Removes nothing: Spark also calls this after a commit whose outcome is unknown."""
