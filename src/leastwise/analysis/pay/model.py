"""Log pay against the fair predictors, by the library's own fits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leastwise.analysis.outliers import FEWEST_DF
from leastwise.analysis.pay.sheet import SheetColumn
from leastwise.analysis.unusual import unusual
from leastwise.core.dd import Array
from leastwise.inference.contrast import Contrast
from leastwise.model.fitting import run
from leastwise.model.result import Result
from leastwise.passes.scored import Scorer
from leastwise.spec.request import Spec
from leastwise.tables import open_table

#: A group smaller than this cannot show what its members should be paid.
FEWEST_PEERS = 3
#: A row that is a significant outlier, and out by this factor, is taken for a typing error.
TYPING_FACTOR = 5
_CURVE_FROM_ROWS, _CURVE_FROM_VALUES = 100, 8


@dataclass(frozen=True, eq=False)
class FairReason:
    """`values` are numbers or the codes of groups, NaN for a blank. `rare` rows are pooled."""

    name: str
    values: Array
    is_group: bool
    rare: Array

    @staticmethod
    def of(field: SheetColumn, is_group: bool, paid: Array) -> FairReason:
        if not is_group:
            return FairReason(field.name, field.values, False, np.zeros(len(paid), bool))
        codes = field.groups.codes
        sizes = np.bincount(codes[field.known & paid], minlength=len(field.groups.labels) + 1)
        rare = field.known & (sizes[codes] < FEWEST_PEERS)
        pooled = np.where(rare, len(sizes), codes)
        return FairReason(field.name, np.where(field.known, pooled, np.nan), True, rare)

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.values[~np.isnan(self.values)]))

    @property
    def is_curve(self) -> bool:
        """Pay rises with experience and then flattens, which enough rows can show."""
        is_rich = len(self.values) >= _CURVE_FROM_ROWS and self.distinct >= _CURVE_FROM_VALUES
        return is_rich and not self.is_group

    def terms(self, rows: Array) -> int:
        return len(np.unique(self.values[rows])) - 1 if self.is_group else 1 + self.is_curve

    def term(self, alias: str) -> str:
        return f"C({alias})" if self.is_group else f"poly({alias}, 2)" if self.is_curve else alias


class Estimates(NamedTuple):
    """For every row of the sheet; NaN where there is none."""

    log_pay: Array
    leverage: Array


@dataclass(frozen=True, eq=False)
class PayFit:
    """A fit on the sheet's `rows`, with a term for each of `predictors` and then any extra one."""

    fit: Result
    rows: Array
    predictors: list[FairReason]
    data: dict[str, Array]

    def estimates(self, rows: Array) -> Estimates:
        """`rows` may be any whose groups were fitted."""
        found = Estimates(np.full(len(rows), np.nan), np.full(len(rows), np.nan))
        encoder, scorer, places = self.fit.encoder, Scorer(self.fit), np.flatnonzero(rows)
        for block in open_table(_only(self.data, rows)).blocks(encoder.columns):
            scored = scorer(encoder(block))
            at = places[block.start + scored.rows.positions]
            found.log_pay[at], found.leverage[at] = scored.fitted, scored.leverage
        return found

    def outliers(self) -> Array:
        """For each outlier, its log pay as the other rows would have it; NaN for the rest."""
        expected, places = np.full(len(self.rows), np.nan), np.flatnonzero(self.rows)
        if self.fit.df_residual > FEWEST_DF:
            found = unusual(self.fit, _only(self.data, self.rows))
            for row in (*found.typing_errors, *found.unusual):
                expected[places[row.line]] = row.expected
        return expected

    def extra_effect(self) -> Array:
        """The extra term's coefficient and its 95% interval; NaN if the rows do not settle it."""
        weights = np.zeros((1, len(self.fit.solution.kept)))
        weights[0, -1] = 1
        effect: Array = Contrast.of_weights(self.fit, weights).with_interval(0.95)[:, 0]
        return effect


@dataclass(frozen=True, eq=False)
class PayModel:
    """`job` is the grade or title: someone with too few peers in it is compared with nobody."""

    predictors: Sequence[FairReason]
    job: FairReason | None

    def comparable(self, pay: Array) -> Array:
        rows = ~np.isnan(pay)
        for predictor in self.predictors:
            rows &= ~np.isnan(predictor.values)
        comparable: Array = rows if self.job is None else rows & ~self.job.rare
        return comparable

    def fit(
        self, pay: Array, rows: Array, extra: Array | None = None, se: str | None = None
    ) -> PayFit | None:
        """None if there are too few rows, or `extra` does not vary."""
        if not rows.any() or (extra is not None and extra[rows].min() == extra[rows].max()):
            return None
        varied = [each for each in self.predictors if np.ptp(each.values[rows])]
        if rows.sum() <= 1 + (extra is not None) + sum(each.terms(rows) for each in varied):
            return None
        # Our own names, since the user's may be anything.
        data = {f"x{at}": each.values for at, each in enumerate(varied)}
        terms = [each.term(alias) for alias, each in zip(data, varied, strict=True)]
        data |= {"y": np.log(pay)} | ({} if extra is None else {"extra": extra.astype(float)})
        formula = " + ".join(["y ~ 1", *terms, *["extra"] * (extra is not None)])
        return PayFit(
            run(_only(data, rows), Spec(formula, se=se, ranges="textbook")), rows, varied, data
        )


def is_mistyped(pay: Array, log_expected: Array) -> Array:
    mistyped: Array = np.abs(np.log(pay) - log_expected) >= np.log(TYPING_FACTOR)
    return mistyped


def _only(data: dict[str, Array], rows: Array) -> dict[str, Array]:
    return {name: values[rows] for name, values in data.items()}
