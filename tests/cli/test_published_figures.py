"""The command line on public files whose answers are published or come from R."""

import json

import pytest

SALARY_DESCENT = (
    *("--start", "10000.63920093,9999.95848202", "--learning-rate", 0.001, "--iterations", 20_000),
    *("--predict", "YearsExperience=12"),
)
PAY = ("-f", "log(`Base Salary`) ~ `Years Experience` + Department + C(Level)")


def estimates(document):
    return {term["name"]: term["estimate"] for term in document["terms"]}


def test_the_salary_file_gives_an_estimate_a_range_and_a_caution(run, shared):
    words = run(
        "fit", shared / "tutorials/Salary_Data.csv", "--predict", "YearsExperience=12"
    ).words
    assert "Salary = 25,792.20 + 9,449.96 × YearsExperience" in words
    assert "R² 0.9570" in words
    assert "is 139,192. One such case should fall between 126,070 and 152,314" in words
    assert "12 lies outside the data (1.1 to 10.5)" in words


def test_textbook_descent_reports_its_first_and_last_steps(run, shared):
    path = shared / "tutorials/Salary_Data.csv"
    found = run("fit", path, "--solver", "gd", *SALARY_DESCENT, "--json").json
    assert [*estimates(found).values()] == pytest.approx([25788.92, 9450.45], abs=0.005)
    assert found["descent"]["initial_loss"] == pytest.approx(199243474.15, abs=0.005)
    assert found["descent"]["initial_gradient"] == pytest.approx(
        [-25738.496, -128193.598], abs=5e-4
    )
    assert found["descent"]["final_gradient"] == pytest.approx([-1.38763, 0.20592], abs=5e-6)
    assert round(found["predictions"][0]["estimate"]) == 139_194


def test_an_unfinished_descent_says_so(run, shared):
    settings = ("--learning-rate", 0.0001, "--iterations", 100_000, "--loss", "half-mse")
    words = run("fit", shared / "tutorials/student.csv", *settings).words
    assert "Loss 2,470.11 10.4751234735" in words
    assert "has not converged" in words
    assert "the exact value is -1.4624" in words


def test_compare_sets_the_solvers_side_by_side(run, shared):
    words = run("compare", shared / "tutorials/Salary_Data.csv", *SALARY_DESCENT).words
    assert "Intercept 25,792.20 25,788.92 25,792.20" in words
    assert "YearsExperience 9,449.96 9,450.45 9,449.96" in words
    assert "Estimate 139,192 139,194 139,192" in words


@pytest.mark.parametrize("index", range(10))
def test_real_files_need_no_cleaning(run, shared, index):
    case = json.loads((shared / "real/expected.json").read_text("utf-8"))[index]
    options = [part for name in case["predictors"] for part in ("-x", name)]
    options += ["--missing=-200"] * case["file"].startswith("AirQuality")
    found = run(
        "fit", shared / "real" / case["file"], "-y", case["target"], *options, "--json"
    ).json
    expected = {"Intercept": case["intercept"], **case["slopes"]}
    for name, category in case.get("categories", {}).items():
        expected |= {f"{name}[{level}]": effect for level, effect in category["effects"].items()}
    assert estimates(found) == pytest.approx(expected, rel=1e-8)
    for name in ("n", "r_squared", "rmse"):
        assert found[name] == pytest.approx(case[name], rel=1e-11)


@pytest.mark.parametrize("name", ["pay_review.csv", "pay_review.xlsx"])
def test_the_pay_sheet_is_read_as_it_is(run, shared, name):
    typed = ("Years Experience=5", "level=2", "Department=sales")
    case = [part for pair in typed for part in ("--predict", pair)]
    found = run("fit", shared / "pay" / name, *PAY, *case, "--json").json
    assert (found["n"], round(found["r_squared"], 6)) == (225, 0.729144)
    words = run("fit", shared / "pay" / name, *PAY, *case, "--ranges", "textbook").words
    assert "is $68,274. One such case should fall between $47,176 and $98,808" in words


def test_unusual_names_the_planted_rows_and_nobody_else(run, shared):
    found = run(
        "unusual", shared / "pay/pay_review.xlsx", *PAY, "--id", "Employee ID", "--json"
    ).json
    assert [row["id"] for row in found["typing_errors"]] == ["10239"]
    assert sorted(row["id"] for row in found["unusual"]) == ["10157", "10185"]


def test_gap_adds_the_predictors_in_turn_and_points_at_the_row_that_moves_it(run, shared):
    command = ("gap", shared / "pay/pay_review.xlsx", *PAY, "--of", "Gender", "--json")
    found, without = (
        run(*command).json,
        run(*command, "--id", "Employee ID", "--exclude", 10239).json,
    )
    assert (found["against"], found["moving_row"]) == ("M", "10239")
    assert [round(step["estimate"], 1) for step in found["differences"]] == [
        -14.3,
        -10.7,
        -0.5,
        -1.1,
    ]
    for steps, key in ((found, "without_row"), (without, "estimate")):
        assert [round(step[key], 1) for step in steps["differences"]] == [-16.0, -12.4, -2.6, -3.1]
