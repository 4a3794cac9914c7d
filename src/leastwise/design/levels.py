"""What `C(x, ...)` and `impute` ask of a column's levels, and what is learnt about them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

import msgspec

from leastwise.design.expressions import level_list
from leastwise.tables.column import normalised
from leastwise.wording import nearest

#: The key, and the label, of the level that rare and unseen ones are pooled in.
OTHER = "(other)"
#: Likewise of the level that `impute` gives to blanks.
MISSING = "(missing)"


class Matcher:
    """Finds the name that a user means, ignoring case and outer spaces if that is unambiguous."""

    def __init__(self, names: Sequence[str]) -> None:
        self._ways = [(same, self._index(same, names)) for same in (str, normalised, _as_number)]

    @staticmethod
    def _index(same: Callable[[str], Hashable], names: Sequence[str]) -> dict[Hashable, int | None]:
        index: dict[Hashable, int | None] = {}
        for at, form in enumerate(map(same, names)):
            index[form] = None if form in index else at
        return index

    def __call__(self, typed: str) -> int | None:
        found = (index.get(same(typed)) for same, index in self._ways)
        return next((at for at in found if at is not None), None)


def _as_number(text: str) -> float:
    try:
        return float(text) + 0.0
    except ValueError:
        return float("nan")


class LevelRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """How a category is coded, where that is not the usual way.

    `known` is learnt: the keys of the levels, with the pool's. Under sum coding the last of them
    has no column. The names of pooled levels are never kept, since each may be one person's.
    """

    column: str
    min_rows: int = 0
    order: tuple[str, ...] = ()
    summed: bool = False
    known: tuple[str, ...] | None = None

    @property
    def is_frozen(self) -> bool:
        """Whether the columns depend on `known`, so that later rows cannot add to it."""
        return bool(self.min_rows or self.summed)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.known or ())

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.known or ())

    def level_of(self, key: str, fitting: bool) -> str:
        """The key of the level that a row counts as. A fitted row that was pooled stays pooled."""
        if self.known is None or key in self._known:
            return key
        if not (fitting and self.min_rows) and (at := self._matcher(key)) is not None:
            return self.known[at]
        return OTHER if self.min_rows and OTHER in self._known else key

    def settings(self) -> list[str]:
        """As the arguments of C()."""
        given = {
            "Sum": self.summed,
            f"levels={level_list(self.order)}": self.order,
            f"min_rows={self.min_rows}": self.min_rows,
        }
        return [text for text, value in given.items() if value]


class Imputation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Blanks in `columns` are filled: a number with the mean, and a category with `MISSING`.

    `means` is learnt. `never_blank` are the categories with no level for a blank to take.
    """

    columns: tuple[str, ...]
    means: tuple[tuple[str, float], ...] | None = None
    never_blank: tuple[str, ...] = ()


def likely_meant(typed: str, labels: Sequence[str]) -> str | None:
    """The label that `typed` misspells, if any. Another number is another level, not a slip."""
    from difflib import SequenceMatcher

    digits = [*filter(str.isdigit, typed)]
    near = nearest(typed, (label for label in labels if [*filter(str.isdigit, label)] == digits))
    if near is None:
        return None
    a, b = normalised(typed)[:200], normalised(near)[:200]
    shared = sum(run.size for run in SequenceMatcher(None, a, b).get_matching_blocks())
    slips = max(len(a), len(b)) - shared
    return near if slips <= min(shared, 1 + (shared >= 6)) else None
