"""A first look at a table."""

from typing import Any

from leastwise import tables
from leastwise.spec.declaring import need_known
from leastwise.spec.reading import ReadOptions
from leastwise.spec.values import whole_number
from leastwise.views.preview import ShownPreview


def preview(data: Any, rows: int = 5, **reading: Any) -> ShownPreview:
    """The table's size, its first rows, and each column's kind, range and missing count."""
    need_known(reading, ReadOptions, "lw.fit")
    rows = whole_number("The rows to show", rows, 0, 1_000)
    return ShownPreview.showing(tables.preview(data, rows, ReadOptions(**reading)))
