"""What a saved model would give away, and the refusal to write one person's pay."""

from __future__ import annotations

from leastwise.design.levels import OTHER
from leastwise.design.terms import quoted
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.inference.small_groups import SmallGroup, is_pay_model, small_groups
from leastwise.model.groups import Groups
from leastwise.model.result import Result
from leastwise.wording import counted, listing


def disclosure(fitted: Result | Groups, reveal: Option) -> Problem | None:
    """A note on the small groups that the file shows. For pay it is an error, unless revealed."""
    if reveal.value or not (groups := _small_groups(fitted)):
        return None
    name = fitted.design.response.name
    whose = listing([_with_rows(group) for group in groups], 8)
    if not is_pay_model(fitted.design):
        words = f"From the saved model, {name} can be worked out for the rows of {whose}."
        return Problem("file_shows_rows", words)
    poolable = [one for group in groups for one in group.columns if one in fitted.design.factors]
    remedy = "Leave out those rows or that column"
    if poolable:
        remedy = f"Pool rare levels in the formula, as in C({quoted(poolable[0])}, min_rows=5)"
    if any(OTHER in group.labels for group in groups):
        remedy = "Raise min_rows until the pool has three rows"
    raise LeastwiseError(
        f"The model was not saved, since one person's {name} could be read from it: {whose}. "
        f"{remedy}; or, for a file that only those who may see all pay will have, give ",
        Option(reveal.name, True),
        ".",
        code="reveals_pay",
    )


def _small_groups(fitted: Result | Groups) -> list[SmallGroup]:
    if isinstance(fitted, Result):
        return small_groups(fitted)
    return [
        SmallGroup((fitted.by, *group.columns), (label, *group.labels), group.rows)
        for label, fit in fitted.items()
        for group in small_groups(fit)
    ]


def _with_rows(group: SmallGroup) -> str:
    return f"{str(group) or 'the whole fit'} ({counted(group.rows, 'row')})"
