"""`where`: keep the rows that meet a condition, in the formula's own grammar."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from leastwise.core.dd import Array
from leastwise.design.expressions import Applied, Expression, HasLevel, variables, walk
from leastwise.design.inputs import raw_inputs
from leastwise.design.levels import likely_meant
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.tables import Block, CleaningLog, Column
from leastwise.tables.column import normalised
from leastwise.tables.texts import keys_among
from leastwise.wording import listing

if TYPE_CHECKING:
    from leastwise.design.meaning import Schema

#: The condition that keeps every row.
EVERY_ROW = "True"


@dataclass(frozen=True)
class Where:
    """A condition may name a person, so a model file keeps only `columns`, which hold no cell.

    A loaded model, or a merge of fits with different conditions, therefore has no `condition`.
    """

    columns: tuple[Column, ...]
    condition: Expression | None = None

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def lost(self) -> str:
        """Why a model cannot choose its rows again."""
        return (
            f"The model's rows were chosen by a condition on {listing(self.names)}, which it does "
            "not keep once it is saved, or joined with rows that were chosen otherwise."
        )

    def truth(self, block: Block, window: slice) -> Array:
        """1 where the condition holds, 0 where it fails, and NaN where a blank leaves it open."""
        assert self.condition is not None
        return raw_inputs(block, window, self.columns).values(self.condition)

    def absent_levels(self, cleaning: CleaningLog) -> Iterator[Problem]:
        """After a pass: a note on text that no row has, or an error if it looks misspelt."""
        for test in (node for node in walk(self.condition) if isinstance(node, HasLevel)):
            column = self.column(test.column)
            named = set(map(column.key, test.levels))
            met = keys_among(cleaning.seen.get(test.column, {}), named)
            if not (absent := [level for level in test.levels if column.key(level) not in met]):
                continue
            seen = cleaning.spellings(test.column)
            others = [label for key, label in seen.items() if key not in named]
            for level in absent[:10]:
                if (meant := likely_meant(level, others)) is not None:
                    raise LeastwiseError(
                        f'No row has {column.name} "{level[:80]}". The nearest is "{meant}". '
                        "Correct it in ",
                        Option("where"),
                        ", or take it out.",
                        column=column.name,
                        value=level[:80],
                    )
            message = f"The condition names a value that no row has in {column.name}."
            yield Problem("where_absent_level", message, column=column.name)

    def resolve(self, name: str) -> str:
        found = [each for each in self.names if normalised(each) == normalised(name)]
        if not found:
            raise LeastwiseError(
                f"The model's rows were chosen by {listing(self.names)}, and not by {name}."
            )
        return name if name in found else found[0]

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(self.resolve(name))]


def joined(first: Where | None, second: Where | None) -> Where | None:
    """For the rows of two fits together."""
    given = [each for each in (first, second) if each is not None]
    if not given or (len(given) == 2 and given[0].condition == given[1].condition is not None):
        return first
    return Where(tuple({one.name: one for each in given for one in each.columns}.values()))


def where_from(table: Schema, text: object) -> Where | None:
    """`table` may be a loaded model's `Where`, to give it its condition again."""
    if text is None or (isinstance(text, str) and text == EVERY_ROW):
        return None
    if not isinstance(text, str) or not text.strip():
        raise LeastwiseError(
            "Give the condition as text, as in ", Option("where", "Years >= 1"), "."
        )
    from leastwise.design.grammar import parse
    from leastwise.design.meaning import Interpreter

    read, (node,) = Interpreter(text, table, chooses_rows=True), parse(text, "condition").children
    condition = read.condition(node)
    if any(isinstance(each, Applied) and each.basis.learner() for each in walk(condition)):
        raise read.error(node, "A condition cannot learn a mean from the rows. Give the number.")
    names: Sequence[str] = list(dict.fromkeys(variables(condition)))
    if not names:
        raise read.error(node, "This uses no column. Put a numeric name in backticks.")
    return Where(tuple(map(table.column, names)), condition)
