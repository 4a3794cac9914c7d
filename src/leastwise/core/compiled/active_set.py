"""The elastic net by an active-set method, on the predictors' correlations.

With the signs of the slopes fixed the loss is quadratic, so one Newton step reaches its minimum. A
slope that would change sign on the way leaves the set, and a column whose pull exceeds its penalty
joins it. A Cholesky factor is updated as they do. Unlike coordinate descent, this is no slower on
correlated columns, and it ends at the exact answer.

`factor` is lower triangular, with a row for each of the first `count` columns named in `active`.
"""

from math import hypot, sqrt

from leastwise.core.compiled.arguments import Floats, Indices, Matrix
from leastwise.core.compiled.kernel import inlined, kernel

_SETTLED, _EXCEEDED = 2e-14, 2e-13
_NEARLY_DEPENDENT, _LEAST_PIVOT = 1e-7, 1e-15


@inlined
def _dot(left: Floats, right: Floats, count: int) -> float:
    a = b = c = d = 0.0
    for quarter in range(count // 4):
        i = 4 * quarter
        a += left[i] * right[i]
        b += left[i + 1] * right[i + 1]
        c += left[i + 2] * right[i + 2]
        d += left[i + 3] * right[i + 3]
    for i in range(count - count % 4, count):
        a += left[i] * right[i]
    return (a + b) + (c + d)


@inlined
def _subtract(total: Floats, times: float, row: Floats, count: int) -> None:
    for i in range(count):
        total[i] -= times * row[i]


@inlined
def _append(squares: Matrix, factor: Matrix, active: Indices, count: int, ridge: float) -> float:
    """Factorise column `active[count]`, and give the share of it that the others do not explain.

    A dependent column gets a tiny pivot. The next step is then a long one that changes no estimate,
    and ends where it pushes another column out.
    """
    column, row = active[count], factor[count]
    for i in range(count):
        row[i] = (squares[column, active[i]] - _dot(factor[i], row, i)) / factor[i, i]
    pivot: float = squares[column, column] + ridge - _dot(row, row, count)
    row[count] = sqrt(max(pivot, _LEAST_PIVOT))
    return pivot


@inlined
def _remove(factor: Matrix, active: Indices, count: int, place: int, turns: Matrix) -> None:
    """Close the gap, and rotate each row that moves up back into the triangle."""
    for i in range(place, count - 1):
        row, old, active[i] = factor[i], factor[i + 1], active[i + 1]
        for j in range(place):
            row[j] = old[j]
        carried = old[place]
        for j in range(place, i):
            row[j] = turns[0, j] * carried + turns[1, j] * old[j + 1]
            carried = turns[0, j] * old[j + 1] - turns[1, j] * carried
        row[i] = hypot(carried, old[i + 1])
        turns[0, i], turns[1, i] = carried / row[i], old[i + 1] / row[i]


@inlined
def _newton(factor: Matrix, active: Indices, count: int, pulls: Floats, step: Floats) -> None:
    for i in range(count):
        step[i] = (pulls[active[i]] - _dot(factor[i], step, i)) / factor[i, i]
    for i in range(count - 1, -1, -1):
        step[i] /= factor[i, i]
        _subtract(step, step[i], factor[i], i)


@inlined
def _descend(factor: Matrix, active: Indices, count: int, state: Matrix) -> int:
    """To the least loss that keeps the signs. Gives the number of columns that are left."""
    slopes, signs, pulls, step = state[0], state[1], state[2], state[3]
    while True:
        _newton(factor, active, count, pulls, step)
        share, leaving = 1.0, -1
        for i in range(count):
            column = active[i]
            if signs[column] * step[i] < 0 and abs(slopes[column]) <= share * abs(step[i]):
                share, leaving = abs(slopes[column] / step[i]), i
        for i in range(count):
            slopes[active[i]] += share * step[i]
            pulls[active[i]] *= 1 - share
        if leaving < 0:
            return count
        slopes[active[leaving]] = signs[active[leaving]] = 0.0
        _remove(factor, active, count, leaving, state[4:6])
        count -= 1


@inlined
def _measure(squares: Matrix, active: Indices, count: int, state: Matrix) -> float:
    """Each column's product with the residuals. Gives the size of the terms that were added."""
    slopes, products, size, reach = state[0], state[6], len(squares) - 1, 1.0
    for column in range(size):
        products[column] = squares[size, column]
    for i in range(count):
        _subtract(products, slopes[active[i]], squares[active[i]], size)
        reach += abs(slopes[active[i]])
    return reach


@inlined
def _admit(
    squares: Matrix,
    costs: Floats,
    l1: float,
    l2: float,
    positive: int,
    slack: float,
    factor: Matrix,
    active: Indices,
    count: int,
    state: Matrix,
) -> int:
    """Add the columns that pull harder than their penalty. Of equal columns, the first gets in."""
    signs, products, before = state[1], state[6], count
    for column in range(len(costs)):
        pull = products[column] if positive else abs(products[column])
        if signs[column] == 0 and pull > l1 * costs[column] + slack:
            active[count] = column
            pivot = _append(squares, factor, active, count, l2 * costs[column] ** 2)
            if pivot > _NEARLY_DEPENDENT or count == before:
                signs[column] = 1.0 if products[column] > 0 else -1.0
                count += 1
            if pivot <= _NEARLY_DEPENDENT:
                break
    return count


@inlined
def _unmet(
    costs: Floats, l1: float, l2: float, active: Indices, count: int, state: Matrix
) -> float:
    """Set each active column's pull, net of its penalties, and give the largest."""
    slopes, signs, pulls, products, largest = state[0], state[1], state[2], state[6], 0.0
    for i in range(count):
        j = active[i]
        pulls[j] = products[j] - costs[j] * (l1 * signs[j] + l2 * costs[j] * slopes[j])
        largest = max(largest, abs(pulls[j]))
    return largest


@kernel
def follow_path(
    squares: Matrix,
    costs: Floats,
    penalties: Matrix,
    positive: int,
    factor: Matrix,
    active: Indices,
    state: Matrix,
    path: Matrix,
) -> int:
    """Fill a row of `path` for each (l1, l2) in `penalties`, which fall. Gives the final count.

    `squares` has the target last and a unit diagonal. A slope b costs l1·|cb| + l2·(cb)²/2, for c
    in `costs`. `state` is seven rows of zeros.
    """
    count, size, factored = 0, len(costs), penalties[0, 1]
    reach = _measure(squares, active, count, state)
    for index in range(len(penalties)):
        l1, l2 = penalties[index, 0], penalties[index, 1]
        for turn in range(200 + 10 * size):
            # A factor for a larger l2 still leads downhill. Renew it once that would have paid.
            if factored != l2 and 3 * turn * (size + count) >= count * count:
                factored = l2
                for i in range(count):
                    _append(squares, factor, active, i, l2 * costs[active[i]] ** 2)
            before = count
            if turn:
                slack = _EXCEEDED * reach
                count = _admit(
                    squares, costs, l1, factored, positive, slack, factor, active, count, state
                )
            unmet = _unmet(costs, l1, l2, active, count, state)
            if turn and count == before and unmet <= _SETTLED * reach:
                break
            count = _descend(factor, active, count, state)
            reach = _measure(squares, active, count, state)
        for column in range(size):
            path[index, column] = state[0, column]
    return count
