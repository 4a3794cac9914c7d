"""A fit's figures as phrases and table cells, shared by every view of it."""

from __future__ import annotations

from collections.abc import Collection
from itertools import compress
from typing import Any

from leastwise.design.percent import percent_steps, references
from leastwise.model.notes import all_notes
from leastwise.model.result import Result, TermEstimate
from leastwise.views.display import Cells, Section, unbroken
from leastwise.wording import counted, degrees, figure, percentage

_SCALARS = (
    "formula", "target", "n", "rows_dropped", "df_residual", "r_squared", "adj_r_squared", "mse",
    "rmse", "sigma", "f_statistic", "f_p_value", "log_likelihood", "aic", "bic", "se",
)  # fmt: skip
_MOST_ROWS = 60
_FIRST_NOTE = "left_out_for_pay"


def equation(fit: Result, most: int = 12, without: Collection[str] = ()) -> str:
    """`Salary = 25,792.20 + 9,449.96 × Years`."""
    terms = [(n, v) for n, v in fit.coefficients.items() if v is not None and n not in without]
    terms = [(name, value) for name, value in terms if value or not fit.estimator.selects]
    text = ""
    for index, (name, value) in enumerate(terms[:most]):
        sign = (" − " if value < 0 else " + ") if index else "−" * (value < 0)
        is_intercept = name == "Intercept" and fit.design.intercept
        text += sign + figure(abs(value)) + ("" if is_intercept else f" × {name}")
    more = f" + {counted(len(terms) - most, 'more term')}" if len(terms) > most else ""
    effects = [f"the effect of {name}" for name in fit.design.absorbed]
    return f"{fit.target} = {' + '.join(filter(None, [text + more, *effects])) or '0'}"


def p_value(value: float | None) -> str:
    return "–" if value is None else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def share(value: float | None) -> str:
    """R² and its like."""
    return "–" if value is None else f"{value:.4f}"


def percent(value: float | None) -> str:
    return "" if value is None else percentage(value, signed=True)


def effect_cells(fit: Result, terms: list[TermEstimate]) -> list[str]:
    """Each term's effect in percent, with what it is for where that is not plain."""
    coding = fit.coding
    steps, bases = (each(coding)[coding.first :].tolist() for each in (percent_steps, references))
    cells = []
    for at, (term, step, base) in enumerate(zip(terms, steps, bases, strict=True), coding.first):
        if term.percent is None or base == at:
            cells.append("" if term.percent is None else "baseline")
        elif base >= 0:
            cells.append(f"{percent(term.percent)} vs {coding.columns[base].name}")
        else:
            is_small = step < 1 and 0.1 <= abs(term.percent) < 10
            size = f"{term.percent:+.2g}%" if is_small else percent(term.percent)
            cells.append(size + " per 1%" * (step < 1))
    return cells


def coefficient_cells(fit: Result, level: float = 0.95) -> Cells:
    """The coefficient table, header first, without the columns that are undefined throughout."""
    terms = fit.term_estimates(level)
    columns = {
        "Term": [term.name for term in terms],
        "Estimate": ["dropped" if t.estimate is None else figure(t.estimate) for t in terms],
        "Effect": effect_cells(fit, terms),
        "Std. error": [figure(term.std_error, 4) for term in terms],
        "t": [figure(term.t, 3) for term in terms],
        "df": [degrees(term.df) for term in terms] * (fit.se == "CR2"),
        "p": [p_value(term.p_value) for term in terms],
        f"{100 * level:g}% from": [figure(term.lower, 4) for term in terms],
        "to": [figure(term.upper, 4) for term in terms],
    }
    if fit.estimator.selects and any(kept := [term.estimate for term in terms]):
        columns = {head: list(compress(cells, kept)) for head, cells in columns.items()}
    filled = [[head, *cells] for head, cells in columns.items() if set(cells) - {"", "–"}]
    return [list(row) for row in zip(*filled, strict=True)]


def statistics(fit: Result) -> list[tuple[str, str]]:
    """The model's statistics that are defined, as (label, figure)."""
    has_ranges = fit.has_leverage and (fit.sigma or fit.ranging.calibration)
    pairs = [
        ("Rows", f"{fit.n:,}"),
        ("R²" if fit.design.intercept else "R² (uncentred)", share(fit.r_squared)),
        ("Adjusted R²", share(fit.adj_r_squared)),
        ("Pseudo R²", share(fit.estimator.pseudo_r_squared)),
        ("Quantile loss", figure(fit.estimator.to_dict().get("quantile_loss"))),
        *([] if fit.estimator.estimand else [("RMSE", figure(fit.rmse)), ("MSE", figure(fit.mse))]),
        ("Within R²", share(fit.within_r_squared)),
        ("σ", figure(fit.sigma)),
        ("F", figure(fit.f_statistic, 4)),
        ("p", p_value(fit.f_p_value)),
        ("AIC", figure(fit.aic)),
        ("BIC", figure(fit.bic)),
        ("Ranges", fit.ranges_kind if has_ranges else "–"),
    ]
    return [(label, shown) for label, shown in pairs if shown != "–"]


def baseline_sentence(baselines: dict[str, str]) -> str:
    chosen = "; ".join(f"{name} = {label}" for name, label in baselines.items())
    return f"Levels are measured against {chosen}." if chosen else ""


def as_dict(fit: Result, level: float = 0.95) -> dict[str, Any]:
    """A fit for programs."""
    return {
        **{name: getattr(fit, name) for name in _SCALARS},
        "df_residual": fit.stated_df,
        "ridge": None,
        "lasso": None,
        "quantile": None,
        "within_r_squared": fit.within_r_squared,
        "level": level,
        "ranges_kind": fit.ranges_kind,
        "baselines": fit.baselines,
        "terms": [dict(vars(term)) for term in fit.term_estimates(level)],
        "notes": [note.to_dict() for note in all_notes(fit)],
        **fit.estimator.to_dict(),
    }


def opening(fit: Result) -> list[Section]:
    """What must be read before the figures."""
    notes = [note for note in fit.provenance.notes if note.code == _FIRST_NOTE]
    return [Section(lines=[note.message]) for note in notes]


def remarks(fit: Result) -> list[str]:
    notes = [note.message for note in all_notes(fit) if note.code != _FIRST_NOTE]
    return list(filter(None, [baseline_sentence(fit.baselines), *notes]))


def sections(fit: Result) -> list[Section]:
    """What a fit shows of itself."""
    cells = coefficient_cells(fit)
    notes = remarks(fit)
    if (hidden := len(cells) - 1 - _MOST_ROWS) > 0:
        notes.insert(0, f"{counted(hidden, 'more term')}: see .terms.")
    table = Section(equation(fit), cells=cells[: _MOST_ROWS + 1])
    return [*opening(fit), table, Section(lines=[summary(fit)], remarks=notes)]


def summary(fit: Result) -> str:
    return ", ".join(unbroken(f"{label} {shown}") for label, shown in statistics(fit))
