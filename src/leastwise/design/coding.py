"""The model's columns once the levels are known: their names, order and baselines.

Moments are gathered for every level, so coding is only a choice of columns, made at solve time.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.limits import MOST_TERMS
from leastwise.design.terms import Category, Design, Factor, Slot, Term, power_name, term_name
from leastwise.errors import LeastwiseError
from leastwise.tables.column import normalised
from leastwise.wording import nearest


@dataclass(frozen=True)
class Level:
    """`key` identifies a level, and `label` is how it is shown."""

    key: str
    label: str
    rows: int


@dataclass(frozen=True)
class ModelColumn:
    """`term` indexes the design's terms, or is −1; `levels` index the coding's, by factor."""

    name: str
    term: int
    levels: tuple[tuple[str, int], ...] = ()


def in_order(levels: Sequence[Level]) -> list[Level]:
    """As numbers if all are numbers, otherwise alphabetically, ignoring case."""
    alphabetical = sorted(levels, key=lambda level: (level.label.casefold(), level.label))
    try:
        numbers = np.array([float(level.label) for level in alphabetical])
    except ValueError:
        return alphabetical
    return [alphabetical[index] for index in np.argsort(numbers, kind="stable")]


def find_level(column: str, typed: str, levels: Sequence[Level]) -> int:
    """The level that a user means, ignoring case and outer spaces where that is unambiguous."""
    labels = [level.label for level in levels]
    for same in (str, normalised, _as_number):
        found = [index for index, label in enumerate(labels) if same(label) == same(typed)]
        if len(found) == 1:
            return found[0]
    meant = likely_meant(typed, labels)
    advice = "Give one that it has." if meant is None else f'The nearest is "{meant}".'
    raise LeastwiseError(
        f'{column} has no level "{typed[:80]}" in the fitted rows. {advice}',
        code="unseen_level",
        column=column,
        value=typed[:80],
    )


def likely_meant(typed: str, labels: Sequence[str]) -> str | None:
    """The label that `typed` misspells, if any. Another number is another level, not a slip."""
    from difflib import SequenceMatcher

    digits = [*filter(str.isdigit, typed)]
    near = nearest(typed, (label for label in labels if [*filter(str.isdigit, label)] == digits))
    if near is None:
        return None
    a, b = normalised(typed)[:200], normalised(near)[:200]
    shared = sum(run.size for run in SequenceMatcher(None, a, b).get_matching_blocks())
    slips = max(len(a), len(b)) - shared
    return near if slips <= min(shared, 1 + (shared >= 6)) else None


def _as_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")


class Coding:
    """Column 0 is the intercept's place, even in a model without one.

    `places[i]`, shaped (*levels, columns) like part i, gives each column's position or −1. With
    `every_level`, as for ridge, no level is a baseline.
    """

    def __init__(
        self, design: Design, levels: Mapping[str, Sequence[Level]], every_level: bool = False
    ) -> None:
        self.design, self.levels = design, levels
        self.baselines = dict.fromkeys(levels, 0) | {
            name: find_level(name, typed, levels[name])
            for name, typed in design.baselines
            if name in levels
        }
        self.places: list[Array] = [
            np.full([*(len(levels[name]) for name in part.factors), len(part.columns)], -1)
            for part in design.layout.parts
        ]
        self.columns = [ModelColumn("Intercept", -1)]
        #: The factors that are measured against a baseline in some term.
        self.contrasted: set[str] = set()
        for index, term in enumerate(design.terms):
            self._add_term(index, [] if every_level else self._contrasted(index, term))
        self.places[0][[0, -1]] = 0, len(self.columns)
        self.first = 0 if design.intercept else 1
        self.names = [column.name for column in self.columns[self.first :]]
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise LeastwiseError(f"Two terms would be called {twice}. Rename that column.")

    def _contrasted(self, index: int, term: Term) -> list[str]:
        """R's rule: a factor loses its baseline if the term without it is in the model already."""
        factors = [factor for factor in term if isinstance(factor, Category)]
        earlier = [set(other) for other in self.design.terms[:index]] if factors else []
        earlier += [set()] * self.design.intercept

        def spans(other: set[Factor], margin: set[Factor]) -> bool:
            return margin <= other and all(isinstance(f, Category) for f in other - margin)

        return [f.column for f in factors if any(spans(o, {*term} - {f}) for o in earlier)]

    def _add_term(self, index: int, contrasted: list[str]) -> None:
        term, slots = self.design.terms[index], self.design.layout.slots[index]
        self.contrasted.update(contrasted)
        choices = {
            factor.column: [
                level
                for level in range(len(self.levels[factor.column]))
                if factor.column not in contrasted or level != self.baselines[factor.column]
            ]
            for factor in reversed(term)
            if isinstance(factor, Category)
        }
        total = len(self.columns) - 1 + len(slots) * prod(map(len, choices.values()))
        if total > MOST_TERMS:
            raise LeastwiseError(
                f"With {term_name(term)} the model has {total:,} terms, and the limit is "
                f"{MOST_TERMS:,}. Leave it out, or merge some of its levels."
            )
        for levels, slot in product(product(*choices.values()), slots):
            self._add_column(index, slot, dict(zip(choices, levels, strict=True)))

    def _add_column(self, index: int, slot: Slot, levels: dict[str, int]) -> None:
        cell = (*(levels[name] for name in sorted(levels)), slot.column)
        if self.places[slot.part][cell] >= 0:
            return  # x beside poly(x, 2)
        self.places[slot.part][cell] = len(self.columns)
        name = ":".join(
            f"{factor.column}[{self.levels[factor.column][levels[factor.column]].label}]"
            if isinstance(factor, Category)
            else power_name(factor.expression, power)
            for factor, power in zip(self.design.terms[index], slot.powers, strict=True)
        )
        self.columns.append(ModelColumn(name, index, tuple(levels.items())))

    def term_columns(self) -> list[list[int]]:
        """The positions of each term's columns."""
        positions: list[list[int]] = [[] for _ in self.design.terms]
        for position, column in enumerate(self.columns[1:], 1):
            positions[column.term].append(position)
        return positions

    def level_indices(self, name: str, keys: Sequence[str]) -> Array:
        """Each key's index among a factor's levels. A level never seen is an error."""
        levels = self.levels[name]
        known = {level.key: index for index, level in enumerate(levels)}
        found = [known[key] if key in known else find_level(name, key, levels) for key in keys]
        return np.array(found, np.intp)
