"""Numbers with something after them: a multiplier, a unit, or text that makes them codes."""

import re
from collections.abc import Iterable
from functools import lru_cache

from leastwise.tables.cells.numerals import Numeral, numeral
from leastwise.tables.column import LONGEST_UNIT, trim

_POWERS = {"k": 3, "K": 3, "M": 6, "B": 9}
#: Without a currency, `5m` is as likely to be metres.
_POWERS_OF_MONEY = _POWERS | {"m": 6, "mn": 6, "MM": 6, "b": 9, "bn": 9}
_MULTIPLIER = re.compile(r"(?<=[0-9])\s?([kKMBmb]|mn|MM|bn)(?!\w)")
_WORD = r"(?:°|[^\W\d_])+(?:(?<=[mt])[23])?\.?"
_TAILED = re.compile(rf"(.*?[0-9])\s*({_WORD}(?:[/ ]{_WORD})?|[*†+\"']+|\(\w+\))")
_ORDINAL = re.compile(r"(?i)[0-9]+(?:st|nd|rd|th)\b.*|(?:1[89]|20)[0-9]0'?s")
_MAY_BE_CODE = re.compile(r"[0-9]{1,2}\s?[^0-9.,kK€£$]*")
#: More different numbers than this are no longer a short list of codes.
_FEW = 8


@lru_cache(maxsize=8192)
def suffixed(text: str) -> Numeral | None:
    """`1.1M` and `$12k`, multiplied; or `10,000 km`, with its unit. None for anything else."""
    text = trim(text)
    if len(text) > 60 or _ORDINAL.fullmatch(text):
        return None
    if found := _MULTIPLIER.search(text):
        rest = text[: found.start()] + text[found.end() :]
        amount = numeral(rest, _POWERS_OF_MONEY[found[1]])
        if amount and amount.unit != "%" and (amount.unit or found[1] in _POWERS):
            return amount
    found = _TAILED.fullmatch(text)
    amount = numeral(found[1]) if found and len(found[2]) <= LONGEST_UNIT else None
    if not found or not amount or amount.unit:
        return None
    return amount._replace(unit=found[2], unit_after=True)


def singular(unit: str) -> str:
    """So that `1 year` goes with `2 years`, though `ms` does not with `m`."""
    return unit.removesuffix("s") if len(unit) > 2 else unit


def may_be_code(text: str) -> bool:
    """`4B` and `2 bed`, but not `12k`, `1.5B` or `250 ml`."""
    return _MAY_BE_CODE.fullmatch(trim(text)) is not None


class Suffixes:
    """What the suffixes among a column's different cells say about it."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.bare: list[Numeral] = []
        self.found: dict[str, Numeral] = {}
        for text in texts:
            if amount := numeral(text):
                self.bare.append(amount)
            elif amount := suffixed(text):
                self.found[text] = amount
        self.units = {singular(each.unit) for each in self.found.values() if not each.multiplied}
        self.are_many = len({each[:2] for each in [*self.bare, *self.found.values()]}) > _FEW
        self._bare_amounts = any(each.with_point or each.with_comma for each in self.bare)

    @property
    def multiply(self) -> bool:
        """Whether letters multiply here, so that even `4B` is a number."""
        texts = [text for text, amount in self.found.items() if amount.multiplied]
        return bool(texts) and not self.units and self._are_amounts(texts)

    @property
    def share_a_unit(self) -> bool:
        alike = len(self.units) == 1 and not any(each.multiplied for each in self.found.values())
        return alike and not self._bare_amounts and self._are_amounts(self.found)

    def _are_amounts(self, texts: Iterable[str]) -> bool:
        return (self.are_many and not self._bare_amounts) or not all(map(may_be_code, texts))

    @property
    def look_measured(self) -> bool:
        """Too many, or too fine, to be a short list of codes; and not words of every sort."""
        is_fine = any(re.search(r"[0-9][.,][0-9]+\s", text) for text in self.found)
        return bool(self.found) and len(self.units) <= 12 and (self.are_many or is_fine)
