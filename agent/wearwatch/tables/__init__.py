"""The one table reader: CSV, TSV, whitespace-separated text, gzip, Parquet and xlsx, as people save them.

`files` turns a file into cells of text, with `layout` to find the table among titles and totals. `numbers` and `dates`
read one column's spelling. `Table` joins them. `clock`, `roles` and `known` work out what each column is for,
and `narrow` turns a row for each reading into a column for each tag.
"""

from wearwatch.tables.names import find_column
from wearwatch.tables.table import Table, read_table

__all__ = ["Table", "find_column", "read_table"]
