"""Runs of gradient descent to draw, the loss around them, and the solvers' lines."""

from __future__ import annotations

import numpy as np

from leastwise.analysis.compare import by_scikit_learn, why_no_scikit_learn
from leastwise.core.dd import Array
from leastwise.covariances.classical import Classical
from leastwise.engines.dataset import Dataset
from leastwise.estimators.base import Evidence
from leastwise.estimators.descent import ByDescent, Descent, exact_part
from leastwise.model.result import Result
from leastwise.model.solving import solved
from leastwise.spec.descent import GradientDescent
from leastwise.spec.values import loss_factor

_MOST_TEXTBOOK_STEPS = 1_000_000


def solved_by(fit: Result, solver: GradientDescent | None) -> Result:
    """The same moments through another solver."""
    exact, evidence = exact_part(fit.estimator), Evidence(fit.coding, fit.moments, fit.provenance)
    other = solved(evidence, exact if solver is None else ByDescent(exact, solver), Classical())
    assert other is not None
    return other


def descended(fit: Result) -> tuple[GradientDescent, Descent]:
    """The fit's own run, or a new one if it was solved exactly."""
    descent = (fit if fit.descent else solved_by(fit, _instructive(fit))).estimator
    assert isinstance(descent, ByDescent) and descent.run is not None
    return descent.solver, descent.run


def _instructive(fit: Result) -> GradientDescent:
    """Plain steps for a line, if they arrive: the automatic method would get there in one."""
    first = fit.coding.first
    if len(fit.coding.names) > 2:
        return GradientDescent()
    system = fit.gram.penalised(exact_part(fit.estimator).penalties(fit.gram))
    matrix = system.matrix.hi[first:-1, first:-1]
    least, most = np.linalg.eigvalsh(matrix)[[0, -1]] * 2 / fit.n
    if not 0 < most < least * _MOST_TEXTBOOK_STEPS / 100:
        return GradientDescent()
    rate = float(f"{0.4 / most:.1g}")
    return GradientDescent(rate, int(float(f"{12 / (rate * least):.1g}")))


def least_loss(fit: Result, solver: GradientDescent, run: Descent) -> float:
    """The loss at the exact solution, on the run's scale."""
    system = fit.gram.penalised(exact_part(fit.estimator).penalties(fit.gram))
    best = np.append(np.zeros(fit.coding.first), run.optimum)
    return max(float(system.misfit(best)[0]), 0.0) * loss_factor(solver.loss) / fit.n


def loss_contours(fit: Result, run: Descent, count: int = 9) -> list[Array]:
    """For two coefficients, rings of equal loss, from beyond the start inwards.

    They are traced as ellipses, since a grid would miss the floor of a narrow valley.
    """
    factor, best = fit.solution.factor[fit.coding.first :], np.array(run.optimum)
    axes, lengths, _ = np.linalg.svd(factor, full_matrices=False)
    start = np.linalg.norm((run.coefficients[0] - best) @ axes / lengths) or np.sqrt(fit.rss) or 1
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
