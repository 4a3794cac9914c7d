"""Ranges through the front doors, judged on new rows from the same known process."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracles import assert_close

import leastwise as lw

FORMULA = "Salary ~ Years + Team"
PAY = Path(__file__).parents[2] / "examples" / "pay.csv"


def staff(rows, seed=0):
    """Pay is skewed, and spreads out with Years and in Sales."""
    rng = np.random.default_rng(seed)
    years, team = rng.uniform(0, 20, rows), rng.choice(["Desk", "Field", "Sales"], rows)
    spread = (1000 + 400 * years) * np.where(team == "Sales", 3, 1)
    salary = 40_000 + 2_000 * years + spread * (rng.gamma(3, size=rows) - 3) / 3**0.5
    return pl.DataFrame({"Years": years, "Team": team, "Salary": salary})


NEW = staff(8_000, seed=99)
KINDS = [
    pl.col("Team") == "Sales",
    pl.col("Team") == "Desk",
    pl.col("Years") < 6,
    pl.col("Years") > 14,
]


def assert_holds(fit, slack=0.04):
    assert fit.ranges_kind == "calibrated"
    for kind in KINDS:
        assert fit.score(NEW.filter(kind)).coverage == pytest.approx(0.95, abs=slack)


@pytest.mark.parametrize(
    "options", [{}, {"ridge": 1}, {"lasso": 1}, {"se": "HC3"}, {"solver": "gd"}]
)
def test_the_default_range_holds_for_each_kind_of_case(options):
    assert_holds(lw.fit(staff(2_000), FORMULA, **options))


def test_an_absorbed_level_has_its_own_size_of_error():
    rows = staff(2_000)
    fit = lw.fit(rows, "Salary ~ Years | Team")
    assert_holds(fit)
    assert not lw.check(fit, rows)["coverage"].raised


def test_the_textbook_range_does_not():
    fit = lw.fit(staff(2_000), FORMULA, ranges="textbook")
    assert fit.ranges_kind == "textbook"
    assert fit.score(NEW.filter(KINDS[0])).coverage < 0.9


def test_arrays_take_the_textbook_range_unless_asked():
    X, y = staff(500).select("Years", "Salary").to_numpy().T
    assert lw.fit_arrays(X, y).ranges_kind == "textbook"
    assert lw.fit_arrays(X, y, ranges="auto").ranges_kind == "calibrated"


def test_under_fifty_rows_the_textbook_range_stays_and_ridge_has_one_like_it():
    rows = staff(49)
    fit, ridge = lw.fit(rows, FORMULA), lw.fit(rows, FORMULA, ridge=1e-6)
    assert fit.ranges_kind == "textbook"
    assert np.allclose(ridge.predict(rows)["upper"], fit.predict(rows)["upper"], rtol=0.02)


def test_ranges_depend_on_no_chunking_and_need_one_read():
    rows = staff(12_000)
    whole = lw.fit(rows, FORMULA).predict(NEW[:50])
    for size in (999, 7_000):
        assert_close(
            lw.fit(iter(rows.iter_slices(size)), FORMULA).predict(NEW[:50])["upper"], whole["upper"]
        )


def test_ranges_hold_on_dask():
    import dask.dataframe as dd

    assert_holds(lw.fit(dd.from_pandas(staff(12_000).to_pandas(), npartitions=3), FORMULA))


def test_ranges_hold_after_update_merge_and_saving(tmp_path):
    first, second = staff(2_000).sort("Years").iter_slices(1_000)
    lw.fit(first, FORMULA).save(tmp_path / "first.json")
    loaded = lw.load(tmp_path / "first.json")
    assert loaded.predict(NEW).equals(lw.fit(first, FORMULA).predict(NEW))
    assert_holds(loaded.update(second), 0.05)
    assert_holds(lw.merge(loaded, lw.fit(second, FORMULA)), 0.05)
    assert_holds(lw.fit(staff(2_000), FORMULA).update(staff(3, seed=1)))


def test_a_saved_calibration_is_small_and_holds_no_row(tmp_path):
    rows = staff(3_000)
    lw.fit(rows, FORMULA).save(tmp_path / "model.json")
    text = json.dumps(json.loads((tmp_path / "model.json").read_text())["ranges"])
    assert len(text) < 2_000
    assert len(pickle.dumps(lw.fit(rows, FORMULA))) < 20_000


def test_each_group_has_the_ranges_of_its_own_fit():
    rows = staff(18_000)
    fits, own = lw.fit_by(rows, "Salary ~ Years", by="Team"), 'Team == "Sales"'
    expected = lw.fit(rows, "Salary ~ Years", where=own).predict(NEW[:20])
    assert fits["Sales"].ranges_kind == "calibrated"
    assert_close(fits["Sales"].predict(NEW[:20])["lower"], expected["lower"])
    assert len(pickle.dumps(fits["Desk"])) < 20_000


@pytest.mark.parametrize("ranges", ["auto", "textbook"])
def test_the_weights_scale_changes_no_error_or_range(ranges):
    rows = staff(300).with_columns(w=1 + pl.int_range(300) % 4)
    small, large = (
        lw.fit(rows.with_columns(pl.col("w") * by), FORMULA, weights="w", ranges=ranges)
        for by in (1, 1e6)
    )
    assert_close([large.mse, large.rmse], [small.mse, small.rmse])
    assert_close(large.predict(rows)["upper"], small.predict(rows)["upper"])
    at_mean = small.predict(rows.with_columns(w=2.5), weights="w")
    assert_close(at_mean["upper"], small.predict(rows)["upper"])


def test_a_mistyped_salary_hardly_widens_the_range():
    formula = "log(Salary) ~ Years + Department + C(Level)"
    fits = lw.fit(PAY, formula), lw.fit(PAY, formula, id="Employee ID", exclude=[1058])
    widths = [(table["upper"] - table["lower"]).mean() for table in (f.predict(PAY) for f in fits)]
    assert widths[0] == pytest.approx(widths[1], rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_typing_errors_pull_on_the_fit_is_not_taken_for_a_pattern_in_the_spread(seed):
    rng = np.random.default_rng(seed)
    codes = np.arange(120) % 6
    rows = pl.DataFrame({"g": codes, "y": codes + rng.laplace(size=120)})
    widths = []
    for error in (60, 120):
        fit = lw.fit(rows.with_columns(y=pl.col("y") + error * (np.arange(120) == 0)), "y ~ C(g)")
        table = fit.predict({"g": range(6)})
        widths.append((table["upper"] - table["lower"]).to_numpy())
    growth = widths[1] / widths[0]
    assert growth == pytest.approx(growth.mean(), rel=0.05)


def test_a_level_beyond_the_sample_is_no_narrower_than_the_textbooks():
    rows = staff(200)
    ours, theirs = (
        lw.fit(rows, FORMULA, ranges=r).predict(rows, 0.999) for r in ("auto", "textbook")
    )
    assert (ours["upper"] >= theirs["upper"]).all()


def test_no_range_for_money_goes_below_zero_unless_a_value_did():
    rows = pl.DataFrame({"x": [1, 2, 3, 4], "Salary": [10, 5, 90, 70]})
    case = {"x": [1, -9]}
    table = lw.fit(rows).predict(case)
    assert table["lower"].to_list() == table["mean_lower"].to_list() == [0, 0]
    assert table["estimate"][1] < 0
    unfloored = [
        lw.fit(rows, ranges="textbook"),
        lw.fit(rows.rename({"Salary": "Height"})),
        lw.fit(rows.with_columns(pl.col("Salary") - 6)),
        lw.fit(rows).update({"x": [0], "Salary": [-1]}),
    ]
    assert all(fit.predict(case)["lower"].max() < 0 for fit in unfloored)


def test_a_score_is_the_error_and_coverage_on_the_given_rows():
    fit = lw.fit({"x": [0, 0, 1, 1], "y": [-1, 1, 9, 11]})
    score = fit.score({"x": [0, 1, 1, None], "y": [3, 6, 110, 1]})
    assert (score.n, score.left_out, score.coverage) == (3, 1, 2 / 3)
    squares = 9 + 16 + 10_000
    assert_close([score.rmse, score.mae], [(squares / 3) ** 0.5, 107 / 3])
    assert_close(score.r_squared, 1 - squares / (3 * np.var([3, 6, 110])))


@pytest.mark.parametrize("formula", ["log(Salary) ~ Years + Team", "Salary ~ offset(Years) + Team"])
def test_on_the_fitted_rows_a_score_is_the_fits_own(formula):
    rows = staff(600).with_columns(w=1 + pl.int_range(600) % 2)
    fit = lw.fit(rows, formula, weights="w", cluster="Team")
    score = fit.score(rows)
    assert_close([score.rmse, score.r_squared], [fit.rmse, fit.r_squared])
    assert score.coverage == pytest.approx(0.95, abs=0.02)


def test_a_list_of_cases_is_finished_with_the_reasons():
    rows = pl.concat([staff(30), staff(1).with_columns(Team=pl.lit("Board"))])
    fit = lw.fit(rows, "Salary ~ log(Years) + Team")
    cases = {
        "Years": [3, 3, 3, None, 0, 3],
        "Team": ["Desk", "Law", "Sails", "Desk", "Desk", "Board"],
    }
    with pytest.raises(lw.LeastwiseError):
        fit.predict(cases)
    table = fit.predict(cases, unseen="null", notes=True)
    assert table["estimate"].is_null().to_list() == [False, True, True, True, True, False]
    assert table["note"].to_list() == [
        None,
        'No fitted row has Team "Law".',
        'No fitted row has Team "Sails". The nearest is "Sales".',
        "Years is blank.",
        "log(Years) has no value here.",
        "This rests on only 1 like row.",
    ]
    assert fit.predict(cases, unseen="null").equals(table.drop("note"))


def test_a_list_is_finished_for_groups_too():
    fits = lw.fit_by(staff(60), "Salary ~ Years", by="Team")
    table = fits.predict({"Years": [3, 3], "Team": ["Law", "Desk"]}, unseen="null", notes=True)
    assert table["note"].to_list() == ['No fitted row has Team "Law".', None]
    assert table["estimate"][1] == fits["Desk"].predict({"Years": [3]})["estimate"][0]
