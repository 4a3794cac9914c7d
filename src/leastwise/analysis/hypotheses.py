"""Wald tests of linear hypotheses about the coefficients, as `car::linearHypothesis`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.distributions import defined, f_p_value
from leastwise.errors import LeastwiseError
from leastwise.inference.contrast import Contrast
from leastwise.inference.equations import equations
from leastwise.model.notes import model_notes
from leastwise.model.result import Result
from leastwise.spec.values import checked_level
from leastwise.wording import listing

_REPEATS = 1e-12


@dataclass(frozen=True)
class Hypothesis:
    """`statistic` is F, on `df` and `df_residual` degrees of freedom; for one equation it is t².

    One equation also has the `estimate` of its terms, with every number moved to the other side,
    where it makes the `value` that was tested.
    """

    hypotheses: list[str]
    statistic: float
    df: int
    df_residual: float
    p_value: float
    se: str
    level: float
    value: float | None = None
    estimate: float | None = None
    std_error: float | None = None
    t: float | None = None
    lower: float | None = None
    upper: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def joint_test(fit: Result, texts: Sequence[str], level: float = 0.95) -> Hypothesis:
    """The test that all the equations hold."""
    level = checked_level(level)
    if not texts:
        raise LeastwiseError('Give a hypothesis to test, such as "a = b" for the terms a and b.')
    rows = _independent(np.vstack([_settled(fit, text) for text in texts]))
    if not fit.covariance.scale(fit):
        raise LeastwiseError(
            "This fit has no standard errors, so nothing can be tested.", *_reasons(fit)
        )
    contrast, values = Contrast.of_weights(fit, rows[:, :-1]), rows[:, -1]
    f, df = fit.covariance.f_test(fit, contrast.directions, contrast.estimates - values)
    if not np.isfinite(f):
        raise LeastwiseError(
            f"{fit.se} errors cannot test {listing(texts)}: too few clusters or rows bear on it. "
            "Test fewer terms at once, or terms that vary across more of them.",
            code="untestable",
        )
    single = []
    if len(rows) == 1:
        (estimate, lower, upper), error = contrast.with_interval(level)[:, 0], contrast.errors[0]
        single = [values[0] + 0, estimate, error, (estimate - values[0]) / error, lower, upper]
    p_value = f_p_value(f, len(rows), df)
    return Hypothesis([*texts], f, len(rows), df, p_value, fit.se, level, *map(defined, single))


def _settled(fit: Result, text: str) -> Array:
    rows = equations(fit.coding, text)
    if not rows[:, :-1].any(axis=1).all():
        raise LeastwiseError(f'"{text[:80]}" says nothing about any term. Name one, as in "x = 0".')
    if np.isnan(Contrast.of_weights(fit, rows[:, :-1]).estimates).any():
        raise LeastwiseError(
            f'The data cannot settle "{text[:80]}", since its terms repeat others or have no rows.',
            *_reasons(fit, "dropped_column"),
            " Leave such terms out of the formula.",
            code="not_settled",
        )
    return rows


def _reasons(fit: Result, code: str | None = None) -> list[str]:
    return [f" {note.message}" for note in model_notes(fit) if code in (None, note.code)][:3]


def _independent(rows: Array) -> Array:
    """Without those that follow from the others, as a = c does from a = b and b = c."""
    if len(rows) == 1:
        return rows
    from scipy.linalg import qr

    units = rows / np.abs(rows[:, :-1]).max(axis=1, keepdims=True)
    triangle, order = qr(units[:, :-1].T, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > _REPEATS)
    mixture, values = np.linalg.solve(triangle[:rank, :rank], triangle[:rank, rank:]), units[:, -1]
    implied = values[order[:rank]] @ mixture
    if (np.abs(implied - values[order[rank:]]) > _REPEATS * np.abs(values).max()).any():
        raise LeastwiseError("These hypotheses contradict each other. Test them one at a time.")
    chosen: Array = rows[np.sort(order[:rank])]
    return chosen
