"""How a fit's rows were read and chosen, and which were left out."""

from dataclasses import dataclass, field

from leastwise.design.rows import Losses
from leastwise.design.selection import EVERYTHING, Selection
from leastwise.tables import ReadOptions
from leastwise.tables.options import DEFAULTS
from leastwise.wording import Note, counted, listing

_LARGE_SHARE = 0.2


@dataclass(frozen=True)
class Provenance:
    """`options` and `selection` let a second pass find the same rows. `notes` are the reader's."""

    options: ReadOptions = DEFAULTS
    selection: Selection = EVERYTHING
    losses: Losses = field(default_factory=Losses)
    notes: tuple[Note, ...] = ()

    @property
    def cell_options(self) -> ReadOptions:
        """The options that say what a cell means, and so hold for other files too."""
        return ReadOptions(missing=self.options.missing, dash=self.options.dash)

    def row_notes(self, used: int) -> list[Note]:
        losses, notes = self.losses, []
        if losses.incomplete:
            ranked = sorted(losses.missing.items(), key=lambda item: (-item[1], item[0]))
            total = used + losses.incomplete + losses.weightless
            by_column = listing([f"{name} ({count:,})" for name, count in ranked], 8)
            message = f"Left out {losses.incomplete:,} of {counted(total, 'row')} with no value for"
            notes.append(Note("rows_dropped", f"{message} {by_column}."))
            if (share := losses.incomplete / total) >= _LARGE_SHARE:
                blamed = [name for name, count in ranked if 3 * count >= ranked[0][1]]
                advice = f"Filling in or doing without {listing(blamed)} would keep more."
                notes.append(
                    Note("many_rows_dropped", f"Blanks cost {share:.0%} of the rows. {advice}")
                )
        if losses.weightless:
            message = f"Left out {counted(losses.weightless, 'row')} with a weight of zero."
            notes.append(Note("zero_weights", message))
        if excluded := losses.excluded.total():
            notes.append(Note("rows_excluded", f"Excluded {counted(excluded, 'row')}, as asked."))
        return notes
