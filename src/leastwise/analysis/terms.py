"""Questions about whole terms, answered from the moments: F tests and variance inflation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.distributions import defined, f_p_value
from leastwise.core.gram import Gram
from leastwise.core.solve import solve
from leastwise.design.terms import Category, Term, term_name, term_variables
from leastwise.errors import LeastwiseError
from leastwise.model.result import Result


@dataclass(frozen=True)
class FTest:
    """`sum_of_squares` is what the tested columns explain; robust tests have none."""

    name: str
    df: int
    df_residual: float
    sum_of_squares: float | None
    f_statistic: float | None
    p_value: float | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Anova:
    """Type II tests: each term, given all the others that do not contain it."""

    tests: dict[str, FTest]

    def __getitem__(self, term: str) -> FTest:
        return self.tests[term]

    def to_dict(self) -> list[dict[str, Any]]:
        return [test.to_dict() for test in self.tests.values()]


def _test(fit: Result, name: str, df: int, statistic: float, df_residual: float) -> FTest:
    f = defined(statistic)
    p = None if f is None else f_p_value(f, df, df_residual)
    explained = None if f is None or fit.covariance.reads_rows else f * df * (fit.sigma or 0) ** 2
    return FTest(name, df, df_residual, explained, f, p)


def _wald_test(fit: Result, name: str, tested: Sequence[int], given: Sequence[int] = ()) -> FTest:
    solution = fit.solution
    tested, given = ([index for index in each if solution.kept[index]] for each in (tested, given))
    if not tested:
        return _test(fit, name, 0, np.nan, fit.df_residual)
    both = [*given, *tested]
    directions, estimates = solution.factor[both].T, solution.coefficients[both]
    found = fit.covariance.f_test(fit, directions, estimates, len(given))
    return _test(fit, name, len(tested), *found)


def _test_of_squares(fit: Result, name: str, df: int, explained: float) -> FTest:
    f = explained / df / fit.sigma**2 if df and fit.sigma else np.nan
    return _test(fit, name, df, f, fit.df_residual)


def _refit_test(fit: Result, name: str, tested: Sequence[int], given: Sequence[int]) -> FTest:
    """With redundant columns, leaving one term out can bring another's columns back in."""
    others = np.setdiff1d(np.arange(1, fit.gram.size), given)
    larger, smaller = (solve(fit.gram.select(c)) for c in (others, np.setdiff1d(others, tested)))
    explained = max(float(smaller.rss - larger.rss), 0.0)
    df = int(larger.kept.sum() - smaller.kept.sum())
    return _test_of_squares(fit, name, df, explained)


def _need_least_squares(fit: Result) -> None:
    if not fit.is_least_squares:
        raise LeastwiseError(
            f"F tests hold only at the least-squares fit, which {fit.estimator.name} is not. "
            "Refit with the exact solver and no penalty."
        )


def anova(fit: Result) -> Anova:
    """An F test for each term (type II). With robust errors they are Wald tests."""
    _need_least_squares(fit)
    terms, columns = fit.design.terms, fit.coding.term_columns()
    test = (
        _refit_test if fit.solution.relations.size and not fit.covariance.reads_rows else _wald_test
    )
    interactions = [(set(t), own) for t, own in zip(terms, columns, strict=True) if len(t) > 1]
    tests = {}
    for term, own in zip(terms, columns, strict=True):
        containing = [
            index for other, theirs in interactions if set(term) < other for index in theirs
        ]
        tests[term_name(term)] = test(fit, term_name(term), own, containing)
    return Anova(tests)


def f_test(first: Result, second: Result) -> FTest:
    """Whether the larger of two nested fits on the same rows explains more than chance would."""
    for fit in (first, second):
        _need_least_squares(fit)
    smaller, larger = sorted([first, second], key=lambda fit: fit.rank)
    _need_same_rows(smaller, larger)
    known = set(smaller.coding.names)
    by_name = known <= set(larger.coding.names)
    if not by_name and (larger.covariance.reads_rows or not _spans(larger, smaller)):
        raise LeastwiseError(
            f"{smaller.formula} is not part of {larger.formula}, so no F test compares them. "
            "Compare their AIC, or their leave-one-out error."
        )
    name = f"{larger.formula} against {smaller.formula}"
    if larger.covariance.reads_rows:
        extra = [i for i, column in enumerate(larger.coding.columns) if column.name not in known]
        return _wald_test(larger, name, extra)
    explained = max(smaller.rss - larger.rss, 0.0)
    return _test_of_squares(larger, name, larger.rank - smaller.rank, explained)


def _need_same_rows(first: Result, second: Result) -> None:
    a, b = (fit.gram.matrix.hi[[0, 0, -1], [0, -1, -1]] for fit in (first, second))
    scale = np.array([a[0], np.sqrt(a[0]) * np.sqrt(a[2]), a[2]])
    if first.n != second.n or (np.abs(a - b) > 1e-11 * scale).any():
        raise LeastwiseError(
            f"The two fits must share their target, weights and rows, and these ({first.n:,} and "
            f"{second.n:,} rows) do not. If a column has gaps, remove those rows from both."
        )


def _spans(larger: Result, smaller: Result) -> bool:
    """Whether every term is there, or is replaced by a category, which can take any shape."""

    def covers(other: Term, term: Term) -> bool:
        rest = tuple(factor for factor in term if factor not in other)
        as_levels = {factor.column for factor in other if isinstance(factor, Category)}
        surplus = (factor for factor in other if factor not in term)
        return set(term_variables(rest)) <= as_levels and all(
            isinstance(f, Category) for f in surplus
        )

    names, columns = set(larger.coding.names), smaller.coding.columns
    wanted = [smaller.design.terms[c.term] for c in columns[1:] if c.name not in names]
    wanted += [()] * (smaller.design.intercept and not larger.design.intercept)
    return all(any(covers(other, term) for other in larger.design.terms) for term in wanted)


def vif(fit: Result) -> dict[str, float | None]:
    """Each term's variance inflation factor, generalised (Fox and Monette) for several columns.

    A term that repeats others, or is repeated by them, has None.
    """
    names = map(term_name, fit.design.terms)
    columns = fit.coding.term_columns()
    if (
        fit.estimator.is_penalised
    ):  # It keeps every level, which would make each category repeat itself.
        baselines, described = set(fit.coding.baselines.items()), fit.coding.columns
        columns = [[i for i in own if not baselines & set(described[i].levels)] for own in columns]
    return dict(zip(names, inflation(fit.gram, columns), strict=True))


def inflation(gram: Gram, terms: Sequence[Sequence[int]]) -> list[float | None]:
    """The VIFs in the model that has just these terms' columns."""
    chosen = [index for own in terms for index in own]
    part = gram.select(chosen)
    solution, norms = solve(part), np.sqrt(np.abs(part.spread.diagonal()[:-1]))
    shares = np.abs(solution.relations) * norms[:, None]
    tangled = ~solution.kept | (shares > 1e-6 * shares.max(axis=0)).any(axis=1)
    # Both blocks of the determinant formula come from triangular factors, which square nothing.
    kept, factor = np.flatnonzero(solution.kept[1:]) + 1, solution.factor * norms[:, None]
    root = np.zeros_like(factor)
    root[np.ix_(kept, kept)] = np.linalg.inv(factor[np.ix_(kept, kept)]).T
    ends = np.cumsum([1, *map(len, terms)])
    return [
        None if a == b or tangled[a:b].any() else defined(_volume(factor[a:b]) * _volume(root[a:b]))
        for a, b in pairwise(ends)
    ]


def _volume(rows: Array) -> float:
    """det(rows·rowsᵀ)."""
    return float(np.prod(np.linalg.svdvals(rows) ** 2))
