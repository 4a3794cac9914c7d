import numpy as np
import polars as pl
import pytest
from oracles import (
    assert_close,
    assert_same_fit,
    codes,
    errors,
    estimates,
    exact_fit,
    linear_rows,
    staff,
)

import leastwise as lw

ROWS = staff(150)


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ x * h", "y ~ 0 + x + I(2 * x)", "y ~ 1"])
@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "w"}, {"se": "HC3"}, {"cluster": "k"}, {"ridge": 2}, {"solver": "gd"}],
    ids=str,
)
def test_each_group_gets_the_fit_of_its_own_rows(formula, options):
    rows = ROWS.with_columns(k=pl.int_range(150) % 9).sort("g", descending=True)
    fits = lw.fit_by(list(rows.iter_slices(40)), formula, by="g", **options)
    assert list(fits) == ["a", "b", "c"]
    for label, fit in fits.items():
        assert_same_fit(fit, lw.fit(rows.filter(g=label), formula, **options), 1e-9)
        assert_close(
            fit.predict(rows[:2]).row(1),
            lw.fit(rows.filter(g=label), formula, **options).predict(rows[:2]).row(1),
        )


@pytest.mark.parametrize("groups", [3, 3000])
def test_groups_of_large_input_keep_their_digits(groups):
    X, y = linear_rows(50)
    X, copies = X + np.array([1.7e9, 0]), 12_000
    data = {"a": np.tile(X[:, 0], copies), "b": np.tile(X[:, 1], copies), "y": np.tile(y, copies)}
    fits = lw.fit_by(data | {"k": np.arange(50 * copies) // 50 % groups}, "y ~ a + b", by="k")
    exact = exact_fit(X, y, copies=copies // groups)
    assert len(fits) == groups
    assert_close(estimates(fits[2]), exact.coefficients, 1e-10)
    assert_close(errors(fits[2]), exact.errors, 1e-8)


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ x + z + h"])
@pytest.mark.parametrize("se", [None, "HC1"])
def test_a_group_that_cannot_be_fitted_gets_a_reason_and_stops_no_other(formula, se):
    rows = pl.concat([ROWS, ROWS[:2].with_columns(g=pl.lit("tiny"))])
    fits = lw.fit_by(rows, formula, by="g", se=se)
    assert list(fits) == ["a", "b", "c"]
    assert "only 2 rows" in fits.failures["tiny"]
    assert "tiny has no fit" in repr(fits)


def test_a_group_whose_rows_all_have_gaps_is_not_fitted():
    rows = ROWS.with_columns(x=pl.when(pl.col("g") != "b").then("x"))
    fits = lw.fit_by(rows, "y ~ x", by="g")
    assert list(fits) == ["a", "c"]
    assert "rows_dropped" in codes(fits)


def test_a_group_has_its_own_levels_and_finds_its_own_rows_again():
    rows = ROWS.filter((pl.col("g") != "a") | (pl.col("h") == "no"))
    fit = lw.fit_by(rows, "y ~ x + g", by="h")["yes"]
    assert list(fit.coefficients) == ["Intercept", "x", "g[c]"]
    assert lw.residuals(fit, rows)["residual"].is_null().to_list() == (rows["h"] == "no").to_list()


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"ridge": 2}, {"solver": "gd"}], ids=str)
def test_a_saved_fit_takes_more_rows_and_a_new_baseline(tmp_path, options):
    early, late = ROWS.filter(pl.col("g") != "a"), ROWS.filter(g="a")
    lw.fit(early, "y ~ x + g", **options).save(tmp_path / "early.json")
    loaded, whole = lw.load(tmp_path / "early.json"), lw.fit(ROWS, "y ~ x + g", **options)
    for joined in (loaded.update(late), lw.merge([loaded, lw.fit(late, "y ~ x + g", **options)])):
        assert_same_fit(joined, whole, 1e-9)
        assert joined.ranges == whole.ranges
        joined.save(tmp_path / "joined.json")
        assert lw.load(tmp_path / "joined.json").to_dict() == joined.to_dict()


def test_an_update_reads_cells_as_the_first_file_did(tmp_path):
    (tmp_path / "a.csv").write_text(
        "x,g,y\n1,Sales,3\n2,Legal,4\n3,Sales,8\n-9,Legal,1\n5,Legal,9\n"
    )
    (tmp_path / "b.csv").write_text("y,g,x\n7,SALES,4\n2,legal,-9\n")
    fit = lw.fit(tmp_path / "a.csv", "y ~ x + g", missing=["-9"]).update(tmp_path / "b.csv")
    exact = exact_fit(np.array([[1, 1], [2, 0], [3, 1], [5, 0], [4, 1]]), [3, 4, 8, 9, 7])
    assert (fit.rows_dropped, fit.levels) == (2, {"g": ["Legal", "Sales"]})
    assert_close(estimates(fit), exact.coefficients)


def test_arrays_can_be_updated_a_row_at_a_time():
    X, y = linear_rows(12)
    fit = lw.fit_arrays(X[:5], y[:5])
    for row in range(5, 12):
        fit = fit.update((X[row : row + 1], y[row : row + 1]))
    assert_close(estimates(fit), exact_fit(X, y).coefficients, 1e-13)


@pytest.mark.parametrize("options", [{"se": "HC0"}, {"cluster": "g"}, {"ridge": "cv"}], ids=str)
def test_what_depends_on_every_row_says_to_refit(options):
    fit = lw.fit(ROWS, "y ~ x", **options)
    for join in (lambda: fit.update(ROWS), lambda: lw.merge(fit, fit)):
        with pytest.raises(lw.LeastwiseError, match="Refit"):
            join()


@pytest.mark.parametrize("other", [{"formula": "y ~ z"}, {"weights": "w"}, {"ridge": 1}], ids=str)
def test_different_models_are_not_merged(other):
    with pytest.raises(lw.LeastwiseError, match="different models"):
        lw.merge(lw.fit(ROWS, "y ~ x"), lw.fit(ROWS, **{"formula": "y ~ x"} | other))


def test_updating_with_no_rows_changes_nothing():
    rows = staff()
    fit = lw.fit(rows, "y ~ x + g")
    assert_same_fit(fit.update(rows.clear()), fit)
