"""Which columns predict pay when nobody chose them."""

import pytest

import leastwise as lw

YEARS = [1, 1, 3, 4, 6, 7, 9, 9]
STAFF = {
    "Gender": ["F", "M"] * 4,
    "Age": [22, 30, 26, 41, 33, 38, 52, 45],
    "Pay grade": [1, 1, 1, 2, 2, 3, 2, 3],
    "Overtime": ["yes", "no", "no", "yes", "yes", "no", "no", "no"],
    "Years": YEARS,
    "Bonus": [100, 300, 250, 900, 400, 800, 950, 700],
    "Salary": [30_000 + 1_000 * years + 400 * (row % 3) for row, years in enumerate(YEARS)],
}


def test_traits_and_other_pay_do_not_set_pay_and_the_first_note_says_so():
    fit = lw.fit(STAFF)
    assert fit._result.design.predictors == ["Pay grade", "Overtime", "Years"]
    assert fit.notes[0].code == "left_out_for_pay"
    assert all(name in fit.notes[0].message for name in ("Gender", "Age", "Bonus"))


@pytest.mark.parametrize("asked", [{"formula": "Salary ~ ."}, {"features": ["Gender", "Bonus"]}])
def test_what_is_asked_for_is_used(asked):
    fit = lw.fit(STAFF, **asked)
    assert {"Gender", "Bonus"} <= set(fit._result.design.predictors)
    assert not {"left_out_for_pay", "trait_taken"} & {note.code for note in fit.notes}


def test_for_another_target_a_trait_is_taken_and_named():
    fit = lw.fit(STAFF, target="Years")
    assert {"Gender", "Age", "Bonus"} <= set(fit._result.design.predictors)
    (note,) = [note for note in fit.notes if note.code == "trait_taken"]
    assert note.message.startswith("Gender and Age are")


def test_with_only_traits_the_error_says_why():
    with pytest.raises(lw.LeastwiseError, match="Age is a protected trait"):
        lw.fit({name: STAFF[name] for name in ("Age", "Salary")})
