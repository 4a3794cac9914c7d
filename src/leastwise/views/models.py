"""Several models side by side, as a paper sets them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, log10
from typing import Any

from leastwise.model.result import Result, TermEstimate
from leastwise.views.display import Cells, Displayed, Section, as_html
from leastwise.views.summary import baseline_sentence, share
from leastwise.wording import figure, printable

_STARS = {0.001: "***", 0.01: "**", 0.05: "*"}
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "–": "--", "−": "$-$", "²": "$^2$"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


@dataclass(frozen=True, repr=False)
class ModelTable(Displayed):
    """A column for each model, by its heading. `terms` are the rows; `remarks` go underneath."""

    fits: Mapping[str, Result]
    estimates: Mapping[str, Mapping[str, TermEstimate]]
    terms: Sequence[str]
    stars: bool
    digits: int
    remarks: Sequence[str] = ()

    def sections(self) -> list[Section]:
        cells = [row for part in self._parts() for row in part]
        return [Section(cells=cells, remarks=self._notes())]

    def to_html(self) -> str:
        return as_html(self.sections())

    def to_latex(self) -> str:
        """A `tabular`, which needs no package."""
        width = 1 + len(self.fits)
        lines = [rf"\begin{{tabular}}{{l{'c' * len(self.fits)}}}"]
        for index, part in enumerate(self._parts()):
            convert = _latex_number if index == 1 else _latex
            rows = ([_latex(label), *map(convert, cells)] for label, *cells in part)
            lines += [r"\hline", *(" & ".join(row) + r" \\" for row in rows)]
        notes = [
            rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {_latex(n)}}} \\" for n in self._notes()
        ]
        return "\n".join([*lines, r"\hline", *notes, r"\end{tabular}"])

    def to_dict(self) -> list[dict[str, Any]]:
        return [
            {"name": name}
            | {
                key: getattr(fit, key)
                for key in ("target", "n", "r_squared", "adj_r_squared", "se")
            }
            | {"terms": [dict(vars(own[term])) for term in self.terms if term in own]}
            for (name, fit), own in zip(self.fits.items(), self.estimates.values(), strict=True)
        ]

    def _parts(self) -> tuple[Cells, Cells, Cells]:
        """The head, the estimates and the foot."""
        head = [["", *self.fits], ["Target", *(fit.target for fit in self.fits.values())]]
        body = []
        for term in self.terms:
            pairs = (self._cells(own.get(term)) for own in self.estimates.values())
            body += [[*row] for row in zip((term, ""), *pairs, strict=True) if any(row)]
        facts = list(map(_facts, self.fits.values()))
        foot = [[label, *(each[label] for each in facts)] for label in facts[0]]
        return head, body, [row for row in foot if set(row[1:]) - {"", "–"}]

    def _cells(self, term: TermEstimate | None) -> tuple[str, str]:
        if term is None or term.estimate is None:
            return "" if term is None else "dropped", ""
        p_value = term.p_value if self.stars and term.p_value is not None else 1
        stars = next((marks for below, marks in _STARS.items() if p_value < below), "")
        error = "" if term.std_error is None else f"({_number(term.std_error, self.digits)})"
        return _number(term.estimate, self.digits) + stars, error

    def _notes(self) -> list[str]:
        key = ", ".join(f"{marks} p < {below}" for below, marks in reversed(_STARS.items()))
        notes = ["Standard errors are in brackets." + f" {key}." * self.stars]
        notes *= any(map(_has_errors, self.fits.values()))
        shown = {
            (name, label): None
            for fit in self.fits.values()
            for name, label in fit.baselines.items()
            if any(f"{name}[" in term for term in self.terms)
        }
        baselines = dict([*shown])
        # A penalty keeps every level, so another model's baseline does not hold for it.
        is_shared = all(
            name in fit.baselines or name not in fit.levels
            for fit in self.fits.values()
            for name in baselines
        )
        if is_shared and len(baselines) == len(shown):
            notes.append(baseline_sentence(baselines))
        else:
            notes += [
                f"{n}: {baseline_sentence(f.baselines)}"
                for n, f in self.fits.items()
                if f.baselines
            ]
        return [*filter(None, notes), *self.remarks]


def _has_errors(fit: Result) -> bool:
    return any(error is not None for error in fit.standard_errors.values())


def _facts(fit: Result) -> dict[str, str]:
    design, lags = fit.design, getattr(fit.covariance, "lags", None)
    estimator, settings = fit.estimator, fit.estimator.to_dict()
    method = "" if fit.is_least_squares else estimator.estimand or estimator.name
    penalty = [figure(settings[kind], 4) for kind in ("lasso", "ridge") if settings.get(kind)]
    penalty += ["standardised"] * bool(penalty and settings.get("standardize"))
    mixture = settings.get("l1_ratio", 1)
    return {
        "Method": method.removeprefix("the "),
        "Penalty": ", ".join(penalty),
        "L1 ratio": "" if mixture == 1 else figure(mixture, 4),
        "Absorbed": ", ".join(design.absorbed),
        "Weights": design.weights or "",
        "Errors": fit.se + f" ({lags})" * (lags is not None) if _has_errors(fit) else "",
        "Clustered by": ", ".join(design.clusters),
        "Rows": f"{fit.n:,}",
        "R²": share(fit.r_squared),
        "Adjusted R²": share(fit.adj_r_squared),
        "Pseudo R²": share(estimator.pseudo_r_squared),
    }


def _number(value: float, digits: int) -> str:
    """To so many significant digits, with the zeros that show it."""
    if not 1e-5 <= abs(value) < 1e15:
        return figure(value, digits)
    size = floor(log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(digits - 1 - size, 0)}f}"


def _latex(text: str) -> str:
    return printable(text).translate(_LATEX)


def _latex_number(cell: str) -> str:
    number = cell.rstrip("*")
    stars = f"$^{{{cell[len(number) :]}}}$" * (number != cell)
    return number.replace("-", "$-$") + stars
