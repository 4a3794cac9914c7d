import json

import numpy as np
import polars as pl
import pytest
from oracles import linear_rows, staff

import leastwise as lw


def raised(data, formula):
    return {check.name: check for check in lw.check(lw.fit(data, formula), data).raised}


@pytest.mark.parametrize(("rows", "runs"), [(50, 150), (300, 60), (5000, 20), (1_000_000, 2)])
def test_well_behaved_data_seldom_raises_anything(rows, runs):
    alarms = sum(bool(raised(staff(rows, seed), "y ~ x + z + g + h")) for seed in range(runs))
    assert alarms <= runs / 10


def broken(count):
    rng = np.random.default_rng(1)
    x, z, noise = rng.uniform(1, 9, count), rng.normal(size=count), rng.normal(size=count)
    first = np.arange(count) == 0
    return {
        "curvature": ({"y": (x - 3) ** 2 + 3 * noise}, "poly(x, 2)"),
        "uneven_spread": ({"y": (5 + 9 * x) * np.exp(0.15 * noise)}, "log(y)"),
        "heavy_tails": ({"y": x + rng.standard_t(2.5, count)}, "unusual"),
        "influential_rows": ({"x": x + count * first, "y": x + noise}, "exclude="),
        "collinearity": ({"z": x + 0.1 * z, "y": x + noise}, "ridge="),
    }, {"x": x, "z": z}


@pytest.mark.parametrize("count", [200, 100_000])
@pytest.mark.parametrize("name", broken(9)[0])
def test_each_fault_is_found_and_given_its_remedy(name, count):
    faults, columns = broken(count)
    changed, remedy = faults[name]
    assert remedy in raised(columns | changed, "y ~ x + z")[name].remedy


def test_too_few_rows_are_pointed_out():
    assert "too_few_rows" in raised(staff(15), "y ~ x + z + g")


def test_a_range_that_holds_too_few_rows_is_pointed_out():
    x = np.arange(2000.0)
    rows = {"x": x, "y": x + np.resize([9, -9, *[0] * 18], 2000)}
    assert lw.check(lw.fit(rows, "y ~ x", ranges="textbook"), rows)["coverage"].raised


def test_a_range_that_fails_one_group_is_pointed_out_though_it_holds_overall():
    rng, team = np.random.default_rng(0), np.repeat(["Desk", "Sales"], [900, 100])
    rows = {"team": team, "y": rng.normal(size=1000) * np.where(team == "Sales", 3, 1)}
    textbook = lw.check(lw.fit(rows, "y ~ team", ranges="textbook"), rows)["coverage"]
    assert textbook.raised
    assert "of the 100 rows where team is Sales" in textbook.message
    assert not lw.check(lw.fit(rows, "y ~ team"), rows)["coverage"].raised


def test_a_trifle_is_not_raised_however_significant():
    X, y = linear_rows(500_000, 1)
    assert not raised({"x": X[:, 0], "y": y + 0.03 * X[:, 0] ** 2}, "y ~ x")


ODD = staff(40).with_columns(flat=1.0, first=pl.int_range(40) == 0, huge=pl.col("y") * 1e120)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        *((formula, {}) for formula in ("y ~ 1", "y ~ 0 + x", "y ~ g", "y ~ flat", "flat ~ x")),
        *((formula, {}) for formula in ("I(2 * x) ~ x", "y ~ x + first", "y ~ g:h", "huge ~ x")),
        ("y ~ 0 + I(0 * x)", {}),
        ("I(0 * y) ~ x", {"se": "HC3"}),
        ("y ~ x + first", {"se": "HC3"}),
        ("y ~ x + z + g", {"cluster": "h"}),
        ("y ~ x + g", {"ridge": 1}),
        ("y ~ x + I(2 * x)", {"solver": lw.GradientDescent(1e-3, 5)}),
        ("y ~ 1", {"solver": "gd"}),
        ("y ~ 0 + I(0 * x)", {"solver": "gd"}),
        ("y ~ 0 + I(0 * x)", {"solver": lw.GradientDescent(0.1)}),
    ],
    ids=str,
)
@pytest.mark.parametrize("height", [7, 40])
def test_every_analysis_of_an_odd_model_answers_in_strict_json_or_declines(
    formula, options, height
):
    rows = ODD[:height]
    fit = lw.fit(rows, formula, **options)
    on_rows = (lw.check, lw.unusual, lw.leave_one_out, lw.cross_validate)
    questions = [
        lambda: fit,
        lambda: lw.anova(fit),
        lambda: lw.gap(fit, rows, "h"),
        lambda: lw.compare(rows, formula, **options),
        *(lambda ask=ask: ask(fit, rows) for ask in on_rows),
    ]
    assert len(lw.residuals(fit, rows)) == height
    assert len(lw.vif(fit)) == len(fit._result.design.terms)
    for question in questions:
        try:
            answer = question()
        except lw.LeastwiseError:
            continue
        assert json.dumps(answer.to_dict(), allow_nan=False)
        assert repr(answer)


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("heavy_tails", "lw.unusual"),
        ("influential_rows", "exclude="),
        ("collinearity", 'ridge="cv"'),
    ],
)
def test_a_remedy_is_also_given_as_python_spells_it(name, spelling):
    faults, columns = broken(200)
    assert spelling in raised(columns | faults[name][0], "y ~ x + z")[name].remedy
