"""How a fit's rows were read and chosen, and which were left out."""

from collections.abc import Collection
from dataclasses import dataclass

from leastwise.design.notes import condition_notes, imputation_notes
from leastwise.design.rows import NONE_DROPPED, DroppedRows
from leastwise.design.selection import EVERYTHING, Selection
from leastwise.errors import Problem
from leastwise.spec.reading import DEFAULTS
from leastwise.tables import ReadOptions
from leastwise.wording import counted, listing

_LARGE_SHARE = 0.2


@dataclass(frozen=True)
class Provenance:
    """`options` and `selection` let a second pass find the same rows. `notes` are the reader's."""

    options: ReadOptions = DEFAULTS
    selection: Selection = EVERYTHING
    dropped: DroppedRows = NONE_DROPPED
    notes: tuple[Problem, ...] = ()

    def row_notes(self, used: int, target: Collection[str] = ()) -> list[Problem]:
        """`target` names the columns that no model can do without."""
        dropped = self.dropped
        notes = [*condition_notes(self.selection.where, dropped), *imputation_notes(dropped)]
        if dropped.incomplete:
            ranked = sorted(dropped.missing.items(), key=lambda item: (-item[1], item[0]))
            total = used + dropped.incomplete + dropped.weightless
            by_column = listing([f"{name} ({count:,})" for name, count in ranked], 8)
            message = (
                f"Left out {dropped.incomplete:,} of {counted(total, 'row')} with no value for"
            )
            notes.append(Problem("rows_dropped", f"{message} {by_column}."))
            if (share := dropped.incomplete / total) >= _LARGE_SHARE:
                blamed = [name for name, count in ranked if 3 * count >= ranked[0][1]]
                spare = listing([name for name in blamed if name not in target])
                advice = f" Filling in or doing without {spare} would keep more." if spare else ""
                notes.append(
                    Problem("many_rows_dropped", f"Blanks cost {share:.0%} of the rows.{advice}")
                )
        if dropped.weightless:
            message = f"Left out {counted(dropped.weightless, 'row')} with a weight of zero."
            notes.append(Problem("zero_weights", message))
        if excluded := dropped.excluded.total():
            notes.append(
                Problem("rows_excluded", f"Excluded {counted(excluded, 'row')}, as asked.")
            )
        return notes
