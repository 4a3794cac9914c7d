"""What each grade is paid."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leastwise.analysis.pay.sheet import SheetColumn
from leastwise.core.dd import Array
from leastwise.core.groups import sorted_runs

_NUMBERED = re.compile(r"(\D*)(\d{1,9}(?:\.\d{1,9})?)(\D*)")


@dataclass(frozen=True)
class PayBand:
    """The quartiles are those of Excel's QUARTILE.INC."""

    grade: str
    n: int
    lowest: float
    p25: float
    p50: float
    p75: float
    highest: float


def band(grade: str, pay: Array) -> PayBand:
    known = pay[~np.isnan(pay)]
    return PayBand(grade, len(known), *np.quantile(known, [0, 0.25, 0.5, 0.75, 1]).tolist())


def members(grade: SheetColumn, pay: Array, declared: Sequence[str]) -> dict[str, Array]:
    """The rows of each grade in which anyone's pay is known, from the lowest grade up.

    The order is the source's own, or that of the grades' numbers, or else that of median pay.
    """
    codes, labels = grade.groups
    known = np.flatnonzero(grade.known)
    order, starts = sorted_runs(codes[known])
    runs = np.split(known[order], starts[1:]) if len(known) else []
    rows = {labels[codes[run[0]]]: run for run in runs if not np.isnan(pay[run]).all()}
    places = {key: at for at, key in enumerate(declared)}
    numbered = {label: found for label in rows if (found := _NUMBERED.fullmatch(label))}
    is_scale = len(numbered) == len(rows) and len({found[1] for found in numbered.values()}) == 1

    def place(label: str) -> tuple[float, ...]:
        number = float(numbered[label][2]) if is_scale else 0.0
        median = float(np.nanmedian(pay[rows[label]]))
        return places.get(grade.column.key(label), len(places)), number, median

    return {label: rows[label] for label in sorted(rows, key=place)}
