"""The Frisch–Newton interior-point method, with Mehrotra's predictor and corrector.

It works on the dual: each row has a share between 0 (below the plane) and 1 (above it), and the
shares must balance every term. It only has to come near enough to show which rows the plane passes
through, since the simplex method finishes the job and proves it.
"""

from typing import NamedTuple

import numpy as np

from leastwise.core.dd import Array

_MOST_STEPS = 60
_SHORT_OF_BOUNDARY = 0.9995
#: A row is undecided until the product of its shares falls to this much of what it was.
_UNDECIDED = 0.05


class _Step(NamedTuple):
    plane: Array
    shares: Array
    parts: Array
    share_length: float
    plane_length: float


class _Iterate:
    """`shares` is (a, 1 − a). `parts` is (under, over), and a residual is over − under.

    At the solution, shares × parts is zero.
    """

    def __init__(self, rows: Array, residuals: Array, quantile: float) -> None:
        self.rows, self.plane = rows, np.zeros(len(rows))
        self.balance = (1 - quantile) * rows.sum(axis=1)
        self.shares = np.outer([1 - quantile, quantile], np.ones(len(residuals)))
        self.parts = 1 + np.maximum([-residuals, residuals], 0)
        self.doubt = _UNDECIDED * quantile * (1 - quantile)

    def advance(self) -> None:
        ratios = self.parts / self.shares
        ease = 1 / (ratios[0] + ratios[1])
        weighted = self.rows * np.sqrt(ease)
        normal = weighted @ weighted.T
        normal[np.diag_indices(len(normal))] += 1e-14 * normal.trace() / len(normal)
        system = ratios, ease, normal, self.balance - self.rows @ self.shares[0]
        guess = self._step(-self.parts, *system)
        gap = np.vdot(self.shares, self.parts)
        reached = np.vdot(
            self.shares + guess.share_length * guess.shares,
            self.parts + guess.plane_length * guess.parts,
        )
        aim = (reached / gap) ** 3 * gap / self.parts.size
        step = self._step((aim - guess.shares * guess.parts) / self.shares - self.parts, *system)
        self.plane += step.plane_length * step.plane
        self.parts += step.plane_length * step.parts
        self.shares += step.share_length * step.shares

    def _step(self, wish: Array, ratios: Array, ease: Array, normal: Array, lack: Array) -> _Step:
        """Newton's step, where `wish` is how the parts would change if the shares did not."""
        pull = ease * (wish[0] - wish[1])
        plane = np.linalg.solve(normal, self.rows @ pull - lack)
        change = pull - ease * (plane @ self.rows)
        shares = np.array([change, -change])
        parts = wish - ratios * shares
        return _Step(plane, shares, parts, _room(self.shares, shares), _room(self.parts, parts))

    def has_settled(self) -> bool:
        undecided = np.count_nonzero(self.shares[0] * self.shares[1] > self.doubt)
        return bool(undecided <= len(self.rows))


def _room(values: Array, changes: Array) -> float:
    """How much of a step keeps every value positive."""
    return float(_SHORT_OF_BOUNDARY / max(-(changes / values).min(), _SHORT_OF_BOUNDARY))


def approach(rows: Array, residuals: Array, quantile: float, scale: float) -> Array:
    """About the move that minimises the check loss of `residuals` − move·`rows`.

    Rows and residuals are weighted already. `scale` is the size of a typical residual.
    """
    iterate = _Iterate(rows, residuals / scale, quantile)
    for _ in range(_MOST_STEPS):
        before = iterate.plane.copy()
        with np.errstate(all="ignore"):
            iterate.advance()
        if not np.isfinite(iterate.plane).all():
            return before * scale
        if iterate.has_settled():
            break
    return iterate.plane * scale
