"""Which rows are fitted, and how a fit behaves inside a larger program."""

import json
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from oracles import R_ROWS, assert_close, assert_same_fit, codes, estimates, linear_rows, staff

import leastwise as lw

ROWS = staff()
SECOND_PASSES = [
    lw.residuals,
    lw.leave_one_out,
    lw.cross_validate,
    lw.check,
    lw.unusual,
    lw.mae,
]


def python(code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def test_rows_are_excluded_by_id_or_by_line(tmp_path):
    rows, path = ROWS.with_columns(key=pl.int_range(120) + 500), tmp_path / "rows.csv"
    rows.write_csv(path)
    expected = lw.fit(rows[2:], "y ~ x")
    for fit in (
        lw.fit(path, "y ~ x", id="key", exclude=[500, "501"]),
        lw.fit(path, "y ~ x", exclude=["line 2", "line 3 of rows.csv"]),
        lw.fit(path, "y ~ x", exclude=[500, 501]),
        lw.fit(path, "y ~ x", id="key", exclude=np.array([500.0, 501.0])),
    ):
        assert_same_fit(fit, expected)
        assert "rows_excluded" in codes(fit)
        assert lw.residuals(fit, path)["residual"].is_null().arg_true().to_list() == [0, 1]
    with pytest.raises(lw.LeastwiseError, match="No row has key 7"):
        lw.fit(path, "y ~ x", id="key", exclude=[7])


@pytest.mark.parametrize("ask", SECOND_PASSES)
@pytest.mark.parametrize(
    "other",
    [ROWS[1:], ROWS.with_columns(pl.col("x") + 1e-6), ROWS.with_columns(pl.col("y").reverse())],
    ids=["fewer", "changed", "one column sorted"],
)
def test_a_second_pass_refuses_other_rows(ask, other):
    with pytest.raises(lw.LeastwiseError, match="not the rows"):
        ask(lw.fit(ROWS, "y ~ x + g"), other)


@pytest.mark.parametrize(
    "ask",
    [
        lambda rows: lw.fit(rows, "y ~ x", se="HC1"),
        lambda rows: lw.fit_by(rows, "y ~ x", by="h", cluster="g"),
        lambda rows: lw.compare(rows, "y ~ x"),
        lambda rows: lw.unusual(lw.fit(ROWS, "y ~ x"), rows),
    ],
)
def test_an_iterator_is_refused_a_second_pass_before_it_is_used_up(ask):
    frames = ROWS.iter_slices(10)
    with pytest.raises(lw.LeastwiseError, match="second pass"):
        ask(frames)
    assert len(list(frames)) == 12


def test_fit_does_not_pass_one_group_off_as_the_whole():
    with pytest.raises(lw.LeastwiseError, match="fit_by"):
        lw.fit(ROWS, "y ~ x", by="g")


def test_pandas_comes_back_as_pandas_with_its_index():
    frame = ROWS.to_pandas().set_axis(range(240, 0, -2))
    fit = lw.fit(frame, "y ~ x + g")
    predicted, table = fit.predict(frame), lw.residuals(fit, frame)
    assert predicted.index.equals(frame.index)
    assert_close(frame["y"] - predicted["estimate"] - table["residual"], np.zeros(120), 0, 1e-12)


def test_lists_will_do_wherever_arrays_do():
    X, y = [[0, 0], [1, 0], [0, 1], [1, 1]], [1, 3, 4, 6]
    fit = lw.fit_arrays(X, y)
    assert_close(fit.predict([[2, 2]])["estimate"], [11])
    assert_close(lw.residuals(fit, (X, y))["fitted"], y)
    assert fit.update(([[2, 2]], [11])).n == 5
    assert_close(lw.fit_arrays([0, 1, 2], [1, 3, 5]).predict([3, 4])["estimate"], [7, 9])


def test_a_new_case_of_more_weight_has_a_narrower_range():
    fit = lw.fit(ROWS, "y ~ x", weights="w")
    table = fit.predict({"x": [4, 4], "W": [1, 4]}, weights="w")
    own = (table["upper"] - table["estimate"]) ** 2 - (table["mean_upper"] - table["estimate"]) ** 2
    assert_close(own[0] / own[1], 4)


@pytest.mark.parametrize("options", [{}, {"se": "HC3"}, {"ridge": "cv"}, {"solver": "gd"}], ids=str)
def test_a_fit_survives_pickling_and_is_strict_json(options):
    fit = lw.fit(ROWS, "log(y) ~ poly(x, 2) * g", **options)
    copy = pickle.loads(pickle.dumps(fit))
    assert json.loads(json.dumps(copy.to_dict(), allow_nan=False)) == fit.to_dict()
    assert copy.predict(ROWS).equals(fit.predict(ROWS))


@pytest.mark.parametrize(
    ("arrange", "options"),
    [
        (np.ascontiguousarray, {}),
        (np.asfortranarray, {}),
        (lambda X: X.astype(np.float32), {}),
        (lambda X: (X * 100).astype(np.int32), {}),
        (np.ascontiguousarray, {"se": "HC3"}),
        (np.ascontiguousarray, {"ridge": "cv"}),
    ],
    ids=["C", "Fortran", "float32", "int32", "robust", "cross-validated"],
)
def test_arrays_are_not_copied(arrange, options):
    X, y = linear_rows(1000, 10)
    X, y = arrange(np.tile(X, (2000, 1))), np.tile(y, 2000)
    lw.fit_arrays(X[:120_000], y[:120_000], **options)  # Imports are not the fit's memory.
    tracemalloc.start()
    try:
        lw.fit_arrays(X, y, **options)
        assert tracemalloc.get_traced_memory()[1] < 64e6
    finally:
        tracemalloc.stop()


def test_fits_in_several_threads_give_the_same_bits():
    X, y = linear_rows(300_000, 4)
    with ThreadPoolExecutor(4) as pool:
        fits = list(pool.map(lambda _: lw.fit_arrays(X, y, se="HC1").to_dict(), range(8)))
    assert fits == [lw.fit_arrays(X, y, se="HC1").to_dict()] * 8
    assert_close(estimates(lw.fit_arrays(X, y)), np.linalg.lstsq(np.c_[np.ones(len(y)), X], y)[0])


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
def test_a_forked_child_can_fit_after_its_parent_has():
    code = """
import os, signal, numpy as np, leastwise as lw
X = np.random.default_rng(0).normal(size=(400_000, 4))
first = lw.fit_arrays(X[:, 1:], X[:, 0]).coefficients
if not os.fork():
    signal.alarm(60)
    os._exit(lw.fit_arrays(X[:, 1:], X[:, 0]).coefficients != first)
print(os.wait()[1])
"""
    assert python(code).strip() == "0"


def test_a_small_fit_loads_nothing_heavy():
    code = f"""
import sys, leastwise as lw
fit = lw.fit({str(R_ROWS)!r}, "y ~ x + g", se="HC3")
repr(fit), fit.predict({{"x": [1], "g": ["a"]}}), lw.fit_arrays([1, 2, 3], [1, 2, 4]).to_dict()
print([m for m in ("numba", "matplotlib", "pandas", "scipy.stats", "sklearn") if m in sys.modules])
"""
    assert python(code).strip() == "[]"
