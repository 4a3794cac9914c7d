"""What a design learns from the rows: knots, means and pooled levels."""

from fractions import Fraction
from functools import reduce
from operator import add

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import assert_close, assert_same_fit, codes, estimates, staff

import leastwise as lw
from leastwise.api.fit import result_of
from leastwise.design.bases import quantiles
from leastwise.design.bases.sums import sums_of

STAFF = staff()
TITLES = ["Clerk"] * 50 + ["Analyst"] * 59 + ["Buyer"] * 4 + ["Chief", "Cook", "Cook"] + ["Zoo"] * 4
RARE = STAFF.with_columns(t=pl.Series(np.random.default_rng(0).permutation(TITLES)))
POOLED = RARE.with_columns(
    t=pl.when(pl.col("t").is_in(["Clerk", "Analyst"])).then("t").otherwise(pl.lit("other"))
)
ROW = pl.int_range(pl.len())
BLANKS = STAFF.with_columns(
    x=pl.when(ROW % 5 > 0).then("x"), g=pl.when(ROW % 7 > 0).then("g"), y=pl.when(ROW > 3).then("y")
)
FLOATS = st.lists(st.floats(-1e150, 1e150) | st.sampled_from([0.0, -0.0, 1.0]), min_size=1)


def learnt(fit):
    return result_of(fit).design.learnt


@settings(max_examples=50)
@given(FLOATS, st.integers(1, 4))
def test_sums_are_exact_in_any_pieces(values, pieces):
    runs = np.array_split(np.array(values), pieces)
    sums = reduce(add, (sums_of(run, squares=True) for run in runs))
    assert sums.total == sum(map(Fraction, values))
    assert sums.squares == sum(Fraction(value) ** 2 for value in values)


@pytest.mark.parametrize("pieces", [1, 7])
@pytest.mark.parametrize("kind", ["normal", "ties", "narrow", "outlier"])
def test_quantiles_are_exact_in_bounded_memory(kind, pieces, monkeypatch):
    monkeypatch.setattr(quantiles, "MOST_BUCKETS", 64)
    normal = np.random.default_rng(1).normal(size=3001)
    shapes = {"ties": normal.round(1), "narrow": 1e9 + normal / 1e4, "outlier": [*normal, -1e300]}
    values, probabilities = np.array(shapes.get(kind, normal)), np.linspace(0, 1, 8)
    search = quantiles.QuantileSearch(probabilities)
    while isinstance(search, quantiles.QuantileSearch):
        seen = reduce(add, map(search.summary, np.array_split(values, pieces)))
        assert len(seen.keys) <= 64
        search = search.after(seen)
    assert_close(search, np.quantile(values, probabilities), 1e-15, atol=1e-15)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(7, 60))
def test_row_order_and_chunking_do_not_change_what_is_learnt(seed, size):
    formula = "scale(y) ~ ns(scale(x), 3) + C(g, Sum) + C(t, min_rows=5)"
    data = BLANKS.with_columns(RARE["t"])
    pieces = list(data.sample(fraction=1, shuffle=True, seed=seed).iter_slices(size))
    whole, cut = (lw.fit(rows, formula, impute="mean") for rows in (data, pieces))
    assert learnt(cut) == learnt(whole)
    assert_same_fit(cut, whole)


def test_dask_learns_and_filters_as_threads_do():
    dd = pytest.importorskip("dask.dataframe")
    formula = "y ~ bs(x, 5) + center(z) + C(g, Sum) + C(t, min_rows=5)"
    data, options = (
        BLANKS.with_columns(RARE["t"]),
        {"impute": "mean", "where": "h == 'no' or z > 0"},
    )
    here = lw.fit(data, formula, se="HC3", **options)
    there = lw.fit(dd.from_pandas(data.to_pandas(), npartitions=3), formula, se="HC3", **options)
    assert learnt(there) == learnt(here)
    assert_same_fit(there, here)


@pytest.mark.parametrize(
    ("formula", "options", "remedy"),
    [
        ("y ~ ns(x, 3)", {}, r"knots=\[30, 50\], boundary="),
        ("y ~ scale(x)", {}, "center=50, scale=10"),
        ("y ~ C(g, Sum)", {}, r"write C\(g\)"),
        ("y ~ x", {"impute": "mean"}, "fill the blanks first"),
    ],
)
def test_learning_is_refused_for_an_iterator_and_by_group(formula, options, remedy):
    with pytest.raises(lw.LeastwiseError, match=f"only once.*{remedy}"):
        lw.fit(STAFF.iter_slices(50), formula, **options)
    with pytest.raises(lw.LeastwiseError, match=f"each group.*{remedy}"):
        lw.fit_by(STAFF, formula, by="h", **options)


def test_what_is_given_in_full_needs_one_pass_and_merges():
    formula = "y ~ ns(x, knots=[3, 6], boundary=[1, 9]) + scale(z, center=1, scale=2)"
    whole = lw.fit(STAFF, formula)
    assert_same_fit(lw.fit(STAFF.iter_slices(50), formula), whole)
    assert_same_fit(lw.merge(lw.fit(STAFF[:60], formula), lw.fit(STAFF[60:], formula)), whole)


def test_update_keeps_the_knots_and_merge_refuses_other_ones():
    first, x = lw.fit(STAFF[:61], "y ~ ns(x, 2)"), STAFF["x"][:61]
    fixed = f"y ~ ns(x, knots=[{x.median()}], boundary=[{x.min()}, {x.max()}])"
    assert_close(estimates(first.update(STAFF[61:])), estimates(lw.fit(STAFF, fixed)))
    with pytest.raises(lw.LeastwiseError, match="learnt different"):
        lw.merge(first, lw.fit(STAFF[61:], "y ~ ns(x, 2)"))


def test_sum_coding_omits_the_last_level_of_a_declared_order():
    fit = lw.fit(STAFF.cast({"g": pl.Enum(["c", "b", "a"])}), "y ~ C(g, Sum)")
    assert list(fit.coefficients) == ["Intercept", "g[S.c]", "g[S.b]"]


def test_sum_coding_refuses_a_new_level():
    fit = lw.fit(STAFF.filter(pl.col("g") != "c"), "y ~ C(g, Sum)")
    with pytest.raises(lw.LeastwiseError, match="g has a new level"):
        fit.update(STAFF)


@pytest.mark.parametrize(
    ("side", "options"),
    [
        ("x + {}", {}),
        ("{} * x + h", {"weights": "w", "se": "HC3"}),
        ("h * {}", {"cluster": "g"}),
        ("x + {}", {"ridge": "cv"}),
    ],
)
def test_pooling_equals_renaming_the_rare_levels(side, options):
    fit = lw.fit(RARE, "y ~ " + side.format("C(t, min_rows=5)"), **options)
    renamed = lw.fit(POOLED, "y ~ " + side.format("t"), **options)
    assert fit.levels["t"] == ["Analyst", "Clerk", "(other)"]
    assert_close(estimates(fit), estimates(renamed))
    assert_close(fit.predict(RARE)["estimate"], renamed.predict(POOLED)["estimate"])
    if "ridge" not in options:
        assert_close(*([*each.standard_errors.values()] for each in (fit, renamed)))
        assert_close(lw.cross_validate(fit, RARE).rmse, lw.cross_validate(renamed, POOLED).rmse)


def test_the_pool_takes_unseen_levels_and_its_members_are_not_saved(tmp_path):
    lw.fit(RARE.iter_slices(25), "y ~ C(t, min_rows=5)").save(path := tmp_path / "model.json")
    assert not {"Buyer", "Chief", "Cook"} & set(path.read_text().split('"'))
    found = lw.load(path).predict({"t": ["Chief", "Pilot", "clerk"]})["estimate"]
    means = dict(POOLED.group_by("t").agg(pl.mean("y")).iter_rows())
    assert_close(found, [means["other"], means["other"], means["Clerk"]])


def test_with_no_rare_level_an_unseen_one_is_still_an_error():
    with pytest.raises(lw.LeastwiseError, match='no level "q"'):
        lw.fit(STAFF, "y ~ C(g, min_rows=5)").predict({"g": ["q"]})


def test_update_keeps_the_pool_and_merge_refuses_another():
    formula = "y ~ C(t, min_rows=5)"
    fit = lw.fit(RARE, formula)
    assert_close(estimates(fit.update(RARE)), estimates(fit))
    assert_close(estimates(lw.merge(fit, fit)), estimates(fit))
    with pytest.raises(lw.LeastwiseError, match="learnt different"):
        lw.merge(fit, lw.fit(pl.concat([RARE, RARE]), formula))


def test_an_update_can_begin_the_pool():
    fit = lw.fit(RARE.filter(pl.col("t").is_in(["Clerk", "Analyst"])), "y ~ C(t, min_rows=5)")
    updated = fit.update(RARE.filter(~pl.col("t").is_in(["Clerk", "Analyst"])))
    assert_same_fit(updated, lw.fit(RARE, "y ~ C(t, min_rows=5)"))


def test_each_group_pools_its_own_levels():
    fits = lw.fit_by(RARE, "y ~ x + C(t, min_rows=3)", by="h", se="HC1")
    for label, fit in fits.items():
        assert_same_fit(fit, lw.fit(RARE.filter(h=label), "y ~ x + C(t, min_rows=3)", se="HC1"))


def test_imputing_equals_filling_the_fitted_rows_first(tmp_path):
    fitted = BLANKS.drop_nulls("y")
    fills = pl.col("x").fill_null(fitted["x"].mean()), pl.col("g").fill_null("z")
    fit = lw.fit(BLANKS, "y ~ log(x) * g + h", impute="mean", se="HC2")
    filled = lw.fit(fitted.with_columns(fills), "y ~ log(x) * g + h", se="HC2")
    assert (fit.n, fit.rows_dropped, fit.levels["g"][-1]) == (116, 4, "(missing)")
    assert_close(estimates(fit), estimates(filled))
    fit.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    assert_close(
        *(
            f["estimate"]
            for f in (loaded.predict(BLANKS), filled.predict(BLANKS.with_columns(fills)))
        )
    )
    (note,) = (note.message for note in loaded.notes if note.code == "imputed")
    assert note.startswith("Filled 40 blanks in x (23) and g (17)")


def test_a_blank_in_a_category_that_had_none_gets_no_estimate():
    fit = lw.fit(BLANKS, "y ~ x + h", impute="mean")
    found = fit.predict({"x": [None, 2.0], "h": ["no", None]})["estimate"]
    assert found.is_null().to_list() == [False, True]


def test_update_fills_with_the_first_mean():
    first = BLANKS[:60].drop_nulls("y")
    updated = lw.fit(first, "y ~ x", impute="mean").update(BLANKS[60:])
    filled = BLANKS.with_columns(pl.col("x").fill_null(first["x"].mean()))
    assert_same_fit(updated, lw.fit(filled, "y ~ x"))


def test_imputing_keeps_every_house_in_ames(shared):
    (path,) = shared.rglob("ames*.csv")
    fit = lw.fit(path, target="SalePrice", impute="mean")
    assert fit.n == pl.scan_csv(path).select(pl.len()).collect().item()
    assert "rows_dropped" not in codes(fit)
