"""A fit as a Matplotlib figure. Each kind is a list of panels, drawn from one `Scene`."""

from __future__ import annotations

from typing import Any

from matplotlib.figure import Figure

from leastwise.analysis.paths import milestones
from leastwise.errors import LeastwiseError
from leastwise.output import StrPath, atomic, refuse_to_overwrite
from leastwise.views.figures import canvas, diagnostics, fitted, solvers
from leastwise.views.figures.path import path as lasso_path
from leastwise.views.figures.quantiles import quantiles
from leastwise.views.figures.scene import Scene
from leastwise.views.figures.tables import save_tables, table_figure
from leastwise.wording import listing

__all__ = ["KINDS", "plot", "save_tables", "table_figure"]

_PANELS = {
    "data": fitted.data,
    "fit": fitted.fit,
    "plane": fitted.plane,
    "effects": fitted.effects,
    "coefficients": diagnostics.coefficients,
    "diagnostics": diagnostics.diagnostics,
    "path": lasso_path,
    "quantiles": quantiles,
    "learning": solvers.learning,
    "descent": solvers.descent,
    "compare": solvers.compare,
}
KINDS = tuple(_PANELS)
#: Those that draw a run of descent.
OF_DESCENT = ("learning", "descent")


def plot(scene: Scene, kind: str, ax: Any = None, path: StrPath | None = None) -> Figure:
    if kind not in KINDS:
        raise LeastwiseError(f"There is no figure called {kind!r}. There are {listing(KINDS, 20)}.")
    inputs, form = scene.dataset.table.inputs, None
    if path is not None:
        refuse_to_overwrite(path, inputs)
        form = canvas.format_of(path, canvas.STILLS + (".gif",) * (kind == "descent"))
    if not (panels := _PANELS[kind](scene)):
        raise LeastwiseError(f"There is nothing to draw. {scene.shown.notice}")
    axes = canvas.new_axes(panels) if ax is None else canvas.given_axes(panels, ax, kind)
    rewinds = [panel.draw(each) for panel, each in zip(panels, axes, strict=True)]
    figure = axes[0].get_figure(root=True)
    assert figure is not None
    if path is not None and form == "gif":
        positions = milestones(scene.trial.run, 30 if len(panels) <= 4 else 12).tolist()
        with atomic(path, inputs) as scratch:
            scratch.write_bytes(canvas.animated(figure, list(filter(None, rewinds)), positions))
    elif path is not None:
        canvas.save(figure, path, inputs)
    return figure
