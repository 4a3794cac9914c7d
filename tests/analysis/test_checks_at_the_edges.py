"""Rows in time order, rows far out, large input, and models that are not least squares."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leastwise as lw
from leastwise.analysis.checks import judge
from leastwise.analysis.inspection import inspection_of_sample
from leastwise.model.fitting import plan, run
from leastwise.spec.request import Spec
from leastwise.views.checks import Checks

NAMES = {
    *("curvature", "uneven_spread", "heavy_tails", "influential_rows", "serial_correlation"),
    *("collinearity", "too_few_rows", "coverage"),
}


def checked(rows, formula="y ~ x", **options):
    return lw.check(lw.fit(rows, formula, **options), rows)


def line(count, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=count)
    return {"x": x, "y": 50 + 2 * x + rng.normal(size=count)}


def walks(count=200):
    x, y = np.random.default_rng(3).normal(size=(2, count)).cumsum(axis=1)
    return {"x": x, "y": y}


def test_two_random_walks_are_flagged_with_errors_for_a_time_series():
    check = checked(rows := walks())["serial_correlation"]
    errors = rows["y"] - np.polyval(np.polyfit(rows["x"], rows["y"], 1), rows["x"])
    assert check.size == pytest.approx(errors[1:] @ errors[:-1] / (errors @ errors))
    assert check.raised and 'se="HAC"' in check.remedy
    again = checked(rows, se="HAC")["serial_correlation"]
    assert again.raised and "HAC" not in again.remedy and "changes from row to row" in again.remedy


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 199), min_size=1, max_size=4, unique=True))
def test_serial_correlation_is_the_same_however_the_rows_are_cut(cuts):
    frame = pl.DataFrame(walks())
    fit, ends = lw.fit(frame, "y ~ x"), [0, *sorted(cuts), 200]
    parts = iter([frame[start:stop] for start, stop in pairwise(ends)])
    whole = lw.check(fit, frame)["serial_correlation"].size
    assert lw.check(fit, parts)["serial_correlation"].size == pytest.approx(whole, rel=1e-12)


def test_errors_that_allow_for_related_rows_answer_the_check():
    rows = line(400) | {"firm": np.repeat(np.arange(40), 10)}
    rows["y"] += np.random.default_rng(1).normal(size=40)[rows["firm"]]
    assert checked(rows)["serial_correlation"].raised
    for option in ({"se": "HAC"}, {"cluster": "firm"}):
        assert not checked(rows, **option)["serial_correlation"].raised


def test_a_sheet_sorted_by_its_target_is_no_time_series():
    rows = line(300)
    rows["y"] += np.random.default_rng(1).normal(0, 3, 300)
    assert "sorted" in checked(pl.DataFrame(rows).sort("y")).not_run["serial_correlation"]


def left_out_exactly(rows, at):
    x, y, w = ([Fraction(v) for i, v in enumerate(rows[name]) if i != at] for name in "xyw")
    mean_x, mean_y = (sum(map(Fraction.__mul__, w, each)) / sum(w) for each in (x, y))
    terms = list(zip(w, x, y, strict=True))
    slope = sum(w * (x - mean_x) * y for w, x, y in terms)
    slope /= sum(w * (x - mean_x) ** 2 for w, x, _ in terms)
    return float(Fraction(rows["y"][at]) - mean_y - slope * (Fraction(rows["x"][at]) - mean_x))


@pytest.mark.parametrize("far", [99_999, 999_999, 999_999_999])
def test_one_value_far_from_the_rest_is_flagged_and_not_skipped(far):
    rows = line(61) | {"w": np.linspace(1, 3, 61)}
    rows["x"][7] = far
    fit, error = lw.fit(rows, "y ~ x", weights="w"), left_out_exactly(rows, 7)
    check = lw.check(fit, rows)["influential_rows"]
    assert check.rows == ("row 7",) and "x far from all the others" in check.message
    found = lw.unusual(fit, rows)
    assert [row.line for row in found.unusual] == [7] and not found.untested
    assert found.unusual[0].difference == pytest.approx(error, rel=1e-5)
    held_out = lw.leave_one_out(fit, rows)
    assert held_out.n == 61
    assert held_out.mse == pytest.approx(rows["w"][7] * error**2 / rows["w"].sum(), rel=1e-5)


def test_a_far_value_is_flagged_under_a_curve_too_but_not_in_a_level_of_its_own():
    rows = line(61) | {"g": ["lone", *["a", "b"] * 30]}
    rows["x"][0] = 999_999
    assert checked(rows, "y ~ poly(x, 2)")["influential_rows"].rows == ("row 0",)
    assert not checked(rows, "y ~ x + g")["influential_rows"].raised
    assert lw.leave_one_out(lw.fit(rows, "y ~ x + g"), rows).left_out == 1


@pytest.mark.parametrize("options", [{}, {"ridge": 1.0}, {"lasso": 0.01}], ids=str)
def test_one_slip_in_twenty_thousand_rows_is_found(options):
    rows = line(20_000)
    rows["y"] += np.random.default_rng(1).normal(0, 5, 20_000)
    for at in (123, 4_567, 19_000):
        slipped = rows | {"y": np.where(np.arange(20_000) == at, 10, 1) * rows["y"]}
        check = checked(slipped, **options)["heavy_tails"]
        assert check.raised and check.rows == (f"row {at}",)


def from_the_first_pass(rows, formula):
    fit, sample = plan(rows, Spec(formula)).solve_with_sample()
    return Checks.of(judge(fit, inspection_of_sample(fit, sample), 0.95))


def test_the_first_pass_alone_finds_a_slip_a_far_value_a_bend_and_a_walk():
    rows = line(40_000)
    clean = from_the_first_pass(rows, "y ~ x")
    assert not clean.raised and set(clean.not_run) == {"serial_correlation"}
    assert 2_500 <= clean.sampled <= 5_000
    bent = rows | {"y": rows["y"] + rows["x"] ** 2}
    assert from_the_first_pass(bent, "y ~ x")["curvature"].raised
    assert not from_the_first_pass(bent, "y ~ poly(x, 2)").raised
    assert from_the_first_pass(walks(40_000), "y ~ x")["serial_correlation"].raised
    rows["y"][31_111] *= 10
    assert from_the_first_pass(rows, "y ~ x")["heavy_tails"].rows == ("row 31111",)
    rows["x"][222] = 999_999
    assert from_the_first_pass(rows, "y ~ x")["influential_rows"].rows[0] == "row 222"


def test_collinearity_among_very_many_terms_is_named_as_not_run_on_a_sample():
    rows = line(6_000) | {"g": np.arange(6_000) % 210}
    assert "slow" in from_the_first_pass(rows, "y ~ x + C(g)").not_run["collinearity"]


@pytest.mark.parametrize(
    ("formula", "options", "not_run"),
    [
        ("y ~ x + g", {"ridge": 300.0}, {"influential_rows"}),
        ("y ~ x + g", {"lasso": 0.5}, {"influential_rows"}),
        ("y ~ x | g", {}, set()),
        ("y ~ x", {"quantile": 0.75}, NAMES - {"collinearity", "too_few_rows"}),
        (
            "y ~ x",
            {"solver": lw.GradientDescent(1e-3, 5)},
            NAMES - {"collinearity", "too_few_rows"},
        ),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_each_check_is_run_or_named_as_not_run(formula, options, not_run):
    rows = line(300) | {"g": list("abc") * 100}
    checks = checked(rows, formula, **options)
    assert set(checks.not_run) == not_run and {c.name for c in checks} == NAMES - not_run
    assert not checks.raised
    assert all(name.replace("_", " ") in " ".join(repr(checks).split()) for name in NAMES)
    if "curvature" not in not_run:
        bent = rows | {"y": rows["y"] + rows["x"] ** 2}
        assert checked(bent, formula, **options)["curvature"].raised


def test_curvature_is_the_weighted_share_that_a_square_explains():
    rows = line(200) | {"w": np.random.default_rng(4).lognormal(0, 1.5, 200)}
    rows["y"] += rows["x"] ** 2
    x, y, w = rows.values()
    straight, curved = (np.polyfit(x, y, d, w=np.sqrt(w), full=True)[1][0] for d in (1, 2))
    assert checked(rows, weights="w")["curvature"].size == pytest.approx(1 - curved / straight)
    barely = checked(rows, weights="w", ridge=1e-9)["curvature"]
    assert barely.size == pytest.approx(1 - curved / straight)


def faults():
    rng = np.random.default_rng(1)
    x, z, noise = rng.uniform(1, 9, 300), rng.normal(size=300), rng.normal(size=300)
    drift = np.convolve(rng.normal(size=302), np.ones(3), "valid")
    return {
        "curvature": {"y": (x - 3) ** 2 + 3 * noise},
        "uneven_spread": {"y": (5 + 9 * x) * np.exp(0.15 * noise)},
        "serial_correlation": {"y": x + drift},
        "collinearity": {"z": x + 0.1 * z, "y": x + noise},
    }, {"x x": x, "z": z}


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("curvature", "Add a curve in x x"),
        ("uneven_spread", "Take the log of y"),
        ("serial_correlation", "Use errors for a time series"),
        ("collinearity", "Drop "),
    ],
)
def test_the_first_remedy_applied_mends_the_fault(name, label):
    changes, columns = faults()
    rows, spec = columns | changes[name], Spec(target="y")
    before = run(rows, spec)
    check = lw.check(lw.fit(rows, target="y"), rows)[name]
    mended = check.remedies[0].applied(spec, before)
    assert check.remedies[0].label.startswith(label)
    after = lw.fit(rows, mended.formula, target=mended.target, se=mended.se)
    assert not lw.check(after, rows)[name].raised


def test_the_suspect_rows_are_as_exclude_takes_them():
    formula = "log(Salary) ~ Years + Department + C(Level)"
    fit = lw.fit("examples/pay.csv", formula)
    check = lw.check(fit, "examples/pay.csv")["influential_rows"]
    without = lw.fit("examples/pay.csv", formula, exclude=check.rows)
    assert fit.coefficients["Years"] / without.coefficients["Years"] == pytest.approx(0.5, abs=0.05)
    assert "about 10 times too high, and halves the effect of Years" in check.message


def test_no_remedy_is_one_that_the_model_has_already():
    changes, columns = faults()
    tangled = checked(columns | changes["collinearity"], "y ~ `x x` + z", ridge=1.0)["collinearity"]
    assert tangled.raised and "ridge" not in tangled.remedy
    rows = columns | {"y": np.exp(changes["curvature"]["y"] / 20)}
    bent = checked(rows, "log(y) ~ `x x`")["curvature"]
    assert bent.raised and "log" not in bent.remedy


def test_what_is_said_of_the_ranges_is_true_of_their_kind():
    changes, columns = faults()
    rows = columns | changes["uneven_spread"]
    said = {
        kind: checked(rows, "y ~ poly(`x x`, 3)", ranges=kind)["uneven_spread"].message
        for kind in ("auto", "textbook")
    }
    assert "calibrated ranges allow" in said["auto"] and "too narrow" not in said["auto"]
    assert "too narrow" in said["textbook"]


def test_unusual_lists_the_fitted_rows_that_cannot_be_tested():
    rows = line(21) | {"ID": [f"E{at}" for at in range(21)], "g": [*["a", "b"] * 10, "lone"]}
    rows["x"][3], rows["y"][20] = np.nan, 0.35
    found = lw.unusual(lw.fit(rows, "log(y) ~ x + g"), rows, id="ID")
    assert found.to_dict()["untested"] == [
        {"id": "E20", "line": 20, "where": "row 20", "actual": 0.35}
    ]
    assert found.tested == 19 and "E20" in repr(found) and "E3" not in repr(found)
