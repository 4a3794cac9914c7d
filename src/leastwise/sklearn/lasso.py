"""`Lasso`, `ElasticNet`, and their cross-validated forms."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import check_cv
from sklearn.utils import check_scalar
from sklearn.utils.metadata_routing import process_routing

from leastwise.core.centred import Centred, pooled
from leastwise.core.dd import Array
from leastwise.core.lasso import Penalty
from leastwise.errors import LeastwiseError
from leastwise.sklearn.base import Data, Exact
from leastwise.sklearn.penalised import elastic_net

Split = tuple[Sequence[Centred], Centred]


class _Net(Exact):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        data = self._checked(X, y, sample_weight, several=True)
        shape = Penalty(float(self.l1_ratio), standardize=False, positive=bool(self.positive))
        solve = partial(elastic_net, float(self.alpha), shape)
        found = [target.solved(solve) for target in data.targets()]
        self._adopt(found, data.y)
        self.n_iter_ = 1 if len(found) == 1 else [1] * len(found)
        return self


class ElasticNet(_Net, linear_model.ElasticNet):  # type: ignore[misc]
    """The elastic net, solved exactly. Arguments that tune coordinate descent have no effect."""


class Lasso(_Net, linear_model.Lasso):  # type: ignore[misc]
    """The lasso, solved exactly. Arguments that tune coordinate descent have no effect."""


class _TunedNet(Exact):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """`params`, such as `groups`, go to the splitter."""
        data = self._checked(X, y, sample_weight, several=False)
        routed = process_routing(self, "fit", **params).splitter.split if params else {}
        whole, splits = _products(data, list(check_cv(self.cv).split(data.X, data.y, **routed)))
        shapes = [
            Penalty(
                check_scalar(ratio, "l1_ratio", Real, min_val=0, max_val=1), False, self.positive
            )
            for ratio in np.atleast_1d(getattr(self, "l1_ratio", 1.0)).tolist()
        ]
        grids = np.array([self._grid(shape, whole) for shape in shapes])
        weights = np.array([test.weight for _, test in splits])
        errors = np.array(list(map(Penalty.held_out, shapes, [splits] * len(shapes), grids))).mT
        errors /= weights
        best = np.unravel_index(np.argmin(errors.mean(axis=-1)), grids.shape)
        self.alpha_, self.mse_path_, self.n_iter_ = float(grids[best]), np.squeeze(errors), 1
        self.alphas_ = grids if len(grids) > 1 and self._count() else grids[0]
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = shapes[best[0]].l1_ratio
        self._adopt([data.solved(partial(elastic_net, self.alpha_, shapes[best[0]]))], data.y)
        return self

    def _count(self) -> int | None:
        """None if the penalties are given. Before scikit-learn 1.9 the count was `n_alphas`."""
        if np.ndim(self.alphas):
            return None
        counts = self.alphas, getattr(self, "n_alphas", None), 100
        return next(int(count) for count in counts if isinstance(count, Integral))

    def _grid(self, shape: Penalty, whole: Centred) -> Array:
        if (count := self._count()) is None:
            for index, alpha in enumerate(self.alphas):
                check_scalar(alpha, f"alphas[{index}]", Real, min_val=0)
            return np.sort(np.asarray(self.alphas, float))[::-1]
        if not shape.l1_ratio:
            raise LeastwiseError("With l1_ratio=0 no penalty keeps nothing. Give a list of alphas.")
        return np.sort(shape.grid(whole, count, self.eps))[::-1]


def _products(data: Data, splits: list[tuple[Array, Array]]) -> tuple[Centred, list[Split]]:
    """Of all the rows, and of each split. Folds that part the rows are read only once."""

    def of(rows: Array) -> Centred:
        return data.take(rows).solved(lambda evidence: Centred.of(evidence.gram))

    everything = np.arange(len(data.y))
    splits = [(_positions(train), _positions(test)) for train, test in splits]
    tests = [of(test) for _, test in splits]
    if _are_folds(splits, len(everything)):
        return pooled(tests), [(tests[:at] + tests[at + 1 :], own) for at, own in enumerate(tests)]
    return of(everything), [
        ([of(train)], own) for (train, _), own in zip(splits, tests, strict=True)
    ]


def _positions(rows: Any) -> Array:
    given = np.asarray(rows)
    return np.flatnonzero(given) if given.dtype == bool else given


def _are_folds(splits: list[tuple[Array, Array]], rows: int) -> bool:
    def part_the_rows(parts: Sequence[Array]) -> bool:
        seen = np.zeros(rows, bool)
        for part in parts:
            seen[part] = True
        return sum(map(len, parts)) == rows and bool(seen.all())

    return all(map(part_the_rows, [[test for _, test in splits], *splits]))


class ElasticNetCV(_TunedNet, linear_model.ElasticNetCV):  # type: ignore[misc]
    """The elastic net at the penalty, and `l1_ratio`, with the least held-out error."""


class LassoCV(_TunedNet, linear_model.LassoCV):  # type: ignore[misc]
    """The lasso at the penalty with the least held-out error."""
