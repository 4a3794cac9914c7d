"""Placing panels on a figure, and writing it, with no display and no pyplot."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from leastwise.errors import LeastwiseError
from leastwise.output import Input, StrPath, atomic
from leastwise.views.figures.scene import Panel, Rewind
from leastwise.wording import counted

STILLS = (".png", ".svg", ".pdf")
_DPI = 150
# Without a date, the same figure is the same file.
_METADATA: dict[str, Any] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}


class Picture(Figure):
    """A figure that shows in a notebook even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png", 100)


@contextmanager
def quiet_glyphs() -> Iterator[None]:
    """A script with no installed font is drawn as boxes; a warning for each letter adds nothing."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def blank(width: float, height: float, layout: Any = "constrained") -> Figure:
    figure = Picture((width, height), layout=layout, facecolor="white")
    FigureCanvasAgg(figure)
    return figure


def new_axes(panels: Sequence[Panel], size: tuple[float, float] | None = None) -> list[Axes]:
    """Axes for the panels on a new figure; `size` is one panel's, in inches."""
    rows, columns = _grid(len(panels))
    width, height = size or ((7.2, 5.2) if len(panels) == 1 else (5.0, 4.0))
    height = max(
        2.4 if panels[0].squat else height, 1.8 + 0.24 * max(panel.names for panel in panels)
    )
    figure = blank(columns * width, rows * height + 1.0 * panels[0].solid)
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.1)  # type: ignore[union-attr, call-arg]
    return [
        figure.add_subplot(rows, columns, index, projection="3d" if panel.solid else None)
        for index, panel in enumerate(panels, 1)
    ]


def _grid(count: int) -> tuple[int, int]:
    columns = count if count <= 3 else 2 if count == 4 else 3
    return ceil(count / columns), columns


def given_axes(panels: Sequence[Panel], given: Any, kind: str) -> list[Axes]:
    """The user's axes, one to a panel. A single one is divided, or made 3-D, in its own place."""
    axes = list(np.ravel(np.array(given, object)))
    if not axes or not all(isinstance(ax, Axes) for ax in axes):
        raise LeastwiseError("ax must be Matplotlib axes, or a sequence of them.")
    if len(axes) == 1 and len(panels) > 1:
        return _divided(axes[0], len(panels))
    if len(axes) < len(panels):
        raise LeastwiseError(
            f"The {kind} figure has {counted(len(panels), 'panel')} for this model, and ax has "
            f"{len(axes)}. Give that many axes, or a single one to divide."
        )
    if panels[0].solid and axes[0].name != "3d":
        return _divided(axes[0], 1, "3d")
    if any(ax.name == "3d" for ax in axes) and not panels[0].solid:
        raise LeastwiseError(f'The {kind} figure is flat. Give 2-D axes, or use "plane".')
    return axes[: len(panels)]


def _divided(ax: Any, count: int, projection: str | None = None) -> list[Axes]:
    figure, spec, (rows, columns) = ax.figure, ax.get_subplotspec(), _grid(count)
    if spec is None:
        box = ax.get_position()
        spec = figure.add_gridspec(left=box.x0, right=box.x1, bottom=box.y0, top=box.y1)[0]
    gaps = {} if figure.get_constrained_layout() else {"wspace": 0.4, "hspace": 0.7}
    grid = spec.subgridspec(rows, columns, **gaps)
    ax.remove()
    return [figure.add_subplot(grid[index], projection=projection) for index in range(count)]


def rendered(figure: Figure, form: str, dpi: float = _DPI, live_text: bool = False) -> bytes:
    """With `live_text` an SVG keeps its text as text, for the reader's own fonts to draw."""
    buffer = io.BytesIO()
    options: Any = {"svg.hashsalt": "leastwise", "svg.fonttype": "none" if live_text else "path"}
    with rc_context(options), quiet_glyphs():
        figure.savefig(buffer, format=form, dpi=dpi, metadata=_METADATA.get(form))
    return buffer.getvalue()


def format_of(path: StrPath, allowed: Sequence[str] = STILLS) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in allowed:
        moving = ' Only the "descent" figure can be a GIF.' if suffix == ".gif" else ""
        endings = f"{', '.join(allowed[:-1])} or {allowed[-1]}"
        raise LeastwiseError(f"Cannot write {path}: its name must end in {endings}.{moving}")
    return suffix[1:]


def save(figure: Figure, path: StrPath, inputs: Sequence[Input], dpi: float = _DPI) -> None:
    with atomic(path, inputs) as scratch:
        scratch.write_bytes(rendered(figure, format_of(path), dpi))


def animated(figure: Figure, rewinds: Sequence[Rewind], positions: Sequence[int]) -> bytes:
    """A GIF with a frame for each position, which rests on the last before it starts again."""
    from PIL import Image

    def frame() -> Image.Image:
        dpi = min(80, 1100 / figure.get_figwidth())
        return Image.open(io.BytesIO(rendered(figure, "png", dpi))).convert("RGB")

    engine, frames = figure.get_layout_engine(), []
    frame()  # Settles the layout.
    figure.set_layout_engine(None if engine is None else "none")  # Or the axes would jitter.
    for position in positions:
        for rewind in rewinds:
            rewind(position)
        frames.append(frame().quantize(255))
    figure.set_layout_engine(engine)
    pauses = [max(160, 2400 // len(frames))] * (len(frames) - 1) + [2000]
    buffer = io.BytesIO()
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=pauses, loop=0)
    return buffer.getvalue()
