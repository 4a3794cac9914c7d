"""One look for every figure, set on the artists themselves so that no global setting changes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import dates, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis, YAxis
from matplotlib.transforms import offset_copy

from leastwise.core.dd import Array
from leastwise.tables import Column
from leastwise.views.display import text_width
from leastwise.views.figures.labels import distinct, wrapped

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9"
INK, GREY, FAINT = "#1f2933", "#616e7c", "#e4e7eb"

_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Hiragino Sans",
    "PingFang SC",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Nirmala UI",
    "Arial Unicode MS",
    "WenQuanYi Zen Hei",
)
_MOST_VECTOR_POINTS = 600


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]


def literal(size: float = 10, color: str = INK) -> dict[str, Any]:
    """Text properties under which `$a_b$` is drawn as typed."""
    return {"parse_math": False, "usetex": False, "family": _fonts(), "size": size, "color": color}


def dress(ax: Axes, title: str, subtitle: str = "") -> None:
    """The frame, the grid and the heading."""
    if ax.name != "3d":
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(GREY)
        ax.grid(color=FAINT, linewidth=0.7)
        ax.set_axisbelow(True)
    ax.tick_params(colors=GREY, labelcolor=INK, labelsize=9)
    width = _characters_across(ax)
    subtitle = wrapped(subtitle, int(1.45 * width), 3)
    pad = 8 + 11 * len(subtitle.splitlines())
    ax.set_title(wrapped(title, width), loc="left", pad=pad, weight="bold", **literal(11))
    if subtitle:
        ax.annotate(
            subtitle,
            xy=(0, 1),
            xycoords="axes fraction",
            xytext=(0, 6),
            textcoords="offset points",
            va="bottom",
            **literal(8.5, GREY),
        )


def _characters_across(ax: Axes) -> int:
    """How many letters of a heading fit above the axes, beside their tick labels."""
    spec, figure = ax.get_subplotspec(), ax.get_figure(root=True)
    assert figure is not None
    share = ax.get_position().width / 0.775 if spec else ax.get_position().width
    longest = max(map(text_width, "\n".join(_level_labels(ax)).split("\n")))
    return max(18, int((share * figure.get_figwidth() - max(0.95, 0.5 + 0.08 * longest)) * 9.6))


def _level_labels(ax: Axes) -> list[str]:
    named = isinstance(ax.yaxis.get_major_locator(), ticker.FixedLocator)
    return [label.get_text() for label in ax.get_yticklabels()] if named else []


class _Numbers(ticker.Formatter):
    """Ticks written out in full, with thousands separators and no offset to add in one's head."""

    def __init__(self, factor: float = 1.0, grouped: bool = True) -> None:
        self.factor, self.comma, self.places = factor, "," * grouped, np.empty(0)

    def set_locs(self, locs: Any) -> None:
        self.places = np.asarray(locs, float) * self.factor

    def __call__(self, x: float, pos: int | None = None) -> str:
        value, places = x * self.factor, self.places
        step = np.abs(np.diff(places)).min() if len(places) > 1 else abs(value) or 1
        largest = np.abs(places).max(initial=abs(value))
        if self.axis is not None and self.axis.get_scale() != "linear":  # type: ignore[union-attr]
            return f"{value:,.0f}" if 1000 <= value < 1e10 else f"{value:.4g}"
        if abs(value) < 1e-6 * step:
            return "0"
        if largest >= 1e10 or largest < 1e-4:
            digits = np.clip(2 + np.log10(largest / (step or largest)), 3, 15)
            text = f"{value:.{int(digits)}g}"
        else:
            exact = (d for d in range(15) if np.abs(places.round(d) - places).sum() < 1e-3 * step)
            text = f"{value:{self.comma}.{next(exact, 6)}f}"
        return text.replace("-", "−")


def label(axis: Axis, text: str) -> None:
    axis.set_label_text(wrapped(text, 38), **literal())


def number_axis(axis: Axis, text: str, factor: float = 1.0, grouped: bool = True) -> None:
    label(axis, text)
    if axis.get_scale() == "linear":
        wide = np.abs(axis.get_view_interval()).max() >= 1e6
        bins = 7 if isinstance(axis, YAxis) else 4 if wide else 5
        axis.set_major_locator(ticker.MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(_Numbers(factor, grouped))


def column_axis(axis: Axis, column: Column, prefix: str = "") -> None:
    """An axis named after a column, in its unit. Call it once the data is drawn."""
    text = prefix + column.name + (f" ({column.unit})" if column.unit else "")
    low, high = axis.get_data_interval()
    if column.kind == "date" and -7e5 < low <= high < 2e6:
        label(axis, text)
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        years = not column.unit and 1800 <= low <= high < 2200
        number_axis(axis, text, 100 if column.unit == "%" else 1, grouped=not years)


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """On a log axis, few enough round numbers to read, however narrow the range."""
    axis.set_minor_locator(ticker.NullLocator())
    if high < 4 * low:
        axis.set_major_locator(ticker.MaxNLocator(4))
    else:
        subs = (1.0, 2.0, 5.0) if high < 60 * low else (1.0,)
        axis.set_major_locator(ticker.LogLocator(subs=subs, numticks=7))


def level_axis(ax: Axes, name: str, labels: Sequence[str]) -> None:
    """Names down the side, where long ones can be read, the first at the top."""
    shown = distinct(labels, 24, 2 if len(labels) <= 8 else 1)
    ax.set_yticks(range(len(labels)), shown, **literal(9))
    ax.set_ylim(len(labels) - 0.4, -0.6)
    label(ax.yaxis, name * (text_width(name) <= 24))  # A long one is left to the title.


def scatter(ax: Axes, *coordinates: Array, **options: Any) -> Any:
    """Points, smaller and fainter the more there are."""
    count = len(coordinates[0])
    size, alpha = (26, 0.8) if count <= 100 else (15, 0.55) if count <= 1000 else (6, 0.3)
    defaults = {
        "s": size * options.pop("scale", 1),
        "alpha": alpha,
        "color": BLUE,
        "linewidths": 0,
        "zorder": 2,
    }
    many = count > _MOST_VECTOR_POINTS and ax.name != "3d"
    return ax.scatter(*coordinates, rasterized=many, **(defaults | options))


def legend(ax: Axes, entries: Sequence[tuple[Any, str]]) -> None:
    """A key under the axes, where it can hide no point."""
    if not entries:
        return
    texts = [wrapped(text, 50) for _, text in entries]
    across = int(1.5 * _characters_across(ax)) // (max(map(text_width, texts)) + 5)
    drop = 22 if ax.name == "3d" else 24 + 12 * len(ax.get_xlabel().splitlines())
    below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-drop, units="points")
    # Matplotlib would skip a label that starts with an underscore, so they are put in afterwards.
    key = ax.legend(
        handles=[handle for handle, _ in entries],
        labels=["-"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=below,
        ncols=min(max(across, 1), 3),
        frameon=False,
        fontsize=8.5,
        borderaxespad=0,
        borderpad=0.2,
        columnspacing=1.2,
    )
    for artist, text in zip(key.get_texts(), texts, strict=True):
        artist.set(text=text, **literal(8.5))
