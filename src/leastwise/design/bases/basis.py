"""What every basis does: it learns what it needs, is frozen and saved, and makes columns."""

from __future__ import annotations

from typing import Any, Protocol

import msgspec

from leastwise.core.dd import Array


class Learner(Protocol):
    """One pass over the rows. The result must not depend on how they are cut up or ordered."""

    def summary(self, values: Array) -> Any:
        """Of one block's finite values. Summaries add, and their size is bounded."""

    def after(self, total: Any, name: str) -> Learner | Basis:
        """The basis as learnt, or the next pass. `name` is the term's, for errors."""


class Basis(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag=str.lower):
    """What the formula asked for, and what was then learnt. It is saved as it stands."""

    @property
    def size(self) -> int:
        """The number of columns, which is known before anything is learnt."""
        raise NotImplementedError

    def spelt(self, argument: str) -> str:
        """As a formula asks for it."""
        raise NotImplementedError

    def spelt_in_full(self, argument: str) -> str:
        """An example of how to ask for it with nothing left to learn."""
        return self.spelt(argument)

    def columns(self, values: Any) -> list[Any]:
        """From an array or double-doubles, and as either."""
        raise NotImplementedError

    def learner(self) -> Learner | None:
        """None once there is nothing left to learn."""
        return None


def number_text(value: float) -> str:
    return repr(value).removesuffix(".0")
