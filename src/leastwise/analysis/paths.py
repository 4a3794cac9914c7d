"""Runs of gradient descent to draw, the loss around them, and the solvers' lines."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import ceil, log

import numpy as np

from leastwise.analysis.compare import by_scikit_learn, why_no_scikit_learn
from leastwise.core.dd import Array
from leastwise.covariances.classical import Classical
from leastwise.engines.dataset import Dataset
from leastwise.errors import LeastwiseError
from leastwise.estimators.base import Evidence
from leastwise.estimators.descent import (
    TEXTBOOK_STEPS,
    ByDescent,
    Descent,
    descend,
    exact_part,
    largest_stable,
    rate_limit,
)
from leastwise.model.result import Result
from leastwise.model.solving import solved
from leastwise.spec.descent import GradientDescent
from leastwise.spec.values import loss_factor

# How many times further off a diverging run may get: in all, and in one step.
_DRAWN_GROWTH, _MOST_GROWTH = 10, 1e40


def solved_by(fit: Result, solver: GradientDescent | None) -> Result:
    """The same moments through another solver."""
    exact, evidence = exact_part(fit.estimator), Evidence(fit.coding, fit.moments, fit.provenance)
    other = solved(evidence, exact if solver is None else ByDescent(exact, solver), Classical())
    assert other is not None
    return other


@dataclass(frozen=True)
class Trial:
    """A run to look at. Plain steps diverge from a learning rate of `limit` upwards."""

    solver: GradientDescent
    run: Descent
    limit: float

    @property
    def diverges(self) -> bool:
        return self.solver.learning_rate is not None and self.solver.learning_rate >= self.limit

    @property
    def largest_stable(self) -> float:
        return largest_stable(self.limit)


def tried(fit: Result, solver: GradientDescent | None = None) -> Trial:
    """A solver's run on the fit's moments; by default the fit's own, or else the automatic one.

    A run that diverges is stopped while its start can still be seen beside its end.
    """
    estimator, evidence = fit.estimator, Evidence(fit.coding, fit.moments, fit.provenance)
    penalty = exact_part(estimator).penalties(fit.gram)
    if solver is None and isinstance(estimator, ByDescent) and estimator.run is not None:
        own = estimator.solver
        return Trial(own, estimator.run, rate_limit(own, evidence, penalty))
    solver = solver or GradientDescent()
    limit = rate_limit(solver, evidence, penalty)
    if (growth := 2 * (solver.learning_rate or 0) / limit - 1) > _MOST_GROWTH:
        raise LeastwiseError(
            f"A learning rate of {solver.learning_rate:g} diverges too fast to draw. The largest "
            f"stable rate on this data is {largest_stable(limit):g}."
        )
    if growth > 1:
        steps = ceil(log(_DRAWN_GROWTH) / log(growth))
        solver = replace(solver, iterations=min(steps, solver.iterations or TEXTBOOK_STEPS))
    best = fit.solution if fit.descent is None else solved_by(fit, None).solution
    return Trial(solver, descend(solver, evidence, penalty, best)[1], limit)


def gradient_at(fit: Result, solver: GradientDescent, coefficients: Array) -> Array:
    """Of the run's loss, in model order."""
    first = fit.coding.first
    system = fit.gram.penalised(exact_part(fit.estimator).penalties(fit.gram))
    pull = system.misfit(np.append(np.zeros(first), coefficients))[1]
    gradient: Array = 2 * loss_factor(solver.loss) / fit.n * pull[first:]
    return gradient


def least_loss(fit: Result, solver: GradientDescent, run: Descent) -> float:
    """The loss at the exact solution, on the run's scale."""
    system = fit.gram.penalised(exact_part(fit.estimator).penalties(fit.gram))
    best = np.append(np.zeros(fit.coding.first), run.optimum)
    return max(float(system.misfit(best)[0]), 0.0) * loss_factor(solver.loss) / fit.n


def loss_contours(fit: Result, run: Descent, count: int = 9) -> list[Array]:
    """For two coefficients, rings of equal loss, from beyond the run's worse end inwards.

    They are traced as ellipses, since a grid would miss the floor of a narrow valley.
    """
    factor, best = fit.solution.factor[fit.coding.first :], np.array(run.optimum)
    axes, lengths, _ = np.linalg.svd(factor, full_matrices=False)
    ends = (run.coefficients[[0, -1]] - best) @ axes / lengths
    start = np.linalg.norm(ends, axis=1).max() or np.sqrt(fit.rss) or 1
    angles = np.linspace(0, 2 * np.pi, 721)
    ring = (axes * lengths) @ np.array([np.cos(angles), np.sin(angles)])
    return [best[:, None] + start * 0.55**power * ring for power in range(-1, count - 1)]


def milestones(run: Descent, count: int) -> Array:
    """Up to `count` positions in the history, closer together early on, when most happens."""
    wanted = np.geomspace(1, max(run.iterations, 1), count - 1)
    found = np.searchsorted(run.steps, np.round(wanted)).clip(max=len(run.steps) - 1)
    return np.unique(np.append(0, found))


def solver_lines(fit: Result, dataset: Dataset) -> dict[str, Result]:
    """The model by each solver, with scikit-learn if it is installed and the rows fit in memory."""
    exact = fit if fit.descent is None else solved_by(fit, None)
    descent = solved_by(fit, GradientDescent()) if fit.descent is None else fit
    lines = {"Exact": exact, "Gradient descent": descent}
    if dataset.table.rereadable and why_no_scikit_learn(fit) is None:
        lines["scikit-learn"] = by_scikit_learn(dataset, exact).line
    return lines
