"""Files and frames as typed blocks, with a record of what was cleaned."""

from leastwise.tables.block import Block, Levels, Record
from leastwise.tables.column import Column
from leastwise.tables.options import ReadOptions
from leastwise.tables.summary import ColumnSummary, Preview, preview
from leastwise.tables.table import Table, open_table
from leastwise.tables.writing import write_table

__all__ = [
    "Block",
    "Column",
    "ColumnSummary",
    "Levels",
    "Preview",
    "ReadOptions",
    "Record",
    "Table",
    "open_table",
    "preview",
    "write_table",
]
