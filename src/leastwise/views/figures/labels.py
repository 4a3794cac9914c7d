"""Users' names, cut to fit a figure without becoming each other."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence

from leastwise.views.bidi import marked
from leastwise.views.display import text_width
from leastwise.wording import printable

# Follows each wide letter while text is wrapped, so that it counts as two.
_FILLER = "\ue001"


def wrapped(text: str, width: int, lines: int = 2) -> str:
    """On a few lines of `width` Latin letters. A long text loses its middle."""
    text = "".join(c + _FILLER * (text_width(c) - 1) for c in printable(text))
    parts = [text] if len(text) <= width else textwrap.wrap(text, width, break_on_hyphens=False)
    if len(parts) > lines:
        parts[lines - 1 :] = [parts[lines - 1][: width // 2] + "…" + text[1 - width // 2 :]]
    return "\n".join(marked(part.replace(_FILLER, "")) for part in parts)


def distinct(names: Sequence[str], width: int, lines: int) -> list[str]:
    """Each name wrapped. Where two would look the same, the part in which they differ is kept."""
    shown = [wrapped(name, width, lines) for name in names]
    for label in (label for label, count in Counter(shown).items() if count > 1):
        alike = [at for at, each in enumerate(shown) if each == label]
        for at in alike:
            shared = max(_in_common(names[at], names[i]) for i in alike if i != at)
            shown[at] = wrapped(_around(names[at], shared, width * lines - 2), width, lines)
    counts = Counter(shown)
    return [f"{each} ({at + 1})" if counts[each] > 1 else each for at, each in enumerate(shown)]


def _in_common(first: str, second: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _around(name: str, place: int, width: int) -> str:
    """The name's opening, and then what there is room for from the word at `place`."""
    room = width * len(name) // max(text_width(name), 1)
    head, word = room // 3, name.rfind(" ", 0, place) + 1
    start = max(word, place - head)
    if start <= head:
        return name[: room - 1] + "…"
    end = start + room - head - 1
    return name[:head].rstrip() + "…" + name[start:end] + "…" * (end < len(name))
