"""The rows and the model through them: `data`, `fit`, `plane` and `effects`."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from leastwise.analysis.cases import Band, in_units, numeric_predictors, sweep
from leastwise.analysis.effects import varied
from leastwise.core.dd import Array
from leastwise.errors import LeastwiseError
from leastwise.views import summary
from leastwise.views.display import text_width
from leastwise.views.figures import style
from leastwise.views.figures.scene import MOST_PANELS, Panel, Scene, first_of, joined
from leastwise.views.findings import held

Key = list[tuple[Any, str]]

# Its multiples fill an interval evenly, with no random numbers to echo those behind the data.
_GOLDEN = (5**0.5 - 1) / 2
_HELD_LETTERS = 60


def data(scene: Scene) -> list[Panel]:
    """The target against each predictor, with no model."""
    names, response = _predictors(scene), scene.fit.design.response.name

    def draw(name: str, ax: Axes) -> None:
        draw_rows(ax, scene, name)
        remark = name_axes(ax, scene, name)
        subtitle = joined(scene.rows, remark, first_of(len(names), "predictors"))
        style.dress(ax, f"{response} and {name}", subtitle)

    return [
        Panel(partial(draw, name), f"{response} against {name}", names=_height(scene, name))
        for name in names[:MOST_PANELS]
    ]


def fit(scene: Scene) -> list[Panel]:
    """Against the predictor if there is just one; otherwise actual against estimated."""
    design = scene.fit.design
    if len(design.predictors) != 1 or design.absorbed or not scene.shown.predictors:
        about = f"Actual against estimated {design.response.name}"
        hint = "Each point is a row. The nearer it lies to the line, the better its estimate."
        if estimand := scene.fit.estimator.estimand:
            hint = f"Each point is a row. One above the line exceeds the {estimand} of its like."
        return [Panel(partial(_against_estimates, scene), about, hint)]
    (name,) = design.predictors
    about = f"{design.response.name} against {name}, with the model's estimate"
    hint = "Each point is a row."
    if scene.fit.sigma or scene.fit.ranging.calibration:
        hint += f" About {scene.percent} of new cases should fall in the wide range"
        hint += "; the narrow one is the uncertainty of the estimate itself" * bool(scene.fit.sigma)
        hint += "."
    return [Panel(partial(_along_one, scene, name), about, hint, _height(scene, name))]


def effects(scene: Scene, most: int | None = None) -> list[Panel]:
    """The estimate along each predictor, strongest first, the others held at typical values.

    A caller that asks for only the `most` strongest says so itself.
    """
    _predictors(scene)
    names, response = scene.strongest, scene.fit.design.response.name
    drawn = names[: most or MOST_PANELS]
    count = "" if most else first_of(len(names), "predictors", "strongest")
    bands = {name: _band(scene, name)[1] for name in drawn}
    wild = [name for name, band in bands.items() if _is_wild(scene, band)]
    ends = [[b.estimate, b.mean_lower, b.mean_upper] for n, b in bands.items() if n not in wild]
    reach = np.hstack([np.empty((3, 0)), *ends])

    def draw(name: str, ax: Axes) -> None:
        key = _draw_model(ax, scene, name, wide=False)
        # All panels share the target's scale, or a slight effect would look as steep as any.
        is_category = name in scene.shown.levels
        spanned = np.column_stack([reach.ravel()] * 2)
        ax.update_datalim(spanned, updatex=is_category, updatey=not is_category)
        ax.autoscale_view()
        remark = name_axes(ax, scene, name)
        others = held(scene.shown, [other for other in names if other != name], 2)
        others = f"For {others}" if text_width(others) <= _HELD_LETTERS else "Others held typical"
        scale = "On its own scale" * (name in wild and len(drawn) > 1)
        subtitle = joined(remark, count, scale, others * (len(names) > 1))
        style.dress(ax, f"{response} by {name}", subtitle)
        style.legend(ax, key)

    return [
        Panel(partial(draw, name), f"Estimated {response} by {name}", names=_height(scene, name))
        for name in drawn
    ]


def _is_wild(scene: Scene, band: Band) -> bool:
    """Whether it strays so far beyond the target's values that it would flatten other panels."""
    fit = scene.fit
    low, high = in_units(fit, np.append(fit.moments.low[0, -1], fit.moments.high[0, -1]))
    strays = (band.estimate > 2 * high - low) | (band.estimate < 2 * low - high)
    return fit.design.offset is None and bool(strays.any())


def plane(scene: Scene) -> list[Panel]:
    """The first two numeric predictors in three dimensions."""
    names = [name for name in numeric_predictors(scene.fit) if name not in scene.shown.pinned]
    if len(names) < 2:
        raise LeastwiseError(
            f"The plane figure needs two numeric predictors, and this model has {len(names)}. "
            'Use the "fit" figure.'
        )
    about = f"{scene.fit.design.response.name} against {names[0]} and {names[1]}"
    return [Panel(partial(_plane, scene, names[0], names[1]), about, solid=True)]


def _predictors(scene: Scene) -> list[str]:
    if not scene.shown.predictors:
        raise LeastwiseError('This model has no predictors to draw. Use the "fit" figure.')
    return scene.shown.predictors


def _height(scene: Scene, name: str) -> int:
    return len(scene.levels(name)) if name in scene.shown.levels else 0


def draw_rows(ax: Axes, scene: Scene, name: str) -> Any:
    """The sampled rows against one predictor; a category's are spread out in strips."""
    values, actual = scene.points.cases[name], scene.points.actual
    if name not in scene.shown.levels:
        return style.scatter(ax, values, actual)
    levels = scene.levels(name)
    drawn = np.isin(values, levels)
    jitter = 0.56 * ((np.arange(drawn.sum()) * _GOLDEN) % 1 - 0.5)
    return style.scatter(ax, actual[drawn], np.searchsorted(levels, values[drawn]) + jitter)


def name_axes(ax: Axes, scene: Scene, name: str) -> str:
    """Label the target and one predictor. Returns a remark if levels were left off."""
    design = scene.fit.design
    if name not in scene.shown.levels:
        style.column_axis(ax.xaxis, design.column[name])
        style.column_axis(ax.yaxis, design.response)
        return ""
    style.column_axis(ax.xaxis, design.response)
    style.level_axis(ax, name, [scene.shown.label(name, index) for index in scene.levels(name)])
    return scene.levels_remark(name)


def line_grid(scene: Scene, name: str) -> Array:
    """Values of a numeric predictor along which to draw, as far as the predicted case."""
    return sweep(scene.fit, name, reaching=scene.case.numbers[name] if scene.case else None)


def _band(scene: Scene, name: str) -> tuple[Array, Band]:
    is_category = name in scene.shown.levels
    grid = np.array(scene.levels(name)) if is_category else line_grid(scene, name)
    cases = varied(scene.shown, name, grid)
    known = scene.shown.allows(cases) & (scene.surface.supported(cases) | (not is_category))
    return grid, Band(*np.where(known, [*vars(scene.surface.band(cases)).values()], np.nan))


def _draw_model(ax: Axes, scene: Scene, name: str, wide: bool) -> Key:
    """The estimate and its interval along one predictor; if `wide`, the range for one case too."""
    (grid, band), is_category = _band(scene, name), name in scene.shown.levels
    estimand = scene.fit.estimator.estimand
    middle = estimand or ("median" if scene.fit.design.logged else "average")
    ranges = [
        (band.mean_lower, band.mean_upper, 0.4, f"{scene.percent} interval of the {middle}"),
        (
            band.lower,
            band.upper,
            0.16,
            f"{scene.percent} range for one case ({scene.fit.ranges_kind})",
        ),
    ][: 1 + wide]
    ranges = [each for each in ranges if (each[1] > each[0]).any()]
    if is_category:
        grid = np.arange(len(grid))
        (line,) = ax.plot(band.estimate, grid, "D", color=style.VERMILION, mec="white", zorder=4)
    else:
        (line,) = ax.plot(grid, band.estimate, color=style.VERMILION, linewidth=2, zorder=4)
    key: Key = [(line, f"Estimated {estimand}" if estimand else "Estimate")]
    for lower, upper, alpha, label in ranges:
        look: dict[str, Any] = {"color": style.ORANGE, "alpha": alpha, "linewidth": 0, "zorder": 1}
        if is_category:
            ax.barh(grid, upper - lower, 0.7 if wide else 0.3, lower, **look)
            ax.use_sticky_edges = False
        else:
            ax.fill_between(grid, lower, upper, **look)
        key.append((Patch(**look), label))
    return key


def mark_case(ax: Axes, scene: Scene, *place: float) -> Key:
    """A star at the predicted case."""
    assert scene.case is not None
    (star,) = ax.plot(*([v] for v in place), "*", color=style.INK, mec="white", ms=16, zorder=6)
    return [(star, f"Your case: {scene.fit.design.response.show(scene.case.estimate)}")]


def case_along(ax: Axes, scene: Scene, name: str | None) -> Key:
    """The predicted case and its range, against a predictor or, with None, its own estimate."""
    if (case := scene.case) is None:
        return []
    ends = [np.nan if end is None else end for end in (case.lower, case.upper)]
    if name in scene.shown.levels:
        row = scene.levels(name).index(int(scene.shown.values_of(case)[name]))
        ax.plot(ends, [row, row], "|-", color=style.INK, linewidth=1.2, zorder=5)
        return mark_case(ax, scene, case.estimate, row)
    x = case.estimate if name is None else case.numbers[name]
    ax.plot([x, x], ends, "_-", color=style.INK, linewidth=1.2, zorder=5)
    return mark_case(ax, scene, x, case.estimate)


def _quality(scene: Scene) -> str:
    if estimand := scene.fit.estimator.estimand:
        return joined(scene.rows, f"Estimates are of the {estimand}")
    r_squared = scene.fit.r_squared
    name = "R²" if scene.fit.design.intercept else "Uncentred R²"
    name += " of the log:" * scene.fit.design.logged
    return joined(
        scene.rows, "" if r_squared is None else f"{name}\u00a0{summary.share(r_squared)}"
    )


def _along_one(scene: Scene, name: str, ax: Axes) -> None:
    draw_rows(ax, scene, name)
    key = _draw_model(ax, scene, name, wide=True) + case_along(ax, scene, name)
    remark = name_axes(ax, scene, name)
    equation = (
        ""
        if name in scene.shown.levels or scene.shown.withheld_terms
        else summary.equation(scene.fit, 4)
    )
    title = f"{scene.fit.design.response.name} by {name}"
    style.dress(ax, title, joined(equation, _quality(scene), remark))
    style.legend(ax, key)


def estimate_axes(ax: Axes, scene: Scene) -> tuple[Key, str]:
    """The diagonal and the labels for actual against estimated, and a remark on the scale."""
    response = scene.fit.design.response
    ends = np.array(ax.xaxis.get_data_interval())
    if ends[0] == ends[1]:
        ends = np.array(ax.yaxis.get_data_interval())
    (line,) = ax.plot(ends, ends, color=style.VERMILION, linewidth=1.5, zorder=3)
    if logged := scene.fit.design.logged and ends[0] > 0:
        ax.set(xscale="log", yscale="log")
    for axis, prefix in ((ax.xaxis, "Estimated "), (ax.yaxis, "Actual ")):
        style.column_axis(axis, response, prefix)
        if logged:
            style.log_ticks(axis, *axis.get_data_interval())
    return [(line, "Actual = estimated")], "Log scales" if logged else ""


def _against_estimates(scene: Scene, ax: Axes) -> None:
    style.scatter(ax, scene.points.fitted, scene.points.actual)
    case = case_along(ax, scene, None)
    key, remark = estimate_axes(ax, scene)
    title = f"{scene.fit.design.response.name}: actual and estimated"
    style.dress(ax, title, joined(_quality(scene), remark))
    style.legend(ax, key + case)


def _plane(scene: Scene, first: str, second: str, ax: Any) -> None:
    design, points, typical = scene.fit.design, scene.points, scene.shown.typical or {}
    others = [name for name in design.predictors if name not in (first, second)]
    x, y = np.meshgrid(sweep(scene.fit, first, 13), sweep(scene.fit, second, 13))
    grid = typical | {first: x.ravel(), second: y.ravel()}
    z = np.where(scene.shown.allows(grid), scene.surface.estimates(grid), np.nan).reshape(x.shape)
    ax.plot_surface(
        x, y, z, color=style.ORANGE, alpha=0.25, edgecolor=style.ORANGE, lw=0.4, shade=False
    )
    # With more predictors, each row keeps its residual but takes the typical values of the rest.
    along = {name: points.cases[name] for name in (first, second)}
    heights = scene.surface.estimates(typical | along, points.residual)
    dots = style.scatter(ax, *along.values(), heights, depthshade=False)
    key: Key = [(dots, "Rows"), (Patch(color=style.ORANGE, alpha=0.4), "Estimate")]
    if (case := scene.case) is not None:
        key += mark_case(ax, scene, case.numbers[first], case.numbers[second], case.estimate)
    columns = (design.column[first], design.column[second], design.response)
    for axis, column in zip((ax.xaxis, ax.yaxis, ax.zaxis), columns, strict=True):
        style.column_axis(axis, column)
        axis.set_pane_color((0.97, 0.975, 0.98))
        longest = len(f"{np.abs(axis.get_data_interval()).max():,.0f}")
        axis.labelpad = 2 + min(longest, 10) * (1.0 if axis is ax.xaxis else 2.6)
        axis.set_tick_params(pad=min(longest, 10) * (axis is not ax.xaxis))
    ax.computed_zorder = False  # Or the plane would tint every point.
    ax.view_init(elev=20, azim=-60)
    ax.set_box_aspect(None, zoom=0.97)
    remark = f"Adjusted to {held(scene.shown, others, 3)}" if others else ""
    title = f"{design.response.name} by {first} and {second}"
    style.dress(ax, title, joined(_quality(scene), remark))
    style.legend(ax, key)
