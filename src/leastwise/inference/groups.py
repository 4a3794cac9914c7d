"""Estimates from a fit for each group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from leastwise.design.coding import Level, find_level
from leastwise.design.keys import members
from leastwise.design.rows import Encoder
from leastwise.errors import LeastwiseError
from leastwise.inference.entered import Case, predict_case
from leastwise.inference.prediction import Predictor, padded, value_names, weight_columns
from leastwise.model.groups import Groups
from leastwise.tables import Block

if TYPE_CHECKING:
    import polars as pl


def group_cases(fits: Groups, typed: Mapping[str, str], level: float) -> list[tuple[str, Case]]:
    """A typed case in its own group or, if it names none, in every group."""
    labels = list(fits)
    if fits.by in typed:
        known = [Level(label, label, 0) for label in [*fits, *fits.failures]]
        labels = [known[find_level(fits.by, typed[fits.by], known)].label]
        if labels[0] in fits.failures:
            raise LeastwiseError(f"{labels[0]} has no fit. ", fits.failures[labels[0]])
    return [(label, predict_case(fits[label], typed, level)) for label in labels]


class GroupPredictor:
    """Turns a block into a table of predictions, each row's from its own group's fit."""

    def __init__(self, fits: Groups, level: float | None, weights: str | None = None) -> None:
        self.fits, self.level, self.weights = fits, level, weights
        self.encoder = Encoder(fits.design, fitting=False, by=fits.column)
        self.columns = self.encoder.columns + weight_columns(fits.design, weights)
        self.known = [Level(fits.column.key(name), name, 0) for name in [*fits, *fits.failures]]
        self.labels = {group.key: group.label for group in self.known}

    def __call__(self, block: Block) -> pl.DataFrame:
        rows, names, by = self.encoder(block), value_names(self.level), self.fits.by
        values = np.full((len(names), rows.columns.height), np.nan)
        outside, fitted = np.zeros((2, rows.columns.height), bool)
        for key, picked in members(rows.labels[by]):
            label = self.labels.get(key) or self.known[find_level(by, key, self.known)].label
            if label not in self.fits.failures:
                predictor = Predictor(self.fits[label], self.level, self.weights)
                values[:, picked], outside[picked], _ = predictor.of_rows(rows.take(picked))
                fitted[picked] = True
        columns = dict(zip(names, values[:, fitted], strict=True))
        return padded(
            rows.take(np.flatnonzero(fitted)), columns | {"extrapolated": outside[fitted]}
        )
