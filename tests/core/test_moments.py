"""Both kernels and the grouped primitive, against products in exact arithmetic."""

import numpy as np
import pytest
from oracles import exact_products, rational

from leastwise.core.columns import Columns
from leastwise.core.folds import deal
from leastwise.core.groups import products_by_key
from leastwise.core.moments import Keys, accumulate

both_kernels = pytest.mark.parametrize("fast", [False, True], ids=["precise", "fast"])
with_and_without_weights = pytest.mark.parametrize("weighted", [False, True])


def unaligned(matrix):
    packed = np.zeros(matrix.shape, [("pad", "u1"), ("value", "f8")])
    packed["value"] = matrix
    return packed["value"]


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda m: np.repeat(np.repeat(m, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda m: m[::-1, ::-1],
    "broadcast": lambda m: np.broadcast_to(m[:1], m.shape),
    "unaligned": unaligned,
    "float32": lambda m: m.astype(np.float32),
    "Fortran float32": lambda m: np.asfortranarray(m, np.float32),
    "reversed float32": lambda m: m.astype(np.float32)[::-1],
    "float16": lambda m: m.astype(np.float16),
    "int32": lambda m: (m * 1e7).astype(np.int32),
    "int64": lambda m: (m * 1e12).astype(np.int64),
    "uint8": lambda m: abs(m).astype(np.uint8),
    "bool": lambda m: m > 1,
    "big-endian": lambda m: m.astype(">f8"),
    "big-endian float32": lambda m: m.astype(">f4"),
}


def sample(height, width, weighted):
    rng = np.random.default_rng(height + width)
    matrix = rng.normal(size=(height, width)) + 9 * (np.arange(width) % 3)
    return matrix, rng.uniform(0.1, 5, height) if weighted else None


def assert_products(found, exact, tolerance):
    norms = np.sqrt(exact.diagonal().astype(float))
    assert (abs(rational(found) - exact).astype(float) <= tolerance * np.outer(norms, norms)).all()


def assert_kernel_is_right(matrix, weights, fast):
    moments = accumulate(Columns([matrix], len(matrix)), weights, fast=fast)
    values = matrix.astype(np.float64)
    # Exact products of every pair would take minutes for the widest.
    picked = np.unique(np.linspace(0, values.shape[1] - 1, 7).astype(int))
    places = np.append(0, 1 + picked)
    exact = exact_products(values[:, picked], weights)
    assert_products(
        moments.tables[0, 0][0][np.ix_(places, places)], exact, 4e-15 if fast else 1e-29
    )
    z = np.column_stack([np.ones(len(values)), values])
    rough = (z.T if weights is None else z.T * weights) @ z
    np.testing.assert_allclose(moments.tables[0, 0].hi[0], rough, atol=1e-13 * rough.max())
    assert moments.low[0].tolist() == z.min(axis=0).tolist()
    assert moments.high[0].tolist() == z.max(axis=0).tolist()


@both_kernels
@with_and_without_weights
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_and_type_gives_the_exact_products(layout, weighted, fast):
    matrix, weights = sample(301, 5, weighted)
    assert_kernel_is_right(LAYOUTS[layout](matrix), weights, fast)


@both_kernels
@with_and_without_weights
@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 8, 9, 39, 40, 159, 160, 300])
def test_any_width_gives_the_exact_products(width, weighted, fast):
    assert_kernel_is_right(*sample(263, width, weighted), fast)


@both_kernels
@with_and_without_weights
@pytest.mark.parametrize("height", [1, 2, 7, 127, 128, 129, 257, 4099])
def test_any_height_gives_the_exact_products(height, weighted, fast):
    assert_kernel_is_right(*sample(height, 3, weighted), fast)


@both_kernels
@pytest.mark.parametrize("shape", [(400_003, 3), (9_001, 170)])
def test_rows_shared_between_threads_are_each_counted_once(shape, fast):
    matrix = np.random.default_rng(0).integers(0, 50, shape).astype(float)
    z = np.column_stack([np.ones(len(matrix)), matrix])
    found = accumulate(Columns([matrix], len(matrix)), fast=fast).tables[0, 0].hi[0]
    assert (found == z.T @ z).all()  # Small whole numbers multiply and add exactly.


@pytest.mark.parametrize("dtype", [np.float64, ">f8"])
def test_rounding_does_not_pile_up_when_values_repeat(dtype):
    few = np.random.default_rng(0).choice([-0.3, 0.1, 0.7], (8, 3))
    matrix = np.tile(few, (300_000, 1)).astype(dtype)
    found = accumulate(Columns([matrix], len(matrix)), fast=True).tables[0, 0][0]
    assert_products(found, exact_products(few) * 300_000, 4e-15)


@both_kernels
@with_and_without_weights
def test_products_by_key_are_exact_for_groups_of_any_scale(weighted, fast):
    matrix, weights = sample(1500, 2, weighted)
    keys = np.arange(1500) * 7 % 3
    matrix *= 1e9 ** keys[:, None]
    found = products_by_key(Columns([matrix], 1500), range(3), range(3), weights, keys, 4, fast)
    for key in range(3):
        exact = exact_products(matrix[keys == key], weights[keys == key] if weighted else None)
        assert_products(found[key], exact, 1e-27)
    assert not found.hi[3].any()


@both_kernels
@pytest.mark.parametrize("height", [60, 30_001])
def test_merged_halves_equal_the_whole_with_groups_matched_by_name(height, fast):
    matrix = np.random.default_rng(0).integers(0, 50, (height, 2)).astype(float)
    odd = np.arange(height) % 2
    first, second = (
        accumulate(Columns([matrix], height), fast=fast, groups=Keys(odd, labels))
        for labels in (["a", "b"], ["c", "a"])
    )
    merged = first + second
    z = np.column_stack([np.ones(height), matrix])
    assert list(merged.groups) == ["a", "b", "c"]
    for index, rows in enumerate([z, z[1::2], z[::2]]):
        assert (merged.tables[0, 0].hi[index] == rows.T @ rows).all()


def test_each_run_of_rows_goes_one_to_each_fold_however_it_is_chunked():
    whole = deal(0, 700, 7, seed=3)
    assert (np.sort(whole.reshape(-1, 7)) == np.arange(7)).all()
    assert [*deal(0, 123, 7, 3), *deal(123, 577, 7, 3)] == whole.tolist()
    assert whole.tolist() != deal(0, 700, 7, seed=4).tolist()
