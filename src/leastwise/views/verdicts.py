"""The sentences of each check: what was found, and what to do about it."""

from __future__ import annotations

from dataclasses import dataclass

from leastwise.analysis import verdicts as found
from leastwise.analysis.remedies import Remedy
from leastwise.analysis.suspects import KEPT, Suspect
from leastwise.design.terms import quoted
from leastwise.errors import Option
from leastwise.wording import counted, listing

_SETTINGS = {
    "HC1": "Use robust errors",
    "HC3": "Use robust errors",
    "HAC": "Use errors for a time series",
    "cv": "Use a ridge penalty",
    "auto": "Use calibrated ranges",
}
_RATIOS = ((0.45, 0.55, "halves"), (1.8, 2.2, "doubles"), (-0.05, 0.05, "wipes out"))


def label(remedy: Remedy) -> str:
    if (option := remedy.option) is not None:
        is_cluster = option.name == "cluster"
        return f"Cluster by {option.value}" if is_cluster else _SETTINGS[str(option.value)]
    if remedy.kind == "curve":
        return f"Add a {'curve' if remedy.degree == 2 else 'further bend'} in {remedy.column}"
    return f"{'Take the log of' if remedy.kind == 'log' else 'Drop'} {remedy.column}"


@dataclass(frozen=True)
class Wording:
    setting: found.Setting
    plain: bool
    #: The rows that the check on influence describes, so that no other need.
    described: frozenset[str]

    def of(self, verdict: found.Verdict) -> tuple[str, str]:
        """The message, and the remedy if it is raised."""
        message, remedy = getattr(self, verdict.name)(verdict)
        return message, remedy.strip()

    def _advice(self, verdict: found.Verdict, *others: str) -> str:
        """`Add a curve in x with poly(x, 2), or fit log(y).`"""
        steps = [*map(self._step, verdict.remedies), *others]
        text = ", or ".join(step[0].lower() + step[1:] for step in steps)
        return text and f"{text[0].upper()}{text[1:]}."

    def _step(self, remedy: Remedy) -> str:
        if self.plain or remedy.kind == "drop":
            return label(remedy)
        if remedy.kind == "log":
            return f"Fit log({self.setting.target})"
        how = remedy.option or f"poly({quoted(remedy.column)}, {remedy.degree})"
        return f"{label(remedy)} with {how}"

    def curvature(self, verdict: found.Curvature) -> tuple[str, str]:
        if not verdict.raised:
            return "The errors show no bend that the model misses.", ""
        along = verdict.along or "the estimate"
        other = "try an interaction between predictors" + ", as in a * b" * (not self.plain)
        others = [other] * (verdict.along is None or not verdict.remedies)
        return (
            f"The errors bend with {along}: a curve would explain {verdict.size:.0%} of what is "
            "left.",
            self._advice(verdict, *others),
        )

    def uneven_spread(self, verdict: found.UnevenSpread) -> tuple[str, str]:
        if not verdict.raised:
            return "The errors are about as large throughout.", ""
        side = "high as where it is low" if verdict.rising else "low as where it is high"
        ranges = {
            "textbook": ", so the ranges are too narrow at one end and too wide at the other.",
            "calibrated": ". The calibrated ranges allow for that.",
            "none": ".",
        }[self.setting.ranges]
        tests = {
            "classical": " The p-values and intervals assume an even spread.",
            "robust": " The robust standard errors allow for it.",
            "none": "",
        }[self.setting.errors]
        is_even_in_percent = any(each.kind == "log" for each in verdict.remedies)
        advice = (
            self._advice(verdict) or "Weights that favour the surer rows would sharpen the fit."
        )
        along = verdict.along or "the estimate"
        return (
            f"The errors are {verdict.size:.1f} times as large where {along} is {side}"
            f"{ranges}{tests}",
            "In percent they are more even. " * is_even_in_percent + advice,
        )

    def heavy_tails(self, verdict: found.HeavyTails) -> tuple[str, str]:
        if not verdict.raised:
            return "Large errors are as rare as a bell curve expects.", ""
        if verdict.suspects and not verdict.widespread:
            is_told = verdict.suspects[0].where in self.described
            return _gross_errors(verdict.suspects, is_told), self._look(verdict.suspects)
        ranges = {
            "textbook": ", and the ranges assume one.",
            "calibrated": ". The calibrated ranges assume no such curve.",
            "none": ".",
        }[self.setting.ranges]
        message = f"Some errors are far larger than a bell curve allows{ranges}"
        if mistyped := [
            each for each in verdict.suspects if each.factor and each.where not in self.described
        ]:
            message += f" One row is {_times(mistyped[0])}."
        if self.plain or not self.setting.searchable:
            return message, "The rows with the largest errors are worth a look."
        return message, "List those rows with leastwise unusual (in Python, lw.unusual)."

    def influential_rows(self, verdict: found.InfluentialRows) -> tuple[str, str]:
        if not verdict.raised:
            return "No single row moves the fit much.", ""
        first, count = verdict.suspects[0], len(verdict.suspects)
        if first.shift is None:
            message = f"One row's {first.far or 'value'} is so far from the rest that it settles a "
            return message + "coefficient alone.", self._look(verdict.suspects)
        who = (
            "One row moves"
            if count == 1
            else f"{'At least ' * (count == KEPT)}{count} rows each move"
        )
        most = max(each.shift or 0 for each in verdict.suspects)
        message = f"{who} an estimate by up to {most:,.{int(most < 100)}f} standard errors."
        facts = [f"has a value of {first.far} far from all the others"] * bool(first.far)
        facts += [f"is {_times(first)}"] if first.factor else []
        facts += [_effect(first.term, first.ratio)] if first.term and first.ratio else []
        if facts:
            message += f" {'It' if count == 1 else 'The strongest'} {', and '.join(facts)}."
        return message, self._look(verdict.suspects)

    def _look(self, suspects: tuple[Suspect, ...]) -> str:
        rows = "that row" if len(suspects) == 1 else "those rows"
        how = "" if self.plain else f"; {Option('exclude')} leaves a row out"
        return f"Check {rows} for a mistake{how}."

    def serial_correlation(self, verdict: found.SerialCorrelation) -> tuple[str, str]:
        if not (verdict.raised or verdict.allowed_for):
            return "No sign that a row's error follows that of the row before it.", ""
        message = (
            f"Each row's error is like that of the row before it (correlation {verdict.size:.2f})."
        )
        if not verdict.raised:
            return f"{message} The standard errors allow for related rows.", ""
        if self.setting.errors != "none" and not verdict.allowed_for:
            message += " So the p-values and intervals claim too much."
        advice = self._advice(verdict)
        remedy = advice and f"If the rows are in time order, {advice[0].lower()}{advice[1:]}"
        if verdict.wanders:
            remedy += (
                " Series that wander like this can seem related when they are not, whatever the "
                "standard errors: compare their changes from row to row."
            )
        order = "not in time order, their order" if advice else "in no time order, their order"
        return message, f"{remedy} If the rows are {order} reflects something that the model lacks."

    def collinearity(self, verdict: found.Collinearity) -> tuple[str, str]:
        if not verdict.raised:
            which = "that the model kept " * verdict.exact
            return f"Each predictor {which}adds something of its own.", ""
        verb = "is" if len(verdict.terms) == 1 else "are"
        how = "wholly or nearly" if verdict.exact else "nearly"
        size = "" if verdict.exact else f" (VIF up to {verdict.size:,.0f})"
        result = "the separate coefficients are uncertain"
        if self.setting.penalised:
            result = "it is the penalty, not the data, that shares out their effect"
        return (
            f"{listing(verdict.terms)} {verb} {how} predictable from the other predictors{size}, "
            f"so {result}. The estimates are not harmed.",
            self._advice(verdict) or "Drop one of them.",
        )

    def too_few_rows(self, verdict: found.TooFewRows) -> tuple[str, str]:
        verb = "is" if verdict.rows == 1 else "are"
        message = (
            f"There {verb} {counted(verdict.rows, 'row')} for {counted(verdict.terms, 'term')}"
        )
        return (
            message + (", so R² flatters the model." if verdict.raised else "."),
            f"Aim for {verdict.wanted} or more rows a term: use fewer predictors, or more rows.",
        )

    def coverage(self, verdict: found.Coverage) -> tuple[str, str]:
        whole, worst = verdict.whole, verdict.worst
        message = (
            f"With each row left out in turn, the {100 * verdict.level:g}% range held "
            f"{whole.share:.0%} of them"
        )
        if worst is not whole:
            message += f", but only {worst.share:.0%} of the {worst.rows:,} rows {worst.group}"
        whose = "the" if worst is whole else "their"
        return f"{message}.", f"Read {whose} ranges as too narrow. {self._advice(verdict)}"


def _times(row: Suspect) -> str:
    assert row.factor is not None
    side = "high" if row.factor > 1 else "low"
    return f"about {max(row.factor, 1 / row.factor):,.0f} times too {side}"


def _gross_errors(rows: tuple[Suspect, ...], is_told: bool) -> str:
    first, size = rows[0], abs(rows[0].t or 0)
    miss = f"off by {size:,.0f} times the usual error" if size < 1e4 else "far off the rest"
    what = f"{_times(first)}, if the others are a guide" if first.factor and not is_told else miss
    if len(rows) == 1:
        return f"One row is {what}."
    return f"{len(rows)} rows are far from their estimates. The worst is {what}."


def _effect(term: str, ratio: float) -> str:
    for low, high, verb in _RATIOS:
        if low <= ratio <= high:
            return f"{verb} the effect of {term}"
    if ratio < 0:
        return f"reverses the effect of {term}"
    change = f"{abs(ratio - 1):,.0%} {'larger' if ratio > 1 else 'smaller'}"
    return f"makes the effect of {term} {change}"
