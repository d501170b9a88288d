"""The plain values of Iceberg tables. All can be pickled."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Mapping
from typing import Any, Literal

from marquet._errors import wrong_type
from marquet._iceberg import DataFile, ManifestEntry


@dataclasses.dataclass(frozen=True)
class PartitionSummary:
    """The values that one partition field has in one manifest, in Iceberg's binary form."""

    contains_null: bool
    contains_nan: bool | None
    lower_bound: bytes | None
    upper_bound: bytes | None


@dataclasses.dataclass(frozen=True)
class ManifestFile:
    """A manifest as a manifest list describes it. A commit fills in what is `None`."""

    path: str
    length: int
    partition_spec_id: int
    content: Literal["data", "deletes"]
    partitions: tuple[PartitionSummary, ...]
    key_metadata: bytes | None
    sequence_number: int | None
    min_sequence_number: int | None
    added_snapshot_id: int | None
    added_files: int | None
    existing_files: int | None
    deleted_files: int | None
    added_rows: int | None
    existing_rows: int | None
    deleted_rows: int | None
    added_file_bytes: int | None


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """One commit. `summary` has its `operation`, and counts such as `added-records`."""

    id: int
    parent_id: int | None
    sequence_number: int
    timestamp_ms: int
    manifest_list: str
    schema_id: int | None
    summary: dict[str, str]


@dataclasses.dataclass(frozen=True)
class ChangeReport:
    """What a delete, an upsert or an overwrite did. An updated row counts as nothing else.

    `snapshot` is `None` if no row changed and there was no idempotency key to record. For a key
    that was used before, it is the earlier snapshot, and the counts are 0.
    """

    snapshot: Snapshot | None
    rows_inserted: int
    rows_updated: int
    rows_deleted: int


def as_text(path: str | os.PathLike[str] | None) -> Any:
    return os.fspath(path) if isinstance(path, os.PathLike) else "" if path is None else path


def commit_options(key: str | None, summary: Mapping[str, object] | None) -> dict[str, Any]:
    return {"idempotency_key": as_text(key), "summary": as_properties(summary, "summary")}


def as_properties(properties: Mapping[str, object] | None, what: str) -> dict[str, str]:
    """Every value as the text that Iceberg keeps. `None` is left out."""
    if properties is not None and not isinstance(properties, Mapping):
        raise wrong_type(what, "a mapping", properties)
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in (properties or {}).items()
        if value is not None
    }


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value._fields}


def _repr(value: Any) -> str:
    given = {name: field for name, field in _fields(value).items() if field not in (None, (), {})}
    return f"{type(value).__name__}({', '.join(f'{k}={v!r}' for k, v in given.items())})"


def _make_value(kind: Any) -> None:
    """These two are native, for speed. In all else they are like the dataclasses above."""
    kind.__repr__ = _repr
    kind.__eq__ = lambda self, other: type(other) is kind and _fields(self) == _fields(other)
    kind.__hash__ = None
    kind.__reduce__ = lambda self: (functools.partial(kind, **_fields(self)), ())


_make_value(DataFile)
_make_value(ManifestEntry)
