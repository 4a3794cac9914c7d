"""The gap as the law words it: (men − women) / men, in percent. Above zero, women are paid less.

The figures are those of Article 9 of Directive (EU) 2023/970, as its Article 3 defines them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.core.dd import Array

#: Article 10's line for a category of workers, in either direction.
THRESHOLD_PERCENT = 5


class Amounts(NamedTuple):
    """Amounts for each row, of which NaN is unknown, and which rows are women and men."""

    amounts: Array
    women: Array
    men: Array

    def take(self, rows: Array) -> Amounts:
        return Amounts(self.amounts[rows], self.women[rows], self.men[rows])

    def sides(self) -> tuple[Array, Array]:
        known = ~np.isnan(self.amounts)
        return self.amounts[known & self.women], self.amounts[known & self.men]


@dataclass(frozen=True)
class SideBySide:
    """How many women and men have an amount, and their averages. None if a side has nobody."""

    women: int
    men: int
    women_mean: float | None
    men_mean: float | None
    women_median: float | None
    men_median: float | None
    mean_percent: float | None
    median_percent: float | None


@dataclass(frozen=True)
class Quartile:
    """A quarter of the women and men, ranked by pay."""

    n: int
    women_percent: float
    men_percent: float


@dataclass(frozen=True)
class BonusGap(SideBySide):
    """Among those who were paid one, whose shares of all women and of all men are `..._paid`."""

    women_paid_percent: float | None
    men_paid_percent: float | None


@dataclass(frozen=True)
class GradeGap(SideBySide):
    """`typing_errors` counts those among its women and men, which its mean gap includes."""

    grade: str
    over_threshold: bool
    typing_errors: int
    bonus: SideBySide | None


def compare(sample: Amounts) -> SideBySide:
    women, men = sample.sides()
    means = [float(np.mean(side)) if len(side) else None for side in (women, men)]
    middles = [float(np.median(side)) if len(side) else None for side in (women, men)]
    gaps = _gap(*means), _gap(*middles)
    return SideBySide(len(women), len(men), means[0], means[1], middles[0], middles[1], *gaps)


def _gap(women: float | None, men: float | None) -> float | None:
    return None if women is None or men is None else 100 * (men - women) / men


def quartiles(sample: Amounts) -> list[Quartile]:
    """From the lowest paid. Where equal pay spans a boundary, each side has the same mix."""
    women, men = sample.sides()
    _, rates, sizes = np.unique(np.append(women, men), return_inverse=True, return_counts=True)
    if len(rates) < 4:
        return []
    ranks = np.append(0, np.cumsum(sizes))
    women_so_far = np.append(0, np.cumsum(np.bincount(rates[: len(women)], minlength=len(sizes))))
    edges = np.append(0, np.cumsum([len(part) for part in np.array_split(rates, 4)]))
    shares = 100 * np.diff(np.interp(edges, ranks, women_so_far)) / np.diff(edges)
    pairs = zip(np.diff(edges).tolist(), shares.tolist(), strict=True)
    return [Quartile(n, share, 100 - share) for n, share in pairs]


def bonus_gap(paid: Amounts) -> BonusGap:
    """`paid` has NaN for those who had no bonus."""
    among = compare(paid)
    shares = (
        100 * count / int(everyone.sum()) if everyone.any() else None
        for count, everyone in ((among.women, paid.women), (among.men, paid.men))
    )
    return BonusGap(*vars(among).values(), *shares)


def grade_gap(grade: str, pay: Amounts, bonus: Amounts | None, mistyped: Array) -> GradeGap:
    own = compare(pay)
    return GradeGap(
        **vars(own),
        grade=grade,
        # Rounded, so that a gap of exactly 5% is not lost to the last bit.
        over_threshold=round(abs(own.mean_percent or 0), 9) >= THRESHOLD_PERCENT,
        typing_errors=int((mistyped & (pay.women | pay.men)).sum()),
        bonus=bonus and compare(bonus),
    )
