"""The passes in which a design learns its knots, means and levels, before its moments are taken."""

from collections.abc import Callable

from leastwise.design.learning import LearningStep, Summary, learn, what_it_learns
from leastwise.design.rows import Encoder
from leastwise.design.terms import Design
from leastwise.engines.dataset import Dataset, Request
from leastwise.errors import LeastwiseError, Option


def learnt(dataset: Dataset, encoder: Encoder, check: Callable[[Summary], None]) -> Design:
    """`check` sees each pass's summary first, and must refuse one of no rows."""
    what, remedy = what_it_learns(encoder.design)
    if encoder.by is not None:
        raise LeastwiseError(
            what,
            ", and each group would need its own. Fit one group at a time with ",
            Option("where"),
            ", or ",
            remedy,
            ".",
        )
    if not dataset.table.rereadable:
        raise LeastwiseError(
            what,
            ", in a pass of its own, and an iterator or a cursor can be read only once. "
            "Pass a list of frames or of files, or ",
            remedy,
            ".",
            code="read_once",
        )

    def fold(lesson: LearningStep) -> Summary:
        summary = dataset.fold(Request(encoder.columns, encoder.selection.keep), lesson)
        check(summary)
        return summary

    return learn(encoder, fold, dataset.table)
