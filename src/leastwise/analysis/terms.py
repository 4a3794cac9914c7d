"""Questions about whole terms, answered from the moments: F tests and variance inflation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from leastwise.analysis.marginal import Marginal
from leastwise.analysis.nesting import beyond
from leastwise.core.dd import Array
from leastwise.core.distributions import defined, f_p_value
from leastwise.core.gram import Gram
from leastwise.core.solve import solve
from leastwise.design.terms import Category, Term, term_name, term_variables
from leastwise.errors import LeastwiseError
from leastwise.inference.contrast import Contrast
from leastwise.model.result import Result


@dataclass(frozen=True)
class FTest:
    """`sum_of_squares` is what the tested columns explain; robust tests have none."""

    name: str
    df: int
    df_residual: float | None
    sum_of_squares: float | None
    f_statistic: float | None
    p_value: float | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Anova:
    """A test for each term. Type II is given all the terms that do not contain it, and type III
    averages its effect over the levels that it interacts with.

    `residuals` is the row under them, which has only `df` and `sum_of_squares`.
    """

    tests: dict[str, FTest]
    residuals: FTest
    type: int
    se: str

    def __getitem__(self, term: str) -> FTest:
        return ({self.residuals.name: self.residuals} | self.tests)[term]

    def to_dict(self) -> list[dict[str, Any]]:
        return [test.to_dict() for test in self.tests.values()]


def _test(fit: Result, name: str, df: int, statistic: float, df_residual: float) -> FTest:
    f = defined(statistic)
    p = None if f is None else f_p_value(f, df, df_residual)
    explained = None if f is None or fit.covariance.reads_rows else f * df * (fit.sigma or 0) ** 2
    return FTest(name, df, df_residual if df_residual >= 0 else None, explained, f, p)


def _wald_test(fit: Result, name: str, tested: Sequence[int], given: Sequence[int] = ()) -> FTest:
    """Of all that the data settle about the tested and given columns, beyond the given alone."""
    solution, both = fit.solution, [*given, *tested]
    directions, estimates, skipped = solution.factor[both], solution.coefficients[both], len(given)
    if solution.relations.size:
        weights, skipped = _settled_weights(fit, both, skipped)
        directions, estimates = weights @ directions, weights @ estimates
    if not (df := len(estimates) - skipped):
        return _test(fit, name, 0, np.nan, fit.df_residual)
    return _test(fit, name, df, *fit.covariance.f_test(fit, directions.T, estimates, skipped))


def _settled_weights(fit: Result, columns: list[int], given: int) -> tuple[Array, int]:
    """Rows of weights on these columns that keep every relation; and how many, which come first,
    rest on the first `given` columns alone."""
    norms = np.where(fit.gram.spread_norms > 0, fit.gram.spread_norms, 1)[:-1, None]
    relations = fit.solution.relations * norms
    relations = (relations / np.abs(relations[1:]).max(axis=0))[columns]

    def free_of(matrix: Array) -> Array:
        axes, sizes, _ = np.linalg.svd(matrix)
        free: Array = axes[:, np.count_nonzero(sizes > 1e-6) :]
        return free

    first = np.pad(free_of(relations[:given]), [(0, len(columns) - given), (0, 0)])
    weights = np.hstack([first, free_of(np.hstack([relations, first]))]) * norms[columns]
    return weights.T, first.shape[1]


def _test_of_contrast(name: str, contrast: Contrast) -> FTest:
    fit, df = contrast.fit, len(contrast.estimates)
    found = np.nan, float(fit.df_residual)
    if df and not np.isnan(contrast.estimates).any():
        found = fit.covariance.f_test(fit, contrast.directions, contrast.estimates)
    return _test(fit, name, df, *found)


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


def anova(fit: Result, type: object = 2) -> Anova:
    """An F test for each term. With robust errors they are Wald tests."""
    if (kind := {"2": 2, "II": 2, "3": 3, "III": 3}.get(str(type).upper())) is None:
        raise LeastwiseError(
            f"The type of the tests is 2 or 3, not {type!r}. To add terms one at a time, as type 1 "
            "does, test nested models against each other."
        )
    _need_least_squares(fit)
    terms, columns = fit.design.terms, fit.coding.term_columns()
    test = (
        _refit_test if fit.solution.relations.size and not fit.covariance.reads_rows else _wald_test
    )
    interactions = [(set(t), own) for t, own in zip(terms, columns, strict=True) if len(t) > 1]
    tests, marginal = {}, Marginal(fit.coding)
    for index, term in enumerate(terms):
        name = term_name(term)
        if kind == 2:
            given = [at for other, theirs in interactions if {*term} < other for at in theirs]
            tests[name] = test(fit, name, columns[index], given)
        elif others := marginal.others(index):
            weights = marginal.weights(index, others)
            tests[name] = _test_of_contrast(name, Contrast.of_weights(fit, weights))
        else:
            tests[name] = test(fit, name, columns[index], [])
    residuals = FTest("Residuals", fit.df_residual, None, fit.rss, None, None)
    return Anova(tests, residuals, kind, fit.se)


def f_test(first: Result, second: Result) -> FTest:
    """Whether the larger of two nested fits on the same rows explains more than chance would."""
    for fit in (first, second):
        _need_least_squares(fit)
    smaller, larger = sorted([first, second], key=lambda fit: fit.parameters)
    _need_same_rows(smaller, larger)
    known = set(smaller.coding.names)
    by_name = known <= set(larger.coding.names) and _absorbed(smaller) == _absorbed(larger)
    is_part = by_name or (not larger.covariance.reads_rows and _spans(larger, smaller))
    if larger.covariance.reads_rows and _absorbed(smaller) != _absorbed(larger):
        larger.need_written_out("A robust test of the effects themselves")
    can_compare = not is_part and _absorbed(smaller) == _absorbed(larger)
    added = beyond(larger, smaller) if can_compare else None
    if (not is_part and added is None) or larger.coding.pools_more_than(smaller.coding):
        raise LeastwiseError(
            f"{smaller.formula} is not part of {larger.formula}, so no F test compares them. "
            "Compare their AIC, or their leave-one-out error."
        )
    name = f"{larger.formula} against {smaller.formula}"
    if larger.covariance.reads_rows and added is not None:
        return _test_of_contrast(name, added)
    if larger.covariance.reads_rows:
        names = enumerate(larger.coding.names, larger.coding.first)
        extra = [at for at, column in names if column not in known]
        return _wald_test(larger, name, extra)
    explained = max(smaller.rss - larger.rss, 0.0)
    return _test_of_squares(larger, name, larger.parameters - smaller.parameters, explained)


def _absorbed(fit: Result) -> set[Term]:
    return {(Category(name),) for name in fit.design.absorbed}


def _need_same_rows(first: Result, second: Result) -> None:
    a, b = (fit.moments.tables[0, 0].hi[0, [0, 0, -1], [0, -1, -1]] for fit in (first, second))
    scale = np.array([a[0], np.sqrt(a[0]) * np.sqrt(a[2]), a[2]])
    if first.n != second.n or (np.abs(a - b) > 1e-11 * scale).any():
        if first.design.offset != second.design.offset:
            raise LeastwiseError(
                "The two fits must have the same offset. To test an offset, make it a term, and "
                "test whether its coefficient is 1."
            )
        raise LeastwiseError(
            f"The two fits must share their target, weights and rows, and these ({first.n:,} and "
            f"{second.n:,} rows) do not. If a column has gaps, remove those rows from both."
        )


def _spans(larger: Result, smaller: Result) -> bool:
    """Whether every term is there, or is replaced by a category, which can take any shape."""

    def covers(other: Term, term: Term) -> bool:
        rest = tuple(factor for factor in term if factor not in other)
        as_levels = {factor.column for factor in other if isinstance(factor, Category)}
        as_levels.difference_update(larger.coding.pooled)
        surplus = (factor for factor in other if factor not in term)
        return set(term_variables(rest)) <= as_levels and all(
            isinstance(f, Category) for f in surplus
        )

    names, columns = set(larger.coding.names), smaller.coding.columns
    wanted = [smaller.design.terms[c.term] for c in columns[1:] if c.name not in names]
    wanted += [()] * (smaller.design.intercept and not larger.design.intercept)
    offered = [*larger.design.terms, *_absorbed(larger)]
    return all(any(covers(o, term) for o in offered) for term in [*wanted, *_absorbed(smaller)])


def vif(fit: Result) -> dict[str, float | None]:
    """Each term's variance inflation factor, generalised (Fox and Monette) for several columns.

    A term that repeats others, or is repeated by them, has None.
    """
    names = map(term_name, fit.design.terms)
    columns = fit.coding.term_columns()
    # A penalty keeps every level, which would make each category repeat itself.
    if fit.estimator.is_penalised:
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
