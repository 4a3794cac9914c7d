"""How far to trust the model: `coefficients` and `diagnostics`."""

from __future__ import annotations

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from leastwise.analysis.points import (
    cooks_contour,
    normal_quantiles,
    quartile_line,
    root_sizes,
    smooth,
)
from leastwise.core.dd import Array
from leastwise.errors import LeastwiseError
from leastwise.model.result import TermEstimate
from leastwise.views.figures import style
from leastwise.views.figures.scene import Panel, Scene, joined
from leastwise.views.summary import baseline_sentence, effect_cells
from leastwise.wording import figure

_MOST_TERMS = 25


def coefficients(scene: Scene) -> list[Panel]:
    """Each slope with its interval. The intercept is left out, as it would dwarf them."""
    slopes = scene.fit.term_estimates(scene.level)[scene.fit.design.intercept :]
    withheld = scene.shown.withheld_terms
    terms = [term for term in slopes if term.estimate is not None and term.name not in withheld]
    if scene.fit.estimator.selects:
        terms = [term for term in terms if term.estimate]
    if not terms:
        raise LeastwiseError('This model has no slopes to draw. Use the "fit" figure.')
    remark = ""
    if len(terms) > _MOST_TERMS:
        best = "clearest" if any(term.t for term in terms) else "largest"
        remark = f"The {_MOST_TERMS} {best} of {len(terms):,}"
        strongest = sorted(terms, key=lambda term: -abs(term.t or term.estimate or 0))
        names = {term.name for term in strongest[:_MOST_TERMS]}
        terms = [term for term in terms if term.name in names]
    return [
        Panel(
            partial(_coefficients, scene, terms, remark),
            "Coefficients",
            names=len(terms),
            squat=True,
        )
    ]


def _coefficients(scene: Scene, terms: list[TermEstimate], remark: str, ax: Axes) -> None:
    fit, rows = scene.fit, np.arange(len(terms))
    estimates, lower, upper = np.array([(t.estimate, t.lower, t.upper) for t in terms], float).T
    ax.axvline(0, color=style.GREY, linewidth=1)
    ax.hlines(rows, lower, upper, color=style.BLUE, linewidth=2)
    ax.plot(estimates, rows, "o", color=style.BLUE, mec="white", ms=7)
    effects = dict(zip(fit.coding.names, effect_cells(fit, fit.terms), strict=True))
    for row, term in enumerate(terms):
        percent = effects[term.name] and f" ({effects[term.name]})"
        shown = (figure(term.estimate, 3) + percent).replace("-", "−")
        ax.annotate(
            shown,
            xy=(1, row),
            xycoords=("axes fraction", "data"),
            xytext=(6, 0),
            textcoords="offset points",
            va="center",
            **style.literal(9),
        )
    style.level_axis(ax, "Term", [term.name for term in terms])
    unit = "" if fit.design.logged else fit.design.response.unit.replace("%", "")
    style.number_axis(ax.xaxis, f"Difference in {fit.target}" + (unit and f" ({unit})"))
    intervals = f"Bars are {scene.percent} intervals" if np.isfinite(lower).any() else ""
    baselines = baseline_sentence(scene.shown.baselines).removesuffix(".")
    subtitle = joined("For one unit of each term", intervals, remark, baselines)
    whose = fit.estimator.estimand and f"the {fit.estimator.estimand} of "
    style.dress(ax, f"Coefficients for {whose}{fit.target}", subtitle)


def has_residuals(scene: Scene) -> bool:
    return bool(scene.fit.rss) and scene.fit.stated_df != 0


def diagnostics(scene: Scene) -> list[Panel]:
    """Residuals, Q-Q, scale-location and, where the theory holds, leverage."""
    if not has_residuals(scene):
        raise LeastwiseError(
            'The fit passes through every row, so it has no errors to draw. Use the "fit" figure.'
        )
    if scene.fit.estimator.estimand:
        raise LeastwiseError(
            "These figures test a bell curve of even spread, which a quantile does not assume. "
            'Use the "quantiles" figure.'
        )
    influential = scene.inspection.influential
    panels = [
        Panel(
            partial(_residuals, scene),
            "Residuals against the estimates",
            "A residual is actual minus estimated. A bend in the trend means that the model "
            "misses a curve.",
        ),
        Panel(
            partial(_quantiles, scene),
            "Residuals against a bell curve (Q-Q)",
            "Ends that peel away from the line mean more very large errors than a bell curve has.",
        ),
        Panel(
            partial(_spread, scene),
            "Size of the residuals against the estimates (scale-location)",
            "A rising trend means that larger estimates are less exact than smaller ones.",
        ),
    ]
    if scene.fit.sigma and np.isfinite(influential["studentised"]).any():
        hint = (
            "Rows to the right have unusual predictors. One that is also far from zero pulls the "
            "whole fit towards itself. Dashes, if any, mark a Cook's distance of 1."
        )
        panels.append(Panel(partial(_leverage, scene), "Residuals against leverage", hint))
    return panels


def _against_estimates(scene: Scene, ax: Axes, values: Array) -> None:
    style.scatter(ax, scene.points.fitted, values)
    x, y = smooth(scene.points.fitted, values)
    ax.plot(x, y, color=style.VERMILION, linewidth=2, zorder=3)
    style.column_axis(ax.xaxis, scene.fit.design.response, "Estimated ")


def _if_well(scene: Scene, looks: str) -> str:
    return joined(f"If all is well: {looks}", scene.rows if scene.points.sampled else "")


def _residuals(scene: Scene, ax: Axes) -> None:
    design = scene.fit.design
    ax.axhline(0, color=style.GREY, linewidth=1)
    _against_estimates(scene, ax, scene.points.residual)
    unit = "days" if design.response.kind == "date" else design.response.unit
    unit = "log scale" if design.logged else unit
    style.number_axis(ax.yaxis, "Residual" + (unit and f" ({unit})"), 100 if unit == "%" else 1)
    style.dress(ax, "Residuals", _if_well(scene, "an even cloud with a level trend"))


def _quantiles(scene: Scene, ax: Axes) -> None:
    expected, seen = normal_quantiles(scene.points.scaled)
    style.scatter(ax, expected, seen)
    ax.plot(*quartile_line(expected, seen), color=style.VERMILION, linewidth=1.5, zorder=1)
    style.number_axis(ax.xaxis, "Expected under a bell curve")
    style.number_axis(ax.yaxis, "Scaled residual")
    style.dress(ax, "Normal Q-Q", _if_well(scene, "points along the line"))


def _spread(scene: Scene, ax: Axes) -> None:
    _against_estimates(scene, ax, root_sizes(scene.points.scaled))
    ax.set_ylim(bottom=0)
    style.number_axis(ax.yaxis, "√|scaled residual|")
    style.dress(ax, "Scale-location", _if_well(scene, "a level trend line"))


def _leverage(scene: Scene, ax: Axes) -> None:
    fit, points = scene.fit, scene.points
    ax.axhline(0, color=style.GREY, linewidth=1)
    style.scatter(ax, points.leverage, points.scaled)
    if points.sampled and not scene.shown.small:
        # A sample would miss the very rows that this panel is for.
        top = scene.inspection.influential
        style.scatter(ax, top["leverage"], top["studentised"], s=12)
    ax.set(xlim=(0, ax.get_xlim()[1]), ylim=ax.get_ylim())
    leverage = np.linspace(0, min(ax.get_xlim()[1], 1), 200)[1:]
    limit = cooks_contour(leverage, fit.parameters, fit.df_residual)
    looks = "no point far from zero"
    if (limit < np.abs(ax.get_ylim()).max()).any():
        ax.plot(leverage, limit, "--", leverage, -limit, "--", color=style.VERMILION, linewidth=1.2)
        looks = "none far from zero or past the dashes"
    style.number_axis(ax.xaxis, "Leverage")
    style.number_axis(ax.yaxis, "Scaled residual")
    style.dress(ax, "Leverage", _if_well(scene, looks))
