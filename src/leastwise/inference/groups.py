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
from leastwise.inference.prediction import (
    Predictions,
    Predictor,
    is_lenient,
    value_names,
    weight_columns,
)
from leastwise.inference.row_notes import RowNotes, forgiving, no_level
from leastwise.model.groups import Groups
from leastwise.model.result import Result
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

    def __init__(
        self,
        fits: Groups,
        level: float | None,
        weights: str | None = None,
        unseen: str = "error",
        notes: bool = False,
    ) -> None:
        self.fits, self.level, self.notes, self.lenient = fits, level, notes, is_lenient(unseen)
        self.options = weights, unseen
        self.encoder = Encoder(fits.design, fitting=False, by=fits.column, lenient=self.lenient)
        self.columns = self.encoder.columns + weight_columns(fits.design, weights)
        if self.lenient and notes:
            self.columns = forgiving(self.columns)
        self.known = [Level(fits.column.key(name), name, 0) for name in [*fits, *fits.failures]]
        self.labels = {group.key: group.label for group in self.known}

    def __call__(self, block: Block) -> pl.DataFrame:
        rows, names = self.encoder(block), value_names(self.level)
        values = np.full((len(names), rows.columns.height), np.nan)
        errors = np.empty(rows.columns.height)
        outside, fitted = np.zeros((2, rows.columns.height), bool)
        notes, positions = RowNotes(block) if self.notes else None, rows.positions
        if notes is not None:
            notes.add_blanks(rows, self.encoder.columns)
        for key, picked in members(rows.labels[self.fits.by]):
            if isinstance(fit := self._fit(key, block), Result):
                predictor = Predictor(fit, self.level, *self.options)
                own, found = predictor.noted(rows.take(picked), notes)
                at = positions.searchsorted(own.positions)
                values[:, at], outside[at], fitted[at] = found.values, found.outside, True
                errors[at] = found.errors
            elif notes is not None:
                notes.add(positions[picked], fit)
        every = Predictions(values[:, fitted], outside[fitted], False, errors[fitted])
        frame = every.table(rows.take(np.flatnonzero(fitted)), names)
        return frame if notes is None else frame.with_columns(notes.series())

    def _fit(self, key: str, block: Block) -> Result | str:
        """The group's fit, or why it has none."""
        by = self.fits.by
        try:
            label = self.labels.get(key) or self.known[find_level(by, key, self.known)].label
        except LeastwiseError:
            if not self.lenient:
                raise
            typed = block.cleaning.spellings(by).get(key, key)
            return no_level(by, typed, list(self.labels.values()))
        return f"{label} has no fit." if label in self.fits.failures else self.fits[label]
