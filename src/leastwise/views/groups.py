"""The fits of several groups, as tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from leastwise.inference.entered import Case
from leastwise.model.groups import Groups
from leastwise.model.result import Result
from leastwise.views import answer, summary
from leastwise.views.display import Section
from leastwise.wording import counted, figure

_SHOWN_GROUPS = 20


def as_dict(fits: Groups, level: float = 0.95) -> dict[str, Any]:
    return {
        "by": fits.by,
        "formula": fits.design.formula,
        "groups": [{"group": label, **summary.as_dict(fit, level)} for label, fit in fits.items()],
        "failures": [{"group": name, "reason": why.message} for name, why in fits.failures.items()],
        "notes": [note.to_dict() for note in fits.notes],
    }


def sections(fits: Groups, most: int | None = _SHOWN_GROUPS) -> list[Section]:
    shown = {label: fits[label] for label in list(fits)[:most]}
    names = list(dict.fromkeys(name for fit in shown.values() for name in fit.coding.names))
    estimand = _estimand(fits)
    cells = [[fits.by, "Rows", "Pseudo R²" if estimand else "R²", *names]]
    for label, fit in shown.items():
        estimates = map(figure, map(fit.coefficients.get, names))
        quality = fit.estimator.pseudo_r_squared if estimand else fit.r_squared
        cells.append([label, f"{fit.n:,}", summary.share(quality), *estimates])
    remarks = [f"{label} has no fit. {why.message}" for label, why in fits.failures.items()][:most]
    title = f"{fits.design.formula}, for {counted(len(fits), 'group')} of {fits.by}"
    title += estimand and f", at the {estimand}"
    return [Section(title, cells=cells, remarks=remarks + [note.message for note in fits.notes])]


def _estimand(fits: Groups) -> str:
    return next((fit.estimator.estimand for fit in fits.values()), "")


def cases_section(fits: Groups, cases: Sequence[tuple[str, Case]]) -> Section:
    show = fits.design.response.show
    cells = [[fits.by, "Case", "Estimate", f"{100 * cases[0][1].level:g}% from", "to", "Range"]]
    estimand, name = _estimand(fits), fits.design.response.name
    for label, case in cases:
        ends = (case.mean_lower, case.mean_upper) if estimand else (case.lower, case.upper)
        figures = ("–" if v is None else show(v) for v in (case.estimate, *ends))
        given = answer.case_in_words(fits[label], case)
        cells.append([label, given, *figures, _remarks(fits[label], case)])
    title = f"Estimated {name}, with the range for one such case"
    if estimand:
        title = f"Estimated {estimand} of {name}, with its interval"
    return Section(title, cells=cells, text_columns=(0, 1, 5))


def _remarks(fit: Result, case: Case) -> str:
    remarks = [
        fit.ranges_kind * (case.lower is not None),
        "extrapolated" * case.extrapolated,
        "" if case.like_rows is None else counted(case.like_rows, "like row"),
    ]
    return ", ".join(filter(None, remarks))
