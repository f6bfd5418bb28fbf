"""Parquet as DataFrames. A small file may repeat a long text many times, so that stays packed."""

from collections.abc import Iterator
from typing import IO

import pandas as pd
import pandas.core.arrays.arrow.extension_types  # or else its periods are read as bare numbers
import pyarrow as pa
import pyarrow.compute
from pyarrow import parquet

SHORT = 300  # bytes to a row, up to which a column of text is unpacked


def open_table(stream: IO[bytes]) -> parquet.ParquetFile:
    metadata, packed = parquet.read_metadata(stream), set()
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            if column.physical_type == "BYTE_ARRAY" and column.has_dictionary_page:
                packed.add(column.path_in_schema)
    names = packed.intersection(metadata.schema.to_arrow_schema().names)
    return parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False, read_dictionary=names)


def frames(table: parquet.ParquetFile, rows: int) -> Iterator[pd.DataFrame]:
    """So many rows at a time, and at least one frame."""
    names = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
    whole = table.metadata.num_rows <= rows
    for batch in [table.read(names)] if whole else table.iter_batches(rows, columns=names):
        columns = pa.table(list(map(_unpacked, batch.columns)), names=batch.schema.names)
        # pandas' notes hold an index of consecutive ids, but would have it unpack every text.
        if not any(map(pa.types.is_dictionary, columns.schema.types)):
            columns = columns.replace_schema_metadata(table.schema_arrow.metadata)
        yield columns.to_pandas(types_mapper=_nullable)


def _unpacked(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind = column.type
    if not pa.types.is_dictionary(kind):
        return column
    if pa.types.is_string(kind.value_type) or pa.types.is_binary(kind.value_type):
        lengths = (
            pa.compute.binary_length(chunk.dictionary).take(chunk.indices)
            for chunk in getattr(column, "chunks", [column])
        )
        if sum(pa.compute.sum(each).as_py() or 0 for each in lengths) > SHORT * len(column):
            return column
    return column.cast(kind.value_type)


def _nullable(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Or else one null would round a column of ids to floats."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
