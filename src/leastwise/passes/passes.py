"""Running steps over a dataset, all that are due in one read."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Any, cast

from leastwise.design.rows import Encoder, Rows
from leastwise.engines.dataset import Dataset, Request
from leastwise.passes.estimate import Estimate
from leastwise.passes.scored import Scorer, need_same_rows
from leastwise.passes.steps import Answer, Question, Step
from leastwise.tables import Block


class Passes:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    def ask(self, question: Question[Answer] | Step[Answer]) -> Answer:
        """The answer, after as many passes as it takes. `together` makes one of several."""
        rounds, totals = question.__iter__(), cast(Any, None)
        while True:
            try:
                steps = rounds.send(totals)
            except StopIteration as done:
                return cast(Answer, done.value)
            totals = self.fold(*steps)

    def fold(self, *steps: Step[Any]) -> list[Any]:
        """Each step's total, from one read."""
        work, request = _Work(steps), _request(steps)
        sinks = [(at, step.sink) for at, step in enumerate(steps) if step.sink is not None]
        if not sinks:
            return work.checked(self.dataset.fold(request, work, work.merge))
        ((place, sink),) = sinks
        totals: list[Any] = []

        def shares() -> Iterator[Any]:
            for each in self.dataset.map(request, work):
                yield each[place]
                each[place] = None
                totals[:] = work.merge(totals, each) if totals else each
            totals[:] = work.checked(totals)  # Inside the sink, which then keeps nothing.

        sunk = sink(shares())
        return [*totals[:place], sunk, *totals[place + 1 :]]


def _request(steps: Sequence[Step[Any]]) -> Request:
    if len(steps) == 1 and isinstance(only := steps[0].on, Request) and not steps[0].keep:
        return only
    wanted = [
        on if isinstance(on, Request) else Request(on.encoder.columns, on.encoder.selection.keep)
        for on in (step.on for step in steps)
    ]
    columns = {column.name: column for request in wanted for column in request.columns}
    # The longest list first, so that a copy of the table has its columns in order.
    keeps = sorted([s.keep for s in steps] + [r.keep for r in wanted], key=len, reverse=True)
    kept = list(dict.fromkeys(name for keep in keeps for name in keep))
    whole = all(isinstance(step.on, Request) for step in steps) and any(r.whole for r in wanted)
    return Request(list(columns.values()), kept, whole)


class _Work:
    """A block's share for each step, and after those its tally for each estimate."""

    def __init__(self, steps: Sequence[Step[Any]]) -> None:
        fits = list(dict.fromkeys(step.on for step in steps if isinstance(step.on, Estimate)))
        self.scorers = [(fit.encoder, Scorer(fit)) for fit in fits]
        self.works = [
            (fits.index(step.on) if isinstance(step.on, Estimate) else None, step.work)
            for step in steps
        ]
        self.merges = [step.merge for step in steps] + [operator.add] * len(fits)

    def __call__(self, block: Block) -> list[Any]:
        encoded: dict[Encoder, Rows] = {}
        for encoder, _ in self.scorers:
            encoded[encoder] = encoded.get(encoder) or encoder(block)
        scored = [scorer(encoded[encoder]) for encoder, scorer in self.scorers]
        shares = [work(block if at is None else scored[at]) for at, work in self.works]
        return shares + [rows.tally for rows in scored]

    def merge(self, first: list[Any], second: list[Any]) -> list[Any]:
        each = zip(self.merges, first, second, strict=True)
        return [None if a is None and b is None else merge(a, b) for merge, a, b in each]

    def checked(self, totals: list[Any]) -> list[Any]:
        for (_, scorer), tally in zip(self.scorers, totals[len(self.works) :], strict=True):
            need_same_rows(scorer.fit, tally)
        return totals[: len(self.works)]
