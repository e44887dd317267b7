"""The one tolerant reader and writer of users' tables. Every cell is read as text."""

from curation.tables.headers import find_columns, known_names, split_list
from curation.tables.read import TableSource, parse_table, read_table
from curation.tables.table import Table
from curation.tables.write import write_table

__all__ = [
    "Table",
    "TableSource",
    "find_columns",
    "known_names",
    "parse_table",
    "read_table",
    "split_list",
    "write_table",
]
