"""Sums of rows of the model's columns: the weights that make an average of estimates a contrast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.distributions import defined
from leastwise.design.coding import Coding
from leastwise.design.rows import Rows
from leastwise.design.specify import column_name
from leastwise.errors import LeastwiseError
from leastwise.inference.contrast import Contrast
from leastwise.model.result import Result
from leastwise.passes.projection import Projection
from leastwise.wording import listing

#: The most weights that are held for one question: 400 MB.
MOST_WEIGHTS = 50_000_000


@dataclass(frozen=True)
class Estimated:
    """One mean, difference or slope, on the model's scale. `at` has the levels that it is for."""

    name: str
    at: dict[str, str]
    estimate: float | None
    std_error: float | None
    df: float | None
    t: float | None
    p_value: float | None
    lower: float | None
    upper: float | None


def column_sums(coding: Coding, rows: Rows, keys: Array, count: int, ones: float = 1.0) -> Array:
    """A row for each key: the sum of each of the model's columns, and last that of the offset.

    `ones` stands in for the column of ones, whose derivative is zero.
    """
    size, columns = len(coding.columns), rows.columns
    # Past the offset's place is one for −1, a column that the model leaves out.
    sums, starts = np.zeros((count, size + 2)), keys * (size + 2)

    def add(place: Array | int, values: Array | float) -> None:
        first = np.ravel(place)[:1]
        if count == 1 and np.all(place == first):  # As it is where all rows are moved to one level.
            sums[0, first] += np.sum(values) if np.ndim(values) else values * len(keys)
        else:
            np.add.at(sums.reshape(-1), starts + np.where(place < 0, size + 1, place), values)

    places = Projection(coding, np.zeros(size), np.zeros((size, 0)), np.zeros(0)).places(rows)
    for column, place in [*enumerate(coding.places[0][:-1]), *places]:
        add(place, columns.column(column) if column else ones)
    add(size, rows.offset)
    sums[:, : coding.first] = 0
    return sums[:, :-1]


def contrast_of(fit: Result, weights: Array) -> Contrast:
    """From rows like those of `column_sums`."""
    contrast = Contrast.of_weights(fit, weights[:, :-1])
    return replace(contrast, estimates=contrast.estimates + weights[:, -1])


def estimated(
    contrast: Contrast, names: Sequence[tuple[str, dict[str, str]]], level: float
) -> list[Estimated]:
    df = np.where(np.isnan(contrast.errors), np.nan, contrast.df)
    estimates, lower, upper = contrast.with_interval(level)
    table = np.array([estimates, contrast.errors, df, contrast.t, contrast.p_values, lower, upper])
    return [Estimated(*name, *map(defined, row)) for name, row in zip(names, table.T, strict=True)]


def predictor(fit: Result, option: str, given: object) -> str:
    """The predictor that a user means, in any letter case."""
    typed, names = column_name(option, given), fit.design.predictors
    alike = [name for name in names if name.casefold() == typed.strip().casefold()]
    if typed not in names and len(alike) != 1:
        known = f"Choose from {listing(names, 12)}, or add" if names else "Add"
        raise LeastwiseError(
            f"{typed[:80]} is not a predictor in {fit.formula}. {known} it to the formula.",
            column=typed,
        )
    return typed if typed in names else alike[0]


def need_room(fit: Result, count: int, what: str) -> None:
    if count * len(fit.coding.columns) > MOST_WEIGHTS:
        most = MOST_WEIGHTS // len(fit.coding.columns)
        raise LeastwiseError(
            f"That makes {count:,} {what}, and the limit for this model is {most:,}. "
            "Ask for fewer, or merge some levels."
        )
