"""Several models side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

from leastwise.analysis.disclosure import Disclosure
from leastwise.api.fit import Fit, result_of
from leastwise.design.terms import term_name
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.inference.small_groups import is_pay_model
from leastwise.model.result import Result
from leastwise.spec.values import whole_number
from leastwise.views.models import ModelTable
from leastwise.wording import listing

MOST_MODELS = 100


def table(
    fits: Sequence[Fit] | Mapping[str, Fit] | Fit,
    *,
    terms: Sequence[str] | None = None,
    stars: bool = True,
    digits: int = 4,
    reveal: bool = False,
) -> ModelTable:
    """Estimates and errors side by side: as text, `.to_markdown()`, `.to_latex()` or `.to_html()`.

    A mapping gives the headings. `terms` picks and orders the rows; a category's name stands for
    its levels. A model of pay withholds groups of one or two rows, unless `reveal`.
    """
    if not isinstance(fits, Mapping):
        listed: Any = fits if isinstance(fits, list | tuple) else [fits]
        fits = {f"({number})": fit for number, fit in enumerate(listed, 1)}
    if not 0 < len(fits) <= MOST_MODELS:
        raise LeastwiseError(f"A table takes from 1 to {MOST_MODELS} fits, not {len(fits):,}.")
    results = {str(name): result_of(fit) for name, fit in fits.items()}
    shown = {
        n: Disclosure(fit, reveal or not is_pay_model(fit.design)) for n, fit in results.items()
    }
    estimates = {
        name: {term.name: term for term in one.fit.terms if term.name not in one.withheld_terms}
        for name, one in shown.items()
    }
    remarks = [_WITHHELD.message] * any(one.withheld_terms for one in shown.values())
    results = {name: one.fit for name, one in shown.items()}
    names = list(dict.fromkeys(name for own in estimates.values() for name in own))
    if terms is not None:
        names = _picked([terms] if isinstance(terms, str) else terms, names, [*results.values()])
    digits = whole_number("The digits", digits, 1, 15)
    return ModelTable(results, estimates, names, bool(stars), digits, remarks)


_WITHHELD = Problem(
    "withheld",
    "Terms that would give away the pay of one or two people are left out. To show them, use ",
    Option("reveal", True),
    ".",
)


def _picked(asked: Sequence[str], names: list[str], fits: list[Result]) -> list[str]:
    meanings = {name: {name: None} for name in names}
    for fit in fits:
        for column in fit.coding.columns[1:]:
            if column.name in meanings:
                whole = term_name(fit.design.terms[column.term])
                meanings.setdefault(whole, {})[column.name] = None
    if unknown := [name for name in asked if name not in meanings]:
        raise LeastwiseError(
            f"No model has {listing(unknown)}. The terms are {listing(names, 12)}."
        )
    return list(dict.fromkeys(name for each in asked for name in meanings[each]))
