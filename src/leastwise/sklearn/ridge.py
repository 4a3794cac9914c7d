"""`Ridge` and `RidgeCV`."""

from __future__ import annotations

from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn import get_config, linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV
from sklearn.utils import check_scalar

from leastwise.core.centred import Centred
from leastwise.core.dd import Array
from leastwise.errors import LeastwiseError
from leastwise.sklearn.base import Data, Exact
from leastwise.sklearn.penalised import ridge

_BLOCK_CELLS = 1 << 20


class Ridge(Exact, linear_model.Ridge):  # type: ignore[misc]
    """Ridge, solved exactly. `solver`, and the arguments that tune one, have no effect."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        data = self._checked(X, y, sample_weight, several=True)
        self._adopt(_coefficients(data, self.alpha, self.positive), data.y)
        self.n_iter_, self.solver_ = np.ones(len(data.targets()), int), "cholesky"
        return self


def _coefficients(data: Data, alpha: Any, positive: bool = False) -> list[Array]:
    targets, alphas = data.targets(), np.ravel(alpha).tolist()
    if len(alphas) not in (1, len(targets)):
        raise LeastwiseError(
            f"alpha has {len(alphas)} values, and y has {len(targets)} targets. "
            "Give one value, or one for each."
        )
    alphas = [float(check_scalar(each, "alpha", Real, min_val=0)) for each in alphas]
    pairs = zip(targets, alphas * (len(targets) // len(alphas)), strict=True)
    return [target.solved(partial(ridge, each, positive)) for target, each in pairs]


class RidgeCV(Exact, linear_model.RidgeCV):  # type: ignore[misc]
    """Ridge at the best of `alphas`: by exact leave-one-out, or by the splits of `cv`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """`params`, such as `groups`, go to the splitter."""
        data = self._checked(X, y, sample_weight, several=True)
        ends = "neither" if self.cv is None else "left"
        alphas = np.ravel(self.alphas).tolist()
        for index, alpha in enumerate(alphas):
            check_scalar(alpha, f"alphas[{index}]", Real, min_val=0, include_boundaries=ends)
        if self.cv is not None:
            self._search(data, alphas, params)
        elif params:
            raise LeastwiseError(f"Leave-one-out takes no {min(params)}. Give a splitter as cv.")
        else:
            self._leave_one_out(data, np.array(alphas, float))
        self._adopt(_coefficients(data, self.alpha_), data.y)
        return self

    def _search(self, data: Data, alphas: list[float], params: dict[str, Any]) -> None:
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name):
                raise LeastwiseError(f"cv!=None and {name}=True are incompatible")
        model = Ridge(fit_intercept=self.fit_intercept)
        if get_config()["enable_metadata_routing"]:
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        grid = {"alpha": alphas}
        search = GridSearchCV(
            model, grid, cv=self.cv, scoring=self.scoring, refit=False, error_score="raise"
        )
        params = params if data.weights is None else params | {"sample_weight": data.weights}
        search.fit(data.X, data.y, **params)
        self.alpha_, self.best_score_ = search.best_params_["alpha"], search.best_score_

    def _leave_one_out(self, data: Data, alphas: Array) -> None:
        """Arrays here are shaped (rows, targets, alphas)."""
        misses = np.stack([_left_out_misses(target, alphas) for target in data.targets()], axis=1)
        actual = data.y.reshape(len(data.y), -1)
        weights = np.ones(len(actual)) if data.weights is None else np.asarray(data.weights, float)
        is_each = self.alpha_per_target and actual.shape[1] > 1
        if self.scoring is None:
            results = misses**2 * weights[:, None, None]
            scores = -results.mean(axis=0 if is_each else (0, 1)).reshape(-1, len(alphas))
        else:
            results = actual[..., None] - misses
            given = {} if data.weights is None else {"sample_weight": weights}
            score = partial(check_scoring(self, self.scoring), _AsGiven(), **given)
            picks = range(actual.shape[1]) if is_each else [0 if data.y.ndim == 1 else slice(None)]
            scores = np.array(
                [
                    [score(one[:, k], actual[:, k]) for one in results.transpose(2, 0, 1)]
                    for k in picks
                ]
            )
        pick = slice(None) if is_each else 0
        self.alpha_, self.best_score_ = (
            alphas[scores.argmax(axis=1)][pick],
            scores.max(axis=1)[pick],
        )
        if self.store_cv_results:
            self.cv_results_ = results[:, 0] if data.y.ndim == 1 else results


class _AsGiven(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer judge estimates that are made already."""

    def predict(self, estimates: Array) -> Array:
        return estimates


def _left_out_misses(data: Data, alphas: Array) -> Array:
    """By row and penalty. One rotation of the columns makes every penalty's system diagonal."""
    rows = data.solved(lambda evidence: Centred.of(evidence.gram))
    squares, centre = rows.squares, rows.means.hi * rows.intercept
    sizes, turn = _spectrum(squares[:-1, :-1])
    shrink = 1 / (sizes[:, None] + alphas)
    slopes = (squares[-1, :-1] @ turn)[:, None] * shrink
    misses, step = np.empty((len(data.y), len(alphas))), max(256, _BLOCK_CELLS // len(sizes))
    for start in range(0, len(misses), step):
        part = data.take(np.arange(start, min(start + step, len(misses))))
        z = ((part.X.toarray() if hasattr(part.X, "toarray") else part.X) - centre[:-1]) @ turn
        leverage = z**2 @ shrink + rows.intercept / rows.weight
        leverage *= 1 if part.weights is None else part.weights[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):  # A lone row cannot be left out.
            misses[start:][:step] = ((part.y - centre[-1])[:, None] - z @ slopes) / (1 - leverage)
    return misses


def _spectrum(squares: Array) -> tuple[Array, Array]:
    """Eigenvalues and vectors, by way of a root, so that large columns do not drown small ones."""
    norms = np.sqrt(np.where(squares.diagonal() > 0, squares.diagonal(), 1))
    sizes, turn = np.linalg.eigh(squares / norms / norms[:, None])
    _, singular, back = np.linalg.svd(np.sqrt(np.maximum(sizes, 0))[:, None] * turn.T * norms)
    return singular**2, back.T
