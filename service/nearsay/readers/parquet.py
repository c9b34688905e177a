"""Reads Parquet files: one record for each row, without its missing values."""

from collections.abc import Iterator

from nearsay.errors import InputError
from nearsay.readers.files import check_unpacked_size
from nearsay.readers.rows import Fields
from nearsay.readers.sources import Source
from nearsay.readers.values import fields_of


def read(source: Source) -> Iterator[Fields]:
    from pyarrow import ArrowException, parquet

    with source.seekable() as copy:
        try:
            packed, file = copy.tell(), parquet.ParquetFile(copy, buffer_size=2**20, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_unpacked_size(source.name, sum(group.total_byte_size + group.num_rows for group in groups), packed)
            # pandas saves an index without a name as __index_level_0__.
            columns = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            rows = (row for batch in file.iter_batches(256, columns=columns) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"{source.name} row {number}", fields_of(row.items())
        except (ArrowException, ValueError, OverflowError) as error:
            raise InputError(f"{source.name} is not a readable Parquet file ({error!r:.100}); save it again") from None
