"""What the user may say about a file when it cannot speak for itself."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from leastwise.errors import LeastwiseError, Option
from leastwise.spec.declaring import option

_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
}
_CHOICES = {
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy", "ymd"),
    "dash": ("zero", "missing"),
    "hidden": ("include", "skip"),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is a keyword of `fit` and a command-line option of the same name."""

    missing: Sequence[str] = option((), "Text or a code that means missing.", "TEXT", "texts")
    sheet: str | None = option(None, "The sheet of a workbook.", "NAME")
    hidden: str | None = option(None, "A sheet's hidden rows: include or skip.", "CHOICE")
    header_line: int | None = option(
        None, "The line with the names; 0 if there is none.", "N", "whole"
    )
    encoding: str | None = option(None, "Such as cp1251.", "NAME")
    delimiter: str | None = option(None, "Such as ';' or tab.", "CHAR")
    decimal: str | None = option(None, "The decimal mark: . or ,", "MARK")
    date_order: str | None = option(None, "dmy, mdy or ymd.", "ORDER")
    century_start: int | None = option(
        None, "The first year that two digits can mean.", "YEAR", "whole"
    )
    dash: str | None = option(None, "A bare dash among numbers: zero or missing.", "MEANING")
    keep_case: bool = option(False, "Keep Sales and sales apart.", entry="switch")

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing", _codes(self.missing))
        if self.sheet is not None:
            object.__setattr__(self, "sheet", str(self.sheet))
        if self.delimiter is not None:
            object.__setattr__(self, "delimiter", _delimiter(str(self.delimiter)))
        if self.encoding is not None:
            object.__setattr__(self, "encoding", _encoding(self.encoding))
        for field, choices in _CHOICES.items():
            value = getattr(self, field)
            if value is not None and value not in choices:
                allowed = " or ".join(f'"{choice}"' for choice in choices)
                raise LeastwiseError(Option(field), f' is {allowed}, not "{value}".')
        line = self.header_line
        if line is not None and (not isinstance(line, int) or line < 0):
            raise LeastwiseError(
                Option("header_line"), f" is a line number, or 0 for none, not {line!r}."
            )
        year = self.century_start
        if year is not None and (not isinstance(year, int) or not 1000 <= year <= 9000):
            raise LeastwiseError(Option("century_start"), f" is a year such as 1930, not {year!r}.")

    def of_cells(self) -> "ReadOptions":
        """Those that say what a cell means, and so hold for other files and are saved."""
        return ReadOptions(missing=self.missing, dash=self.dash)


def _codes(given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    codes = given if isinstance(given, list | tuple | set | frozenset) else [given]
    return tuple(str(code) for code in codes)


def _delimiter(given: str) -> str:
    mark = _DELIMITER_NAMES.get(given.lower(), given)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise LeastwiseError(
            Option("delimiter"), f' is one character, such as ";", or "tab"; not {given!r}.'
        )
    return mark


def _encoding(given: str) -> str:
    try:
        "a".encode(given)  # Unlike a look-up, this refuses codecs that are not for text.
        return codecs.lookup(given).name
    except (LookupError, TypeError, ValueError):
        raise LeastwiseError(
            Option("encoding", str(given)),
            " is not known. Common ones are utf-8, utf-16 and cp1252.",
        ) from None


DEFAULTS = ReadOptions()
