"""The model's columns once the levels are known: their names, order and baselines.

Moments are gathered for every level, so coding is only a choice of columns, made at solve time.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.effects import Effects
from leastwise.design.expressions import Deviation, power_name
from leastwise.design.layout import Slot
from leastwise.design.levels import MISSING, OTHER, Matcher, likely_meant
from leastwise.design.limits import MOST_SUM_CODED_LEVELS, MOST_TERMS
from leastwise.design.terms import Design, quoted, term_name
from leastwise.errors import LeastwiseError, Option


@dataclass(frozen=True)
class Level:
    """`key` identifies a level, and `label` is how it is shown.

    `rank` is its place in the order that its source declared, if any. The order itself is not
    kept, since it may name levels that no fitted row has.
    """

    key: str
    label: str
    rows: int
    rank: int | None = None


@dataclass(frozen=True)
class ModelColumn:
    """`term` indexes the design's terms, or is −1; `levels` index the coding's, by factor."""

    name: str
    term: int
    levels: tuple[tuple[str, int], ...] = ()


def in_order(levels: Sequence[Level]) -> list[Level]:
    """Those that have a rank by it, and then the others."""
    return sorted(_by_label(levels), key=lambda level: (level.rank is None, level.rank))


def _by_label(levels: Sequence[Level]) -> list[Level]:
    """As numbers if all are numbers, otherwise alphabetically, ignoring case."""
    alphabetical = sorted(levels, key=lambda level: (level.label.casefold(), level.label))
    try:
        numbers = np.array([float(level.label) for level in alphabetical])
    except ValueError:
        return alphabetical
    return [alphabetical[index] for index in np.argsort(numbers, kind="stable")]


def ordered(design: Design, name: str, levels: Sequence[Level]) -> list[Level]:
    """A category's levels as the formula lists them, or else in order, with our own two last."""
    rule, own = design.rule.get(name), (MISSING, OTHER)
    named = in_order([level for level in levels if level.key not in own])
    if rule is not None and rule.order:
        place = Matcher(rule.order)
        for stray in (level for level in named if place(level.label) is None):
            raise LeastwiseError(
                f'{name} has the level "{stray.label[:80]}", which is not among its levels=[...]. '
                "List it, or leave its rows out with ",
                Option("where"),
                ".",
                column=name,
                value=stray.label[:80],
            )
        named.sort(key=lambda level: place(level.label) or 0)
    return named + [level for key in own for level in levels if level.key == key]


def known_levels(design: Design, name: str, found: Sequence[Level]) -> tuple[str, ...]:
    """What a `LevelRule` learns from the levels of the fitted rows."""
    rule = design.rule[name]
    kept = [level for level in found if level.rows >= rule.min_rows and level.key != OTHER]
    levels = ordered(design, name, kept + [Level(OTHER, OTHER, 0)] * (len(kept) < len(found)))
    if rule.summed and len(levels) > MOST_SUM_CODED_LEVELS:
        raise LeastwiseError(
            f"{name} has {len(levels):,} levels, and the limit for sum coding is "
            f"{MOST_SUM_CODED_LEVELS}. Write C({quoted(name)}), which gives the same estimates."
        )
    if rule.summed and (typed := dict(design.baselines).get(name)) is not None:
        levels.append(levels.pop(find_level(name, typed, levels)))
    return tuple(level.key for level in levels)


def find_level(column: str, typed: str, levels: Sequence[Level]) -> int:
    """The level that a user means, ignoring case and outer spaces where that is unambiguous."""
    labels = [level.label for level in levels]
    if (index := Matcher(labels)(typed)) is None:
        raise _no_such_level(column, typed, labels)
    return index


def _no_such_level(column: str, typed: str, labels: Sequence[str]) -> LeastwiseError:
    meant = likely_meant(typed, labels)
    advice = "Give one that it has." if meant is None else f'The nearest is "{meant}".'
    return LeastwiseError(
        f'{column} has no level "{typed[:80]}" in the fitted rows. {advice}',
        code="unseen_level",
        column=column,
        value=typed[:80],
    )


class Coding:
    """Column 0 is the intercept's place, even in a model without one.

    `places[i]`, shaped (*levels, columns) like part i, gives each column's position or −1. With
    `every_level`, as for ridge, no level is a baseline.
    """

    def __init__(
        self, design: Design, levels: Mapping[str, Sequence[Level]], every_level: bool = False
    ) -> None:
        self.design, self.levels = design, levels
        self.effects: Effects | None = None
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
        for index in range(len(design.terms)):
            self._add_term(index, [] if every_level else design.contrasted(index))
        self._need_tested_levels()
        self.places[0][[0, -1]] = 0, len(self.columns)
        self.first = 0 if design.intercept and not design.absorbed else 1
        self.names = [column.name for column in self.columns[self.first :]]
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise LeastwiseError(f"Two terms would be called {twice}. Rename that column.")

    def _need_tested_levels(self) -> None:
        """I(g == "Slaes") would be a column of zeros, and its opposite of ones."""
        for test in self.design.level_tests:
            column, levels = self.design.column[test.column], self.levels[test.column]
            keys = {level.key for level in levels}
            for typed in (typed for typed in test.levels if column.key(typed) not in keys):
                raise _no_such_level(test.column, typed, [level.label for level in levels])

    def _add_term(self, index: int, contrasted: list[str]) -> None:
        term, slots = self.design.terms[index], self.design.layout.slots[index]
        indicated = [name for name in self.design.spreads[index] if isinstance(name, str)]
        self.contrasted.update(name for name in contrasted if name in indicated)
        choices = {
            name: [
                level
                for level in range(len(self.levels[name]))
                if name not in contrasted or level != self.baselines[name]
            ]
            for name in reversed(indicated)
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
        names, levels = [], dict(levels)
        for factor, number in zip(self.design.spreads[index], slot.powers, strict=True):
            if isinstance(factor, str):
                names.append(f"{factor}[{self.levels[factor][levels[factor]].label}]")
            elif isinstance(coded := factor[number - 1][0], Deviation):
                at = levels[coded.column] = self._by_key[coded.column][coded.key]
                names.append(f"{coded.column}[S.{self.levels[coded.column][at].label}]")
            else:
                names.append(power_name(*factor[number - 1]))
        self.columns.append(ModelColumn(":".join(names), index, tuple(levels.items())))

    @cached_property
    def _by_key(self) -> dict[str, dict[str, int]]:
        return {n: {one.key: at for at, one in enumerate(each)} for n, each in self.levels.items()}

    @cached_property
    def _by_label(self) -> dict[str, Matcher]:
        return {name: Matcher([one.label for one in each]) for name, each in self.levels.items()}

    def absorbing(self, effects: Effects) -> Coding:
        """The same columns, each less these effects on it."""
        coding = copy(self)
        coding.effects = effects
        return coding

    def term_columns(self) -> list[list[int]]:
        """The positions of each term's columns."""
        positions: list[list[int]] = [[] for _ in self.design.terms]
        for position, column in enumerate(self.columns[1:], 1):
            positions[column.term].append(position)
        return positions

    @property
    def pooled(self) -> list[str]:
        """The factors that have a pool of rare levels."""
        asked = (rule.column for rule in self.design.rules if rule.min_rows)
        return [name for name in asked if OTHER in self._by_key.get(name, ())]

    def pools_more_than(self, other: Coding) -> bool:
        """Whether another coding of the same rows tells apart levels that this one does not."""
        shared = (name for name in self.pooled if name in other.levels)
        return any(other._by_key[name].keys() - self._by_key[name].keys() for name in shared)

    def level_index(self, name: str, key: str) -> int | None:
        """A key's index among a factor's levels. One never seen has the pool's, or none."""
        known, rule = self._by_key[name], self.design.rule.get(name)
        if key in known:
            return known[key]
        return known.get(OTHER) if rule and rule.min_rows else self._by_label[name](key)

    def level_indices(self, name: str, keys: Sequence[str]) -> Array:
        """As `level_index`, and a key with no level is an error."""
        found = [self.level_index(name, key) for key in keys]
        if None in found:
            labels = [level.label for level in self.levels[name]]
            raise _no_such_level(name, keys[found.index(None)], labels)
        return np.array(found, np.intp)
