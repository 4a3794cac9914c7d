"""What the command line says about a fit, answer first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from leastwise.model import text
from leastwise.model.display import Section
from leastwise.model.fit import Fit
from leastwise.model.predict import Case
from leastwise.views import answer
from leastwise.wording import counted, figure

if TYPE_CHECKING:
    from leastwise.analysis.validation import HeldOutError
    from leastwise.model.group_fits import GroupFits


def fit_sections(fit: Fit, cases: Sequence[Case], level: float) -> list[Section]:
    remarks = [text.baseline_sentence(fit.baselines), *(note.message for note in fit.notes)]
    notes = list(filter(None, remarks))
    return [
        Section(text.equation(fit)),
        *case_sections(fit, cases),
        Section(lines=[answer.quality_sentence(fit), text.summary(fit)]),
        Section(cells=text.coefficient_cells(fit, level)),
        _descent_section(fit),
        Section("Notes" if notes else "", remarks=notes),
    ]


def case_sections(fit: Fit, cases: Sequence[Case]) -> list[Section]:
    return [
        Section(
            answer.estimate_sentence(fit, case),
            list(filter(None, [*answer.range_sentences(fit, case), answer.caution(fit, case)])),
        )
        for case in cases
    ]


def _descent_section(fit: Fit) -> Section:
    if (run := fit.descent) is None:
        return Section()
    solver = fit.settings.descent
    how = "automatic" if solver and solver.learning_rate is None else f"rate {run.learning_rate:g}"
    outcome = "converged" if run.converged else "not converged"
    rows = zip(fit.coding.names, run.initial_gradient, run.final_gradient, strict=True)
    cells = [
        ["", "First", "Last"],
        ["Loss", f"{run.initial_loss:,.12g}", f"{run.final_loss:,.12g}"],
    ]
    cells += [[f"Gradient: {name}", f"{first:,.9g}", f"{last:,.6g}"] for name, first, last in rows]
    title = f"Gradient descent ({how}): {counted(run.iterations, 'step')}, {outcome}"
    return Section(title, cells=cells)


def vif_section(factors: Mapping[str, float | None]) -> Section:
    cells = [["Term", "VIF"], *([name, figure(value, 3)] for name, value in factors.items())]
    return Section("Variance inflation (1 is none; generalised for a category)", cells=cells)


def validation_section(fit: Fit, mae: float, errors: list[HeldOutError]) -> Section:
    from leastwise.analysis.validation import error_table

    section = error_table(errors)
    seen = ["Fitted rows, to compare", f"{fit.n:,}", figure(fit.rmse), figure(mae)]
    return replace(section, cells=[*section.cells, [*seen, text.share(fit.r_squared)]])


def group_cases_section(fits: GroupFits, cases: Sequence[tuple[str, Case]]) -> Section:
    show = fits.design.response.show
    cells = [[fits.by, "Case", "Estimate", f"{100 * cases[0][1].level:g}% from", "to", ""]]
    for label, case in cases:
        figures = ("–" if v is None else show(v) for v in (case.estimate, case.lower, case.upper))
        given = answer.case_in_words(fits[label], case)
        cells.append([label, given, *figures, "extrapolated" * case.extrapolated])
    title = f"Estimated {fits.design.response.name}, with the range for one such case"
    return Section(title, cells=cells, text_columns=(0, 1))
