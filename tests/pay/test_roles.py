import numpy as np
import polars as pl
import pytest
from pay_sheets import staff

import leastwise as lw
from leastwise.analysis.genders import sides
from leastwise.analysis.pay.review import find_roles
from leastwise.errors import Option
from leastwise.spec.review import ReviewSpec


def roles(data, **options):
    return find_roles(data, ReviewSpec.given(**options))


def by_parity(even, odd):
    return pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit(even)).otherwise(pl.lit(odd))


def test_only_fair_columns_explain_pay():
    frame, rng = staff(), np.random.default_rng(1)
    frame = frame.with_columns(
        Name=pl.format("Person {}", "Employee ID"),
        Age=rng.integers(20, 65, 240),
        Race=by_parity("a", "b"),
        Title=pl.col("Gender").replace({"F": "Ms", "M": "Mr"}),
        Status=by_parity("Active", "Terminated"),
        Site=by_parity("North", "South"),
        Monthly=pl.col("Salary") / 12,
        Percentile=pl.col("Salary").rank() / 2.4,
        Bonus=pl.col("Salary") * rng.random(240) / 10,
        Rating=pl.Series(np.where(rng.random(240) < 0.4, np.nan, rng.integers(1, 6, 240))),
        **{"Total cash": pl.col("Salary") * 1.1, "Previous salary": rng.uniform(1e4, 5e4, 240)},
    )
    found = roles(frame)
    assert (found.pay, found.gender, found.grade) == ("Salary", "Gender", "Grade")
    assert (found.fte, found.bonus, found.id) == ("FTE", "Bonus", "Employee ID")
    assert found.features == ["Years", "Hire date", "Site"]
    assert found.left_out == {
        "Name": "personal",
        "Age": "a protected trait",
        "Race": "a protected trait",
        "Title": "stands in for gender",
        "Status": "marks those who have left",
        "Monthly": "also pay",
        "Percentile": "also pay",
        "Rating": "too many blanks",
        "Total cash": "also pay",
        "Previous salary": "also pay",
    }
    assert "leavers" in {note.code for note in lw.review(frame).cautions}


@pytest.mark.parametrize(
    ("labels", "women", "men"),
    [
        (["F", "Female", "M", "male", "Non-binary"], ["F", "Female"], ["M", "male"]),
        (["H", "F"], ["F"], ["H"]),
        (["m", "w", "d"], ["w"], ["m"]),
        (["女", "男"], ["女"], ["男"]),
        (["H", "M"], [], []),
        (["0", "1"], [], []),
    ],
)
def test_the_usual_spellings_are_understood_and_no_others(labels, women, men):
    assert sides(labels)[:2] == (women, men)


PART_TIME = pl.when(pl.col("FTE") < 1).then(pl.lit("Part-time")).otherwise(pl.lit("Full-time"))
DOUBTS = {
    "which_pay": lambda frame: frame.with_columns((pl.col("Salary") * 2).alias("Base pay")),
    "which_grade": lambda frame: frame.with_columns(Level=by_parity(1, 2)),
    "which_women": lambda frame: frame.with_columns(Gender=(pl.col("Gender") == "F").cast(int)),
    "which_pay_basis": lambda frame: frame.with_columns(FTE=0.8),
    "no_working_time": lambda frame: frame.with_columns(Contract=PART_TIME).drop("FTE"),
    "mixed_currency": lambda frame: frame.with_columns(Currency=by_parity("GBP", "EUR")),
}


@pytest.mark.parametrize("code", DOUBTS)
def test_a_doubt_stops_the_review_and_each_choice_settles_it(code):
    frame = DOUBTS[code](staff(count=80))
    with pytest.raises(lw.LeastwiseError) as stopped:
        lw.review(frame)
    assert stopped.value.problem.code == code
    choices = [each for each in stopped.value.problem.options if each.value is not None]
    assert len(choices) >= 2
    for choice in choices:
        assert roles(frame, **{choice.name: choice.value}).questions == []


def test_naming_one_of_two_codes_settles_the_other():
    coded = DOUBTS["which_women"](staff())
    assert Option("women", ("1",)) in roles(coded).questions[0].options
    assert lw.review(coded, women=1).gap.mean_percent == lw.review(staff()).gap.mean_percent


@pytest.mark.parametrize(("name", "full_time"), [("FTE", 1), ("FTE %", 100), ("Hours", 37.5)])
def test_pay_is_divided_only_where_it_falls_with_working_time(name, full_time):
    frame = staff().with_columns(pl.col("FTE") * full_time, rate=pl.col("Salary") / pl.col("FTE"))
    as_paid = frame.drop("rate").rename({"FTE": name})
    found = lw.review(as_paid), lw.review(as_paid.with_columns(Salary=frame["rate"]))
    assert [each.roles.pay_basis for each in found] == ["actual", "full-time"]
    for each in found:
        assert each.roles.full_time == full_time
        assert each.people["pay"].to_numpy() == pytest.approx(frame["rate"].to_numpy())
    assert found[0].cost == pytest.approx(found[1].cost)


def test_pay_that_is_prorated_for_only_some_is_asked_about():
    mixed = staff().with_columns(pl.col("Salary") / pl.col("FTE") ** by_parity(0, 1))
    assert [each.code for each in roles(mixed).questions] == ["which_pay_basis"]


def test_a_job_title_stands_in_for_a_missing_grade():
    assert roles(staff().rename({"Grade": "Job title"})).grade == "Job title"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["Gender"]}, "Gender plays no part"),
        ({"pay": "Grade"}, "does not hold numbers"),
        ({"below": 100}, "from 0 to under 100"),
        ({"pay_basis": "half"}, '"actual" or "full-time"'),
        ({"where": "Years > 99"}, "nobody to review"),
        ({"exclude": ["E9999"]}, "No row has Employee ID E9999"),
        ({"women": "F", "men": "F"}, "cannot mean both"),
        ({"full_time": 100}, "Put the column on one scale"),
        ({"bellow": 5}, "no option called bellow"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(lw.LeastwiseError, match=message):
        lw.review(staff(count=40), **options)
