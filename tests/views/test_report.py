import numpy as np
import polars as pl
import pytest

import leastwise as lw


def test_a_slope_is_told_in_the_users_units_with_the_tables_interval(said):
    data = {
        "Years": [1, 2, 3, 4, 5],
        "Pay": ["$12,000", "$13,900", "$16,200", "$17,900", "$20,000"],
    }
    slope = (fit := lw.fit(data)).terms[1]
    interval = f"(95% interval: ${slope.lower:,.0f} to ${slope.upper:,.0f})"
    assert said(fit) == [f"Each extra unit of Years goes with Pay being $2,000 higher {interval}."]


def test_a_log_target_is_told_in_percent(staff, said):
    fit = lw.fit(staff[1:], "log(Pay) ~ Years + Department")
    assert f"{-fit.terms[2].percent:.1f}% lower for Department = Support" in said(fit)[1]


def test_curves_interactions_and_repeats_are_not_told_as_plain_slopes(staff, said):
    assert "follows a curve in Years" in said(lw.fit(staff, "Pay ~ poly(Years, 2)"))[0]
    assert "This is for Site = North" in said(lw.fit(staff, "Pay ~ Years * Site"))[0]
    twice = staff.with_columns(Months=12 * pl.col("Years"))
    assert all("cannot tell" in each for each in said(lw.fit(twice, "Pay ~ Years + Months")))


def test_small_levels_and_rows_are_named_only_on_request(staff, written, tmp_path):
    path = tmp_path / "private.csv"
    slip = pl.when(pl.int_range(90) == 7).then(10).otherwise(1)
    staff.with_columns(pl.col("Pay") * slip).write_csv(path)
    fit = lw.fit(path, 'Pay ~ Years + C(Department, baseline="Archive")', se="HC3")
    case = {"Years": 3, "Department": "Archive"}
    hidden, revealed = (written(fit, path, predict=case, reveal=r) for r in (False, True))
    for secret in ("Archive", "line 9", f"{fit.coefficients['Intercept']:,.2f}"):
        assert secret in revealed and secret not in hidden
    assert "“reveal” option" in hidden and "private" not in hidden


@pytest.mark.parametrize(
    ("formula", "options", "phrase"),
    [
        ("Pay ~ Department * Site", {}, "combinations of Department and Site"),
        ("Pay ~ 0 + Years", {"weights": "Age"}, "weighted by Age"),
        ("Pay ~ Site", {"ridge": 2.0}, "This is ridge"),
        ("Pay ~ Years", {"solver": lw.GradientDescent(0.001, 5)}, "provisional"),
        ("I(2 * Years) ~ Years", {}, "The fit is perfect"),
        ("Pay ~ 1", {}, "0.0% of the variation"),
    ],
)
def test_any_model_has_a_report_that_says_what_kind_it_is(staff, written, formula, options, phrase):
    assert phrase in written(lw.fit(staff, formula, **options), staff)


def test_a_report_reads_its_rows_once_and_stays_small(written, tmp_path):
    rng = np.random.default_rng(2)
    frame = pl.DataFrame({"x": rng.normal(size=60_000), "y": rng.normal(size=60_000)})
    assert "A random 5,000 of 60,000" in written(lw.fit(frame), iter([frame]))
    assert (tmp_path / "r.html").stat().st_size < 1_500_000


def test_a_report_refuses_other_rows_and_its_own_input(staff, tmp_path):
    staff.write_csv(path := tmp_path / "staff.csv")
    fit = lw.fit(path, "Pay ~ Years")
    with pytest.raises(lw.LeastwiseError, match="is an input"):
        lw.report(fit, path, path)
    with pytest.raises(lw.LeastwiseError, match="not the rows"):
        lw.report(fit, staff[1:], tmp_path / "r.html")


def test_a_browser_shows_the_report_offline_with_names_as_typed(awkward, visit, tmp_path):
    lw.report(lw.fit(awkward), awkward, tmp_path / "r.html")
    page = visit((tmp_path / "r.html").as_uri())
    assert page.inner_text("h1") == "What goes with <b>x</b>"
    assert all(name in page.inner_text("table") for name in ("$a_b$", "[red][<i>k</i>]", "東京"))
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 7


def test_a_slope_is_still_told_when_every_level_is_withheld(staff, written):
    paired = staff.with_columns(Pair="pair-" + (pl.int_range(90) // 2).cast(str))
    page = written(lw.fit(paired, "Pay ~ Years + Pair"), paired)
    assert "Each extra unit of Years" in page and "pair-" not in page
