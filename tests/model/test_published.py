"""Certified and published figures."""

import json

import numpy as np
import polars as pl
import pytest
from oracles import assert_close, digits, errors, estimates
from pytest import approx

import leastwise as lw

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{number}" for number in range(1, 6)]


def certified(shared, name):
    return json.loads((shared / "nist" / "certified.json").read_text())[name]


def assert_digits(fit, truth, least):
    assert digits(estimates(fit), truth["coefficients"]) >= least
    assert digits(errors(fit), truth["standard_errors"]) >= least


@pytest.mark.parametrize("name", NIST)
def test_nist_from_arrays(shared, name):
    truth = certified(shared, name)
    table = np.loadtxt(shared / "nist" / f"{name}.csv", delimiter=",", skiprows=1)
    X = table[:, 1:] if name == "Longley" else table[:, 1:] ** np.arange(1, truth["degree"] + 1)
    fit = lw.fit_arrays(X, table[:, 0], intercept=truth["intercept"])
    assert_digits(fit, truth, 7.5 if name == "Filip" else 13)


@pytest.mark.parametrize("name", NIST)
def test_nist_from_files_with_powers_formed_precisely(shared, name):
    truth = certified(shared, name)
    longley = "x1 + x2 + x3 + x4 + x5 + x6"
    terms = longley if name == "Longley" else f"poly(x, {truth['degree']})"
    fit = lw.fit(shared / "nist" / f"{name}.csv", f"y ~ {int(truth['intercept'])} + {terms}")
    assert_digits(fit, truth, 13)
    assert digits([fit.r_squared], [truth["r_squared"]]) >= 13


def test_salary_tutorial(shared):
    fit = lw.fit(shared / "tutorials" / "Salary_Data.csv")
    assert estimates(fit) == approx([25792.20, 9449.96], abs=0.005)
    assert fit.r_squared == approx(0.9570, abs=5e-5)
    case = fit.predict({"YearsExperience": [12]}).row(0)
    assert case[:3] == approx((139_192, 126_070, 152_314), abs=0.5)
    assert case[5] is True


def test_brain_and_student_tutorials(shared):
    brain = lw.fit(shared / "tutorials" / "headbrain.csv", features=["Head Size(cm^3)"])
    assert_close(estimates(brain), [325.573421049, 0.263429339489], 1e-11)
    assert_close([brain.rmse, brain.r_squared], [72.1206213784, 0.639311719957], 1e-11)
    student = lw.fit(shared / "tutorials" / "student.csv")
    assert_close([student.rmse, student.r_squared], [4.57288705184, 0.909890172672], 1e-11)


def test_salary_descent_and_comparison(shared):
    path = shared / "tutorials" / "Salary_Data.csv"
    solver = lw.GradientDescent(0.001, 20_000, [10000.63920093, 9999.95848202])
    run = lw.fit(path, solver=solver).descent
    assert run.initial_loss == approx(199243474.15, abs=0.01)
    assert run.initial_gradient == approx([-25738.496, -128193.598], abs=5e-4)
    assert run.final_gradient == approx([-1.38763, 0.20592], abs=5e-6)
    compared = lw.compare(path, solver=solver, predict={"YearsExperience": 12})
    assert estimates(compared["descent"]) == approx([25788.92, 9450.45], abs=0.005)
    assert estimates(compared["scikit-learn"]) == approx([25792.20, 9449.96], abs=0.005)
    assert [round(entry.estimate) for entry in compared.solvers] == [139_192, 139_194, 139_192]


def test_student_descent_says_that_it_stopped_short(shared):
    solver = lw.GradientDescent(0.0001, 100_000, loss="half-mse")
    fit = lw.fit(shared / "tutorials" / "student.csv", solver=solver)
    assert fit.descent.initial_loss == approx(2470.11, abs=0.005)
    assert estimates(fit) == approx([-0.47889172, 0.09137252, 0.90144884], abs=5e-9)
    found = [fit.descent.final_loss, fit.rmse, fit.r_squared]
    assert_close(found, [10.4751234735, 4.57714397273, 0.909722327306], 1e-11)
    assert any("not converged" in n.message and "1.462" in n.message for n in fit.notes)


@pytest.mark.parametrize("name", ["Salary_Data", "headbrain", "student"])
def test_all_solvers_agree_on_the_tutorials(shared, name):
    compared = lw.compare(shared / "tutorials" / f"{name}.csv")
    peer = compared["scikit-learn"]
    for entry in (compared["exact"], compared["descent"]):
        assert_close(estimates(entry), estimates(peer), 1e-8)
        assert_close([entry.rmse, entry.r_squared], [peer.rmse, peer.r_squared], 1e-12)


@pytest.mark.parametrize("name", ["insurance.csv", "ames_train.csv"])
def test_real_files_with_categories(shared, name):
    listed = json.loads((shared / "real" / "expected.json").read_text())
    truth = next(entry for entry in listed if entry["file"] == name)
    fit = lw.fit(shared / "real" / name, target=truth["target"], features=truth["predictors"])
    expected = {"Intercept": truth["intercept"], **truth["slopes"]}
    for column, category in truth["categories"].items():
        expected |= {f"{column}[{level}]": value for level, value in category["effects"].items()}
    assert fit.coefficients == approx(expected, rel=1e-9)
    assert_close([fit.n, fit.r_squared, fit.rmse], [truth[k] for k in ("n", "r_squared", "rmse")])


PAY = "log(`Base Salary`) ~ `Years Experience` + Department + C(Level)"


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_pay_review(shared, suffix):
    path = shared / "pay" / f"pay_review.{suffix}"
    fit = lw.fit(path, PAY, ranges="textbook")
    assert (fit.n, round(fit.r_squared, 6)) == (225, 0.729144)
    case = pl.DataFrame({"Years Experience": [5], "Level": [2], "Department": ["sales"]})
    assert fit.predict(case).row(0)[:3] == approx((68_274, 47_176, 98_808), abs=0.5)
    found = lw.unusual(fit, path, id="Employee ID")
    assert [row.id for row in found.typing_errors] == ["10239"]
    assert {row.id for row in found.unusual} == {"10157", "10185"}
    gap = lw.gap(fit, path, "Gender", id="Employee ID")
    assert gap.moving_row == "10239"
    assert [round(step.estimate, 1) for step in gap.differences] == [-14.3, -10.7, -0.5, -1.1]
    assert [round(step.without_row, 1) for step in gap.differences] == [-16.0, -12.4, -2.6, -3.1]
