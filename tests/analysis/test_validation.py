"""Held-out errors, against refitting without the rows."""

import numpy as np
import polars as pl
import pytest
from oracles import assert_close, linear_rows, staff

import leastwise as lw
from leastwise.core.folds import deal

ROWS = staff(43).sort("y")
LONER = pl.concat([ROWS, ROWS[:1].with_columns(g=pl.lit("alone"))])


def refitted(rows, folds, weights=None, ridge=0):
    """The squared error of each row that the other folds can predict, by its relative weight."""
    levels = sorted(set(rows["g"]))
    Z = np.column_stack([np.ones(len(rows)), rows["x"], *(rows["g"] == g for g in levels)])
    roots = np.sqrt(rows[weights].to_numpy()) if weights else np.ones(len(rows))
    Z, y = Z * roots[:, None], rows["y"].to_numpy() * roots
    penalty, squares = np.sqrt(ridge) * np.eye(Z.shape[1])[1:], []
    used = []
    for fold in set(folds):
        train = folds != fold
        b = np.linalg.lstsq(np.r_[Z[train], penalty], np.r_[y[train], np.zeros(len(penalty))])[0]
        known = np.isin(rows["g"], rows["g"].filter(train)) | bool(ridge)
        squares += list((y - Z @ b)[~train & known] ** 2)
        used += list(roots[~train & known] ** 2)
    return np.array(squares) / np.mean(used)


@pytest.mark.parametrize("rows", [ROWS, LONER], ids=["ordinary", "a level of one row"])
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"ridge": 3}], ids=str)
@pytest.mark.parametrize("folds", [None, 2, 10, 100])
def test_held_out_errors_equal_refits(rows, options, folds):
    fit, chunks = lw.fit(rows, "y ~ x + g", **options), list(rows.iter_slices(17))
    if folds is None:
        found, dealt = lw.leave_one_out(fit, chunks), np.arange(len(rows))
    else:
        found, dealt = lw.cross_validate(fit, chunks, folds, seed=5), deal(0, len(rows), folds, 5)
    squares = refitted(rows, dealt, **options)
    assert (found.n, found.left_out) == (len(squares), len(rows) - len(squares))
    assert_close(found.mse, np.mean(squares))


def test_k_fold_on_large_arrays_equals_refits():
    X, y = linear_rows(300_000, 3)
    Z, folds = np.c_[np.ones(len(y)), X], deal(0, len(y), 3, 0)
    lines = np.array([np.linalg.lstsq(Z[folds != k], y[folds != k])[0] for k in range(3)])
    expected = np.mean((y - (Z * lines[folds]).sum(axis=1)) ** 2)
    assert_close(lw.cross_validate(lw.fit_arrays(X, y), (X, y), 3).mse, expected)


def test_residuals_keep_the_places_of_rows_that_were_left_out():
    rows = pl.DataFrame({"x": [0, None, 1, 2], "y": [0.0, 5.0, 3.0, 0.0]})
    fit = lw.fit(rows, "y ~ x")
    assert_close(lw.residuals(fit, rows)["residual"], [-1, None, 2, -1])
    assert_close(lw.mae(fit, rows), 4 / 3)


def test_a_curve_is_nested_in_the_levels_of_its_column():
    rows = ROWS.with_columns(pl.col("x").round())
    line, levels = lw.fit(rows, "y ~ x"), lw.fit(rows, "y ~ C(x)")
    within = rows.select(((pl.col("y") - pl.col("y").mean().over("x")) ** 2).sum()).item()
    count = rows["x"].n_unique()
    expected = (line.rss - within) / (count - 2) / (within / (43 - count))
    assert_close(lw.f_test(line, levels).f_statistic, expected)


def test_the_held_out_r_squared_and_mae_are_weighted():
    x, y, w = ROWS["x", "y", "w"].to_numpy().T
    rest = ~np.eye(len(y), dtype=bool)
    lines = [np.polyfit(x[others], y[others], 1, w=np.sqrt(w[others])) for others in rest]
    misses = y - np.array(list(map(np.polyval, lines, x)))
    found = lw.leave_one_out(lw.fit(ROWS, "y ~ x", weights="w"), ROWS)
    assert_close(found.mse, w @ misses**2 / w.sum())
    assert_close(found.mae, w @ np.abs(misses) / w.sum())
    assert_close(found.r_squared, 1 - w @ misses**2 / (w @ (y - w @ y / w.sum()) ** 2))


SITES = ROWS.with_columns(site=pl.int_range(pl.len()) // 6, g=pl.col("g").shift(fill_value="lone"))


def test_clusters_and_groups_are_held_out_whole():
    expected = refitted(SITES, SITES["site"].to_numpy())
    clustered, chunks = lw.fit(SITES, "y ~ x + g", cluster="site"), list(SITES.iter_slices(17))
    for found in (
        lw.cross_validate(clustered, chunks),
        lw.cross_validate(lw.fit(SITES, "y ~ x + g"), chunks, groups="site"),
    ):
        assert (found.method, found.n, found.left_out) == ("8-fold by site", 42, 1)
        assert_close(found.mse, np.mean(expected))
    assert "same site" in str(lw.leave_one_out(clustered, SITES))


def test_fewer_folds_than_groups_split_none():
    rows = SITES.filter(pl.col("site") < 3)
    found = lw.cross_validate(lw.fit(rows, "y ~ x + g"), rows, 2, groups="site").mse
    each = [np.mean(refitted(rows, rows["site"].to_numpy() == site)) for site in range(3)]
    assert np.isclose(found, each, rtol=1e-9).sum() == 1


@pytest.mark.parametrize("groups", [None, "site"])
@pytest.mark.parametrize("engine", ["threads", "dask"])
def test_earlier_rows_predict_later_ones(groups, engine):
    import dask.dataframe as dd
    from sklearn.model_selection import TimeSeriesSplit

    rows = SITES.with_columns(x=pl.when(pl.int_range(pl.len()) % 5 > 0).then("x"))
    x, y, site = rows.drop_nulls()["x", "y", "site"].to_numpy().T
    times, squares = site if groups else np.arange(len(y)), []
    for earlier, later in TimeSeriesSplit(3).split(np.unique(times)):
        train, test = np.isin(times, earlier), np.isin(times, later)
        squares += list((y - np.polyval(np.polyfit(x[train], y[train], 1), x))[test] ** 2)
    data = (
        list(rows.iter_slices(11)) if engine == "threads" else dd.from_pandas(rows.to_pandas(), 4)
    )
    found = lw.cross_validate(lw.fit(data, "y ~ x"), data, 3, groups=groups, ordered=True)
    assert (found.n, found.left_out) == (len(squares), 0)
    assert_close(found.mse, np.mean(squares))


def test_groups_with_effects_of_their_own_cannot_be_held_out():
    fit = lw.fit(SITES, "y ~ x + C(site)", cluster="site")
    assert lw.cross_validate(fit, SITES).splits == "site"
    with pytest.raises(lw.LeastwiseError, match="an effect for each site"):
        lw.cross_validate(fit, SITES, groups="site")
    gaps = SITES.with_columns(site=pl.when(pl.col("site") > 0).then("site"))
    with pytest.raises(lw.LeastwiseError, match="only 37 of the 43"):
        lw.cross_validate(lw.fit(gaps, "y ~ x"), gaps, groups="site")
