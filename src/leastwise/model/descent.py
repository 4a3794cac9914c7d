"""Solving a model by gradient descent, and the record of the run."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Context
from typing import TYPE_CHECKING, Any

import numpy as np

from leastwise.core import descent as method
from leastwise.core.dd import Array
from leastwise.core.gram import Gram
from leastwise.core.solution import Solution
from leastwise.errors import LeastwiseError
from leastwise.model.settings import GradientDescent, loss_factor
from leastwise.wording import counted, listing

if TYPE_CHECKING:
    from leastwise.model.fit import Fit

CONVERGED_WITHIN = 1e-8
_TEXTBOOK_STEPS, _AUTOMATIC_STEPS = 1_000, 200_000


@dataclass(frozen=True, eq=False)
class Descent:
    """A run of gradient descent. Lists, and the columns of `coefficients`, are in model order.

    `steps`, `losses` and `coefficients` are the history, from step 0. `distance` is how far the end
    is from `optimum`, as a share of the optimum's size with every column scaled alike. `optimal`
    says that the end is the very solution that standard errors describe. In automatic mode the
    learning rate is the one used on the scaled columns.
    """

    learning_rate: float
    converged: bool
    optimal: bool
    distance: float
    optimum: list[float]
    initial_gradient: list[float]
    final_gradient: list[float]
    steps: Array
    losses: Array
    coefficients: Array

    @property
    def iterations(self) -> int:
        return int(self.steps[-1])

    @property
    def initial_loss(self) -> float:
        return float(self.losses[0])

    @property
    def final_loss(self) -> float:
        return float(self.losses[-1])

    def to_dict(self) -> dict[str, Any]:
        names = "learning_rate iterations converged initial_loss final_loss distance"
        summary = {name: getattr(self, name) for name in names.split()}
        gradients = {
            "initial_gradient": self.initial_gradient,
            "final_gradient": self.final_gradient,
        }
        return summary | {name: list(values) for name, values in gradients.items()}


def descend(solver: GradientDescent, exact: Fit, gram: Gram) -> tuple[Solution, Descent]:
    """Run descent. `exact` supplies the rank and judges the result; it never steers."""
    system, first = gram.penalised(exact.settings.ridge), exact.coding.first
    scale = loss_factor(solver.loss) / exact.n
    start, best = _start(solver, exact), exact.solution
    if solver.learning_rate is None:
        path = method.automatic(system, best.kept, start, solver.iterations or _AUTOMATIC_STEPS)
        rate, kept, relations = (
            path.rate / (2 * loss_factor(solver.loss)),
            best.kept,
            best.relations,
        )
    else:
        rate, kept = solver.learning_rate, np.arange(len(start)) >= first
        _need_stable(rate, scale * method.largest_curvature(system))
        path = method.textbook(
            system, start, 2 * scale * rate, solver.iterations or _TEXTBOOK_STEPS
        )
        relations = best.relations[:, :0]
    end = path.coefficients[-1].copy()
    (start_loss, start_pull), (_, end_pull) = system.misfit(start), system.misfit(end)
    distance = _distance(gram, best, end_pull)
    converged = distance <= CONVERGED_WITHIN
    losses = scale * method.sums_of_squares(system, path.coefficients)
    losses[0] = scale * start_loss
    record = Descent(
        learning_rate=rate,
        converged=converged,
        optimal=converged and bool((kept == best.kept).all()),
        distance=distance,
        optimum=best.coefficients[first:].tolist(),
        initial_gradient=(2 * scale * start_pull[first:]).tolist(),
        final_gradient=(2 * scale * end_pull[first:]).tolist(),
        steps=path.steps,
        losses=losses,
        coefficients=path.coefficients[:, first:],
    )
    rss = 0.0 if converged and not best.rss else gram.misfit(end)[0]
    return replace(best.moved_to(end, rss), kept=kept, relations=relations), record


def _start(solver: GradientDescent, exact: Fit) -> Array:
    names = exact.coding.names
    if solver.start is not None and len(solver.start) != len(names):
        raise LeastwiseError(
            f"The start has {counted(len(solver.start), 'number')}, and needs one for each of the "
            f"{counted(len(names), 'term')}, in this order: {listing(names, 8)}."
        )
    return np.array([0.0] * exact.coding.first + list(solver.start or [0.0] * len(names)))


def _need_stable(rate: float, curvature: float) -> None:
    if rate * curvature >= 1:
        shown = float(Context(4, ROUND_DOWN).create_decimal((1 - 1e-12) / curvature))
        raise LeastwiseError(
            f"A learning rate of {rate:g} would diverge: each step overshoots by more than the "
            f"last. The largest stable rate on this data is {shown:g}. "
            "Use a smaller one, or give none and it is chosen for you."
        )


def _distance(gram: Gram, best: Solution, pull: Array) -> float:
    """The Newton step that remains, against the solution: for the slopes, and for the height."""
    remaining = best.factor @ (pull @ best.factor)
    norms = gram.spread_norms
    floor = 1e-7 * (np.sqrt(best.tss) or gram.norms[-1]) or 1.0
    size = np.linalg.norm(best.coefficients[1:] * norms[1:-1])
    slopes = np.linalg.norm(remaining[1:] * norms[1:-1]) / max(size, floor)
    reach = np.abs(best.coefficients) @ gram.norms[:-1]
    height = gram.intercept * abs(pull[0]) / gram.norms[0] / max(reach, floor)
    return float(max(slopes, height))
