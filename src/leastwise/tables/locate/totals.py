"""A closing row of totals or means in a table too long for the sample to reach its end.

Keeping every column's sum would slow all files down. So the last row is compared with a few others,
and only one that stands out costs a pass over the file.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from leastwise.errors import LeastwiseError
from leastwise.spec.reading import ReadOptions
from leastwise.tables.cells.numerals import numeral
from leastwise.tables.locate.header import Header, cell_at
from leastwise.tables.locate.skipping import MANY_TERMS, MEAN_SLACK, SUM_SLACK, is_statistic, towers
from leastwise.tables.reader import Reader
from leastwise.tables.source import Source

TAIL_ROWS = 30
_COLUMNS_TRIED = 3


def closing_total(
    source: Source, options: ReadOptions, layout: Header, rows: Sequence[Sequence[str]]
) -> int | None:
    """The last row's line, if it sums up the others. `rows` are the sample, then the last few."""
    *others, last = rows
    mean = is_statistic(last) and not any(map(is_statistic, others))
    suspects = (
        name
        for name, at in zip(layout.names, layout.places, strict=True)
        if at in layout.numeric and (numeral(cell_at(last, at)) if mean else towers(rows, at))
    )
    reader = Reader(source, options)
    lines = (_line_that_adds_up(reader, name, mean) for name in islice(suspects, _COLUMNS_TRIED))
    return next(filter(None, lines), None)


def _line_that_adds_up(reader: Reader, name: str, mean: bool) -> int | None:
    total, count, terms, last, line = 0.0, 0, 0, 0.0, 0
    try:
        if (column := reader.column(name)).kind != "number":
            return None
        for block in reader.blocks([column], ()):
            values = block.numbers[name]
            known = values[np.isfinite(values)]
            with np.errstate(over="ignore", invalid="ignore"):
                total += float(known.sum())
            count, terms = count + len(known), terms + int(np.count_nonzero(known))
            last, line = float(values[-1]), int(block.lines(np.array([block.height - 1]))[0])
    except LeastwiseError:  # A bad cell is reported only if the model uses its column.
        return None
    if terms <= MANY_TERMS or not np.isfinite(last):
        return None
    expected = (total - last) / (count - 1 if mean else 1)
    return line if abs(expected - last) <= (MEAN_SLACK if mean else SUM_SLACK) * abs(last) else None
