"""Working time, gender and pay under names that say nothing, told by their values.

Each is tried against the predictors that are trusted by name, so two cannot cover for each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leastwise.analysis.pay import footing
from leastwise.analysis.pay.gaps import Amounts
from leastwise.analysis.pay.model import FairReason, PayModel
from leastwise.analysis.pay.predictors import MOST_GROUPS
from leastwise.analysis.pay.sheet import SheetColumn
from leastwise.core.dd import Array
from leastwise.spec.review import ACTUAL

FOLLOWS_PAY = "seems to be worked out from pay"
#: The share of the unexplained variance of log pay that marks a column as made from pay. The less
#: is known of the job and of service, the more of it a fair column may take.
_BEYOND_SERVICE, _BEYOND_GRADE, _BEYOND_NOTHING = 2 / 3, 0.85, 0.97
_FEWEST_DF = 10
_MOST_CODES, _FEWEST_PEOPLE, _AGREEMENT = 4, 20, 0.97


def is_working_time(field: SheetColumn, model: PayModel, pay: Array) -> bool:
    """Whether it is shares, percentages or a week's hours, with which pay falls in step."""
    if field.column.kind != "number" or not (field.values[field.known] > 0).all():
        return False
    times = field.values[field.known]
    values, counts = np.unique(times, return_counts=True)
    full = values[np.argmax(counts)]
    is_full_time = full in (1, 100) or 30 <= full <= 48
    if not is_full_time or 3 * counts.max() < len(times) or np.mean(times > full) > 0.05:
        return False
    return footing.pay_basis(model, pay, field.values / full) == ACTUAL


def stand_ins(
    unknown: Sequence[FairReason], model: PayModel, pay: Amounts, time: SheetColumn | None
) -> dict[str, str]:
    """Why each of the `unknown` that is gender or pay in disguise is left out."""
    reasons = {each.name: "stands in for gender" for each in unknown if _is_gender(each, pay)}
    if not (others := [each for each in unknown if each.name not in reasons]):
        return reasons
    has_service = not all(each.is_group for each in model.predictors)
    most = (_BEYOND_SERVICE if has_service else _BEYOND_GRADE) if model.job else _BEYOND_NOTHING
    if time is not None and (is_given := time.values > 0).any():
        # Whether pay is as paid or for full time, this takes the hours out of it.
        logs = np.log(np.where(is_given, time.values, np.nan))
        hours = FairReason(time.name, logs, False, np.zeros(len(logs), bool))
        model = replace(model, predictors=[*model.predictors, hours])
    rows = model.comparable(pay.amounts)
    if (fitted := model.fit(pay.amounts, rows)) is None:
        return reasons
    rows &= np.isnan(fitted.outliers())  # A typing error would swamp what is unexplained.
    derived = (each for each in others if _explained(each, model, pay.amounts, rows) > most)
    return reasons | {each.name: FOLLOWS_PAY for each in derived}


def _is_gender(predictor: FairReason, sample: Amounts) -> bool:
    """Whether its few values tell women from men, and not merely as most people are men."""
    rows = ~np.isnan(predictor.values) & (sample.women | sample.men)
    if predictor.distinct > _MOST_CODES or rows.sum() < _FEWEST_PEOPLE:
        return False
    _, codes = np.unique(predictor.values[rows], return_inverse=True)
    women, men = (np.bincount(codes, side[rows]) for side in (sample.women, sample.men))
    told = women[women > men].sum(), men[women <= men].sum()
    pairs = zip(told, (women.sum(), men.sum()), strict=True)
    return all(right >= _AGREEMENT * count > 0 for right, count in pairs)


def _explained(predictor: FairReason, model: PayModel, pay: Array, rows: Array) -> float:
    """The share of what `model` leaves unexplained that the predictor accounts for."""
    rows = rows & ~np.isnan(predictor.values) & ~predictor.rare
    if predictor.is_group and predictor.distinct > MOST_GROUPS:
        return 0.0
    if not predictor.is_group and (predictor.values[rows] > 0).all():  # An amount, as pay is.
        predictor = replace(predictor, values=np.log(np.where(rows, predictor.values, np.nan)))
    before = model.fit(pay, rows)
    after = replace(model, predictors=[*model.predictors, predictor]).fit(pay, rows)
    if before is None or after is None or after.fit.df_residual < _FEWEST_DF:
        return 0.0
    # Where a scale sets pay exactly, only rounding is left, and nothing can explain that.
    spread = before.fit.sigma or 0.0
    return 1 - ((after.fit.sigma or 0.0) / spread) ** 2 if spread > 1e-6 else 0.0
