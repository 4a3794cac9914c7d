"""What to change in a request, so that a check's fault is mended."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import msgspec

from leastwise.design.bases.powers import Powers
from leastwise.design.expressions import Call, Variable
from leastwise.design.terms import Design, Numeric, Term, term_variables
from leastwise.errors import Option
from leastwise.model.result import Result
from leastwise.spec.request import Spec


@dataclass(frozen=True)
class Remedy:
    """Take the log of the target `column`, give `column` a curve of `degree`, drop it, or set an
    `option`."""

    kind: Literal["log", "curve", "drop", "option"]
    column: str = ""
    degree: int = 0
    option: Option | None = None

    def applied(self, spec: Spec, fit: Result) -> Spec:
        """The request that gave `fit`, with this change."""
        if self.option is not None:
            change: dict[str, Any] = {self.option.name: self.option.value}
            if "cluster" in change:  # Clusters choose their own kind of errors.
                change["se"] = None
            return replace(spec, **change)
        return replace(spec, formula=self._design(fit.design).formula, target=None, features=None)

    def _design(self, design: Design) -> Design:
        if self.kind == "log":
            return msgspec.structs.replace(design, target=Call("log", design.target))
        if self.kind == "drop":
            terms = [term for term in design.terms if self.column not in term_variables(term)]
        else:
            curve: Term = (Numeric(Variable(self.column), Powers(self.degree)),)
            terms = [curve if _degree(term, self.column) else term for term in design.terms]
            terms = list(dict.fromkeys([*terms, curve]))
        return msgspec.structs.replace(design, terms=tuple(terms))


def setting(name: str, value: str) -> Remedy:
    return Remedy("option", option=Option(name, value))


def curve_in(design: Design, name: str, degree: int) -> tuple[Remedy, ...]:
    """A polynomial of at least this degree, and higher than the one that the model has."""
    degree = max(degree, 1 + max((_degree(term, name) for term in design.terms), default=0))
    return (Remedy("curve", name, degree),) * (degree <= 5)


def log_of_target(fit: Result) -> tuple[Remedy, ...]:
    """If the target is an amount that is always above zero, and is not logged already."""
    design = fit.design
    is_plain = not (isinstance(design.target, Call) and design.target.function.startswith("log"))
    is_amount = design.response.kind == "number" and design.offset is None
    is_positive = bool(fit.moments.low[0, -1] > 0)
    return (Remedy("log", design.response.name),) * (is_plain and is_amount and is_positive)


def _degree(term: Term, name: str) -> int:
    """Of a term that is just powers of this column; otherwise 0."""
    match term:
        case (Numeric(expression=Variable(column=column), basis=Powers(degree=degree)),):
            return degree if column == name else 0
    return 0
