"""The kernels and the grouped primitive, against products in exact arithmetic."""

import numpy as np
import pytest
import scipy.sparse
from oracles import exact_products, rational

from leastwise.core.columns import Columns
from leastwise.core.folds import deal
from leastwise.core.groups import products_by_key
from leastwise.core.moments import Keys, accumulate

with_and_without_weights = pytest.mark.parametrize("weighted", [False, True])


@pytest.fixture(params=["sliced", "compiled", "fast"])
def fast(request, monkeypatch):
    """Each kernel in turn, whatever the size."""
    least = 0 if request.param == "compiled" else np.inf
    for module in ("columns", "precise", "moments"):
        monkeypatch.setattr(f"leastwise.core.{module}.COMPILED_FROM_CELLS", least)
    return request.param == "fast"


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


@with_and_without_weights
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_and_type_gives_the_exact_products(layout, weighted, fast):
    matrix, weights = sample(301, 5, weighted)
    assert_kernel_is_right(LAYOUTS[layout](matrix), weights, fast)


@with_and_without_weights
@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 8, 9, 39, 40, 159, 160, 300])
def test_any_width_gives_the_exact_products(width, weighted, fast):
    assert_kernel_is_right(*sample(263, width, weighted), fast)


@with_and_without_weights
@pytest.mark.parametrize("height", [1, 2, 7, 127, 128, 129, 257, 4099])
def test_any_height_gives_the_exact_products(height, weighted, fast):
    assert_kernel_is_right(*sample(height, 3, weighted), fast)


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


@with_and_without_weights
@pytest.mark.parametrize(("height", "width"), [(1500, 2), (203, 9)])
def test_products_by_key_are_exact_for_groups_of_any_scale(height, width, weighted, fast):
    matrix, weights = sample(height, width, weighted)
    keys, every = np.arange(height) * 7 % 3, range(1 + width)
    matrix *= 1e9 ** keys[:, None]
    found = products_by_key(Columns([matrix], height), every, every, weights, keys, 4, fast)
    for key in range(3):
        exact = exact_products(matrix[keys == key], weights[keys == key] if weighted else None)
        assert_products(found[key], exact, 1e-27)
    assert not found.hi[3].any()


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


@with_and_without_weights
@pytest.mark.parametrize("fast", ["sliced", "compiled"], indirect=True)
def test_precise_products_hold_for_columns_of_any_scale_or_offset(weighted, fast):
    matrix, weights = sample(700, 5, weighted)
    matrix = matrix * [1e-120, 1e120, 1, 1, 1] + [0, 0, 1e12, 0, 0]
    matrix[5, 3], matrix[:, 4], matrix[7, 4] = 1e15, -1e9 - matrix[:, 3], 0.1
    found = accumulate(Columns([matrix], 700), weights, fast=fast).tables[0, 0][0]
    assert_products(found, exact_products(matrix, weights), 1e-29)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_value_that_is_not_a_number_shows_in_the_result(bad, form, fast):
    matrix, _ = sample(301, 3, False)
    matrix[300, 1] = bad
    assert not accumulate(Columns([form(matrix)], 301), fast=fast).finite


@with_and_without_weights
def test_sparse_rows_give_the_exact_products_even_with_repeated_entries(weighted, fast):
    matrix, weights = sample(301, 7, weighted)
    matrix[:, 1:6] *= np.random.default_rng(0).random((301, 5)) < [0, 0.1, 0.1, 0.5, 0.9]
    halves = scipy.sparse.csr_array(np.tile(matrix[:, :6] / 2, 2))
    twice = scipy.sparse.csr_array((halves.data, halves.indices % 6, halves.indptr), (301, 6))
    moments = accumulate(Columns([twice, matrix[:, 6]], 301), weights, fast=fast)
    assert_products(moments.tables[0, 0][0], exact_products(matrix, weights), 1e-29)
    assert moments.low[0, 1:].tolist() == matrix.min(axis=0).tolist()
    assert moments.high[0, 1:].tolist() == matrix.max(axis=0).tolist()
    assert twice.nnz == halves.nnz


def test_sparse_rows_shared_between_threads_are_each_counted_once():
    matrix = np.random.default_rng(0).integers(-3, 9, (100_001, 9)).clip(0).astype(float)
    z, sparse = (
        np.column_stack([np.ones(len(matrix)), matrix]),
        scipy.sparse.csr_array(matrix[:, :8]),
    )
    found = accumulate(Columns([sparse, matrix[:, 8]], len(z)), matrix[:, 0] + 1, fast=True)
    assert (found.tables[0, 0].hi[0] == z.T * (matrix[:, 0] + 1) @ z).all()


def test_each_run_of_rows_goes_one_to_each_fold_however_it_is_chunked():
    whole = deal(0, 700, 7, seed=3)
    assert (np.sort(whole.reshape(-1, 7)) == np.arange(7)).all()
    assert [*deal(0, 123, 7, 3), *deal(123, 577, 7, 3)] == whole.tolist()
    assert whole.tolist() != deal(0, 700, 7, seed=4).tolist()
