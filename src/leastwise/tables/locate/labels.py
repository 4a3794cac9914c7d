"""The words with which a row of totals or means is labelled."""

import re
from collections.abc import Sequence

from leastwise.tables.column import normalised

_TOTAL = (
    "(?:grand |sub-? ?)?total(?:s|e|es|t|en)?|totaal|sum|summe|summa|suma|somme|gesamt(?:summe)?"
    "|insgesamt|razem|celkem|toplam|итого|всего|合计|合計|总计|總計|総計|합계"
)
_STATISTIC = "average|avg|mean|median|overall|mittelwert|durchschnitt|moyenne|promedio"
#: Labels worth a closer look. The syntax is common to Python and Polars.
SUMMARY = rf"(?i)^\W*(?:{_TOTAL}|{_STATISTIC})(?:\W|$)|\stotal\W*$"
#: In a run of lines, one that may have such a label after empty cells.
INDENTED_SUMMARY = rf"(?im)^[^\w\n]+(?:{_TOTAL}|{_STATISTIC})(?:\W|$)|\stotal\W"
EXACTLY_TOTAL = re.compile(rf"(?i)\W*(?:{_TOTAL})\W*")
#: `North Total` and `Subtotal North`, but not `Total Energies`.
LIKE_A_TOTAL = re.compile(rf"(?i)\b(?:{_TOTAL})\W*$|^\W*sub-? ?total")
MENTIONS_TOTAL = re.compile(rf"(?i)\b(?:{_TOTAL})\b")
_SUMMARY = re.compile(SUMMARY)


def is_summary(cell: str) -> bool:
    is_number = cell[:1] in "-0123456789" and cell[-1:].isdigit()  # Spares most rows the search.
    return not is_number and bool(_SUMMARY.search(cell))


def is_total(cell: str) -> bool:
    return is_summary(cell) and bool(MENTIONS_TOTAL.search(cell))


def label_of(cells: Sequence[str]) -> tuple[int, str]:
    """The place and the folded text of a row's first cell that is not empty."""
    return next(((at, normalised(cell)) for at, cell in enumerate(cells) if cell.strip()), (0, ""))
