"""How the low, middle and high values of the target differ in what they go with: `quantiles`."""

from __future__ import annotations

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from leastwise.analysis.cases import Surface, numeric_predictors
from leastwise.analysis.quantiles import at_quantiles, by_least_squares
from leastwise.engines.dataset import need_second_pass
from leastwise.errors import LeastwiseError
from leastwise.model.result import Result
from leastwise.passes.passes import Passes
from leastwise.views.figures import fitted, style
from leastwise.views.figures.scene import MOST_PANELS, Panel, Scene, first_of, joined

_LINES = (0.1, 0.25, 0.5, 0.75, 0.9)
_DECILES = tuple(tenth / 10 for tenth in range(1, 10))
_COLOURS = (style.GREEN, style.SKY, style.VERMILION, style.ORANGE, "#CC79A7", style.INK)
_AVERAGE = {"color": style.GREY, "linewidth": 1.5, "linestyle": (0, (4, 2))}


def quantiles(scene: Scene) -> list[Panel]:
    """A line for each through the rows, if there is one predictor; else each slope by quantile."""
    need_second_pass(scene.dataset, "Drawing quantiles")
    fit, passes, withheld = scene.fit, Passes(scene.dataset), scene.shown.withheld_terms
    average, numbers = by_least_squares(fit), numeric_predictors(fit)
    if len(numbers) == len(fit.design.predictors) == 1 and not withheld:
        fits = passes.ask(at_quantiles(fit, _LINES, errors=False))
        about = f"Quantiles of {fit.design.response.name} by {numbers[0]}"
        return [Panel(partial(_lines, scene, numbers[0], fits, average, about), about)]
    slopes = [name for name, value in average.coefficients.items() if value is not None]
    if not (slopes := [name for name in slopes[fit.design.intercept :] if name not in withheld]):
        raise LeastwiseError('This model has no slopes to draw. Use the "fit" figure.')
    fits = passes.ask(at_quantiles(fit, _DECILES, errors=True))
    remark = first_of(len(slopes), "terms")
    return [
        Panel(partial(_slope, scene, name, fits, average, remark), f"{name} by quantile")
        for name in slopes[:MOST_PANELS]
    ]


def _average_name(fit: Result) -> str:
    return "Average of the log" if fit.design.logged else "Average"


def _lines(
    scene: Scene, name: str, fits: dict[float, Result], average: Result, title: str, ax: Axes
) -> None:
    fitted.draw_rows(ax, scene, name).set_color(style.GREY)
    grid = fitted.line_grid(scene, name)
    key: fitted.Key = []
    for fit, colour in zip(fits.values(), _COLOURS, strict=False):
        (line,) = ax.plot(grid, Surface(fit).estimates({name: grid}), color=colour, lw=2, zorder=4)
        key.insert(0, (line, fit.estimator.estimand.capitalize()))
    (line,) = ax.plot(grid, Surface(average).estimates({name: grid}), zorder=5, **_AVERAGE)  # type: ignore[arg-type]
    fitted.name_axes(ax, scene, name)
    style.dress(ax, title, joined(scene.rows, "Lines that fan out mean a growing spread"))
    style.legend(ax, [*key, (line, _average_name(average))])


def _slope(
    scene: Scene, name: str, fits: dict[float, Result], average: Result, remark: str, ax: Axes
) -> None:
    at = average.coding.names.index(name)
    terms = [fit.term_estimates(scene.level)[at] for fit in fits.values()]
    estimates, lower, upper = np.array([(t.estimate, t.lower, t.upper) for t in terms], float).T
    shares = np.array(list(fits))
    band = ax.fill_between(shares, lower, upper, color=style.BLUE, alpha=0.15, linewidth=0)
    (line,) = ax.plot(shares, estimates, "o-", color=style.BLUE, mec="white", lw=2)
    flat = ax.axhline(average.coefficients[name] or 0.0, **_AVERAGE)  # type: ignore[arg-type]
    ax.set_xlim(0, 1)
    style.number_axis(ax.xaxis, f"Percentile of {average.design.response.name}", 100)
    style.number_axis(ax.yaxis, f"Difference in {average.target}")
    style.dress(ax, name, joined("For one unit, the other terms held equal", remark))
    key = [(line, "Estimate"), (band, f"{scene.percent} interval"), (flat, _average_name(average))]
    style.legend(ax, key)
