"""The pieces that messages and notes are made of."""

import re
from collections.abc import Iterable, Sequence
from math import floor, log10

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listing(items: Sequence[object], most: int = 5) -> str:
    """`a`, `a and b`, `a, b, c and 4 more`."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word most like `word`, ignoring case; None if there are none."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold()[:200], by_folded, n=1, cutoff=0)
    return by_folded[matches[0]] if matches else None


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def figure(value: float | None, digits: int = 6) -> str:
    """A number for people: `25,792.20`, `0.263429`, `1.2e-09`; a dash if undefined."""
    if value is None or value != value:
        return "–"
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.2f}" if digits >= 6 and abs(value) < 1e9 else f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def percentage(value: float, signed: bool = False) -> str:
    """`1,500.0%`, `0.042%`: never with an exponent."""
    size, sign = abs(value), "+-"[value < 0] * (signed or value < 0)
    if not size < 1e9:
        return f"over {sign}1,000,000,000%"
    places = 1 if size >= 0.1 or size < 1e-9 else 1 - floor(log10(size))
    return f"{sign}{size:,.{places}f}%"


def degrees(df: float | None) -> str:
    """Degrees of freedom, which need not be whole."""
    return "–" if df is None else f"{df:,.1f}".removesuffix(".0")
