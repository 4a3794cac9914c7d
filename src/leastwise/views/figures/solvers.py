"""How the solvers get there: `learning`, `descent` and `compare`."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from leastwise.analysis import paths
from leastwise.analysis.cases import Surface, numeric_predictors, with_coefficients
from leastwise.core.dd import Array
from leastwise.estimators.descent import Descent
from leastwise.model.result import Result
from leastwise.views.figures import fitted, style
from leastwise.views.figures.scene import MOST_PANELS, Panel, Rewind, Scene, first_of, joined
from leastwise.wording import counted, figure

_MOST_DRAWN_STEPS = 1_500
_MOST_MARKED_STEPS = 40
# Solvers mostly agree, so each is drawn thinner than the last and leaves it visible.
_LINES: list[dict[str, Any]] = [
    {"color": style.ORANGE, "linewidth": 7, "alpha": 0.7},
    {"color": style.GREEN, "linewidth": 3, "linestyle": (0, (4, 2))},
    {"color": style.INK, "linewidth": 1.5, "linestyle": ":"},
]
_MARKS: list[dict[str, Any]] = [
    {"color": style.ORANGE, "scale": 3},
    {"color": style.BLUE, "marker": "+", "scale": 1.8, "linewidths": 0.8},
    {"color": style.INK, "scale": 0.25},
]


def learning(scene: Scene) -> list[Panel]:
    return [Panel(partial(_learning, scene.fit, scene.trial), "Loss by step")]


def descent(scene: Scene) -> list[Panel]:
    """A line's start, end and path over the loss; for more, each coefficient by step."""
    fit, run = scene.fit, scene.trial.run
    panels = []
    withheld = scene.shown.withheld_terms
    if (name := _only_number(fit)) is not None and not withheld:
        panels.append(Panel(partial(_lines, scene, name, scene.trial), "The first and last line"))
    if panels and len(fit.coding.names) == 2 == fit.rank:
        return [*panels, Panel(partial(_contours, fit, run), "The path over the loss")]
    remark = joined(_how(scene.trial), first_of(len(fit.coding.names), "terms"))
    return panels + [
        Panel(partial(_coefficient, name, index, run, "" if index else remark), f"{name} by step")
        for index, name in enumerate(fit.coding.names[:MOST_PANELS])
        if name not in withheld
    ]


def compare(scene: Scene) -> list[Panel]:
    return [Panel(partial(_compare, scene), "Each solver's estimates")]


def _only_number(fit: Result) -> str | None:
    names = numeric_predictors(fit)
    return names[0] if len(names) == len(fit.design.predictors) == 1 else None


def _how(trial: paths.Trial) -> str:
    rate, run = trial.solver.learning_rate, trial.run
    steps = counted(run.iterations, "step")
    how = f"{steps}, scaled automatically" if rate is None else f"{steps} at a rate of {rate:g}"
    if trial.diverges:
        return f"{how}; diverging, as any rate over {trial.largest_stable:g} does"
    return how if run.distance < 1e-3 else f"{how}; not converged"


def _drawn(run: Descent) -> tuple[Array, str]:
    """Which steps of the history to draw, and their marker."""
    count = len(run.steps)
    few = count <= _MOST_DRAWN_STEPS
    drawn = np.arange(count) if few else paths.milestones(run, _MOST_DRAWN_STEPS)
    return drawn, "o" if count <= _MOST_MARKED_STEPS else ""


def _step_axis(ax: Axes, run: Descent) -> None:
    if run.iterations > 50:
        ax.set_xscale("symlog", linthresh=1, linscale=0.4)
        ax.set_xlim(-0.2, 1.3 * run.iterations)
        style.number_axis(ax.xaxis, "Step (log scale)")
    else:
        style.number_axis(ax.xaxis, "Step")
        ax.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))


def _learning(fit: Result, trial: paths.Trial, ax: Axes) -> None:
    solver, run = trial.solver, trial.run
    (drawn, marker), least = _drawn(run), paths.least_loss(fit, solver, run)
    losses = run.losses[drawn]
    (line,) = ax.plot(run.steps[drawn], losses, marker=marker, color=style.BLUE, linewidth=2)
    floor = ax.axhline(least, color=style.VERMILION, linestyle="--", linewidth=1.2)
    name = "MSE" if solver.loss == "mse" else "half MSE"
    name += " and penalty" if fit.estimator.is_penalised else ""
    if logged := 0 < 20 * least < losses.max():
        ax.set_yscale("log")
        style.log_ticks(ax.yaxis, least, losses.max())
    style.number_axis(ax.yaxis, f"Loss ({name}{', log scale' * bool(logged)})")
    _step_axis(ax, run)
    style.dress(ax, f"Learning {fit.target}", _how(trial))
    ends = f"{figure(run.initial_loss, 4)} to {figure(run.final_loss, 4)}"
    style.legend(ax, [(line, f"Descent: {ends}"), (floor, f"Exact fit: {figure(least, 4)}")])


def _lines(scene: Scene, name: str, trial: paths.Trial, ax: Axes) -> Rewind:
    run, grid = trial.run, fitted.line_grid(scene, name)

    def heights(position: int) -> Array:
        moved = with_coefficients(scene.fit, run.coefficients[position])
        return Surface(moved).estimates({name: grid})

    fitted.draw_rows(ax, scene, name)
    (first,) = ax.plot(grid, heights(0), "--", color=style.GREY, linewidth=1.5)
    (last,) = ax.plot(grid, heights(-1), color=style.VERMILION, linewidth=2, zorder=4)
    fitted.name_axes(ax, scene, name)
    style.dress(ax, "The line, from start to finish", _how(trial))
    style.legend(ax, [(first, "Start"), (last, f"After {counted(run.iterations, 'step')}")])

    def rewind(position: int) -> None:
        last.set_ydata(heights(position))
        if (key := ax.get_legend()) is not None:
            key.get_texts()[1].set_text(f"After {counted(int(run.steps[position]), 'step')}")

    return rewind


def _trace(ax: Axes, run: Descent, x: Array, y: Array) -> tuple[Any, Rewind]:
    """A path with a dot at its end, and how to wind it back."""
    drawn, marker = _drawn(run)
    look: dict[str, Any] = {"color": style.VERMILION, "zorder": 3}
    (path,) = ax.plot(x[drawn], y[drawn], marker=marker, ms=3, linewidth=1.6, **look)
    (end,) = ax.plot(x[-1:], y[-1:], "o", ms=6, **look)

    def rewind(position: int) -> None:
        so_far = np.append(drawn[drawn < position], position)
        path.set_data(x[so_far], y[so_far])
        end.set_data(x[[position]], y[[position]])

    return path, rewind


def _contours(fit: Result, run: Descent, ax: Axes) -> Rewind:
    x, y = run.coefficients.T
    path, rewind = _trace(ax, run, x, y)
    (start,) = ax.plot(x[:1], y[:1], "s", color=style.GREY, zorder=4)
    (best,) = ax.plot(*run.optimum, "+", color=style.INK, ms=13, mew=1.6, zorder=5)
    ax.margins(0.3)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    for ring in paths.loss_contours(fit, run):
        ax.plot(*ring, color=style.SKY, linewidth=0.9, zorder=1)
    for axis, name in zip((ax.xaxis, ax.yaxis), fit.coding.names, strict=True):
        style.number_axis(axis, name if name == "Intercept" else f"Coefficient of {name}")
    style.dress(ax, "The path over the loss", "The loss is the same all along a blue contour")
    style.legend(ax, [(start, "Start"), (path, "Path"), (best, "Exact fit")])
    return rewind


def _coefficient(name: str, index: int, run: Descent, remark: str, ax: Axes) -> Rewind:
    path, rewind = _trace(ax, run, run.steps, run.coefficients[:, index])
    exact = ax.axhline(run.optimum[index], color=style.INK, linestyle="--", linewidth=1)
    _step_axis(ax, run)
    style.number_axis(ax.yaxis, "Coefficient")
    style.dress(ax, name, remark)
    ends = figure(run.coefficients[-1, index], 4), figure(run.optimum[index], 4)
    style.legend(ax, [(path, f"Descent: {ends[0]}"), (exact, f"Exact: {ends[1]}")])
    return rewind


def _compare(scene: Scene, ax: Axes) -> None:
    points, name = scene.points, None if scene.shown.withheld_terms else _only_number(scene.fit)
    response, key = scene.fit.design.response, []
    for index, (solver, fit) in enumerate(paths.solver_lines(scene.fit, scene.dataset).items()):
        surface, label = Surface(fit), f"{solver}: RMSE {figure(fit.rmse)}"
        if name is None:
            estimates = np.broadcast_to(surface.estimates(points.cases), len(points))
            artist = style.scatter(ax, estimates, points.actual, **_MARKS[index])
        else:
            grid = fitted.line_grid(scene, name)
            (artist,) = ax.plot(grid, surface.estimates({name: grid}), **_LINES[index])
        if scene.case is not None:
            estimate = surface.estimates(scene.shown.values_of(scene.case))[0]
            label += f", estimate {response.show(float(estimate))}"
        key.append((artist, label))
    key += fitted.case_along(ax, scene, name)
    if name is None:
        diagonal, remark = fitted.estimate_axes(ax, scene)
        key += diagonal
    else:
        fitted.draw_rows(ax, scene, name)
        remark = fitted.name_axes(ax, scene, name)
    subtitle = joined("Solvers that agree lie on top of each other", scene.rows, remark)
    style.dress(ax, f"{response.name} by each solver", subtitle)
    style.legend(ax, key)
