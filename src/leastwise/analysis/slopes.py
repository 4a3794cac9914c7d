"""Average effects: how the estimate moves with a predictor, averaged over the fitted rows.

A number's is a derivative. A category's is the change if every row moved from the baseline to
another level. Each row counts once, whatever its weight.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.dd import Array
from leastwise.core.moments import Keys
from leastwise.design.cases import case_rows
from leastwise.design.coding import Coding
from leastwise.design.derivatives import Derivatives
from leastwise.design.evaluation import Inputs
from leastwise.design.expressions import Condition, numeric_variables, walk
from leastwise.design.rows import Rows
from leastwise.design.terms import quoted
from leastwise.errors import LeastwiseError, Option
from leastwise.inference.averages import (
    Estimated,
    column_sums,
    contrast_of,
    estimated,
    need_room,
    predictor,
)
from leastwise.model.result import Result
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step
from leastwise.spec.values import checked_level
from leastwise.wording import listing

MOST_LEVELS = 500


@dataclass(frozen=True)
class Slopes:
    """`jumps` names the numbers that are also in a condition, whose jump a slope leaves out."""

    target: str
    logged: bool
    by: str | None
    n: int
    level: float
    se: str
    slopes: list[Estimated]
    jumps: list[str]
    estimand: str = ""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def slopes(
    fit: Result, of: str | Sequence[str] | None = None, by: str | None = None, level: float = 0.95
) -> Question[Slopes]:
    level, coding = checked_level(level), fit.coding
    by = None if by is None else _category(fit, predictor(fit, "by", by))
    asked = of if isinstance(of, list | tuple) else [of]
    if of is None:
        asked = [name for name in fit.design.predictors if name not in (by, *fit.design.absorbed)]
    chosen = list(dict.fromkeys(predictor(fit, "of", name) for name in asked))
    for name in (name for name in chosen if name in fit.design.absorbed):
        raise LeastwiseError(
            f"The effects of {name} are absorbed, so the terms hold only part of what goes with "
            f"it. For its average effect, write C({quoted(name)}) before the bar.",
            column=name,
        )
    groups = [({}, fit.n)] if by is None else [({by: v.label}, v.rows) for v in coding.levels[by]]
    effects = [effect for name in chosen for effect in _effect_names(coding, name)]
    if not effects:
        raise LeastwiseError(f"{fit.formula} has no predictor whose effect could be averaged.")
    need_room(fit, len(effects) * len(groups), "slopes")
    sums = yield from Step(fit, _Effects(coding, chosen, by))
    weights = sums / np.array([rows for _, rows in groups])[:, None]
    if endless := [
        e for e, own in zip(effects, weights, strict=True) if not np.isfinite(own).all()
    ]:
        raise LeastwiseError(
            f"The effect of {listing(endless)} is infinite or has no value in some rows, as that "
            "of a square root has at zero, so it has no average. Change the formula."
        )
    names = [(effect, at) for effect in effects for at, _ in groups]
    found = estimated(contrast_of(fit, weights.reshape(len(names), -1)), names, level)
    if all(one.estimate is None for one in found):
        raise LeastwiseError(
            f"The data cannot settle the effect of {listing(chosen)}: terms repeat each other, or "
            "a combination of levels has no rows. Simplify the formula.",
            code="not_settled",
        )
    conditions = tuple(node for node in walk(fit.design.terms) if isinstance(node, Condition))
    jumps = [n for n in chosen if n in numeric_variables(conditions) and n not in coding.levels]
    estimand = fit.estimator.estimand
    return Slopes(fit.target, fit.design.logged, by, fit.n, level, fit.se, found, jumps, estimand)


def _category(fit: Result, name: str) -> str:
    if name not in fit.coding.levels:
        raise LeastwiseError(
            Option("by"), f" needs a category. Write C({quoted(name)}) in the formula.", column=name
        )
    return name


def _effect_names(coding: Coding, name: str) -> list[str]:
    if name not in coding.levels:
        return [name]
    labels = [level.label for level in coding.levels[name]]
    if len(labels) > MOST_LEVELS:
        raise LeastwiseError(
            f"{name} has {len(labels):,} levels, and the limit for slopes is {MOST_LEVELS}. "
            "Name the predictors that you want with ",
            Option("of"),
            ".",
        )
    baseline = labels.pop(coding.baselines[name])
    return [f"{name}: {label} − {baseline}" for label in labels]


@dataclass(frozen=True)
class _Effects:
    """A block's sums of each effect's weights, by group."""

    coding: Coding
    names: list[str]
    by: str | None

    def __call__(self, scored: Scored) -> Array:
        coding, rows = self.coding, scored.rows
        cases = {name: rows.columns.column(at) for name, at in coding.design.layout.raw.items()}
        numbers = dict(cases)
        for name, keys in rows.factors.items():
            cases[name] = coding.level_indices(name, keys.labels)[keys.codes]
        groups = np.zeros(rows.columns.height, np.intp) if self.by is None else cases[self.by]
        inputs = Inputs(
            len(groups), numbers.__getitem__, rows.factors.__getitem__, coding.design.column
        )
        sums: list[Array] = []
        with np.errstate(all="ignore"):
            for name in self.names:
                if name in coding.levels:
                    sums += self._changes(cases, name, groups)
                else:
                    sums.append(
                        self._sums(self._derived(rows, Derivatives(inputs, name)), groups, 0)
                    )
        return np.array(sums)

    def _sums(self, rows: Rows, groups: Array, ones: float = 1) -> Array:
        count = 1 if self.by is None else len(self.coding.levels[self.by])
        return column_sums(self.coding, rows, groups, count, ones)

    def _changes(self, cases: dict[str, Array], name: str, groups: Array) -> Iterator[Array]:
        def moved_to(index: int) -> Rows:
            return case_rows(self.coding, cases | {name: np.full(len(groups), index)})

        def at_level(index: int) -> Array:
            if shapes_columns:
                return self._sums(moved_to(index), groups)
            keys = Keys(np.full(len(groups), index), first.factors[name].labels)
            return self._sums(replace(first, factors={**first.factors, name: keys}), groups)

        design = self.coding.design
        shapes_columns = name in [*design.layout.raw, *(test.column for test in design.level_tests)]
        first = moved_to(baseline := self.coding.baselines[name])
        start = self._sums(first, groups)
        return (at_level(i) - start for i in range(len(self.coding.levels[name])) if i != baseline)

    def _derived(self, rows: Rows, derivatives: Derivatives) -> Rows:
        design, height = self.coding.design, rows.columns.height
        each = map(derivatives.of_product, design.layout.monomials[1:-1])
        columns = Columns([np.broadcast_to(values, height) for values in each], height)
        offset = 0.0 if design.offset is None else derivatives.of(design.offset)
        return replace(rows, columns=columns, offset=offset)
