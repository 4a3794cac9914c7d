"""A model's charts for the pages: along one predictor, against its estimates, and its misses."""

from __future__ import annotations

import numpy as np

from leastwise.analysis.cases import Band, Surface, sweep
from leastwise.analysis.disclosure import Disclosure
from leastwise.analysis.points import Points, smooth
from leastwise.core.dd import Array
from leastwise.inference.entered import Case
from leastwise.views.answer import level_in_words
from leastwise.views.charts import Chart, name_axis, number_axis

_MOST_LEVELS = 12


def along(
    shown: Disclosure, surface: Surface, name: str, points: Points | None, case: Case | None = None
) -> Chart:
    """The estimate and its range along a predictor. The others are the case's, or typical."""
    fit = shown.fit
    held = shown.commonest if case is None else shown.values_of(case)
    is_category = name in shown.levels
    grid = _levels(shown, name, held) if is_category else sweep(fit, name, 80, held[name])
    cases = held | {name: grid}
    band = Band(*np.where(shown.allows(cases), [*vars(surface.band(cases)).values()], np.nan))
    response = fit.design.response
    heights = [band.estimate, band.lower, band.upper, *([points.actual] if points else [])]
    target = number_axis(response.name, *heights, like=response, logged=fit.design.logged)
    title, about = f"{response.name} by {name}", f"The estimated {response.name} along {name}"
    if is_category:
        names = [level_in_words(fit, name, shown.label(name, at)) for at in grid]
        chart = Chart(title, about, target, name_axis(name, names))
        _by_level(chart, grid, band, points, name)
    else:
        chart = Chart(title, about, number_axis(name, grid, like=fit.design.column[name]), target)
        chart.band("range", grid, band.lower, band.upper)
        if points:
            chart.rows(points.cases[name], points.actual)
        chart.line("estimate", grid, band.estimate)
    chart.key["estimate" + " point" * is_category] = "Estimate"
    if (band.upper > band.lower).any():
        chart.key["range"] = f"{100 * surface.level:g}% range for one case"
    if case is not None:
        _mark(chart, case, np.searchsorted(grid, held[name]) if is_category else held[name])
    return chart


def _levels(shown: Disclosure, name: str, held: dict[str, float]) -> Array:
    """The largest, and the one that is held, in their own order."""
    levels = shown.fit.coding.levels[name]
    ranked = sorted(shown.levels[name], key=lambda at: (at != held[name], -levels[at].rows))
    return np.sort(ranked[:_MOST_LEVELS])


def _by_level(chart: Chart, grid: Array, band: Band, points: Points | None, name: str) -> None:
    places = np.arange(len(grid))
    chart.bars("range-bar", band.lower, band.upper, places)
    if points:
        levels, actual = points.cases[name], points.actual
        drawn = np.isin(levels, grid)
        chart.rows(actual[drawn], np.searchsorted(grid, levels[drawn]))
    chart.dots("estimate point", band.estimate, places)


def _mark(chart: Chart, case: Case, at: object) -> None:
    def place(heights: object) -> tuple[object, object]:
        return (heights, at) if chart.y.named else (at, heights)

    if case.lower is not None and case.upper is not None:
        chart.line("case", *place([case.lower, case.upper]))
    for look in ("halo", "case point"):
        chart.dots(look, *place(case.estimate))
    chart.key["case point"] = "Your case"


def against_estimates(shown: Disclosure, points: Points) -> Chart:
    design = shown.fit.design
    response = design.response
    x, y = (
        number_axis(
            f"{side} {response.name}", points.fitted, *more, like=response, logged=design.logged
        )
        for side, more in (("Estimated", []), ("Actual", [points.actual]))
    )
    about = f"Each row's actual {response.name} against its estimate"
    chart = Chart("Actual against estimated", about, x, y)
    chart.rows(points.fitted, points.actual)
    ends = np.linspace(np.nanmin(points.fitted), np.nanmax(points.fitted), 40)
    chart.line("estimate", ends, ends)
    chart.key["estimate"] = "A perfect estimate"
    return chart


def misses(shown: Disclosure, points: Points) -> Chart:
    design = shown.fit.design
    response = design.response
    x = number_axis(
        f"Estimated {response.name}", points.fitted, like=response, logged=design.logged
    )
    y = number_axis("Miss, in standard deviations", points.scaled, [-2, 2])
    about = "Each row's miss against its estimate. A good model leaves a level, even cloud"
    chart = Chart("What the model misses", about, x, y)
    chart.line("guide", [np.nanmin(points.fitted), np.nanmax(points.fitted)], 0)
    chart.rows(points.fitted, points.scaled)
    chart.line("estimate", *smooth(points.fitted, points.scaled))
    chart.key["estimate"] = "Their trend, which should be flat"
    return chart
