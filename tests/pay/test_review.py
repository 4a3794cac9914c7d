import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pay_sheets import changed, staff

import leastwise as lw


def test_the_professors_have_the_published_gaps_and_r_s_like_for_like_one(shared):
    found = lw.review(shared / "studies/professors.csv")
    gap, (band,) = found.gap, [band for band in found.bands if band.grade == "AssocProf"]
    assert (round(gap.mean_percent, 2), round(gap.median_percent, 2)) == (12.24, 3.97)
    assert (band.p25, band.p50, band.p75) == (82_475, 95_626.5, 104_226.25)
    # lm(log(salary) ~ rank + discipline + poly(yrs.since.phd, 2) + poly(yrs.service, 2) + woman),
    # with sandwich::vcovHC's HC3.
    expected = [5.0735605500, 0.5603846767, 9.3819009922]
    adjusted = [gap.adjusted_percent, gap.adjusted_lower, gap.adjusted_upper]
    assert adjusted == pytest.approx(expected, rel=1e-8)


def test_a_real_sheet_gives_up_its_typing_error_and_planted_gap(shared):
    found = lw.review(shared / "pay/pay_review.xlsx")
    assert [one.id for one in found.typing_errors] == ["10239"]
    assert 0 < found.gap.adjusted_lower < 4 < found.gap.adjusted_upper
    assert (found.below[0].id, [one.id for one in found.unusual]) == ("10185", ["10157"])


@pytest.mark.parametrize("planted", [0, 6])
def test_part_time_women_make_no_gap_and_hide_none(planted):
    gap = lw.review(staff(count=600, gap=planted / 100)).gap
    assert planted - 2 < gap.adjusted_lower < planted < gap.adjusted_upper < planted + 2
    assert abs(gap.mean_percent - planted) < 4


SMALL = {
    "Gender": ["F", "F", "F", "F", "M", "M", "M", "M", "Non-binary"],
    "Grade": [1, 1, 2, 2, 1, 1, 2, 2, 2],
    "Salary": [90, 100, 200, 220, 100, 100, 200, 240, 215],
    "Bonus": [None, 0, 10, 20, 10, 20, 90, None, 50],
}


def test_the_reported_figures_are_those_worked_by_hand():
    found = lw.review(SMALL)
    gap = found.gap
    assert (gap.women, gap.men, gap.others) == (4, 4, 1)
    assert (gap.mean_percent, gap.median_percent) == pytest.approx((100 * 7.5 / 160, 0))
    assert [(g.grade, g.over_threshold) for g in gap.by_grade] == [("1", True), ("2", False)]
    # One woman among the three who are paid 100, and one of the two who are paid 200.
    shares = [quarter.women_percent for quarter in gap.quartiles]
    assert shares == pytest.approx([100 * 2 / 3, 100 / 3, 50, 50])
    bonus = gap.bonus
    assert (bonus.mean_percent, bonus.median_percent) == pytest.approx((62.5, 25))
    assert (bonus.women_paid_percent, bonus.men_paid_percent) == (50, 75)
    assert gap.with_bonus.mean_percent == pytest.approx(100 * 30 / 190)
    assert [(b.n, b.p25, b.p50, b.p75) for b in found.bands] == [
        (4, 97.5, 100, 100),
        (5, 200, 215, 220),
    ]
    assert found.people["ratio"][0] == pytest.approx(0.9)


def test_the_factors_split_the_gap_as_oaxaca_and_blinder_do():
    frame = staff(count=90, gap=0.05)
    woman, y = (
        (frame["Gender"] == "F").to_numpy(),
        np.log(frame["Salary"] / frame["FTE"]).to_numpy(),
    )
    grades = frame["Grade"].to_dummies(drop_first=True).to_numpy()
    x = np.column_stack([frame["Years"], grades, woman, np.ones(90)])
    parts = np.linalg.lstsq(x, y)[0] * (x[woman].mean(axis=0) - x[~woman].mean(axis=0))
    adjusted = lw.review(frame, features=["Years"]).gap.adjusted
    points = {each.factors[0]: each.points for each in adjusted.explained}
    assert adjusted.percent == pytest.approx(-100 * np.expm1(parts[4]))
    assert points["Years"] / points["Grade"] == pytest.approx(parts[0] / parts[1:4].sum())
    raw = -100 * np.expm1(y[woman].mean() - y[~woman].mean())
    assert adjusted.percent + sum(points.values()) == pytest.approx(raw)


def test_factors_that_cannot_be_told_apart_share_their_part():
    frame = staff().with_columns(Role=pl.col("Grade") + (pl.col("Years") > 9).cast(str))
    factors = [each.factors for each in lw.review(frame).gap.adjusted.explained]
    assert ["Grade", "Role"] in factors


def test_a_shortfall_is_the_raise_to_the_line_for_the_hours_worked():
    rows = {
        "Gender": ["F", "M"] * 6,
        "Grade": [1] * 6 + [2] * 6,
        "FTE": [0.5, 1, 0.5, 1, 0.8, 1] + [1] * 6,
        "Salary": [10_000, 30_000, 15_000, 30_000, 24_000, 30_000] + [40_000] * 6,
    }
    found = lw.review(rows)
    (one,) = found.below
    assert (one.pay, one.expected, one.shortfall) == pytest.approx((20_000, 30_000, 3_500))
    assert found.cost == one.shortfall
    assert found.gap.after.mean_percent == pytest.approx(100 * 500 / 35_000)
    assert lw.review(rows, below=0).cost == pytest.approx(5_000)
    assert lw.review(rows, below=40).below == []


def test_gender_plays_no_part_in_expected_pay():
    frame = staff(gap=0.1)
    shuffled = frame.with_columns(pl.col("Gender").shuffle(1))
    first, *others = (lw.review(each) for each in (frame, shuffled, frame.drop("Gender")))
    assert first.below
    assert all(each.below == first.below for each in others)
    assert others[1].gap is None


@pytest.mark.parametrize("factor", [10, 1 / 12, 1 / 2000])
def test_a_typing_error_bends_nothing_but_the_raw_figures(factor):
    frame = staff()
    found = lw.review(changed(frame, 3, Salary=frame["Salary"][3] * factor))
    without = lw.review(frame, exclude=["E0003"])
    assert [one.id for one in found.typing_errors] == found.untested == ["E0003"]
    assert found.cost == pytest.approx(without.cost)
    assert found.gap.adjusted_percent == pytest.approx(without.gap.adjusted_percent)
    assert found.gap.without_typing_errors.mean_percent == pytest.approx(without.gap.mean_percent)
    assert sum(grade.typing_errors for grade in found.gap.by_grade) == 1


def test_those_who_cannot_be_judged_are_listed_with_the_reason():
    frame = staff()
    for row, values in enumerate([{"Salary": None}, {"FTE": 0}, {"Years": None}, {"Grade": "CEO"}]):
        frame = changed(frame, row, **values)
    found = lw.review(changed(frame, 4, Years=None, Salary=frame["Salary"][4] * 10))
    assert found.people["untested"].drop_nulls().to_list() == [
        "no Salary",
        "no FTE",
        "no Years",
        "too few others in their Grade",
        "likely typing error",
    ]
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["untested"] == found.untested


def test_rare_titles_are_pooled_so_that_their_holders_are_still_judged():
    titles = [f"Rare {at}" if at < 30 else f"Common {at % 4}" for at in range(240)]
    found = lw.review(staff().with_columns(Title=pl.Series(titles)))
    assert "Title" in found.roles.features
    assert (found.untested, [note.code for note in found.cautions]) == ([], ["pooled"])


def test_there_is_no_like_for_like_gap_where_no_woman_is_like_a_man():
    found = lw.review(staff().with_columns(Grade="Gender"), grade="Grade")
    assert found.gap.adjusted is None
    assert "no like-for-like gap" in str(found)


def test_a_condition_chooses_the_rows():
    chosen = lw.review(staff(), where="Years > 5 and Grade != 'G1'")
    alone = lw.review(staff().filter(pl.col("Years") > 5, pl.col("Grade") != "G1"))
    assert chosen.to_dict() == alone.to_dict()
    assert [band.grade for band in chosen.bands] == ["G2", "G3", "G10"]


@settings(max_examples=6)
@given(st.integers(0, 99), st.sampled_from([1e-3, 7.0, 1e4]), st.integers(1, 59))
def test_units_row_order_and_chunks_change_no_figure(seed, unit, cut):
    frame = staff(seed, count=60, gap=0.08)
    other = frame.with_columns(pl.col("Salary") * unit).sample(fraction=1, shuffle=True, seed=seed)
    first, second = lw.review(frame), lw.review([other[:cut], other[cut:]], id="Employee ID")
    assert [one.id for one in second.below] == [one.id for one in first.below]
    assert second.cost == pytest.approx(first.cost * unit)
    assert second.gap.adjusted_lower == pytest.approx(first.gap.adjusted_lower)
    assert second.gap.quartiles == first.gap.quartiles


def test_dask_gives_the_same_review():
    dd = pytest.importorskip("dask.dataframe")
    frame = staff(count=80).drop("Hire date").to_pandas()
    assert lw.review(dd.from_pandas(frame, 3)).to_dict() == lw.review(frame).to_dict()


@pytest.mark.parametrize("as_duration", [False, True])
def test_an_hourly_rate_is_not_divided_and_its_shortfall_is_for_the_hours(as_duration):
    hours = pl.Series([20, 40, 30, 40, 40, 40] * 2)
    rows = pl.DataFrame({"Grade": [1] * 6 + [2] * 6, "Hourly rate": [10] + [20] * 5 + [30] * 6})
    found = lw.review(rows.with_columns(Hours=pl.duration(hours=hours) if as_duration else hours))
    assert found.cost == pytest.approx((18 - 10) * 20)
    assert "for the hours in Hours" in " ".join(str(found).split())
