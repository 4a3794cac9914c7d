"""Timing contenders side by side, and printing the result."""

import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from leastwise.core.threads import thread_count

_ROUNDS = 3
_ROUND_SECONDS = 0.25
# BLAS's and TBB's threads spin for a while after a call, and would slow whoever comes next.
_REST_SECONDS = 0.15


def best_times(*contenders):
    """Each one's best time in ms, after a warm-up, over rounds in which they take turns."""
    best = [np.inf] * len(contenders)
    for turn in range(_ROUNDS + 1):
        for index, contender in enumerate(contenders):
            if 3 < best[index] < np.inf and turn > 1:
                continue
            time.sleep(_REST_SECONDS)
            until = time.perf_counter() + _ROUND_SECONDS * bool(turn)
            while True:
                started = time.perf_counter()
                contender()
                ended = time.perf_counter()
                best[index] = min(best[index], ended - started) if turn else np.inf
                if ended > until:
                    break
    return [1000 * seconds for seconds in best]


@numba.njit(nogil=True, fastmath=True)
def _total(values):
    quarter = len(values) // 4
    a, b, c, d = values[:quarter], values[quarter:], values[2 * quarter :], values[3 * quarter :]
    total = values.dtype.type(0)
    for index in range(quarter):
        total += (a[index] + b[index]) + (c[index] + d[index])
    return total


def read_once(*arrays):
    """The floor: every byte, once, on all threads, in four streams each."""
    threads = thread_count()
    pieces = [np.array_split(array.ravel("K"), threads) for array in arrays]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda mine: [_total(piece) for piece in mine], zip(*pieces, strict=True)))


def regression(rng, rows, predictors, correlation=0.0):
    """Columns with their own means and scales, as real ones have."""
    X = rng.standard_normal((rows, predictors))
    if correlation:
        X *= np.sqrt(1 - correlation)
        X += np.sqrt(correlation) * rng.standard_normal((rows, 1))
    y = X @ rng.standard_normal(predictors) + rng.standard_normal(rows) + 10
    X += rng.uniform(-5, 5, predictors)
    X *= rng.uniform(0.5, 20, predictors)
    return X, y


def cell(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(*cells):
    print("| " + " | ".join(map(cell, cells)) + " |")


def header(*names):
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def ratio(theirs, ours, target=None):
    """How many times faster we are, marked if that falls short."""
    times = theirs / ours
    text = f"{times:,.0f}×" if times >= 20 else f"{times:.2f}×"
    return text if target is None or times >= target else f"{text} **(short of {target:g}×)**"


def within(ours, limit):
    return cell(limit) if ours <= limit else f"{cell(limit)} **(over)**"
