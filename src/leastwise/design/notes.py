"""What a reader must know about the rows that a design used, and about what it learnt."""

from __future__ import annotations

from collections.abc import Iterator

from leastwise.design.coding import Coding
from leastwise.design.expressions import describe
from leastwise.design.levels import MISSING, OTHER
from leastwise.design.rows import DroppedRows
from leastwise.design.where import Where
from leastwise.errors import Problem
from leastwise.wording import counted, listing


def condition_notes(where: Where | None, dropped: DroppedRows) -> Iterator[Problem]:
    """These name the condition's columns but none of its values, since reports show them."""
    if where is None or not dropped.unmatched:
        return
    rows = counted(dropped.unmatched, "row")
    message = f"Left out {rows} that did not meet the condition on {listing(where.names)}"
    if dropped.undecided:
        message += f", {dropped.undecided:,} of them for a blank there"
    yield Problem("rows_filtered", f"{message}.")


def imputation_notes(dropped: DroppedRows) -> Iterator[Problem]:
    if not dropped.filled:
        return
    ranked = sorted(dropped.filled.items(), key=lambda item: (-item[1], item[0]))
    yield Problem(
        "imputed",
        f"Filled {counted(dropped.filled.total(), 'blank')} in "
        f"{listing([f'{name} ({count:,})' for name, count in ranked], 8)}: a number with its "
        f"column's mean, a category with the level {MISSING}. The errors treat them as measured.",
    )


def coding_notes(coding: Coding) -> Iterator[Problem]:
    design = coding.design
    for name, levels in coding.levels.items():
        if (rule := design.rule.get(name)) is None:
            continue
        if rule.min_rows:
            least = counted(rule.min_rows, "row")
            message = f"No {name} has fewer than {least}, so there is no pool for an unseen one."
            for pool in (level for level in levels if level.key == OTHER):
                message = (
                    f"Each {name} that had fewer than {least} is pooled in {OTHER}, which also "
                    f"takes any that come later. It has {counted(pool.rows, 'row')}."
                )
            yield Problem("pooled_levels", message, column=name)
        if rule.summed:
            message = f"{name}[S.…] is a level's difference from the average of the levels."
            yield Problem("sum_coding", message, column=name)
    if design.offset is not None:
        offset = describe(design.offset)
        yield Problem(
            "offset",
            f"The offset, {offset}, has a coefficient of exactly 1. "
            f"R² and the F test are of what is left of {describe(design.target)} without it.",
        )
