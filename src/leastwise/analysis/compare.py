"""The exact solver, gradient descent and scikit-learn on the same model, side by side."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from time import perf_counter
from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.engines.dataset import Dataset, Request, need_second_pass
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.estimators.descent import ByDescent, exact_part
from leastwise.inference.entered import predict_case
from leastwise.model.fitting import Plan, plan
from leastwise.model.notes import all_notes
from leastwise.model.result import Result
from leastwise.passes.projection import Projection
from leastwise.spec.descent import GradientDescent
from leastwise.spec.request import Spec
from leastwise.tables import Block

_MOST_MATRIX_CELLS = 100_000_000
_QUICK_SECONDS = 1.0


@dataclass(frozen=True)
class Entry:
    """One solver's answer. `line` predicts with its coefficients; `seconds` includes reading."""

    name: str
    line: Result
    rmse: float
    r_squared: float | None
    seconds: float
    estimate: float | None = None

    @property
    def coefficients(self) -> dict[str, float | None]:
        return self.line.coefficients

    def to_dict(self) -> dict[str, Any]:
        names = ("name", "coefficients", "rmse", "r_squared", "estimate", "seconds")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Comparison:
    """`comparison["exact"]`, `["descent"]` and, if it is installed, `["scikit-learn"]`."""

    solvers: tuple[Entry, ...]
    notes: tuple[Problem, ...]

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self.solvers}[name]

    def to_dict(self) -> dict[str, Any]:
        return {
            "formula": self.solvers[0].line.formula,
            "solvers": [entry.to_dict() for entry in self.solvers],
            "notes": [note.to_dict() for note in self.notes],
        }


def compare(data: Any, spec: Spec, predict: Mapping[str, Any] | None = None) -> Comparison:
    if not isinstance(predict, Mapping | None):
        raise LeastwiseError('predict takes one case by name, as in predict={"Years": 12}.')
    if spec.by is not None:
        raise LeastwiseError(
            "Solvers are compared on one model, not by group. Leave out ", Option("by"), "."
        )
    need_second_pass(data, "Comparing solvers")
    planned = replace(plan(data, spec), calibrates=False)  # No range is shown.
    solver = exact_part(planned.estimator)
    descent = ByDescent(solver, spec.descent or GradientDescent())
    entries = [
        _timed("exact", replace(planned, estimator=solver)),
        _timed("descent", replace(planned, estimator=descent)),
    ]
    exact = entries[0].line
    notes = list(dict.fromkeys([*all_notes(exact), *all_notes(entries[1].line)]))
    if reason := why_no_scikit_learn(exact):
        notes.append(Problem("no_scikit_learn", reason))
    else:
        entries.append(_steady(lambda: by_scikit_learn(planned.dataset, exact)))
    if predict:
        entries = [replace(e, estimate=predict_case(e.line, predict).estimate) for e in entries]
    return Comparison(tuple(entries), tuple(notes))


def why_no_scikit_learn(fit: Result) -> str | None:
    if find_spec("sklearn") is None:
        return "scikit-learn is not installed. To add its column, run: pip install scikit-learn"
    if fit.n * len(fit.coding.columns) > _MOST_MATRIX_CELLS:
        return "scikit-learn is left out: it needs every row in memory, and these are too many."
    return None


def _steady(run: Callable[[], Entry]) -> Entry:
    """A quick run is timed again, since the first one mostly measures imports."""
    first = run()
    return run() if first.seconds < _QUICK_SECONDS else first


def _timed(name: str, planned: Plan) -> Entry:
    def run() -> Entry:
        started = perf_counter()
        fit = planned.run()
        return Entry(name, fit, fit.rmse, fit.r_squared, perf_counter() - started)

    return _steady(run)


def by_scikit_learn(dataset: Dataset, exact: Result) -> Entry:
    from sklearn.linear_model import LinearRegression, Ridge

    started, intercept = perf_counter(), exact.design.intercept
    table = _model_matrix(dataset, exact)
    weights, X, y = table[:, 0], table[:, 1:-1], table[:, -1]
    if not X.size:
        X = np.zeros((len(y), 1))
    solver = exact_part(exact.estimator)
    model = Ridge(solver.penalty) if solver.penalty else LinearRegression()
    scales = np.sqrt(solver.penalties(exact.gram) / solver.penalty) if solver.penalty else 1
    X /= scales
    model.set_params(fit_intercept=intercept).fit(X, y, weights if exact.design.weights else None)
    seconds = perf_counter() - started
    rss, tss = float(weights @ (y - model.predict(X)) ** 2), float(exact.solution.tss)
    coefficients = np.append(model.intercept_, model.coef_ / scales)[: len(exact.solution.kept)]
    kept = np.arange(len(coefficients)) >= exact.coding.first
    moved = exact.solution.moved_to(coefficients, rss)
    line = replace(exact, solution=replace(moved, kept=kept, relations=moved.relations[:, :0]))
    return Entry("scikit-learn", line, line.rmse, 1 - rss / tss if tss else None, seconds)


def _model_matrix(dataset: Dataset, exact: Result) -> Array:
    """The weights, the model's columns and the target, for every fitted row."""
    size, encoder = len(exact.coding.columns), exact.encoder
    identity = Projection(exact.coding, np.zeros(size), np.eye(size), np.zeros(size))

    def step(block: Block) -> Array:
        rows = encoder(block)
        table = np.empty((rows.columns.height, size + 1))
        for run, tile, image in identity.chunks(rows):
            table[run, :-1], table[run, -1] = image.T, tile[-1]
        table[:, 0] = 1 if rows.weights is None else rows.weights
        return table

    request = Request(encoder.columns, encoder.selection.keep)
    return np.concatenate(list(dataset.map(request, step)))
