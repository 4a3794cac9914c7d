"""Figures and the report."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from leastwise.api.fit import Fit, result_of
from leastwise.errors import LeastwiseError
from leastwise.output import StrPath
from leastwise.spec.descent import GradientDescent
from leastwise.views import figures
from leastwise.views.figures.scene import Scene
from leastwise.views.report import write_report


def plot(
    fit: Fit,
    data: Any,
    kind: str = "fit",
    *,
    ax: Any = None,
    predict: Mapping[str, Any] | None = None,
    level: float = 0.95,
    path: StrPath | None = None,
    reveal: bool = False,
    solver: GradientDescent | None = None,
) -> Figure:
    """Draw one of `KINDS` for a fit and the data that it was fitted on.

    `ax` is axes to draw on: one for each panel, or a single one, which is divided. `predict` is a
    case to mark. With `path` the figure is also written, as PNG, SVG or PDF; a GIF animates
    `descent`. Unless `reveal`, groups of fewer than three rows are withheld.

    For `learning` and `descent`, `solver` is a run to draw in place of the fit's. It may diverge.
    """
    if not (solver is None or (isinstance(solver, GradientDescent) and kind in figures.OF_DESCENT)):
        raise LeastwiseError('solver takes a GradientDescent, for "learning" or "descent".')
    scene = Scene(result_of(fit), data, predict, level, reveal, solver=solver)
    return figures.plot(scene, kind, ax, path)


def report(
    fit: Fit,
    data: Any,
    path: StrPath,
    *,
    predict: Mapping[str, Any] | None = None,
    level: float = 0.95,
    reveal: bool = False,
) -> None:
    """Write a report that works offline. `data` is what was fitted, and is read once.

    `predict` is a case to lead with. Unless `reveal`, the report names no row, and withholds
    groups of fewer than three rows.
    """
    write_report(Scene(result_of(fit), data, predict, level, reveal), path, reveal)
