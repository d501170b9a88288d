"""Iceberg tables: catalogs, reads, writes, and the manifests below them."""

from __future__ import annotations

import datetime
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from marquet import _iceberg, _native
from marquet._errors import InvalidTypeError
from marquet._iceberg import DataFile, ManifestEntry
from marquet._iceberg_changes import Appender, _Changing
from marquet._iceberg_manifests import (
    AvroWriter,
    ManifestWriter,
    RollingManifestWriter,
    read_avro,
    read_manifest,
)
from marquet._iceberg_upkeep import TableFacts, UpkeepReport, _Upkeep
from marquet._iceberg_values import (
    ChangeReport,
    ManifestFile,
    PartitionSummary,
    Snapshot,
    as_properties,
    as_text,
    commit_options,
)
from marquet._index import _Indexed
from marquet._origin import absolute, public_catalog, public_storage
from marquet._read import metered
from marquet._readable import _Readable

if TYPE_CHECKING:
    from marquet._types import HandleOptions, OpenOptions, Path, SchemaLike, Storage, TableData

__all__ = [
    "Appender", "AvroWriter", "Catalog", "ChangeReport", "DataFile", "ManifestEntry",
    "ManifestFile", "ManifestWriter", "PartitionSummary", "RollingManifestWriter", "Snapshot",
    "Table", "TableFacts", "TableView", "UpkeepReport", "open_table", "read_avro", "read_manifest",
]  # fmt: skip


class TableView(_Readable):
    """One snapshot of a table. It reads like a `marquet.Dataset`, oldest commit first."""

    def __init__(
        self,
        native: Any,
        catalog: Catalog,
        options: Mapping[str, Any],
        snapshot_id: int | None = None,
        schema_id: int | None = None,
    ) -> None:
        super().__init__(native, None, options)
        self._catalog = catalog
        self._snapshot_id = snapshot_id
        self._schema_id = schema_id

    def _twin(self) -> Self:
        return type(self)(
            self._live, self._catalog, self._options, self._snapshot_id, self._schema_id
        )

    def _twin_for_numbered_rows(self) -> TableView:
        current = self._live.describe()["current_snapshot"]
        if self._snapshot_id is not None or current is None:
            return self._twin()
        schema_id = self._live.schema_named("main")
        return TableView(self._live, self._catalog, self._options, current.id, schema_id)

    def _rows(self) -> _native.Dataset:
        dataset: _native.Dataset = self._live.dataset(self._snapshot_id, self._schema_id)
        return dataset

    @property
    def stats(self) -> dict[str, int]:
        """What loading the table's metadata cost."""
        return dict(self._live.describe()["stats"])

    def manifests(self) -> list[ManifestFile]:
        """The snapshot's manifest list."""
        return list(self._live.manifests(self._snapshot_id))

    def files(
        self, where: str | None = None, params: Sequence[Any] | None = None
    ) -> list[DataFile]:
        """The data and delete files that a read with this filter would not rule out."""
        return list(self._live.files(self._snapshot_id, {"where": where, "params": params}))

    def _facts(self) -> dict[str, object]:
        table = self._live.describe()
        current = table["current_snapshot"]
        return {
            "name": table["name"],
            "location": table["location"],
            "snapshot": self._snapshot_id or (current and current.id),
            "partitioned by": ", ".join(table["partition_by"]),
            "keys": table["properties"].get("marquet.keys"),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        name = self._live.describe()["name"]
        return _load, (self._catalog, name, self._options, self._snapshot_id, self._schema_id)


class Table(TableView, _Changing, _Indexed, _Upkeep):
    """An Iceberg table. It stays on its snapshot until `refresh`, `revalidate` or its own commit.

    A commit is retried when another writer comes first. With an `idempotency_key` that a snapshot
    already has, nothing is added and that snapshot is returned. `summary` is kept in the snapshot.
    """

    @property
    def name(self) -> str:
        return str(self._live.describe()["name"])

    @property
    def location(self) -> str:
        return str(self._live.describe()["location"])

    @property
    def metadata_location(self) -> str:
        return str(self._live.describe()["metadata_location"])

    @property
    def properties(self) -> dict[str, str]:
        return dict(self._live.describe()["properties"])

    @property
    def partition_by(self) -> list[str]:
        return list(self._live.describe()["partition_by"])

    @property
    def refs(self) -> dict[str, int]:
        """The snapshot id of each branch and tag."""
        return dict(self._live.describe()["refs"])

    @property
    def current_snapshot(self) -> Snapshot | None:
        snapshot: Snapshot | None = self._live.describe()["current_snapshot"]
        return snapshot

    def history(self) -> list[Snapshot]:
        """Every snapshot that the table keeps, oldest first."""
        return list(self._live.snapshots())

    def refresh(self) -> None:
        """Move to the newest snapshot. Scans that were made before keep theirs."""
        self._live.refresh()

    def at(self, snapshot_id: int | datetime.date | str) -> TableView:
        """An earlier snapshot, with the schema that it had.

        A time, or its text, gives the one that was current then. One without a zone is in UTC.
        Other text names a tag, or a branch, which is read with the current schema.
        """
        if isinstance(snapshot_id, datetime.datetime):
            snapshot_id = datetime.datetime.isoformat(snapshot_id)  # Without pandas' nanoseconds.
        elif isinstance(snapshot_id, datetime.date):
            snapshot_id = snapshot_id.isoformat()
        schema_id = None
        if isinstance(snapshot_id, str):
            schema_id = self._live.schema_named(snapshot_id)
            snapshot_id = int(self._live.snapshot_at(snapshot_id))
        view = TableView(self._live, self._catalog, self._options, snapshot_id, schema_id)
        view._rows()  # Raises if there is none.
        return view

    def append(
        self,
        data: TableData,
        *,
        idempotency_key: str | None = None,
        summary: Mapping[str, object] | None = None,
        sort_by: str | Sequence[str] | None = None,
        memory_bytes: int | str | None = None,
        evolve: bool = False,
        **options: Any,
    ) -> Snapshot:
        """Append what `marquet.write` takes, in one commit.

        Columns are matched by name, and cast where no value changes. `sort_by` takes the place of
        the table's sort order. A path or URL is read as by `marquet.convert`, with its `options`.
        With `evolve`, the columns that the table lacks are added to it first.
        """
        layout = {"sort_by": sort_by, "memory_bytes": memory_bytes, "evolve": evolve}
        commit = commit_options(idempotency_key, summary)
        self._catch_up(evolve)
        snapshot: Snapshot = self._live.append(self._batches(data, evolve, options), layout, commit)
        return snapshot

    def add_files(
        self,
        paths: Path | Iterable[Path],
        *,
        idempotency_key: str | None = None,
        summary: Mapping[str, object] | None = None,
    ) -> Snapshot:
        """Register Parquet files where they are. Each must lie in one partition."""
        if isinstance(paths, str) or not isinstance(paths, Iterable):
            paths = [paths]
        texts = [as_text(path) for path in paths]
        snapshot: Snapshot = self._live.add_files(texts, commit_options(idempotency_key, summary))
        return snapshot

    def compact(self) -> Snapshot | None:
        """Rewrite the small manifests, grouped by partition. `None` if there are none to merge.

        It leaves data files as they are. `maintain` does this and all other upkeep.
        """
        snapshot: Snapshot | None = self._live.compact()
        return snapshot

    def stage(
        self,
        data: TableData,
        *,
        sort_by: str | Sequence[str] | None = None,
        memory_bytes: int | str | None = None,
        evolve: bool = False,
        **options: Any,
    ) -> list[ManifestFile]:
        """Write data files and manifests as `append` does, for any process to `commit` later."""
        layout = {"sort_by": sort_by, "memory_bytes": memory_bytes, "evolve": evolve}
        return list(self._live.stage(self._batches(data, evolve, options), layout))

    def commit(
        self,
        manifests: Iterable[ManifestFile],
        *,
        idempotency_key: str | None = None,
        summary: Mapping[str, object] | None = None,
    ) -> Snapshot:
        """Add manifests of added files in one snapshot."""
        snapshot: Snapshot = self._live.commit(manifests, commit_options(idempotency_key, summary))
        return snapshot

    def new_manifest(self, content: Literal["data", "deletes"] = "data") -> ManifestWriter:
        """A manifest in the table's metadata folder. It suits as a rolling writer's factory."""
        return ManifestWriter._of(self._live.new_manifest(content))

    def __repr__(self) -> str:
        if self._handle is None:
            return "<Table, closed>"
        return f"<Table {self.name!r}: {self.schema!r}>"


class Catalog:
    """`sqlite:///catalog.db`, the URL of a REST catalog, or a warehouse's folder or URL.

    `properties` are Iceberg's own, such as `token`, `credential` and `rest.auth.type`.
    `storage` says how to reach the store, and wins over what the catalog hands out.
    """

    def __init__(
        self,
        uri: Path,
        *,
        name: str = "default",
        warehouse: Path | None = None,
        storage: Storage | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> None:
        settings = as_properties(properties, "properties")
        text: str = as_text(uri)
        self._native = _iceberg.connect(text, name, as_text(warehouse), storage, settings)
        self._uri, self._name, self._storage, self._properties = (
            absolute(text),
            name,
            storage,
            settings,
        )
        self._warehouse = None if warehouse is None else as_text(warehouse)
        if self._warehouse and not text.startswith(
            ("http://", "https://")
        ):  # Else it may be a name.
            self._warehouse = absolute(self._warehouse)

    def __reduce__(self) -> tuple[Any, ...]:
        connect = functools.partial(
            Catalog,
            name=self._name,
            warehouse=self._warehouse,
            storage=public_storage(self._storage),
            properties=public_catalog(self._uri, self._properties),
        )
        return connect, (self._uri,)

    def create_table(
        self,
        name: str,
        schema: SchemaLike,
        *,
        partition_by: str | Sequence[str] = (),
        sort_by: str | Sequence[str] | None = None,
        keys: str | Sequence[str] | None = None,
        properties: Mapping[str, object] | None = None,
        location: Path | None = None,
        if_not_exists: bool = False,
        **options: Unpack[HandleOptions],
    ) -> Table:
        """Create `namespace.table`, and the namespace if there is none.

        `partition_by` has terms such as `region`, `day(ts)` and `bucket(16, id)`. `keys` names the
        columns that rows will be looked up by. With `if_not_exists`, a table of that name is loaded
        as it is. `options` are those of `marquet.open`.
        """
        definition = {
            "schema": schema,
            "partition_by": partition_by or (),
            "properties": as_properties(properties, "properties"),
            "location": as_text(location),
        }
        layout = {"sort_by": sort_by, "keys": keys, "if_not_exists": if_not_exists}
        own = metered(options)
        return Table(self._native.create(name, definition, layout, own), self, own)

    def load_table(self, name: str, **options: Unpack[OpenOptions]) -> Table:
        """Load `namespace.table`. `options`, such as `cache`, are those of `marquet.open`."""
        own = metered(options)
        return Table(self._native.load(name, own), self, own)

    def list_tables(self, namespace: str) -> list[str]:
        """The full names of a namespace's tables."""
        return list(self._native.list(namespace))

    def drop_table(self, name: str, *, purge: bool = False) -> None:
        """Forget a table, and leave its files. With `purge`, a REST catalog removes them too."""
        if not isinstance(purge, bool):  # The text "false" must not remove anything.
            raise InvalidTypeError(f"purge must be True or False, not {type(purge).__name__}")
        if purge:
            self._native.purge(name)
        else:
            self._native.drop(name)


def _load(
    catalog: Catalog,
    name: str,
    options: Mapping[str, Any],
    snapshot_id: int | None,
    schema_id: int | None = None,
) -> TableView:
    table = catalog.load_table(name, **options)
    if snapshot_id is None:
        return table
    view = TableView(table._live, catalog, table._options, snapshot_id, schema_id)
    view._rows()  # Raises if the snapshot has expired.
    return view


def open_table(
    metadata_file: Path, *, storage: Storage | None = None, **options: Unpack[OpenOptions]
) -> Table:
    """A read-only table, from the path or URL of a `*.metadata.json` file."""
    return Catalog(as_text(metadata_file), storage=storage).load_table("file.table", **options)
