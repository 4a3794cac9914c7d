"""Work for a pass over the rows, and questions that may take several passes.

A question is a generator, so that any number of them can share each read:

    def total_miss(fit: Estimate) -> Question[float]:
        return (yield from Step(fit, lambda rows: np.abs(rows.residual).sum()))
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeAlias, TypeVar

from leastwise.engines.dataset import Request
from leastwise.passes.estimate import Estimate

Share = TypeVar("Share")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Step(Generic[Share]):
    """`work` gives each block's share, and shares `merge` in order. Any engine may run them.

    `on` an estimate, `work` gets the block's `Scored` rows, which are checked to be the fitted
    ones; on a request, it gets the `Block`. `keep` names columns whose cells it needs. A `sink`
    takes the shares one by one, as a writer does, in place of a merge; a pass has at most one.
    """

    on: Estimate | Request
    work: Callable[[Any], Share]
    merge: Callable[[Share, Share], Share] = operator.add
    keep: Sequence[str] = ()
    sink: Callable[[Iterator[Any]], Share] | None = None

    def __iter__(self) -> Question[Share]:
        total: Share
        (total,) = yield [self]
        return total


#: Yields the steps for its next pass, is sent their totals, and returns its answer.
Question: TypeAlias = Generator[list[Step[Any]], list[Any], Answer]


def known(answer: Answer) -> Question[Answer]:
    """A question that needs no rows."""
    yield from ()
    return answer


def together(questions: Sequence[Question[Answer]]) -> Question[list[Answer]]:
    """All the answers, in as many passes as the longest question takes."""
    answers: dict[int, Answer] = {}
    totals: dict[int, Any] = dict.fromkeys(range(len(questions)))
    while True:
        wanted = {}
        for index, own in totals.items():
            try:
                wanted[index] = questions[index].send(own)
            except StopIteration as done:
                answers[index] = done.value
        if not wanted:
            return [answers[index] for index in range(len(questions))]
        found = iter((yield [step for steps in wanted.values() for step in steps]))
        totals = {index: list(islice(found, len(steps))) for index, steps in wanted.items()}
