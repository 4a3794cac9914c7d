"""A result's sections as plain text, notebook HTML or Markdown. Users' text stays text in each."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from textwrap import TextWrapper
from typing import Self
from unicodedata import combining, east_asian_width

from leastwise.wording import printable

Cells = list[list[str]]

_NO_BREAK = "\ue000"
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|$&~#]")


@dataclass(frozen=True)
class Section:
    """Shown in this order. `cells` start with the header; `text_columns` are set to the left."""

    title: str = ""
    lines: Sequence[str] = ()
    cells: Sequence[Sequence[str]] = ()
    remarks: Sequence[str] = ()
    text_columns: Sequence[int] = (0,)


class Displayed(ABC):
    """A result that prints well in a terminal and in a notebook."""

    @abstractmethod
    def sections(self) -> list[Section]: ...

    @classmethod
    def showing(cls, result: object) -> Self:
        """For a subclass that is also one of the result's own dataclass."""
        return cls(**vars(result))

    def __repr__(self) -> str:
        return as_text(self.sections())

    def _repr_html_(self) -> str:
        return as_html(self.sections())

    def __dir__(self) -> list[str]:
        """What users call, for completion."""
        return [name for name in super().__dir__() if name not in ("showing", "sections")]

    def to_markdown(self) -> str:
        return as_markdown(self.sections())


def unbroken(text: str) -> str:
    """Text that wrapping keeps on one line."""
    return text.replace(" ", _NO_BREAK)


def _plain(text: str) -> str:
    return printable(text.replace(_NO_BREAK, " "))


def text_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def _padded(section: Section, convert: Callable[[str], str]) -> Cells:
    rows = [[convert(cell) for cell in row] for row in section.cells]
    for index, column in enumerate(zip(*rows, strict=True)):
        width = max(map(text_width, column))
        for row in rows:
            gap = " " * (width - text_width(row[index]))
            row[index] = row[index] + gap if index in section.text_columns else gap + row[index]
    return rows


def as_text(sections: Sequence[Section], width: int = 100, bold: Callable[[str], str] = str) -> str:
    def wrapped(text: str, first: str = "", rest: str = "") -> str:
        wrapper = TextWrapper(width, first, rest, break_long_words=False, break_on_hyphens=False)
        return wrapper.fill(printable(text)).replace(_NO_BREAK, " ")

    blocks = []
    for section in sections:
        table = "\n".join("  ".join(row).rstrip() for row in _padded(section, _plain))
        lines = "\n".join(map(wrapped, section.lines))
        remarks = "\n".join(wrapped(remark, "- ", "  ") for remark in section.remarks)
        body = "\n\n".join(filter(None, [lines, table, remarks]))
        title = bold(wrapped(section.title, rest="    ")) if section.title else ""
        blocks.append("\n".join(filter(None, [title, body])))
    return "\n\n".join(filter(None, blocks))


def as_html(sections: Sequence[Section]) -> str:
    def tagged(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(_plain(text))}</{tag}>" for text in texts)

    html = ""
    for section in sections:
        html += f"<p>{tagged('b', [section.title])}</p>" if section.title else ""
        html += tagged("p", section.lines)
        rows = [tagged("td" if index else "th", row) for index, row in enumerate(section.cells)]
        html += f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>" if rows else ""
        html += f"<ul>{tagged('li', section.remarks)}</ul>" if section.remarks else ""
    # Notebooks typeset $...$ even in HTML, unless it has these classes.
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def as_markdown(sections: Sequence[Section]) -> str:
    def safe(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", _plain(text))

    blocks = []
    for section in sections:
        rows = _padded(section, safe)
        if rows:
            rules = ["-" * max(text_width(cell) - 1, 1) for cell in rows[0]]
            left = section.text_columns
            rows.insert(1, [f":{r}" if i in left else f"{r}:" for i, r in enumerate(rules)])
        blocks += [f"**{safe(section.title)}**" if section.title else "", *map(safe, section.lines)]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
        blocks.append("\n".join(f"- {safe(remark)}" for remark in section.remarks))
    return "\n\n".join(filter(None, blocks))
