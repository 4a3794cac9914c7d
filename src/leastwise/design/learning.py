"""The passes before the moments, in which a design learns its means, knots and levels.

Most designs need none. All that can be learnt in one pass is, but one thing may wait on another:
the knots of `ns(scale(x), 4)` on the scale, and both on the mean that fills x's blanks.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from leastwise.design.bases import AnyBasis, Basis, Learner
from leastwise.design.bases.sums import sums_of
from leastwise.design.coding import Level, known_levels
from leastwise.design.expressions import (
    Applied,
    Expression,
    describe,
    numeric_variables,
    rewritten,
    walk,
)
from leastwise.design.inputs import design_inputs
from leastwise.design.pooling import declared_ranks
from leastwise.design.rows import DroppedRows, Encoder, need_defined
from leastwise.design.specify import interned
from leastwise.design.terms import Design, Numeric, quoted
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.tables import Block, CleaningLog
from leastwise.tables.formats.arrays import AnyTable

#: A basis on an expression.
Use = tuple[AnyBasis, Expression]


@dataclass(frozen=True)
class Summary:
    """Of some rows: how many are usable, and a summary for each thing that is being learnt."""

    rows: int
    dropped: DroppedRows
    cleaning: CleaningLog
    parts: Mapping[object, Any]

    def __add__(self, other: Summary) -> Summary:
        parts = {key: part + other.parts[key] for key, part in self.parts.items()}
        dropped, cleaning = self.dropped + other.dropped, self.cleaning + other.cleaning
        return Summary(self.rows + other.rows, dropped, cleaning, parts)


@dataclass(frozen=True)
class LearningStep:
    """One pass's step. Fold it over the blocks that have `encoder.columns`, adding the results."""

    encoder: Encoder
    means: tuple[str, ...]
    levels: tuple[str, ...]
    learners: Mapping[Use, Learner]

    def __call__(self, block: Block) -> Summary:
        used, dropped = self.encoder.usable(block)
        inputs = design_inputs(self.encoder.design, block, used, fitting=True)
        parts: dict[object, Any] = {}
        for name in self.means:
            values = inputs.number(name)
            parts["mean", name] = sums_of(values[~np.isnan(values)])
        for name in self.levels:
            codes, labels = inputs.keys(name)
            counts = np.bincount(codes, minlength=len(labels)).tolist()
            parts["levels", name] = Counter(dict(zip(labels, counts, strict=True)))
        for (basis, expression), learner in self.learners.items():
            values = inputs.values(expression)
            need_defined(values, describe(expression), (expression,), inputs, block, used)
            parts[basis, expression] = learner.summary(values)
        return Summary(inputs.height, dropped, block.cleaning, parts)


def learn(encoder: Encoder, fold: Callable[[LearningStep], Summary], table: AnyTable) -> Design:
    """The encoder's design with nothing left to learn. `fold` must refuse a table of no rows."""
    design, under_way = encoder.design, dict[Use, Learner]()
    while design.has_to_learn:
        lesson = _next_lesson(replace(encoder, design=design), under_way)
        summary = fold(lesson)
        found = {
            use: learner.after(summary.parts[use], use[0].spelt(describe(use[1])))
            for use, learner in lesson.learners.items()
        }
        under_way = {use: next_ for use, next_ in found.items() if not isinstance(next_, Basis)}
        learnt = {use: basis for use, basis in found.items() if isinstance(basis, Basis)}
        design = _with_means(_with_bases(design, learnt), lesson, summary)
        design = _with_levels(design, lesson, summary, table)
    return interned(design)


def what_it_learns(design: Design) -> tuple[Problem, Problem]:
    """For a refusal: the first thing that must be learnt from the rows, and a way to do without."""
    if design.imputation is not None and design.imputation.means is None:
        what = Problem("learns", Option("impute", "mean"), " takes its means from the rows")
        return what, Problem("learns", "fill the blanks first")
    if uses := _ready(design):
        basis, x = uses[0][0], describe(uses[0][1], quoted)
        what = Problem("learns", f"{basis.spelt(x)} learns from the rows")
        return what, Problem("learns", f"give its numbers, as in {basis.spelt_in_full(x)}")
    name = quoted(_summed(design)[0])
    what = Problem("learns", f"C({name}, Sum) takes its levels from the rows")
    return what, Problem("learns", f"write C({name}), which gives the same estimates")


def _next_lesson(encoder: Encoder, under_way: Mapping[Use, Learner]) -> LearningStep:
    design, fills = encoder.design, encoder.design.imputation
    means: tuple[str, ...] = ()
    if fills is not None and fills.means is None:
        numeric = numeric_variables((design.terms, design.offset))
        means = tuple(name for name in fills.columns if name in numeric)
    learners = {
        use: learner
        for use in _ready(design)
        if set(numeric_variables(use[1])).isdisjoint(means)
        and (learner := under_way.get(use) or use[0].learner())
    }
    return LearningStep(encoder, means, _summed(design), learners)


def _summed(design: Design) -> tuple[str, ...]:
    return tuple(rule.column for rule in design.rules if rule.summed and rule.known is None)


def _unlearnt(tree: object) -> list[Use]:
    nodes = (node for node in walk(tree) if isinstance(node, Numeric | Applied))
    return [(node.basis, node.expression) for node in nodes if node.basis.learner()]


def _ready(design: Design) -> list[Use]:
    """The bases that wait on no other."""
    uses = _unlearnt((design.target, design.terms, design.offset))
    return [use for use in dict.fromkeys(uses) if not _unlearnt(use[1])]


def _with_bases(design: Design, learnt: Mapping[Use, Basis]) -> Design:
    def taught(node: Any) -> Any:
        if isinstance(node, Numeric | Applied) and (use := (node.basis, node.expression)) in learnt:
            return changed(node, basis=learnt[use])
        return node

    target, terms, offset = rewritten((design.target, design.terms, design.offset), taught)
    return changed(design, target=target, terms=terms, offset=offset)


def _with_means(design: Design, lesson: LearningStep, summary: Summary) -> Design:
    if design.imputation is None or design.imputation.means is not None:
        return design
    sums = {name: summary.parts["mean", name] for name in lesson.means}
    for name in (name for name, each in sums.items() if not each.count):
        raise LeastwiseError(
            f"{name} is blank in every fitted row, so it has no mean. Leave it out.", column=name
        )
    means = tuple((name, float(each.mean)) for name, each in sums.items())
    return changed(design, imputation=changed(design.imputation, means=means))


def _with_levels(design: Design, lesson: LearningStep, summary: Summary, table: AnyTable) -> Design:
    rules = dict(design.rule)
    for name in lesson.levels:
        ranks, counts = declared_ranks(table, design.column[name]), summary.parts["levels", name]
        levels = [Level(key, key, rows, ranks.get(key)) for key, rows in counts.items()]
        rules[name] = changed(rules[name], known=known_levels(design, name, levels))
    return changed(design, rules=tuple(rules.values()))
