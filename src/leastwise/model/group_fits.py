"""The fits of several groups, as one result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from leastwise.design.coding import Level, find_level
from leastwise.design.keys import members
from leastwise.design.rows import Encoder
from leastwise.design.terms import Design
from leastwise.engines.dataset import Dataset, Request, open_dataset
from leastwise.errors import LeastwiseError, Problem
from leastwise.model.display import Displayed, Section
from leastwise.model.fit import Fit
from leastwise.model.predict import Case, Predictor, padded, predict_case, value_names
from leastwise.model.settings import ReadKeywords, need_read_keywords
from leastwise.model.text import share
from leastwise.output import StrPath
from leastwise.tables import Block, Column, ReadOptions
from leastwise.wording import counted, figure

if TYPE_CHECKING:
    import polars as pl

_SHOWN_GROUPS = 20


@dataclass(frozen=True, eq=False, repr=False)
class GroupFits(Displayed, Mapping[str, Fit]):
    """The fit of each group, by its label. `failures` gives the reason for each that has none."""

    column: Column
    design: Design
    options: ReadOptions
    notes: list[Problem]
    failures: dict[str, str] = field(default_factory=dict)
    # A Fit costs more to make than to solve, so each is made when it is asked for.
    makers: dict[str, Callable[[], Fit]] = field(default_factory=dict)

    @property
    def by(self) -> str:
        return self.column.name

    @property
    def formula(self) -> str:
        return self.design.formula

    def put(self, label: str, fit: Fit) -> None:
        self.makers[label] = partial(replace, fit)

    def __getitem__(self, label: object) -> Fit:
        if str(label) in self.failures:
            raise KeyError(f"{label} has no fit. {self.failures[str(label)]}")
        return self.makers[str(label)]()

    def __iter__(self) -> Iterator[str]:
        return iter(self.makers)

    def __len__(self) -> int:
        return len(self.makers)

    def table(self) -> pl.DataFrame:
        """A row for each group and term: estimate and standard error, with the group's n and R²."""
        import polars as pl

        rows = [
            (label, name, value, error, fit.n, fit.r_squared)
            for label, fit in self.items()
            for (name, value), error in zip(
                fit.coefficients.items(), fit.standard_errors.values(), strict=True
            )
        ]
        schema = {"group": str, "term": str, "estimate": float, "std_error": float}
        return pl.DataFrame(rows, schema | {"n": int, "r_squared": float}, orient="row")

    def predict(
        self,
        data: Any,
        level: float | None = 0.95,
        *,
        weights: str | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Any:
        """As `Fit.predict`, each row by its own group's fit; null if that group has none."""
        predictor = GroupPredictor(self, level, weights)
        return self.open(data, reading).table_of(Request(predictor.columns), predictor)

    def open(self, data: Any, reading: Mapping[str, Any], scheduler: Any = None) -> Dataset:
        """New rows, with their cells read as the fitted ones were."""
        need_read_keywords(reading, "lw.Fit")
        return open_dataset(data, replace(self.options, **reading), scheduler)

    def cases(self, typed: Mapping[str, str], level: float) -> list[tuple[str, Case]]:
        """A typed case in its own group or, if it names none, in every group."""
        labels = [*self, *self.failures]
        if self.by in typed:
            known = [Level(label, label, 0) for label in labels]
            if (label := labels[find_level(self.by, typed[self.by], known)]) in self.failures:
                raise LeastwiseError(f"{label} has no fit. {self.failures[label]}")
            return [(label, predict_case(self[label], typed, level))]
        return [(label, predict_case(fit, typed, level)) for label, fit in self.items()]

    def save(self, path: StrPath) -> None:
        """Write every group's model to one JSON file, which `load_groups` reads."""
        from leastwise.model.model_file import save

        save(self, path)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        return {
            "by": self.by,
            "formula": self.formula,
            "groups": [{"group": label, **fit.to_dict(level)} for label, fit in self.items()],
            "failures": [{"group": label, "reason": why} for label, why in self.failures.items()],
            "notes": [note.to_dict() for note in self.notes],
        }

    def sections(self, most: int | None = _SHOWN_GROUPS) -> list[Section]:
        fits = {label: self[label] for label in list(self)[:most]}
        names = list(dict.fromkeys(name for fit in fits.values() for name in fit.coding.names))
        cells = [[self.by, "Rows", "R²", *names]] + [
            [
                label,
                f"{fit.n:,}",
                share(fit.r_squared),
                *map(figure, map(fit.coefficients.get, names)),
            ]
            for label, fit in fits.items()
        ]
        remarks = [f"{label} has no fit. {why}" for label, why in self.failures.items()][:most]
        title = f"{self.formula}, for {counted(len(self), 'group')} of {self.by}"
        return [Section(title, cells=cells, remarks=remarks + [n.message for n in self.notes])]


class GroupPredictor:
    """Turns a block into a table of predictions, each row's from its own group's fit."""

    def __init__(self, fits: GroupFits, level: float | None, weights: str | None = None) -> None:
        self.fits, self.level, self.weights = fits, level, weights
        self.encoder = Encoder(fits.design, fitting=False, by=fits.column)
        self.columns = self.encoder.columns + ([] if weights is None else [Column(weights)])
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
