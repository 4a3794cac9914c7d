"""What the command line says about a fit, answer first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from leastwise.estimators.descent import ByDescent
from leastwise.inference.entered import Case
from leastwise.model.result import Result
from leastwise.views import answer, summary
from leastwise.views.display import Section
from leastwise.wording import counted, figure


def fit_sections(
    fit: Result, cases: Sequence[Case], level: float, miss: float | None = None
) -> list[Section]:
    notes = summary.remarks(fit)
    return [
        *summary.opening(fit),
        Section(summary.equation(fit)),
        *case_sections(fit, cases),
        Section(lines=[answer.quality_sentence(fit, miss), summary.summary(fit)]),
        Section(cells=summary.coefficient_cells(fit, level)),
        _descent_section(fit),
        Section("Notes" if notes else "", remarks=notes),
    ]


def case_sections(fit: Result, cases: Sequence[Case]) -> list[Section]:
    return [
        Section(
            answer.estimate_sentence(fit, case),
            list(filter(None, [*answer.range_sentences(fit, case), answer.caution(fit, case)])),
        )
        for case in cases
    ]


def _descent_section(fit: Result) -> Section:
    if not isinstance(fit.estimator, ByDescent) or (run := fit.descent) is None:
        return Section()
    solver = fit.estimator.solver
    how = "automatic" if solver.learning_rate is None else f"rate {run.learning_rate:g}"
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
