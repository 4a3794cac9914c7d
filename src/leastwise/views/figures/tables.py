"""Tables of text as a picture. A wide one is cut into strips, so that it stays legible."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from leastwise.output import Input, StrPath
from leastwise.views.display import Section, as_text
from leastwise.views.figures import canvas, style
from leastwise.views.figures.labels import wrapped
from leastwise.wording import counted

# Lengths are in points.
_SIZE, _LINE, _PAD, _MARGIN, _WIDEST = 10, 13, 8, 18, 860
_MOST_ROWS, _MOST_COLUMNS = 100, 100
_CELL_LETTERS = 44


@lru_cache(maxsize=4096)
def _width(text: str, bold: bool, size: float = _SIZE) -> float:
    font = FontProperties(
        family=style.literal()["family"], weight="bold" if bold else "normal", size=size
    )
    measure = text_to_path.get_text_width_height_descent
    return 1.03 * max((measure(line, font, False)[0] for line in text.splitlines()), default=0.0)


@dataclass
class _Sheet:
    """A figure that grows downwards. It is measured in points from its top left corner."""

    figure: Figure = field(default_factory=lambda: canvas.blank(1, 1, None))
    points: Affine2D = field(default_factory=Affine2D)
    y: float = 0.0
    right: float = 0.0

    def __post_init__(self) -> None:
        self.transform = self.points + self.figure.dpi_scale_trans

    def put(self, x: float, text: str, align: str, bold: bool, size: float, color: str) -> None:
        font = {"weight": "bold" if bold else "normal", **style.literal(size, color)}
        for index, line in enumerate(text.splitlines()):
            y = self.y + _LINE * index + size
            self.figure.text(x, y, line, transform=self.transform, ha=align, **font)

    def paragraph(self, text: str, size: float = _SIZE, color: str = style.INK) -> None:
        plain, bold = as_text([Section(lines=[text])], 10_000), size > _SIZE
        for line in textwrap.wrap(plain, int(1000 / size)):
            self.put(0, line, "left", bold, size, color)
            self.y += 1.5 * size
            self.right = max(self.right, _width(line, bold, size))

    def row(self, cells: list[str], widths: list[float], lefts: list[bool], index: int) -> None:
        height, x = _LINE * max(len(cell.splitlines()) or 1 for cell in cells) + 7, 0.0
        fill = style.BLUE if index == 0 else "white" if index % 2 else "#f0f4f8"
        stripe = Rectangle((0, self.y), sum(widths), height, color=fill, linewidth=0, zorder=0)
        stripe.set_transform(self.transform)
        self.figure.add_artist(stripe)
        self.y += 3.5
        for cell, width, left in zip(cells, widths, lefts, strict=True):
            at, align = (x + _PAD, "left") if left else (x + width - _PAD, "right")
            self.put(at, cell, align, not index, _SIZE, style.INK if index else "white")
            x += width
        self.y, self.right = self.y + height - 3.5, max(self.right, x)

    def table(self, section: Section) -> None:
        columns = min(len(section.cells[0]), _MOST_COLUMNS)
        rows = section.cells[: 1 + min(_MOST_ROWS, 3000 // max(columns, 1))]
        cells = [[wrapped(cell, _CELL_LETTERS, 4) for cell in row[:columns]] for row in rows]
        widths = [
            2 * _PAD + max(_width(cell, not index) for index, cell in enumerate(column))
            for column in zip(*cells, strict=True)
        ]
        for strip in _strips(widths):
            lefts = [at in section.text_columns for at in strip]
            for index, row in enumerate(cells):
                self.row([row[at] for at in strip], [widths[at] for at in strip], lefts, index)
            self.y += _PAD
        left_off = len(section.cells) - len(rows), len(section.cells[0]) - columns
        for count, noun in zip(left_off, ("more row", "more column"), strict=True):
            if count:
                self.paragraph(f"Not shown: {counted(count, noun)}.", 9, style.GREY)

    def finished(self) -> Figure:
        width, height = self.right + 2 * _MARGIN, self.y + _MARGIN
        self.figure.set_size_inches(width / 72, height / 72)
        self.points.scale(1, -1).translate(_MARGIN, height - _MARGIN).scale(1 / 72)
        return self.figure


def _strips(widths: list[float]) -> list[list[int]]:
    strips: list[list[int]] = []
    for index, width in enumerate(widths):
        if not strips or sum(widths[at] for at in strips[-1]) + width > _WIDEST:
            strips.append([])
        strips[-1].append(index)
    return strips


def sections_figure(sections: Sequence[Section]) -> Figure:
    sheet = _Sheet()
    with canvas.quiet_glyphs():
        for section in sections:
            sheet.paragraph(section.title, 12)
            for line in section.lines:
                sheet.paragraph(line)
            if section.cells:
                sheet.y += 3
                sheet.table(section)
            for remark in section.remarks:
                sheet.paragraph(remark, 9, style.GREY)
            sheet.y += _LINE
    return sheet.finished()


def table_figure(
    cells: Sequence[Sequence[str]], title: str = "", text_columns: Sequence[int] = (0,)
) -> Figure:
    """One table, header first. `text_columns` are set to the left."""
    return sections_figure([Section(title, cells=cells, text_columns=text_columns)])


def save_tables(sections: Sequence[Section], path: StrPath, inputs: Sequence[Input] = ()) -> None:
    """Write the sections as one PNG, SVG or PDF."""
    canvas.format_of(path)
    figure = sections_figure(sections)
    canvas.save(figure, path, inputs, dpi=min(150, 30_000 / figure.get_figheight()))
