"""A first look at a table, as it will be read."""

from leastwise import tables
from leastwise.views.display import Displayed, Section
from leastwise.wording import counted

_LONGEST_CELL = 30
_NARROW_WIDTH = 100


class ShownPreview(Displayed, tables.Preview):
    def sections(self, narrow: bool = True) -> list[Section]:
        """If `narrow`, the first rows show only as many columns as fit a terminal."""
        head = [[_cut(cell) for cell in row] for row in (self.head.columns, *self.head.rows())]
        widths = [2 + max(map(len, column)) for column in zip(*head, strict=True)]
        shown = len(widths)
        while narrow and shown > 1 and sum(widths[:shown]) > _NARROW_WIDTH + 2:
            shown -= 1
        title = f"{counted(self.rows, 'row')}, {counted(len(self.columns), 'column')}"
        hidden = [f"Shown for the first {shown} columns."] if shown < len(widths) else []
        texts = [at for at, column in enumerate(self.columns) if column.kind != "number"]
        summary = [["Column", "Kind", "Range", "Missing", "Remark"]] + [
            [c.name, c.kind, c.range, f"{c.missing:,}", c.remark or ""] for c in self.columns
        ]
        if not any(column.remark for column in self.columns):
            summary = [row[:-1] for row in summary]
        notes = [note.message for note in self.notes]
        return [
            Section(title, cells=[row[:shown] for row in head], remarks=hidden, text_columns=texts),
            Section(cells=summary, remarks=notes, text_columns=(0, 1, 2, 4)),
        ]


def _cut(cell: str | None) -> str:
    text = cell or ""
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"
