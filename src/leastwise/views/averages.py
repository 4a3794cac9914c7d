"""Adjusted means and average effects as tables."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from leastwise.analysis.means import Means
from leastwise.analysis.slopes import Slopes
from leastwise.inference.averages import Estimated
from leastwise.views.display import Displayed, Section
from leastwise.views.summary import p_value, percent
from leastwise.wording import counted, degrees, figure, listing


class ShownMeans(Displayed, Means):
    def sections(self) -> list[Section]:
        compared = listing(self.of)
        means = _columns(self.means, ", ".join(self.of), self.by, self.level)
        del means["p"]
        if self.logged:
            head = "In its own units" if self.estimand else "Geometric mean"
            means[head] = _through(self.means, lambda v: figure(float(np.exp(v))))
        title = f"Adjusted {self.estimand or 'mean'}s of {self.target} by {compared}"
        remarks = [*self._remarks(), *_remarks(self.means, self.se)]
        sections = [_section(title, means, self.by, remarks)]
        if self.pairs:
            pairs = _columns(self.pairs, "Pair", self.by, self.level)
            if self.logged:
                pairs["Effect"] = _through(self.pairs, lambda v: percent(100 * float(np.expm1(v))))
            family = len({mean.name for mean in self.means})
            within = f" within each {self.by}" * bool(self.by)
            tukey = f"p and the intervals have Tukey's correction for {family} means{within}."
            is_corrected = family > 2 and any(pair.std_error for pair in self.pairs)
            remarks = [tukey] * is_corrected + _remarks(self.pairs, "classical")
            sections.append(_section("Differences", pairs, self.by, remarks))
        return sections

    def _remarks(self) -> Iterator[str]:
        if self.averaged:
            yield f"Averaged equally over the levels of {listing(self.averaged, 12)}."
        if self.held:
            held = [f"{name} = {value}" for name, value in self.held.items()]
            yield f"Held at the mean: {listing(held, 12)}."
        if self.interacting:
            yield (
                f"The model lets the differences change with {listing(self.interacting)}, "
                "which these means do not show."
            )


class ShownSlopes(Displayed, Slopes):
    def sections(self) -> list[Section]:
        columns = _columns(self.slopes, "Predictor", self.by, self.level)
        rows = f"the rows of each {self.by}" if self.by else counted(self.n, "row")
        target = f"the {self.estimand} of {self.target}" if self.estimand else self.target
        remarks = [
            f"The change in {target} for one unit of a number, or from one level to another, "
            f"averaged over {rows}.",
            *["An effect of 0.01 on this scale is about 1%."] * self.logged,
            *(
                f"The jump where a condition on {name} changes is not counted."
                for name in self.jumps
            ),
            *_remarks(self.slopes, self.se),
        ]
        return [_section(f"Average effects on {target}", columns, self.by, remarks)]


def _columns(
    rows: Sequence[Estimated], heading: str, by: str | None, level: float
) -> dict[str, list[str]]:
    # A space keeps a user's column apart from one of ours that has its name.
    columns = {} if by is None else {f"{by} ": [row.at[by] for row in rows]}
    return columns | {
        f"{heading} ": [row.name for row in rows],
        "Estimate": [figure(row.estimate) for row in rows],
        "Std. error": [figure(row.std_error, 4) for row in rows],
        "df": [degrees(row.df) for row in rows],
        "p": [p_value(row.p_value) for row in rows],
        f"{100 * level:g}% from": [figure(row.lower, 4) for row in rows],
        "to": [figure(row.upper, 4) for row in rows],
    }


def _through(rows: Sequence[Estimated], show: Callable[[float], str]) -> list[str]:
    with np.errstate(over="ignore"):
        return ["–" if row.estimate is None else show(row.estimate) for row in rows]


def _section(
    title: str, columns: dict[str, list[str]], by: str | None, notes: list[str]
) -> Section:
    cells = [[head.rstrip() for head in columns], *zip(*columns.values(), strict=True)]
    return Section(title, cells=cells, remarks=notes, text_columns=range(1 + bool(by)))


def _remarks(rows: Sequence[Estimated], se: str) -> list[str]:
    remarks = [f"The errors are {se}."] * (se not in ("classical", "none"))
    if unsettled := {row.name: None for row in rows if row.estimate is None}:
        remarks.append(
            f"The data cannot settle {listing([*unsettled])}: a combination of levels has no rows, "
            "or terms repeat each other."
        )
    if bare := {r.name: None for r in rows if r.estimate is not None and r.std_error is None}:
        remarks.append(f"There is no error for {listing([*bare])}. The fit's notes say why.")
    return remarks
