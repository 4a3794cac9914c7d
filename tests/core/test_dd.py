import operator

import numpy as np
import pytest
from oracles import rational

from leastwise.core.dd import DD, two_product, two_sum
from leastwise.core.precise import product


def numbers(seed, shape=200, decades=30):
    rng = np.random.default_rng(seed)
    return rng.normal(size=shape) * 10.0 ** rng.integers(-decades, decades + 1, shape)


def doubles(seed, shape=200, decades=30):
    high = numbers(seed, shape, decades)
    return two_sum(high, high * 1e-17 * numbers(seed + 9, shape, 0))


def test_sums_and_products_of_two_floats_are_exact():
    a, b = numbers(0), numbers(1)
    assert (rational(two_sum(a, b)) == rational(a) + rational(b)).all()
    assert (rational(two_product(a, b)) == rational(a) * rational(b)).all()


@pytest.mark.parametrize("operation", [operator.mul, operator.truediv])
def test_products_and_quotients_hold_thirty_digits(operation):
    a, b = doubles(0), doubles(1)
    exact = operation(rational(a), rational(b))
    assert abs((rational(operation(a, b)) - exact) / exact).max() < 1e-30


@pytest.mark.parametrize("operation", [operator.add, operator.sub])
def test_sums_hold_thirty_digits_of_their_terms(operation):
    a, b = doubles(0, decades=1), doubles(1, decades=1)
    error = rational(operation(a, b)) - operation(rational(a), rational(b))
    assert (abs(error) < 1e-30 * (abs(a.hi) + abs(b.hi))).all()


@pytest.mark.parametrize("count", [1, 2, 3, 7, 200])
def test_a_sum_of_any_length_misses_no_term(count):
    values = doubles(0, (count, 2), 2)
    error = rational(values.sum()) - rational(values).sum(axis=0)
    assert (abs(error) < 1e-30 * abs(values.hi).sum(axis=0)).all()


@pytest.mark.parametrize("length", [1, 50, 4097])
def test_a_matrix_product_holds_thirty_digits_of_its_largest_terms(length):
    a, b = doubles(0, (2, length), 1), DD(numbers(1, (2, length), 1))
    error = rational(product(a, b)) - rational(a) @ rational(b).T
    assert abs(error).max() < 1e-30 * length * abs(a.hi).max() * abs(b.hi).max()
