"""What a fit may show to others.

A level with one or two rows has a coefficient that gives away their values, and so has such a cell
of an interaction. Leaving that coefficient out is not enough if the level is the baseline, since
the intercept is then its value, so the model is first re-expressed against a larger level.
A numeric column with two values marks groups too, and so does a fit of one or two rows.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from leastwise.analysis.cases import Cases, mean_and_deviation, numeric_predictors, round_within
from leastwise.core.dd import Array
from leastwise.core.solve import solve
from leastwise.design.cases import case_rows
from leastwise.design.coding import Coding, find_level
from leastwise.design.effects import AbsorbedFactor
from leastwise.design.expressions import variables
from leastwise.design.levels import MISSING, OTHER
from leastwise.design.terms import term_variables
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.inference.entered import Case, predict_case
from leastwise.inference.small_groups import FEWEST_ROWS, Grouping, thin_groupings, withheld
from leastwise.model.notes import all_notes
from leastwise.model.result import Result
from leastwise.passes.estimate import gram_of
from leastwise.tables.column import normalised
from leastwise.wording import listing

_WITHOUT_TERMS = {
    "dropped_column": "Terms that only repeat others, or have no rows, were dropped.",
    "leverage_one": "A single row settles some terms, so they have no error or test.",
    "kept_terms": "The penalty set some terms to zero, and those are not listed.",
    "single_cluster": "Some terms rest on too few clusters to have an error or test.",
    "not_converged": "Descent has not converged, so errors, tests and ranges are undefined. "
    "Take more steps, or use the exact solver.",
}


class Disclosure:
    """`fit` predicts as the given one does, but may have other baselines."""

    def __init__(self, fit: Result, reveal: bool = False) -> None:
        self.fewest = 1 if reveal else FEWEST_ROWS
        parts = zip(fit.design.layout.parts[1:], fit.moments.counts[1:], strict=True)
        self._counts = {part.factors: counts[0] for part, counts in parts}
        #: For each set of factors that has any, which cells are withheld.
        self.small = {
            factors: small
            for factors, counts in self._counts.items()
            if (small := withheld(counts, reveal)).any()
        }
        #: The indices of each category's levels that may be named.
        self.levels = {
            name: [index for index, level in enumerate(levels) if level.rows >= self.fewest]
            for name, levels in fit.coding.levels.items()
        }
        #: The small groups that have no indicator: marked by a number, or left by subtraction.
        thin = [] if reveal else thin_groupings(fit)
        self._indirect = [g for g in thin if g.column is not None or g.factors not in self._counts]
        self._whole = bool(withheld(fit.n, reveal))
        self.fit = _rebased(fit, self._safe_baselines(fit)) if self.small else fit

    def allows(self, cases: Cases) -> Array:
        """Which cases fall in no withheld level or cell."""
        allowed = np.full(max(map(np.size, cases.values()), default=1), not self._whole)
        if self._indirect:
            with np.errstate(all="ignore"):
                rows = case_rows(self.fit.coding, {**self.commonest, **cases})
            for grouping in self._indirect:
                allowed &= ~withheld(grouping.like_rows(self.fit, rows))
        for factors, small in self.small.items():
            allowed &= ~small[tuple(np.asarray(cases[name], np.intp) for name in factors)]
        for name in {name for factors in self.small for name in factors}:
            allowed &= np.isin(cases[name], self.levels[name])
        for factor in (each for each in self._absorbed if each.column.name in cases):
            allowed &= factor.rows[np.asarray(cases[factor.column.name], np.intp)] >= self.fewest
        return allowed

    @property
    def _absorbed(self) -> list[AbsorbedFactor]:
        return self.fit.coding.effects.factors if self.fit.coding.effects else []

    @cached_property
    def pinned(self) -> dict[str, float]:
        """The predictors that have one value in all but one or two rows, with that value."""
        names = {at: name for name, at in self.fit.design.layout.raw.items()}
        return {
            names[each.column]: each.values[int(np.argmax(each.counts))]
            for each in self._indirect
            if each.column in names and not each.factors
        }

    @property
    def predictors(self) -> list[str]:
        """Those whose effect may be shown. The terms hold only part of an absorbed one's."""
        design = self.fit.design
        return [n for n in design.predictors if n not in self.pinned and n not in design.absorbed]

    def label(self, name: str, index: float) -> str:
        return self.fit.coding.levels[name][int(index)].label

    @property
    def typical(self) -> dict[str, float] | None:
        """The commonest case; None if even that is withheld."""
        return self.commonest if self.allows(self.commonest).all() else None

    @cached_property
    def commonest(self) -> dict[str, float]:
        """Numbers near their means, at the commonest levels."""
        fit = self.fit
        case = {
            name: round_within(fit, name, mean_and_deviation(fit, name)[0])
            for name in numeric_predictors(fit)
        }
        case |= {name: value for name, value in self.pinned.items() if name in case}
        for factors in sorted(self._counts, key=len, reverse=True):
            if free := [name for name in factors if name not in case]:
                fixed = tuple(int(case[n]) if n in case else slice(None) for n in factors)
                counts = self._counts[factors][fixed]
                fullest = np.unravel_index(np.argmax(counts), counts.shape)
                case.update(zip(free, map(float, fullest), strict=True))
        return case

    @cached_property
    def withheld_terms(self) -> set[str]:
        """The coefficients from which a withheld level's values could be worked out."""
        coding, names = self.fit.coding, self._indirect_terms()
        if any(name in factors for name in coding.design.summed for factors in self.small):
            return set(coding.names)
        parts = coding.design.layout.parts
        for part, places in zip(parts, coding.places, strict=True):
            for slot, numeric in enumerate(part.columns):
                around = [p.factors for p in parts if numeric in p.columns]
                risky = [f for f in around if f in self.small and {*part.factors} <= {*f}]
                for position in places[..., slot].ravel() if risky else ():
                    if coding.first <= position < len(coding.columns):
                        column = coding.columns[position]
                        if any(self._rests_on(dict(column.levels), each) for each in risky):
                            names.add(column.name)
        return names | {
            column.name
            for column in coding.columns
            if any(coding.levels[name][at].rows < self.fewest for name, at in column.levels)
        }

    def _indirect_terms(self) -> set[str]:
        """The coefficients that give away a small group which has no indicator."""
        design, coding = self.fit.design, self.fit.coding
        reads = [set(term_variables(term)) for term in design.terms]
        terms: set[int] = set(range(-1, len(reads))) if self._whole else set()
        for grouping in self._indirect:
            marks = _marks(self.fit, grouping)
            own = [at for at, read in enumerate(reads) if any(read >= mark for mark in marks)]
            terms.update(own)
            if not _is_indicator(grouping):  # Other terms may be measured against the group.
                around = set().union(*(reads[at] for at in own))
                margins = (at for at, read in enumerate(reads) if read <= around or coding.first)
                terms.update([-1, *margins])
        return {column.name for column in coding.columns[coding.first :] if column.term in terms}

    def _rests_on(self, levels: Mapping[str, int], factors: tuple[str, ...]) -> bool:
        """Whether a coefficient is a contrast that involves a small cell of these factors."""
        coding, counts = self.fit.coding, self._counts[factors]
        bases = [[coding.baselines[n]] if n in coding.contrasted else [] for n in factors]
        # Ridge makes a category's coefficients sum to zero, so the rest would give one away. An
        # empty cell at a baseline makes other cells stand in for it.
        if self.fit.estimator.is_penalised or any(
            (counts.take(b, i) == 0).any() for i, b in enumerate(bases) if b
        ):
            return True
        touched = [
            [*base, levels[name]] if name in levels else base or list(range(size))
            for name, base, size in zip(factors, bases, counts.shape, strict=True)
        ]
        return bool(self.small[factors][np.ix_(*touched)].any())

    @property
    def baselines(self) -> dict[str, str]:
        return {name: label for name, label in self.fit.baselines.items() if self.levels[name]}

    @property
    def notes(self) -> list[Problem]:
        """The fit's notes, reworded where they could name a withheld term or quote its value."""
        notes = all_notes(self.fit)
        if not (self.small or self._indirect):
            return notes
        reworded = (Problem(note.code, _WITHOUT_TERMS.get(note.code, note)) for note in notes)
        return list(dict.fromkeys(reworded))

    @property
    def notice(self) -> str:
        """That something was withheld, and how to show it; empty if nothing was."""
        singles = [
            n for n, all_ in self.fit.coding.levels.items() if len(all_) > len(self.levels[n])
        ]
        what = [f"levels of {listing(singles)}"] if singles else []
        crossed = [*self.small, *(g.factors for g in self._indirect if g.column is None)]
        pairs = [f"combinations of {listing(factors)}" for factors in crossed if factors[1:]]
        what += pairs[:2] + ["other combinations"] * (len(pairs) > 2)
        values = {self.fit.design.layout.name(g.column): g for g in self._indirect if g.column}
        what += [f"values of {listing([*values])}"] * bool(values) + ["a fit"] * self._whole
        if not what:
            return ""
        return (
            f"Withheld: {', and '.join(what)} with fewer than three rows, whose estimates would "
            "give away individual values. Those rows are still in the fit. To show them, use "
            f"{Option('reveal', True)}."
        )

    def values_of(self, case: Case) -> dict[str, float]:
        """A prediction's predictors, as one of `Cases`."""
        labels = {f.column.name: f.labels for f in self._absorbed} | self.fit.levels
        return case.numbers | {n: labels[n].index(label) for n, label in case.levels.items()}

    def predict(self, typed: Mapping[str, Any], level: float) -> Case:
        """As `predict_case`, except that a withheld level is treated as one never seen."""
        factors = {normalised(name): name for name in self.levels}
        known = {}
        for name, value in typed.items():
            factor = name if name in self.levels else factors.get(normalised(name))
            is_level = factor is not None and name not in numeric_predictors(self.fit)
            known[name] = self._shown_level(factor, value) if factor and is_level else value
        case = predict_case(self.fit, known, level)
        if not self.allows(self.values_of(case)).all():
            raise LeastwiseError(
                "Fewer than three rows have this combination, so its estimate is withheld."
            )
        return case

    def _shown_level(self, name: str, typed: Any) -> str | float:
        levels = [self.fit.coding.levels[name][index] for index in self.levels[name]]
        if typed is None or not str(typed).strip():
            raise LeastwiseError(f"The value for {name} is blank. Give one.")
        try:
            label = levels[find_level(name, str(typed), levels)].label
        except LeastwiseError:
            rule = self.fit.design.rule.get(name)
            if rule and rule.min_rows and any(level.key == OTHER for level in levels):
                return OTHER
            if len(levels) == len(self.fit.coding.levels[name]):
                raise
            message = f'{name} has no level "{str(typed)[:80]}" that can be shown.'
            raise LeastwiseError(message, code="unseen_level", column=name) from None
        # A label has a decimal point, even if the file had commas.
        is_number = self.fit.design.column[name].kind == "number" and label not in (OTHER, MISSING)
        return float(label) if is_number else label

    def _safe_baselines(self, fit: Result) -> dict[str, int]:
        """For each factor, the level that meets the fewest thin cells; its own, if that ties."""
        baselines = {}
        for name, levels in fit.coding.levels.items():
            thin = np.zeros(len(levels))
            for factors in (factors for factors in self.small if name in factors):
                cells = np.moveaxis(self._counts[factors], factors.index(name), 0)
                thin += (cells < self.fewest).reshape(len(levels), -1).sum(axis=1)
            own = fit.coding.baselines[name]
            ranks = [
                (level.rows < self.fewest, thin[index], index != own, -level.rows)
                for index, level in enumerate(levels)
            ]
            baselines[name] = ranks.index(min(ranks))
        return baselines


def _marks(fit: Result, grouping: Grouping) -> list[set[str]]:
    """A term bears on the group if it reads all the columns of any of these."""
    if grouping.column is None:
        return [{name} for name in grouping.factors]
    monomial = fit.design.layout.monomials[grouping.column]
    return [{name for expression, _ in monomial for name in variables(expression)}]


def _is_indicator(grouping: Grouping) -> bool:
    """Whether the column is zero in all but the few rows."""
    return not grouping.factors and grouping.values[int(np.argmax(grouping.counts))] == 0


def _rebased(fit: Result, baselines: Mapping[str, int]) -> Result:
    """The same fitted function and covariance, with other baselines. No row is read."""
    levels, asked = fit.coding.levels, dict(fit.design.baselines)
    named = tuple(
        (name, levels[name][index].label)
        for name, index in baselines.items()
        if (index or name in asked) and levels[name][index].rows >= FEWEST_ROWS
    )
    design = msgspec.structs.replace(fit.design, baselines=named)
    coding = Coding(design, levels, every_level=fit.estimator.is_penalised)
    if coding.names == fit.coding.names:
        return replace(fit, coding=fit.estimator.coded(coding))
    fit.need_written_out("A page that withholds a category's baseline")
    solution = solve(gram_of(coding, fit.moments).group(0))
    rebased = replace(fit, coding=coding, solution=solution)
    is_exact = fit.descent is None and not fit.estimator.reads_rows
    if is_exact and not fit.covariance.reads_rows:
        return rebased
    overlap = _overlap(rebased, fit)
    turn = overlap @ _centred(fit, fit.solution.factor, fit.solution.centre_row)
    if not is_exact:
        line = _centred(fit, fit.solution.coefficients, fit.solution.centre_value)
        solution = solution.moved_to(solution.factor @ (overlap @ line), fit.rss)
    return replace(rebased, solution=solution, covariance=fit.covariance.turned(turn))


def _centred(fit: Result, matrix: Array, at_centre: Array) -> Array:
    """Coefficients on the columns less their means, which keeps the digits of a date."""
    if not fit.design.intercept:
        return matrix
    at_means = at_centre + (fit.gram.means.hi[:-1] - fit.solution.centre)[1:] @ matrix[1:]
    return np.concatenate([at_means[None], matrix[1:]])


def _overlap(new: Result, old: Result) -> Array:
    """The products of one coding's orthonormal basis with another's centred columns."""
    every = Coding(old.design, old.coding.levels, every_level=True)
    gram = gram_of(every, old.moments).group(0)
    spread = gram.spread.copy()
    if old.design.intercept:
        spread[0], spread[:, 0], spread[0, 0] = 0, 0, gram.matrix.hi[0, 0]
    place = {column.name: index for index, column in enumerate(every.columns)}
    rows, columns = ([place[column.name] for column in fit.coding.columns] for fit in (new, old))
    basis = _centred(new, new.solution.factor, new.solution.centre_row)
    overlap: Array = basis.T @ spread[np.ix_(rows, columns)]
    return overlap
