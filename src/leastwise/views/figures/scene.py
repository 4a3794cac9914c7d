"""What the panels of a figure draw from, and what a panel is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from matplotlib.axes import Axes

from leastwise.analysis.cases import Surface
from leastwise.analysis.disclosure import Disclosure
from leastwise.analysis.effects import by_strength, effect_of, left_out, repeats
from leastwise.analysis.inspection import Inspection, inspection
from leastwise.analysis.paths import Trial, tried
from leastwise.analysis.points import Points, points
from leastwise.analysis.sample import sample
from leastwise.engines.dataset import Dataset
from leastwise.errors import LeastwiseError
from leastwise.inference.entered import Case, predict_case
from leastwise.model.opening import open_fitted_rows
from leastwise.model.result import Result
from leastwise.passes.passes import Passes
from leastwise.spec.descent import GradientDescent
from leastwise.spec.values import checked_level
from leastwise.wording import counted

MOST_PANELS = 12
_MOST_LEVELS = 20

#: Redraws a panel as it was at a position in a descent's history.
Rewind = Callable[[int], None]


@dataclass(frozen=True)
class Panel:
    """One pair of axes. `about` says what it shows, and `hint` how to read it."""

    draw: Callable[[Axes], Rewind | None]
    about: str
    hint: str = ""
    #: How many names it lists down its side, which sets its height.
    names: int = 0
    #: Whether it is three-dimensional, and whether it needs no more height than its names do.
    solid: bool = False
    squat: bool = False


class Scene:
    """Rows are read once, and only if a panel asks for them."""

    def __init__(
        self,
        fit: Result,
        data: Any,
        predict: Mapping[str, Any] | None,
        level: float,
        reveal: bool,
        seen: Inspection | None = None,
        solver: GradientDescent | None = None,
    ) -> None:
        if predict is not None and not isinstance(predict, Mapping):
            raise LeastwiseError('predict takes one value for each predictor, as {"Years": 12}.')
        self.level, self.original = checked_level(level), fit
        self.shown = Disclosure(fit, reveal)
        self.fit = self.shown.fit
        self.surface = Surface(self.fit, level)
        self.dataset: Dataset = open_fitted_rows(fit, data)
        case = predict_case(self.fit, predict, level) if predict else None
        self.case_withheld = bool(case and not self.shown.allows(self.shown.values_of(case)).all())
        self.case: Case | None = None if self.case_withheld else case
        self._solver = solver
        self._told: dict[str, set[int]] = {}
        if seen is not None:
            self.inspection = seen

    @cached_property
    def trial(self) -> Trial:
        """The run of descent to draw."""
        return tried(self.fit, self._solver)

    @cached_property
    def inspection(self) -> Inspection:
        return Passes(self.dataset).ask(inspection(self.original))

    @cached_property
    def points(self) -> Points:
        inspected = "inspection" in vars(self)
        return points(
            self.shown,
            self.inspection.sample if inspected else Passes(self.dataset).ask(sample(self.fit)),
        )

    @property
    def percent(self) -> str:
        return f"{100 * self.level:g}%"

    @property
    def rows(self) -> str:
        """How many rows the points are."""
        count, total = len(self.points), counted(self.fit.n, "row")
        if self.points.sampled:
            return f"A random {count:,} of {total}"
        return total if count == self.fit.n else f"{count:,} of {total}; the rest are withheld"

    @cached_property
    def strongest(self) -> list[str]:
        """The predictors that have an effect to draw, in the order of the report's findings."""
        names, fit = by_strength(self.shown), self.fit
        idle = {*repeats(fit), *left_out(self.shown)}
        return [name for name in names if name not in idle] or names

    def levels(self, name: str) -> list[int]:
        """The levels to draw, in order. Of many: the predicted one, those told, and the largest."""
        levels, shown = self.fit.coding.levels[name], self.shown.levels[name]
        if len(shown) <= _MOST_LEVELS:
            return shown
        if name not in self._told:
            effect = effect_of(self.shown, self.surface, name)
            told = effect.told if effect else []
            self._told[name] = {int(end) for one in told for end in (one.start, one.end)}
        asked = self.case.levels[name] if self.case else None
        wanted = {i for i in shown if levels[i].label == asked} | self._told[name]
        return sorted(
            sorted(shown, key=lambda i: (i not in wanted, -levels[i].rows))[:_MOST_LEVELS]
        )

    def levels_remark(self, name: str) -> str:
        total = len(self.shown.levels[name])
        which = "the highest, the lowest and the commonest"
        return f"{_MOST_LEVELS} of {total:,} levels: {which}" if total > _MOST_LEVELS else ""


def joined(*phrases: str) -> str:
    return ". ".join(filter(None, phrases))


def first_of(count: int, what: str, which: str = "first") -> str:
    """A remark for when there are more things than panels."""
    return f"The {which} {MOST_PANELS} of {count:,} {what}" if count > MOST_PANELS else ""
