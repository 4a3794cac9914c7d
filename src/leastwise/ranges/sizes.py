"""How large a case's error tends to be: a penalised gamma regression of the residuals' sizes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from leastwise.core.dd import Array
from leastwise.core.moments import Keys

#: A residual pulls on the sizes as if it were at most this many times its own size.
_MOST_PULL = 8.0
_PENALTIES = np.array([1e9, 300, 100, 30, 10, 3, 1])
_STEPS = 12
KNOTS = 13
_MOST_NUMBERS, _MOST_LEVELS = 64, 96
#: A level with fewer sampled rows has no size of its own, which would tell of those rows.
FEWEST_OF_A_LEVEL = 3
#: How far a standard deviation of a number may move the size, a priori, where a level has 1.
_NUMBER_REACH = 0.4


@dataclass(frozen=True)
class Cases:
    """What a size may depend on. `numbers` has a row for each numeric column."""

    numbers: Array
    levels: Mapping[str, Keys]
    estimates: Array

    def take(self, rows: Array | slice) -> Cases:
        levels = {name: Keys(keys.codes[rows], keys.labels) for name, keys in self.levels.items()}
        return Cases(self.numbers[:, rows], levels, self.estimates[rows])


class Sizes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """log size = a curve in the estimate + slopes·(numbers − centres) + each level's effect.

    The curve is straight between its knots and flat beyond them, and the sum is held to the
    `limits` that the fitted rows reached.
    """

    knots: tuple[float, ...]
    curve: tuple[float, ...]
    centres: tuple[float, ...]
    slopes: tuple[float, ...]
    effects: dict[str, dict[str, float]]
    limits: tuple[float, float]

    def __post_init__(self) -> None:
        if not 0 < len(self.knots) == len(self.curve) or len(self.centres) != len(self.slopes):
            raise ValueError("the sizes of the ranges do not match")

    def logs(self, cases: Cases) -> Array:
        return self.given_effects(cases.numbers, cases.estimates, self.of_levels(cases.levels))

    def about(self, centres: Array) -> Sizes:
        """The same sizes, with the numbers measured from other centres."""
        curve = np.add(self.curve, np.dot(self.slopes, centres - self.centres))
        return msgspec.structs.replace(self, centres=floats(centres), curve=floats(curve))

    def of_levels(self, levels: Mapping[str, Keys]) -> Array | float:
        """The sum of each case's levels' effects. A made-up case has no absorbed level."""
        return sum(
            np.array([effects.get(label, 0.0) for label in levels[name].labels])[levels[name].codes]
            for name, effects in self.effects.items()
            if name in levels
        )

    def given_effects(self, numbers: Array, estimates: Array, effects: Array | float) -> Array:
        logs = np.interp(estimates, self.knots, self.curve) + effects
        logs += np.array(self.slopes) @ (numbers - np.array(self.centres)[:, None])
        return np.asarray(np.clip(logs, *self.limits, out=logs))


class SizeColumns:
    """A sample's cases as the size model's columns, one to a row of `matrix`.

    They are the estimate's three, the numbers that vary, and the commonest levels.
    """

    def __init__(self, cases: Cases, fewest: int = FEWEST_OF_A_LEVEL) -> None:
        self.cases = cases
        self.levels = _commonest_levels(cases.levels, fewest)
        numbers, count = cases.numbers[:_MOST_NUMBERS], len(cases.estimates)
        self.matrix = np.empty((3 + len(numbers) + len(self.levels), count))
        bends, centred, indicators = np.split(self.matrix, [3, 3 + len(numbers)])
        self.centres = cases.numbers.mean(axis=1)
        np.subtract(numbers, self.centres[:_MOST_NUMBERS, None], out=centred)
        spreads = np.sqrt(np.vecdot(centred, centred) / count)
        varies = spreads > 1e-14 * np.abs(self.centres[:_MOST_NUMBERS])
        self.scales = np.divide(_NUMBER_REACH, spreads, np.zeros_like(spreads), where=varies)
        centred *= self.scales[:, None]
        self.knots = np.linspace(*inner_limits(cases.estimates), KNOTS)
        self._held = np.clip(cases.estimates, self.knots[0], self.knots[-1])
        bends[:] = self._bends(self._held)
        for row, (name, code) in zip(indicators, self.levels, strict=True):
            row[:] = cases.levels[name].codes == code
        self.means = np.concatenate([_centre(bends), np.zeros(len(numbers)), _centre(indicators)])

    @cached_property
    def squares(self) -> Array:
        return self.matrix @ self.matrix.T

    def _bends(self, estimates: Array) -> Array:
        centre, spread = self._held.mean(), self._held.std()
        if not spread > 1e-12 * abs(centre):
            return np.zeros((3, len(estimates)))
        score = (estimates - centre) / spread
        return np.array([score, score * score / 4, np.maximum(score, 0)])

    def sizes(self, intercept: float, coefficients: Array) -> Sizes:
        bends, numbers, levels = np.split(coefficients, [3, 3 + len(self.scales)])
        slopes = np.zeros(len(self.centres))
        slopes[: len(numbers)] = numbers * self.scales
        effects: dict[str, dict[str, float]] = {}
        for (name, code), effect in zip(self.levels, levels.tolist(), strict=True):
            effects.setdefault(name, {})[self.cases.levels[name].labels[code]] = effect
        curve = intercept - coefficients @ self.means + bends @ self._bends(self.knots)
        limits = inner_limits(intercept + coefficients @ self.matrix)
        knots, centres = floats(self.knots), floats(self.centres)
        return Sizes(knots, floats(curve), centres, floats(slopes), effects, limits)


def _centre(rows: Array) -> Array:
    """In place. Returns the means."""
    means: Array = rows.mean(axis=1)
    rows -= means[:, None]
    return means


def floats(values: Array) -> tuple[float, ...]:
    return tuple(values.tolist())


def inner_limits(values: Array) -> tuple[float, float]:
    """The mean of the three least values, and of the three greatest: no one row's own."""
    parted = np.partition(values, [2, len(values) - 3])
    return float(parted[:3].mean()), float(parted[-3:].mean())


def _commonest_levels(levels: Mapping[str, Keys], fewest: int) -> list[tuple[str, int]]:
    counted = [
        (-count, name, keys.labels[code], code)
        for name, keys in levels.items()
        for code, count in enumerate(np.bincount(keys.codes).tolist())
        if count >= fewest
    ]
    return [(name, code) for _, name, _, code in sorted(counted)[:_MOST_LEVELS]]


def fit_sizes(inputs: SizeColumns, residuals: Array) -> tuple[Sizes, Array]:
    """The size model, and each row's log size as if that row had been left out.

    With a log link, Fisher scoring has the same matrix at every step, so one eigendecomposition
    serves every step and penalty. The penalty with the best leave-one-out likelihood wins.
    """
    count, magnitudes = len(residuals), np.abs(residuals)
    values, vectors = np.linalg.eigh(inputs.squares)
    turned = vectors.T @ inputs.matrix
    inverse = 1 / (np.maximum(values, 0) + _PENALTIES[:, None])
    intercepts = np.full((len(_PENALTIES), 1), np.log(_typical(magnitudes)))
    coefficients = np.zeros_like(inverse)

    def pulls(logs: Array) -> Array:
        return np.asarray(np.minimum(magnitudes * np.exp(-logs), _MOST_PULL) - 1)

    for _ in range(_STEPS):
        pull = pulls(intercepts + coefficients @ turned)
        intercepts += pull.mean(axis=1, keepdims=True)
        step = inverse * (pull @ turned.T - _PENALTIES[:, None] * coefficients)
        coefficients += step / np.maximum(1, np.abs(step @ turned).max(axis=1, keepdims=True))
    logs = intercepts + coefficients @ turned
    leverage = np.minimum(inverse @ (turned * turned) + 1 / count, 0.9)
    left_out = logs - pulls(logs) * leverage / (1 - leverage)
    best = int(np.argmin(_losses(magnitudes, left_out)))
    sizes = inputs.sizes(float(intercepts[best, 0]), vectors @ coefficients[best])
    return sizes, np.clip(left_out[best], *sizes.limits)


def _typical(magnitudes: Array) -> float:
    """A mean that a few huge values do not move."""
    ceiling = np.quantile(magnitudes, 0.95)
    return float(np.minimum(magnitudes, ceiling).mean() or magnitudes.mean())


def _losses(magnitudes: Array, logs: Array) -> Array:
    """The negative log-likelihood, whose slope is limited as the pull is."""
    ratios = magnitudes * np.exp(-logs)
    beyond = _MOST_PULL * np.log(np.maximum(ratios / _MOST_PULL, 1))
    return np.asarray((logs + np.minimum(ratios, _MOST_PULL) + beyond).sum(axis=1))
