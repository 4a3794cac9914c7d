"""A run of gradient descent on a line, as frames that the page plays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leastwise.analysis import paths
from leastwise.analysis.cases import Surface, sweep, with_coefficients
from leastwise.analysis.paths import Trial
from leastwise.analysis.points import Points
from leastwise.core.dd import Array
from leastwise.model.result import Result
from leastwise.views import summary
from leastwise.views.charts import Axis, Chart, number_axis
from leastwise.wording import counted, figure, percentage

USUAL = "Steady"
_SHARES_OF_LIMIT = {"Slow": (0.02, 1), USUAL: (0.5, 1), "Zigzag": (0.93, 2), "Too fast": (1.12, 2)}
_EACH_OF_FIRST, _LATER_FRAMES, _STEPS_IN_A_FRAME = 20, 50, 60
_ZIGZAGS = 0.8
# Where step 0 goes on a log scale.
_ZERO = 0.5


@dataclass(frozen=True)
class Still:
    """`values` are the intercept, the slope and the loss. `working` is their next step."""

    step: str
    values: list[str]
    working: list[str]


@dataclass(frozen=True)
class Lesson:
    verdict: str
    explanation: str
    diverges: bool
    equation: str
    exact: list[str]
    frames: list[Still]
    charts: list[Chart]


def rates(limit: float) -> dict[str, str]:
    """Rates worth trying, by what they do."""
    return {
        name: f"{share * limit:.{digits}g}" for name, (share, digits) in _SHARES_OF_LIMIT.items()
    }


def lesson(fit: Result, points: Points, trial: Trial) -> Lesson:
    run = trial.run
    first = np.arange(min(_EACH_OF_FIRST + 1, len(run.steps)))
    positions = np.union1d(first, paths.milestones(run, _LATER_FRAMES))
    least = paths.least_loss(fit, trial.solver, run)
    return Lesson(
        *_verdict(trial),
        trial.diverges,
        summary.equation(fit),
        [figure(value) for value in (*run.optimum, least)],
        [_frame(fit, trial, at) for at in positions],
        [
            _lines(fit, points, trial, positions),
            _loss(trial, positions, least),
            _path(fit, trial, positions),
        ],
    )


def _verdict(trial: Trial) -> tuple[str, str]:
    run, steps = trial.run, counted(trial.run.iterations, "step")
    if trial.diverges:
        return "It diverges", (
            f"At a rate of {trial.solver.learning_rate:g}, each step crosses the valley and lands "
            "further up the other side, so the loss grows without end. On this data the largest "
            f"stable rate is {trial.largest_stable:g}. The run was stopped after {steps}."
        )
    if trial.solver.learning_rate is None:
        return f"It arrives in {steps}", (
            "The predictor is centred and scaled first, which makes the valley round. Downhill "
            "then points straight at the exact fit, and the stride comes from the curvature."
        )
    if run.converged:
        return f"It has arrived after {steps}", "What is left is under a millionth of a percent."
    verdict = f"After {steps} it is {percentage(100 * run.distance)} from the exact fit"
    if trial.solver.learning_rate > _ZIGZAGS * trial.limit:
        return verdict, (
            "Each step overshoots the valley of the loss, but by less than the last, so the path "
            f"zigzags down to its floor. Above a rate of {trial.largest_stable:g} it would diverge."
        )
    return verdict, (
        "Descent drops into the valley of the loss and then creeps along its floor, so a loss that "
        "has stopped falling does not mean that it has arrived. Take more steps, or longer ones: "
        f"the largest stable rate is {trial.largest_stable:g}."
    )


def _frame(fit: Result, trial: Trial, at: int) -> Still:
    run, rate = trial.run, trial.solver.learning_rate
    here, working = run.coefficients[at], ["", ""]
    if rate is not None:
        pairs = zip(here, paths.gradient_at(fit, trial.solver, here), strict=True)
        working = [
            f"{figure(b)} − {rate:g} × ({figure(g)}) = {figure(b - rate * g)}" for b, g in pairs
        ]
    return Still(f"{run.steps[at]:,}", [*map(figure, [*here, run.losses[at]])], [*working, ""])


def _lines(fit: Result, points: Points, trial: Trial, positions: Array) -> Chart:
    (name,), response = fit.design.predictors, fit.design.response
    ends = sweep(fit, name, 2)
    heights = [
        Surface(with_coefficients(fit, trial.run.coefficients[at])).estimates({name: ends})
        for at in positions
    ]
    x = number_axis(name, ends, like=fit.design.column[name])
    y = number_axis(response.name, points.actual, heights, like=response)
    chart = Chart("The line", "The rows, the exact line and the line at this step", x, y)
    chart.rows(points.cases[name], points.actual)
    for frame, line in enumerate(heights):
        chart.line("estimate", ends, line, (frame, frame))
    chart.line("guide", ends, Surface(fit).estimates({name: ends}))
    chart.key |= {"estimate": "Descent", "guide": "Exact fit"}
    return chart


def _trace(chart: Chart, x: Array, y: Array, positions: Array) -> None:
    """The path so far, and a dot at its end."""
    for frame, (before, at) in enumerate(zip([0, *positions], positions, strict=False)):
        between = np.linspace(before, at, min(at - before + 1, _STEPS_IN_A_FRAME)).astype(int)
        chart.line("estimate thin", x[between], y[between], (frame, len(positions)))
        chart.dots("estimate point", x[at], y[at], (frame, frame))
    chart.key["estimate thin"] = "Descent"


def _loss(trial: Trial, positions: Array, least: float) -> Chart:
    run = trial.run
    is_long = run.iterations > 100
    steps = np.maximum(run.steps, _ZERO * is_long)
    x = number_axis("Step", steps, logged=is_long, whole=True)
    x.labels.update({_ZERO: "0"} if is_long else {})
    y = number_axis("Mean squared miss", run.losses, least, logged=True)
    chart = Chart("The loss", "The loss at each step so far, and at the exact fit", x, y)
    _trace(chart, steps, run.losses, positions)
    chart.line("guide", steps[[0, -1]], least)
    chart.key["guide"] = "Exact fit"
    return chart


def _path(fit: Result, trial: Trial, positions: Array) -> Chart:
    run = trial.run
    x, y = run.coefficients.T
    about = "The intercept and slope at each step so far, over contours of the loss"
    across, up = (
        _around(*each) for each in (("Intercept", x, run.optimum[0]), ("Slope", y, run.optimum[1]))
    )
    chart = Chart("The path", about, across, up)
    for ring in paths.loss_contours(fit, run):
        chart.line("contour", ring[0, ::3], ring[1, ::3])
    _trace(chart, x, y, positions)
    chart.dots("case point", run.optimum[0], run.optimum[1])
    chart.key |= {"case point": "Exact fit", "contour": "Equal loss"}
    return chart


def _around(title: str, values: Array, best: float) -> Axis:
    low, high = min(values.min(), best), max(values.max(), best)
    return number_axis(title, [low - 0.2 * (high - low), high + 0.2 * (high - low)])
