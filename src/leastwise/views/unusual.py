"""Unusual rows as tables."""

from leastwise.analysis.outliers import MOST_LISTED
from leastwise.analysis.unusual import UnusualRow, UnusualRows
from leastwise.errors import Option
from leastwise.tables import Column
from leastwise.views.display import Displayed, Section
from leastwise.views.summary import percent
from leastwise.wording import counted


class ShownUnusualRows(Displayed, UnusualRows):
    def _cells(self, rows: list[UnusualRow]) -> list[list[str]]:
        show = Column("").show if self.target.kind == "date" else self.target.show
        return [[self.id or "Row", "Actual", "Expected", "Difference", ""]] + [
            [
                row.id or row.where,
                *map(self.target.show, [row.actual, row.expected]),
                "+" * (row.difference > 0) + show(row.difference),
                _in_proportion(row),
            ]
            for row in rows
        ]

    def sections(self) -> list[Section]:
        lists = {"Likely typing errors": self.typing_errors, "Unusual rows": self.unusual}
        found = [Section(title, cells=self._cells(rows)) for title, rows in lists.items() if rows]
        remarks = [
            f"Tested {counted(self.tested, 'row')}. If all were ordinary, the chance of listing "
            f"any would be about {100 * (1 - self.level):.3g}%.",
            *(note.message for note in self.notes),
        ]
        if not found:
            which = "that could be tested " * bool(self.untested)
            title = f"No {self.target.name} {which}is far from expectation."
            return [Section(title, remarks=remarks), *self._untested()]
        if len(self.typing_errors) + len(self.unusual) >= MOST_LISTED:
            remarks.append(
                f"The list stops at {MOST_LISTED:,} rows; the model may not suit the data."
            )
        how = f"by {self.id}" if self.id else "by line"
        remarks += [
            "Expected values come from the other rows. Unusual is not wrong: the reason may be "
            "something that the model does not know.",
            f"No row was removed from your fit. To leave one out, give {Option('exclude')} {how}.",
        ]
        return [*found, *self._untested(), Section(remarks=remarks)]

    def _untested(self) -> list[Section]:
        cells = [[row.id or row.where, self.target.show(row.actual)] for row in self.untested]
        why = (
            "The other rows cannot predict these, as with the only row of a level, so a mistake in "
            "one would not show. Check them yourself."
        )
        header = [self.id or "Row", "Actual"]
        section = Section("Rows that cannot be tested", cells=[header, *cells], remarks=[why])
        return [section] if cells else []


def _in_proportion(row: UnusualRow) -> str:
    if row.factor is not None:
        side = "high" if row.factor > 1 else "low"
        return f"about {max(row.factor, 1 / row.factor):,.0f}× too {side}"
    return percent(100 * row.difference / row.expected) if min(row.actual, row.expected) > 0 else ""
