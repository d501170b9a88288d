"""Arrow's types as the nearest that Spark has."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from marquet._errors import UnsupportedError

_WIDER = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.string_view(): pa.string(),
    pa.binary_view(): pa.binary(),
}
_MOST_DIGITS = 38


def _spark_type(arrow: Any, column: str) -> DataType:
    if isinstance(arrow, pa.BaseExtensionType):
        return _spark_type(arrow.storage_type, column)
    if pa.types.is_dictionary(arrow):
        return _spark_type(arrow.value_type, column)
    if pa.types.is_struct(arrow):
        return spark_schema(arrow, f"{column}.")
    if pa.types.is_map(arrow):
        return MapType(_spark_type(arrow.key_type, column), _spark_type(arrow.item_type, column))
    if pa.types.is_nested(arrow):
        return ArrayType(_spark_type(arrow.value_type, column))
    is_too_long = pa.types.is_decimal(arrow) and arrow.precision > _MOST_DIGITS
    if is_too_long or pa.types.is_time(arrow) or pa.types.is_interval(arrow):
        raise UnsupportedError(
            f'column "{column}" is {arrow}, which Spark cannot hold (leave it out of columns)'
        )
    return from_arrow_type(_WIDER.get(arrow, arrow), prefer_timestamp_ntz=True)


def spark_schema(fields: Any, prefix: str = "") -> StructType:
    """Every field is nullable, as in Spark's own file sources."""
    return StructType([StructField(f.name, _spark_type(f.type, prefix + f.name)) for f in fields])
