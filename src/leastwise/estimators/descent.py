"""Solving a model by gradient descent, and the record of the run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Context
from math import inf
from typing import Any, Self

import msgspec
import numpy as np

from leastwise.core import descent as method
from leastwise.core.dd import Array
from leastwise.core.gram import Gram
from leastwise.core.solution import Solution
from leastwise.covariances.base import Covariance
from leastwise.design.coding import Coding
from leastwise.errors import LeastwiseError, Problem
from leastwise.estimators.base import Estimator, Evidence
from leastwise.estimators.least_squares import LeastSquares
from leastwise.estimators.ridge import Ridge
from leastwise.passes.estimate import Estimate
from leastwise.passes.gather import Folds
from leastwise.spec.descent import GradientDescent
from leastwise.spec.request import Spec
from leastwise.spec.values import loss_factor
from leastwise.wording import counted, figure, listing, percentage

SAVED_STEPS = 1_000
CONVERGED_WITHIN = 1e-8
TEXTBOOK_STEPS, _AUTOMATIC_STEPS = 1_000, 200_000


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


class ByDescent(Estimator, frozen=True, tag="descent"):
    """The model that `exact` solves, reached by gradient descent."""

    exact: LeastSquares | Ridge
    solver: GradientDescent
    run: Descent | None = None

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        solver = spec.descent
        return None if solver is None else cls(Ridge.asked_for(spec) or LeastSquares(), solver)

    @property
    def arrived(self) -> bool:
        return self.run is not None and self.run.optimal

    @property
    def name(self) -> str:
        return self.exact.name if self.arrived or not self.run else "an unfinished descent"

    @property
    def objective(self) -> str:
        return self.exact.objective

    @property
    def folds(self) -> Folds | None:
        return self.exact.folds

    @property
    def is_least_squares(self) -> bool:
        return self.exact.is_least_squares and self.arrived

    @property
    def is_linear(self) -> bool:
        return self.arrived

    @property
    def is_penalised(self) -> bool:
        return self.exact.is_penalised

    @property
    def merges(self) -> bool:
        return self.exact.merges

    def estimate(self, evidence: Evidence) -> tuple[Self, Solution] | None:
        if (found := self.exact.estimate(evidence)) is None:
            return None
        exact, best = found
        penalty = exact.penalties(evidence.gram)
        if (rate := self.solver.learning_rate) is not None:
            _need_stable(rate, rate_limit(self.solver, evidence, penalty))
        reached, run = descend(self.solver, evidence, penalty, best)
        return msgspec.structs.replace(self, exact=exact, run=run), reached

    def covariance(self, spec: Spec) -> Covariance:
        return self.exact.covariance(spec)

    def refit(self, gram: Gram) -> Solution:
        return self.exact.refit(gram)

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        yield from self.exact.notes(fit)
        if self.run is not None and not self.run.optimal:
            yield from _stopped_short(fit, self.run)

    def to_dict(self) -> dict[str, Any]:
        return self.exact.to_dict() | {"descent": self.run and self.run.to_dict()}

    def for_saving(self) -> Self:
        assert self.run is not None
        count = len(self.run.steps)
        picked = np.linspace(0, count - 1, min(count, SAVED_STEPS + 1)).round().astype(np.intp)
        history = {n: vars(self.run)[n][picked] for n in ("steps", "losses", "coefficients")}
        return msgspec.structs.replace(self, run=replace(self.run, **history))


def exact_part(estimator: Estimator) -> LeastSquares | Ridge:
    """The exact solver of a model that descent can solve too."""
    exact = estimator.exact if isinstance(estimator, ByDescent) else estimator
    if not isinstance(exact, LeastSquares | Ridge):
        raise LeastwiseError(
            f"Gradient descent here solves least squares and ridge, not {estimator.name}."
        )
    return exact


def rate_limit(solver: GradientDescent, evidence: Evidence, penalty: float | Array) -> float:
    """Plain steps diverge at this learning rate, and above it."""
    curvature = method.largest_curvature(evidence.gram.penalised(penalty))
    return evidence.moments.rows / (loss_factor(solver.loss) * curvature) if curvature else inf


def largest_stable(limit: float) -> float:
    """A rate just under the limit, in few digits."""
    return float(Context(4, ROUND_DOWN).create_decimal((1 - 1e-12) * limit))


def descend(
    solver: GradientDescent, evidence: Evidence, penalty: float | Array, best: Solution
) -> tuple[Solution, Descent]:
    """The exact solution, `best`, supplies the rank and judges the result; it never steers."""
    gram, first = evidence.gram, evidence.coding.first
    system, scale = gram.penalised(penalty), loss_factor(solver.loss) / evidence.moments.rows
    start = _start(solver, evidence.coding)
    if solver.learning_rate is None:
        path = method.automatic(system, best.kept, start, solver.iterations or _AUTOMATIC_STEPS)
        rate, kept, relations = (
            path.rate / (2 * loss_factor(solver.loss)),
            best.kept,
            best.relations,
        )
    else:
        rate, kept = solver.learning_rate, np.arange(len(start)) >= first
        path = method.textbook(system, start, 2 * scale * rate, solver.iterations or TEXTBOOK_STEPS)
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


def _start(solver: GradientDescent, coding: Coding) -> Array:
    names = coding.names
    if solver.start is not None and len(solver.start) != len(names):
        raise LeastwiseError(
            f"The start has {counted(len(solver.start), 'number')}, and needs one for each of the "
            f"{counted(len(names), 'term')}, in this order: {listing(names, 8)}."
        )
    return np.array([0.0] * coding.first + list(solver.start or [0.0] * len(names)))


def _stopped_short(fit: Estimate, run: Descent) -> Iterator[Problem]:
    undefined = "Errors, tests and ranges hold only at the exact fit, so they are undefined."
    if run.converged:
        message = "Some columns repeat others, so descent reached one of many equally good fits."
        yield Problem("not_unique", f"{message} {undefined}")
        return
    reached, optimum = run.coefficients[-1], np.array(run.optimum)
    gaps = np.abs(reached - optimum) * fit.gram.norms[fit.coding.first : -1]
    relative = np.abs(reached - optimum) / np.maximum(np.abs(reached) + np.abs(optimum), 1e-300)
    worst = int(np.argmax(relative * (gaps >= 1e-3 * gaps.max())))
    yield Problem(
        "not_converged",
        f"Descent has not converged: after {counted(run.iterations, 'step')} the coefficients are "
        f"{percentage(100 * run.distance)} from the exact fit. {fit.coding.names[worst]} is "
        f"{figure(reached[worst])}, and the exact value is {figure(optimum[worst])}. {undefined} "
        "Take more steps, or use the exact solver.",
    )


def _need_stable(rate: float, limit: float) -> None:
    if rate >= limit:
        raise LeastwiseError(
            f"A learning rate of {rate:g} would diverge: each step overshoots by more than the "
            f"last. The largest stable rate on this data is {largest_stable(limit):g}. "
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
