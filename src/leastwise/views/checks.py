"""The checks on a fit, in words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from leastwise.analysis.remedies import Remedy
from leastwise.analysis.verdicts import InfluentialRows, Reason, Verdict, Verdicts
from leastwise.errors import Option
from leastwise.views.display import Displayed, Section
from leastwise.views.verdicts import Wording, label
from leastwise.wording import listing

_WHY_NOT: dict[Reason, str] = {
    "few_rows": "too few rows are left over to show a pattern",
    "perfect": "the fit has no errors",
    "unfinished": "descent has not reached the exact fit, so its errors are not the model's",
    "quantile": "they judge the errors about an average, and this model fits a quantile",
    "penalty": "it is measured in standard errors, which a penalty leaves undefined",
    "no_leverage": "leverage is not worked out for so many absorbed levels",
    "no_range": "this model gives no range for one case",
    "sampled": "it needs rows that are next to each other",
    "sorted": "the rows seem to be sorted by the target, not by time",
    "costly": "with so many terms it is slow, and so waits for a check of every row",
    "wide": "there are more terms than rows, so each is predictable from the rest",
}


class ShownRemedy(Remedy):
    @property
    def label(self) -> str:
        """A few words, as on a button."""
        return label(self)


@dataclass(frozen=True)
class Check:
    """`size` is the figure that was judged. `where` names rows, so a report leaves it out.

    `remedies` are the changes that `remedy` advises, and `rows` the suspects, as `exclude` takes
    them.
    """

    name: str
    raised: bool
    size: float
    message: str
    remedy: str = ""
    where: str = ""
    remedies: tuple[ShownRemedy, ...] = field(default=(), repr=False)
    rows: tuple[str, ...] = field(default=(), repr=False)

    @property
    def title(self) -> str:
        return _spaced(self.name).capitalize()

    @classmethod
    def of(cls, verdict: Verdict, wording: Wording) -> Self:
        message, remedy = wording.of(verdict)
        rows = tuple(each.where for each in verdict.suspects)
        remedies = tuple(ShownRemedy(**vars(each)) for each in verdict.remedies)
        where = f"See {listing(rows)}." if rows else ""
        found = verdict.name, verdict.raised, verdict.size
        return cls(*found, message, remedy * verdict.raised, where, remedies, rows)


@dataclass(frozen=True, repr=False)
class Checks(Displayed):
    """Those that were run. `not_run` gives the reason for each of the others."""

    checks: tuple[Check, ...]
    not_run: dict[str, str]
    #: How many rows were judged, if they were only a sample.
    sampled: int | None = None

    @classmethod
    def of(cls, verdicts: Verdicts, plain: bool = False) -> Self:
        """`plain` is for a reader who types nothing: it has no formula, option or command."""
        strongest = (
            each.suspects[:1] for each in verdicts.run if isinstance(each, InfluentialRows)
        )
        described = frozenset(row.where for rows in strongest for row in rows)
        wording = Wording(verdicts.setting, plain, described)
        checks = tuple(Check.of(verdict, wording) for verdict in verdicts.run)
        reasons = {name: _WHY_NOT[why] for name, why in verdicts.not_run.items()}
        return cls(checks, reasons, verdicts.setting.judged)

    def __iter__(self) -> Iterator[Check]:
        return iter(self.checks)

    def __getitem__(self, name: str) -> Check:
        if name in self.not_run:
            raise KeyError(f"{name} was not run: {self.not_run[name]}")
        return {check.name: check for check in self.checks}[name]

    @property
    def raised(self) -> list[Check]:
        return [check for check in self.checks if check.raised]

    @property
    def omissions(self) -> list[str]:
        """A sentence for each reason that some were not run."""
        names: dict[str, list[str]] = {}
        for name, why in self.not_run.items():
            names.setdefault(why, []).append(_spaced(name))
        return [f"Not checked for {listing(each, 10)}: {why}." for why, each in names.items()]

    def to_dict(self) -> list[dict[str, Any]]:
        keys = ("name", "raised", "size", "message", "remedy", "where")
        return [{key: vars(check)[key] for key in keys} for check in self.checks]

    def sections(self) -> list[Section]:
        found = [" ".join(filter(None, [c.message, c.where, c.remedy])) for c in self.raised]
        if passed := [_spaced(check.name) for check in self.checks if not check.raised]:
            found.append(f"Nothing to report on {listing(passed, 10)}.")
        found += self.omissions
        if self.sampled is not None:
            found.append(
                f"The checks saw a sample of {self.sampled:,} rows, and each column's extreme "
                f"rows. To check every row, in one more pass, add {Option('check', True)}."
            )
        return [Section("Checks", remarks=found)]


def _spaced(name: str) -> str:
    return name.replace("_", " ")
