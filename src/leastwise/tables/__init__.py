"""Files and frames as typed blocks, with a record of what was cleaned."""

from leastwise.spec.reading import ReadOptions
from leastwise.tables.block import Block, CleaningLog, Levels
from leastwise.tables.column import Column
from leastwise.tables.summary import ColumnSummary, Preview, preview
from leastwise.tables.table import Table, open_table
from leastwise.tables.writing import write_table

__all__ = [
    "Block",
    "CleaningLog",
    "Column",
    "ColumnSummary",
    "Levels",
    "Preview",
    "ReadOptions",
    "Table",
    "open_table",
    "preview",
    "write_table",
]
