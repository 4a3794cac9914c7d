"""The public face of a fit for each group."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from leastwise.api import habits
from leastwise.api.fit import Fit, save_or_warn
from leastwise.api.fitting import takes_spec
from leastwise.engines.dataset import Request
from leastwise.engines.opening import open_dataset
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.inference.groups import GroupPredictor
from leastwise.model.groups import Groups, run_by_group
from leastwise.model.opening import for_new_rows
from leastwise.output import StrPath
from leastwise.spec.request import Spec
from leastwise.views import groups
from leastwise.views.display import Displayed, Section


class GroupFits(Displayed, Mapping[str, Fit]):
    """The fit of each group, by its label."""

    def __init__(self, fits: Groups, pandas: bool = False) -> None:
        self._fits, self._pandas = fits, pandas
        self.by, self.formula = fits.by, fits.design.formula
        self.notes: list[Problem] = fits.notes

    @property
    def failures(self) -> dict[str, str]:
        """The reason for each group that has no fit."""
        return {label: why.message for label, why in self._fits.failures.items()}

    def __getitem__(self, label: object) -> Fit:
        return Fit(self._fits[label], self._pandas)

    def __iter__(self) -> Iterator[str]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def table(self) -> Any:
        """A row for each group and term: estimate and standard error, with the group's n and R²."""
        rows = [
            (label, name, value, error, fit.n, fit.r_squared)
            for label, fit in self.items()
            for (name, value), error in zip(
                fit.coefficients.items(), fit.standard_errors.values(), strict=True
            )
        ]
        schema = {"group": str, "term": str, "estimate": float, "std_error": float}
        return habits.frame(rows, schema | {"n": int, "r_squared": float}, self._pandas)

    def predict(
        self,
        data: Any,
        level: float | None = 0.95,
        *,
        weights: str | None = None,
        unseen: Literal["error", "null"] = "error",
        notes: bool = False,
        **reading: Any,
    ) -> Any:
        """As `Fit.predict`, each row by its own group's fit; null if that group has none."""
        predictor = GroupPredictor(self._fits, level, weights, unseen, notes)
        dataset = open_dataset(data, for_new_rows(self._fits.options, reading))
        return dataset.table_of(Request(predictor.columns), predictor)

    def save(self, path: StrPath, reveal: bool = False) -> None:
        """Write every group's model to one JSON file, which `load_groups` reads."""
        save_or_warn(self._fits, path, reveal)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        return groups.as_dict(self._fits, level)

    def sections(self) -> list[Section]:
        return groups.sections(self._fits)


@takes_spec(Spec)
def fit_by(data: Any, spec: Spec) -> GroupFits:
    """One fit for each value of the column `by`. The other arguments are those of `fit`."""
    if spec.by is None:
        raise LeastwiseError("Give the name of the column of groups, with ", Option("by"), ".")
    return GroupFits(run_by_group(data, spec), habits.is_pandas(data))
