"""Lists of cases, a case's weight, and the guard on pay, at the command line."""

from pathlib import Path

import pytest

STAFF = (
    "Gender,Title,w,Salary\nF,Clerk,1,30000\nM,Clerk,1,32000\nF,Clerk,4,31000\nM,Buyer,2,50000\n"
)


@pytest.fixture(autouse=True)
def staff(run):
    Path("staff.csv").write_text(STAFF)


def test_what_was_left_out_for_pay_is_said_first(run):
    assert run("fit", "staff.csv", "--weights", "w").words.startswith(
        "Left out, since Salary is pay"
    )


def test_a_model_that_shows_one_persons_pay_is_printed_and_not_saved(run):
    outcome = run("fit", "staff.csv", "-x", "Title", "--save", "model.json")
    assert (outcome.status, Path("model.json").exists()) == (2, False)
    assert "Title[Clerk]" in outcome.out
    assert all(part in outcome.err for part in ("Buyer", "min_rows", "--reveal-in-model"))


def test_a_list_is_finished_and_its_gaps_are_counted(run):
    run("fit", "staff.csv", "-x", "Title", "--save", "model.json", "--reveal-in-model")
    Path("cases.csv").write_text("Name,Title\nA,Lawyer\nB,Clerk\nC,\n")
    outcome = run("predict", "model.json", "cases.csv")
    assert outcome.status == 0
    _, lawyer, clerk, blank = outcome.out.splitlines()
    assert ("Lawyer" in lawyer.split(",")[-1], blank.endswith("Title is blank.")) == (True, True)
    assert float(clerk.split(",")[2]) == pytest.approx(31_000)
    assert "No estimate for 2 rows" in outcome.err
    assert run("predict", "model.json", "cases.csv", "--unseen", "error").status == 2
    assert "rests on only 1 like row" in run("predict", "model.json", "Title=Buyer").words


def test_a_typed_case_has_the_mean_weight_unless_given_one(run):
    run(
        "fit", "staff.csv", "-x", "Title", "--weights", "w", "--save", "m.json", "--reveal-in-model"
    )

    def upper(*more):
        return run("predict", "m.json", "Title=Clerk", *more, "--json").json["predictions"][0][
            "upper"
        ]

    assert upper("w=1") > upper() == upper("w=2") > upper("w=8") == upper("--weights", "8")
