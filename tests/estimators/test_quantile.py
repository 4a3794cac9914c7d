import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leastwise as lw
from leastwise.estimators.quantile import quantile_name

ANSWERS = Path(__file__).parents[1] / "fixtures" / "estimators" / "answers.json"
FORMULA = "y ~ a + b + c + g"


def values(fit):
    return np.array(list(fit.coefficients.values()), float)


def errors(fit):
    return np.array(list(fit.standard_errors.values()), float)


def codes(fit):
    return {note.code for note in fit.notes}


@pytest.fixture(scope="module")
def many():
    rng = np.random.default_rng(0)
    x, g = rng.uniform(0, 9, 12_000), rng.choice(["a", "b", "c"], 12_000)
    y = 3 + x + (g == "b") + rng.exponential(size=len(x)) * (1 + x)
    return pl.DataFrame({"x": x, "g": g, "w": rng.uniform(0.5, 2, len(x)), "y": y})


@pytest.mark.parametrize("known", json.loads(ANSWERS.read_text())["quantiles"])
def test_it_equals_quantreg(rows, known):
    weights = "w" if known["weighted"] else None
    fit = lw.fit(rows, FORMULA, quantile=known["quantile"], weights=weights)
    assert values(fit) == pytest.approx(known["coefficients"], rel=1e-11)
    assert fit.quantile_loss == pytest.approx(known["loss"], rel=1e-12)
    # quantreg takes 1.5e-8 off each gap, in whatever unit, and finds the gaps only roughly.
    assert errors(fit) == pytest.approx(known["errors"], rel=1e-5)
    assert [term.p_value for term in fit.terms] == pytest.approx(known["p_values"], abs=1e-5)


def test_engels_median_is_the_published_one(shared):
    fit = lw.fit(shared / "studies" / "engel.csv", "foodexp ~ income", quantile=0.5)
    assert values(fit) == pytest.approx([81.48224742, 0.56018055], abs=5e-9)
    assert errors(fit)[0] == pytest.approx(19.25066, abs=5e-6)
    assert errors(fit)[1] == pytest.approx(0.028277, abs=5e-7)


def test_many_rows_meet_the_optimality_conditions(many):
    fit = lw.fit(many, "y ~ x + g", quantile=0.75, weights="w", se="none")
    X = np.column_stack([np.ones(len(many)), many["x"], many["g"] == "b", many["g"] == "c"])
    y, w = many["y"].to_numpy(), many["w"].to_numpy()
    misses = y - X @ values(fit)
    on = np.abs(misses) < 1e-11
    pulls = w * (0.75 - (misses < 0))
    shares = np.linalg.solve((X[on] * w[on, None]).T, -pulls[~on] @ X[~on])
    assert ((shares > -0.25) & (shares < 0.75)).all()
    assert fit.quantile_loss == pytest.approx(pulls @ misses / w.sum(), rel=1e-12)
    about_level = y - np.quantile(y, 0.75, weights=w, method="inverted_cdf")
    level_loss = (w * about_level) @ (0.75 - (about_level < 0))
    assert fit.pseudo_r_squared == pytest.approx(1 - pulls @ misses / level_loss, rel=1e-11)
    assert (fit.r_squared, fit.se, set(fit.standard_errors.values())) == (None, "none", {None})


def test_files_dask_and_groups_give_the_same_fit(many, tmp_path):
    import dask.dataframe as dd

    paths = [tmp_path / f"{index}.parquet" for index in range(3)]
    for path, part in zip(paths, many.sort("g").iter_slices(4000), strict=True):
        part.write_parquet(path)
    whole = lw.fit(many, "y ~ x + g", quantile=0.3)
    doubled = pl.concat(
        [many.with_columns(k=pl.lit("one")), many[:50].with_columns(k=pl.lit("two"))]
    )
    for fit in (
        lw.fit(paths, "y ~ x + g", quantile=0.3),
        lw.fit(dd.read_parquet(paths), "y ~ x + g", quantile=0.3),
        lw.fit_by(doubled, "y ~ x + g", by="k", quantile=0.3)["one"],
    ):
        assert values(fit) == pytest.approx(values(whole), rel=1e-14)
        assert errors(fit) == pytest.approx(errors(whole), rel=1e-9)


@settings(max_examples=10)
@given(st.integers(0, 99), st.floats(1e-9, 1e9), st.floats(-1e3, 1e3))
def test_units_shifts_and_order_change_nothing(rows, seed, unit, shift):
    changed = rows.sample(fraction=1, shuffle=True, seed=seed)
    changed = changed.with_columns(
        a=pl.col("a") + shift, y=pl.col("y") * unit, w=pl.col("w") / unit
    )
    fit, plain = (lw.fit(each, FORMULA, quantile=0.6, weights="w") for each in (changed, rows))
    assert values(fit)[1:] / unit == pytest.approx(values(plain)[1:], rel=1e-9)
    assert errors(fit)[1:] / unit == pytest.approx(errors(plain)[1:], rel=1e-7)


def test_whole_weights_are_repeated_rows(rows):
    counted = rows.with_columns(w=np.arange(150) % 4)
    repeated = counted[np.repeat(np.arange(150), counted["w"])]
    weighted = lw.fit(counted, FORMULA, quantile=0.4, weights="w")
    assert values(weighted) == pytest.approx(values(lw.fit(repeated, FORMULA, quantile=0.4)))


def test_a_wild_target_and_timestamps_cost_no_digits():
    seconds = np.arange(61.0)
    y = 0.25 * seconds + np.resize([0, 1, 0, -1, 0], 61)
    y[7] = 1e15
    assert values(lw.fit_arrays(seconds + 1.7e9, y, quantile=0.5)).tolist() == [-4.25e8, 0.25]


def test_tied_targets_give_whole_numbers_and_say_why_there_are_no_errors():
    rng = np.random.default_rng(1)
    fit = lw.fit_arrays(rng.normal(size=(9000, 2)), rng.poisson(2, 9000), quantile=0.5)
    assert values(fit).tolist() == [2, 0, 0]
    assert np.isnan(errors(fit)).all() and "no_density" in codes(fit)


def test_a_redundant_column_is_dropped_and_a_tie_between_fits_is_noted():
    data = {"g": list("aaaabbbb"), "same": [0] * 4 + [2] * 4, "y": [1, 2, 5, 9, 10, 20, 30, 40]}
    fit = lw.fit(data, "y ~ g + same", quantile=0.5)
    assert list(fit.coefficients.values()) == [2, 18, None]
    assert {"dropped_column", "not_unique"} <= codes(fit)


def test_it_is_saved_whole(rows, tmp_path):
    fit = lw.fit(rows, FORMULA, quantile=0.9)
    fit.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    assert loaded.to_dict() == fit.to_dict()
    assert loaded.predict(rows).equals(fit.predict(rows))


def test_quantiles_are_named():
    names = [quantile_name(share).split()[0] for share in (0.5, 0.01, 0.12, 0.22, 0.025, 0.93)]
    assert names == ["median", "1st", "12th", "22nd", "2.5th", "93rd"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"quantile": 75}, "between 0 and 1"),
        ({"quantile": 0}, "between 0 and 1"),
        ({"lasso": 1}, "cannot be used with lasso="),
        ({"ridge": "cv"}, "cannot be used with ridge="),
        ({"solver": "gd"}, "cannot be used with solver="),
        ({"se": "HC3"}, "its own errors"),
        ({"cluster": "g"}, "its own errors"),
    ],
)
def test_what_it_cannot_honour_is_refused(rows, options, words):
    with pytest.raises(lw.LeastwiseError, match=words):
        lw.fit(rows, "y ~ a", **{"quantile": 0.5} | options)


def test_what_needs_moments_to_be_enough_is_refused(rows):
    fit = lw.fit(rows, "y ~ a", quantile=0.5, se="none")
    for refused, words in [
        (lambda: fit.update(rows), "depends on every row"),
        (lambda: lw.merge([fit, fit]), "depends on every row"),
        (lambda: lw.cross_validate(fit, rows), "squared error"),
        (lambda: lw.fit(iter([rows]), "y ~ a", quantile=0.5), "second pass"),
    ]:
        with pytest.raises(lw.LeastwiseError, match=words):
            refused()


def test_powers_too_high_for_float64_are_refused(rows):
    assert lw.fit(rows, "y ~ poly(a, 8)", quantile=0.5).rank == 9
    with pytest.raises(lw.LeastwiseError, match="overlap too nearly"):
        lw.fit(rows, "y ~ poly(a, 20)", quantile=0.5)
