"""A table as it was read, for the app's first look at it."""

from typing import Any

from leastwise.tables import ColumnSummary, Preview
from leastwise.views.display import Section
from leastwise.wording import counted

_MOST_COLUMNS = 60
_KINDS = {"number": "Numbers", "date": "Dates", "text": "Text", "boolean": "Yes or no"}


def parts(preview: Preview) -> dict[str, Any]:
    head = preview.head[:, :_MOST_COLUMNS]
    numbers = {column.name for column in preview.columns if column.kind == "number"}
    cut = f" and {_MOST_COLUMNS} columns" * (preview.head.width > _MOST_COLUMNS)
    return {
        "size": f"{counted(preview.rows, 'row')}, {counted(len(preview.columns), 'column')}",
        "first_rows": Section(
            cells=[head.columns, *([cell or "" for cell in row] for row in head.rows())],
            remarks=[f"The first rows{cut}, as they stand in the file."],
            text_columns=[at for at, name in enumerate(head.columns) if name not in numbers],
        ),
        "columns": Section(
            "The columns",
            cells=[
                ["Column", "Read as", "Range", "Blanks", "Remark"],
                *map(_about, preview.columns),
            ],
            text_columns=(0, 1, 2, 4),
        ),
    }


def _about(column: ColumnSummary) -> list[str]:
    if column.fault:
        return [column.name, "–", "–", "–", "needs your decision"]
    kind = _KINDS[column.kind]
    return [column.name, kind, column.range, f"{column.missing:,}", column.remark or ""]
