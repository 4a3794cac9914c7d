"""The like-for-like gap, and how much of the raw one each factor accounts for.

The split is Oaxaca and Blinder's, with the coefficients of one fit to women and men that has a term
for gender. In logs it is exact: the raw gap is that term, plus each predictor's coefficients times
the difference between women's and men's means.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from leastwise.analysis.pay.gaps import Amounts
from leastwise.analysis.pay.model import PayFit, PayModel
from leastwise.core.centred import Centred
from leastwise.core.dd import Array
from leastwise.core.distributions import defined
from leastwise.inference.contrast import Contrast


@dataclass(frozen=True)
class Explained:
    """Percentage points of the gap. Predictors that cannot be told apart share an entry."""

    factors: list[str]
    points: float


@dataclass(frozen=True)
class Adjusted:
    """`percent` and the `explained` points add up to the gap in these rows' geometric means."""

    percent: float
    lower: float | None
    upper: float | None
    women: int
    men: int
    explained: list[Explained]


def like_for_like(model: PayModel, sample: Amounts, rows: Array) -> Adjusted | None:
    """None if no women and men are alike. Errors are HC3: spread differs from grade to grade."""
    rows = rows & (sample.women | sample.men)
    fitted = model.fit(sample.amounts, rows, sample.women, se="HC3") if model.predictors else None
    if fitted is None or np.isnan((effect := fitted.extra_effect())[0]):
        return None
    percent, upper, lower = (-100 * np.expm1(effect)).tolist()
    women, men = int(sample.women[rows].sum()), int(sample.men[rows].sum())
    explained = _explained(fitted, float(effect[0]))
    return Adjusted(percent + 0.0, defined(lower), defined(upper), women, men, explained)


def _explained(fitted: PayFit, unexplained: float) -> list[Explained]:
    """Largest first."""
    fit, names = fitted.fit, [each.name for each in fitted.predictors]
    if not names:
        return []
    # Each column's slope on the last, which is 1 for a woman: women's mean less men's.
    spread = Centred.of(fit.gram).spread
    differences = np.append(0, spread[:-1, -2] / spread[-2, -2])
    weights = np.zeros((len(names), len(differences)))
    for row, columns in zip(weights, fit.coding.term_columns(), strict=False):
        row[columns] = differences[columns]
    settled = ~np.isnan(Contrast.of_weights(fit, weights).estimates)
    parts = weights @ fit.solution.coefficients
    # From logs to points, by the one factor that makes the parts add up.
    points = -100 * parts * np.exp(unexplained) * exprel(parts.sum())
    found = [Explained([names[at]], float(points[at])) for at in np.flatnonzero(settled)]
    if (tangled := np.flatnonzero(~settled)).size:
        found.append(Explained([names[at] for at in tangled], float(points[tangled].sum())))
    return sorted(found, key=lambda each: -abs(each.points))
