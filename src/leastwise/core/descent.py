"""Batch gradient descent on the moments, so that a step's cost does not depend on the rows."""

from dataclasses import dataclass

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.gram import Gram

# The history keeps every step up to this many, or this many numbers, and is evenly thinned past it.
HISTORY_STEPS = 200_000
HISTORY_CELLS = 2_000_000
_DISTANCE_SOUGHT = 1e-11


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Coefficients (with the intercept's place first) at each recorded step."""

    steps: Array
    coefficients: Array
    rate: float


def _stride(iterations: int, size: int) -> int:
    return max(1, -(-iterations // min(HISTORY_STEPS, HISTORY_CELLS // size)))


def largest_curvature(gram: Gram) -> float:
    """The largest eigenvalue of ZᵀWZ. A step of 2 over this, or more, diverges."""
    first = 0 if gram.intercept else 1
    return float(np.linalg.eigvalsh(gram.matrix.hi[first:-1, first:-1])[-1])


def textbook(gram: Gram, start: Array, step: float, iterations: int) -> Trajectory:
    """The iterates of β ← β − step·ZᵀW(Zβ − y).

    That is an affine map, so composing it with itself doubles the steps known each time. Maps are
    held as their difference from the identity, which adding 1 would round away.
    """
    one_step = np.zeros(gram.matrix.shape)
    first = 0 if gram.intercept else 1
    one_step[first:-1] = -step * gram.matrix.hi[first:-1]
    stride = _stride(iterations, gram.size)
    steps = np.arange(0, iterations + 1, stride)
    states = np.empty((gram.size + 1, len(steps)))
    states[:, 0] = np.append(start, -1.0)
    leap, known = _repeated(one_step, stride), 1
    while known < len(steps):
        earlier = states[:, : min(known, len(steps) - known)]
        np.add(earlier, leap @ earlier, out=states[:, known : 2 * known])
        leap, known = _composed(leap, leap), 2 * known
    if left_over := iterations % stride:
        last = states[:, -1] + _repeated(one_step, left_over) @ states[:, -1]
        steps, states = np.append(steps, iterations), np.column_stack([states, last])
    return Trajectory(steps, states[:-1].T, step)


def _composed(first: Array, second: Array) -> Array:
    composed: Array = first + second + first @ second
    return composed


def _repeated(change: Array, times: int) -> Array:
    if times == 1:
        return change
    half = _repeated(change, times // 2)
    even = _composed(half, half)
    return _composed(even, change) if times % 2 else even


def automatic(gram: Gram, kept: Array, start: Array, most_steps: int) -> Trajectory:
    """Nesterov's method on the centred, scaled columns that `kept` marks.

    It stops when the gradient over the smallest curvature, which bounds the distance to the
    optimum, is small. A flat loss would prove nothing: a narrow valley is flat too.
    """
    live = np.flatnonzero(kept)
    if not live.size:
        return Trajectory(np.zeros(1, np.intp), np.zeros((1, gram.size)), 1.0)
    squares = gram.spread[np.ix_(live, live)]
    pull, means = gram.spread[live, -1], gram.means.hi
    position = start[live]
    if gram.intercept:
        # The first coordinate is the line's height above the target's mean, at the columns' means.
        squares[0], squares[:, 0], squares[0, 0], pull[0] = 0, 0, gram.matrix.hi[0, 0], 0
        position[0] = means[live] @ position - means[-1]
    norms = np.sqrt(squares.diagonal())
    floor = 1e-8 * np.sqrt(max(gram.spread[-1, -1], 0)) or 1e-8 * gram.norms[-1]
    scaled = _accelerated(
        squares / norms / norms[:, None], pull / norms, position * norms, floor, most_steps
    )
    coefficients = np.zeros((len(scaled.steps), gram.size))
    coefficients[:, live] = scaled.coefficients / norms
    if gram.intercept:
        coefficients[:, 0] += means[-1] - coefficients[:, 1:] @ means[1:-1]
    coefficients[0, live] = start[live]
    return Trajectory(scaled.steps, coefficients, scaled.rate)


def _accelerated(
    curvature: Array, pull: Array, position: Array, floor: float, most_steps: int
) -> Trajectory:
    smallest, largest = np.linalg.eigvalsh(curvature)[[0, -1]]
    smallest = max(smallest, 2.0**-52 * largest)
    momentum = 1 - 2 / (np.sqrt(largest / smallest) + 1)
    # Below the second figure the gradient is only rounding.
    tolerance = max(_DISTANCE_SOUGHT * smallest, 2.0**-51 * largest) ** 2
    stride = _stride(most_steps, len(pull))
    steps, positions, previous = [0], [position], position
    for step in range(1, most_steps + 1):
        ahead = position + momentum * (position - previous)
        gradient = curvature @ ahead - pull
        previous, position = position, ahead - gradient / largest
        arrived = gradient @ gradient <= tolerance * (ahead @ ahead + floor * floor)
        if arrived or step % stride == 0 or step == most_steps or step <= 100:
            steps.append(step)
            positions.append(position)
        if arrived:
            break
    return Trajectory(np.array(steps), np.array(positions), float(1 / largest))


def sums_of_squares(gram: Gram, coefficients: Array) -> Array:
    """The residual sum of squares at each row of `coefficients`.

    It is expanded about the last row, whose value is precise: taken straight from float64 moments
    it would go negative near a perfect fit.
    """
    last, pull = gram.misfit(coefficients[-1])
    away = (coefficients - coefficients[-1]).T
    change = gram.spread[:-1, :-1] @ away
    sums: Array = last + 2 * pull @ away + np.einsum("ij,ij->j", change, away)
    if gram.intercept:
        sums += gram.matrix.hi[0, 0] * (gram.means.hi[:-1] @ away) ** 2
    return np.maximum(sums, 0, out=sums)
