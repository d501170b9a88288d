from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

class DataFile:
    """A data or delete file, as a manifest describes it. Metrics are by field id."""

    def __init__(
        self,
        path: str,
        record_count: int,
        file_bytes: int,
        *,
        partition: Sequence[Any] = ...,
        column_bytes: Mapping[int, int] = ...,
        value_counts: Mapping[int, int] = ...,
        null_counts: Mapping[int, int] = ...,
        nan_counts: Mapping[int, int] = ...,
        lower_bounds: Mapping[int, bytes] = ...,
        upper_bounds: Mapping[int, bytes] = ...,
        split_offsets: Sequence[int] = ...,
        sort_order_id: int | None = None,
        content: Literal["data", "position_deletes", "equality_deletes"] = "data",
        format: str = "PARQUET",
        equality_ids: Sequence[int] = ...,
        referenced_data_file: str | None = None,
        key_metadata: bytes | None = None,
    ) -> None: ...

    path: str
    record_count: int
    file_bytes: int
    partition: tuple[Any, ...]
    column_bytes: dict[int, int]
    value_counts: dict[int, int]
    null_counts: dict[int, int]
    nan_counts: dict[int, int]
    lower_bounds: dict[int, bytes]
    upper_bounds: dict[int, bytes]
    split_offsets: tuple[int, ...]
    sort_order_id: int | None
    content: Literal["data", "position_deletes", "equality_deletes"]
    format: str
    equality_ids: tuple[int, ...]
    referenced_data_file: str | None
    key_metadata: bytes | None

class ManifestEntry:
    """A file with its status in one manifest."""

    def __init__(
        self,
        file: DataFile,
        status: Literal["existing", "added", "deleted"] = "added",
        snapshot_id: int | None = None,
        sequence_number: int | None = None,
        file_sequence_number: int | None = None,
    ) -> None: ...

    file: DataFile
    status: Literal["existing", "added", "deleted"]
    snapshot_id: int | None
    sequence_number: int | None
    file_sequence_number: int | None

# What follows is private to the package.

def connect(*arguments: object) -> Any: ...
def avro_writer(*arguments: object) -> Any: ...
def manifest_writer(*arguments: object) -> Any: ...
def rolling_writer(*arguments: object) -> Any: ...
def read_avro(*arguments: object) -> Iterator[Any]: ...
def read_manifest(*arguments: object) -> Iterator[ManifestEntry]: ...
def is_secret_property(key: str, /) -> bool: ...
def inspect(table: Any) -> tuple[Any, ...]: ...
