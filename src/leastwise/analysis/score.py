"""A fit's error and coverage on any rows that have the target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

import msgspec
import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.dd import Array
from leastwise.design.expressions import variables
from leastwise.design.rows import Encoder
from leastwise.engines.dataset import Dataset, Request
from leastwise.errors import LeastwiseError
from leastwise.estimators.quantile import Quantile
from leastwise.inference.prediction import Predictor
from leastwise.model.result import Result
from leastwise.passes.scored import Scorer
from leastwise.tables import Block
from leastwise.tables.column import normalised


@dataclass(frozen=True)
class Score:
    """Errors are on the model's scale, and weighted if the fit is and the rows have weights.

    `coverage` is the share of rows inside their range at `level`; None if there are no ranges.
    `left_out` counts the rows with a blank, or with a level never seen. A quantile has no R²; it
    has its `quantile_loss`, and the share of rows `at_or_below` their estimate.
    """

    n: int
    left_out: int
    rmse: float
    mae: float
    r_squared: float | None
    coverage: float | None
    level: float
    quantile_loss: float | None = None
    at_or_below: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def score(fit: Result, dataset: Dataset, level: float, unseen: str) -> Score:
    work = _Sums(fit, {*map(normalised, dataset.table.names)}, level, unseen)
    sums = dataset.fold(Request(work.encoder.columns), work).tolist()
    seen, n, ranged, inside, weight, squares, sizes, total, total_squares, bias, below = sums
    if not n:
        raise LeastwiseError("No row has every column that the model needs, so none is scored.")
    spread = total_squares - fit.design.intercept * total * total / weight
    found = Score(
        n=int(n),
        left_out=int(seen - n),
        rmse=sqrt(squares / weight),
        mae=sizes / weight,
        r_squared=1 - squares / spread if spread > 1e-13 * total_squares else None,
        coverage=inside / ranged if ranged else None,
        level=level,
    )
    if not isinstance(fit.estimator, Quantile):
        return found
    loss = (sizes / 2 + (fit.estimator.quantile - 0.5) * bias) / weight
    return replace(found, r_squared=None, quantile_loss=loss, at_or_below=below / weight)


class _Sums:
    def __init__(self, fit: Result, names: set[str], level: float, unseen: str) -> None:
        design = fit.design
        weights = design.weights if normalised(design.weights or "\0") in names else None
        needed = {*design.predictors, *design.absorbed, *variables(design.target), weights}
        columns = tuple(column for column in design.columns if column.name in needed)
        scored = msgspec.structs.replace(design, columns=columns, weights=weights, clusters=())
        self.encoder, self.scorer = Encoder(scored), Scorer(fit)
        self.predictor = Predictor(fit, level, weights, unseen)
        # Sums about the fitted mean keep their digits.
        self.centre = float(fit.solution.centre_value) * design.intercept

    def __call__(self, block: Block) -> Array:
        rows = self.predictor.screened(self.encoder(block), None)
        scored, height = self.scorer(rows), rows.columns.height
        cases = replace(rows, columns=Columns(rows.columns.panels[:-1], height))
        _, lower, upper, *_ = self.predictor.of_rows(cases).values
        actual = np.exp(scored.actual) if scored.fit.design.logged else scored.actual
        inside = np.count_nonzero((lower <= actual) & (actual <= upper))
        misses, about = scored.residual, scored.actual - rows.offset - self.centre
        each = [np.ones(height), misses * misses, np.abs(misses), about, about * about]
        each += [misses, misses <= 1e-13 * np.abs(scored.actual)]
        counts = [block.height, height, np.count_nonzero(lower <= upper), inside]
        return np.append(np.array(counts), np.array(each) @ scored.weights)
