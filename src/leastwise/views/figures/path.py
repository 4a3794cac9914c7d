"""What the lasso keeps as its penalty falls, and how the penalty was chosen: `path`."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from leastwise.core.centred import Centred
from leastwise.estimators.lasso import Path, as_lasso
from leastwise.model.result import Result
from leastwise.views.figures import style
from leastwise.views.figures.scene import Panel, Scene, joined
from leastwise.wording import counted

_COLOURS = (style.BLUE, style.ORANGE, style.GREEN, style.VERMILION, style.SKY, "#CC79A7")
_ROOM_FOR_KEY = 15


def path(scene: Scene) -> list[Panel]:
    lasso = as_lasso(scene.original.estimator)
    found, used = lasso.path(scene.original), lasso.penalty
    curves = partial(_coefficients, scene.original, found, used, scene.shown.withheld_terms)
    return [
        Panel(curves, "Coefficients by penalty", names=_ROOM_FOR_KEY),
        Panel(partial(_errors, scene.original, found, used), "Error by penalty"),
    ]


def _penalty_axis(ax: Axes, found: Path, used: float) -> tuple[Any, str]:
    """Penalties fall to the right, so that the model grows as one reads."""
    ax.set_xscale("log")
    ax.set_xlim(found.penalties[0] * 1.1, found.penalties[-1] / 1.1)
    style.number_axis(ax.xaxis, "Penalty (larger keeps fewer terms)")
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    kept = int(found.kept[np.argmin(np.abs(found.penalties - used))])
    mark = ax.axvline(used, color=style.INK, linewidth=1.2, linestyle=(0, (4, 2)))
    return mark, f"{used:.3g} keeps {counted(kept, 'term')}"


def _coefficients(fit: Result, found: Path, used: float, withheld: set[str], ax: Axes) -> None:
    skipped = int(fit.design.intercept)
    effects = found.coefficients[:, skipped:] * Centred.of(fit.gram).deviations[:-1]
    effects[:, [name in withheld for name in found.terms[skipped:]]] = 0
    order = np.argsort(-np.abs(effects).sum(axis=0), kind="stable")
    order = order[effects[:, order].any(axis=0)]
    named, others = order[: len(_COLOURS)], order[len(_COLOURS) :]
    ax.axhline(0, color=style.GREY, linewidth=1)
    entries = [
        (ax.plot(found.penalties, effects[:, at], color=colour, lw=2)[0], found.terms[skipped + at])
        for at, colour in zip(named, _COLOURS, strict=False)
    ]
    if len(others):
        rest = ax.plot(found.penalties, effects[:, others], color="#b8c0c9", lw=0.8, zorder=1.5)
        entries.append((rest[0], counted(len(others), "other term")))
    entries.append(_penalty_axis(ax, found, used))
    style.number_axis(ax.yaxis, f"Difference in {fit.target}")
    style.dress(ax, "Coefficients by penalty", "For one standard deviation of each term")
    style.legend(ax, entries)


def _errors(fit: Result, found: Path, used: float, ax: Axes) -> None:
    fitted = ax.plot(found.penalties, np.sqrt(found.mse), color=style.GREY, lw=1.5)[0]
    entries, remark = (
        [(fitted, "Fitted rows")],
        "On fitted rows a smaller penalty always looks better",
    )
    if found.held_out_mse is not None and found.held_out_std_error is not None:
        mse, error = found.held_out_mse, found.held_out_std_error
        low, high = np.sqrt(np.maximum(mse - error, 0)), np.sqrt(mse + error)
        ax.fill_between(found.penalties, low, high, color=style.BLUE, alpha=0.15, linewidth=0)
        held = ax.plot(found.penalties, np.sqrt(mse), color=style.BLUE, lw=2)[0]
        entries.insert(0, (held, "Held-out rows"))
        remark = joined(
            "The least held-out error chose the penalty", "The band is one standard error"
        )
    mark = _penalty_axis(ax, found, used)
    style.number_axis(ax.yaxis, f"RMSE of {fit.target}")
    style.dress(ax, "Error by penalty", remark)
    style.legend(ax, [*entries, mark])
