"""Questions that go wrong only where two features meet."""

import numpy as np
import polars as pl
import pytest
from oracles import assert_close

import leastwise as lw


def _rows(n=240):
    random = np.random.default_rng(0)
    x, g = random.lognormal(0, 2, n), random.choice(["a", "b", "c"], n)
    z, site, year = random.normal(size=n), random.integers(8, size=n), random.integers(4, size=n)
    y = np.log(x) + z + 3 * (g == "b") + year + random.normal(size=n)
    return pl.DataFrame({"y": y, "x": x, "z": z, "g": g, "site": site, "year": year})


ROWS = _rows()


def fit(right, **options):
    return lw.fit(ROWS, f"y ~ {right}", ranges="textbook", **options)


@pytest.mark.parametrize(
    ("smaller", "larger", "df"),
    [
        ("x", "ns(x, 3)", 2),
        ("x * g", "ns(x, 4) * g", 9),
        ("poly(z, 3) | site", "bs(z, 5) | site", 2),
        ("ns(z, knots=[0])", "ns(z, knots=[-1, 0, 1])", 2),
        ("x + z", "scale(x) + center(z) + g", 2),
        ("I(x + z)", "x + z", 1),
    ],
)
def test_nested_models_need_not_share_their_terms(smaller, larger, df):
    a, b = fit(smaller), fit(larger)
    found = lw.f_test(a, b)
    assert found.df == df
    assert_close(found.f_statistic, (a.rss - b.rss) / df / (b.rss / b.df_residual))


@pytest.mark.parametrize("errors", [{"se": "HC3"}, {"cluster": "site"}])
@pytest.mark.parametrize("absorbed", ["", " | year"])
def test_a_robust_test_of_a_curve_does_not_depend_on_its_basis(errors, absorbed):
    line = fit("z" + absorbed, **errors)
    found = lw.f_test(line, fit("bs(z, 3)" + absorbed, **errors))
    expected = lw.test(fit("poly(z, 3)" + absorbed, **errors), "z^2 = 0", "z^3 = 0")
    assert_close([found.f_statistic, found.p_value], [expected.statistic, expected.p_value])


@pytest.mark.parametrize(
    ("smaller", "larger"),
    [
        ("poly(z, 2)", "ns(z, 6)"),
        ("ns(x, 3)", "ns(x, 4)"),
        ("log(x)", "bs(x, 8)"),
        ("z", "ns(x, 3)"),
        ("I(z > 0)", "I(z > 0.03) + x"),
    ],
)
def test_models_that_are_only_alike_are_not_nested(smaller, larger):
    with pytest.raises(lw.LeastwiseError, match="is not part of"):
        lw.f_test(fit(smaller), fit(larger))


def test_different_offsets_are_named_as_the_cause():
    with pytest.raises(lw.LeastwiseError, match="same offset"):
        lw.f_test(fit("x + offset(z)"), fit("x + z"))


def test_an_absorbed_column_has_no_average_effect():
    absorbed = fit("z:g | g")
    (found,) = lw.slopes(absorbed, ROWS).slopes
    (expected,) = lw.slopes(fit("z:g + g"), ROWS, "z").slopes
    assert_close([found.estimate, found.std_error], [expected.estimate, expected.std_error])
    with pytest.raises(lw.LeastwiseError, match=r"write C\(g\) before the bar"):
        lw.slopes(absorbed, ROWS, "g")


def test_an_absorbed_factor_counts_as_the_margin_of_its_interactions():
    absorbed, written = fit("g:C(year) | year"), fit("C(year) + g:C(year)")
    expected = [written.coefficients[name] for name in absorbed.coefficients]
    assert_close(list(absorbed.coefficients.values()), expected)


def test_a_model_with_no_terms_says_so():
    with pytest.raises(lw.LeastwiseError, match="It has none"):
        lw.test(fit("1 | site"), "x")


def test_folds_by_one_column_of_clusters_split_the_other():
    clustered = fit("z", cluster=["site", "year"])
    assert lw.cross_validate(clustered, ROWS, folds=4, groups="site").splits == "year"


def test_a_table_says_only_what_holds_for_each_method():
    fits = {"lasso": fit("z + g", lasso=0.123456789), "ridge": fit("z + g", ridge=2.0)}
    text = str(lw.table(fits))
    assert "0.1235, standardised" in text
    assert "classical" not in text
    assert "Standard errors" not in text
    median = fit("z + g", quantile=0.5)
    lines = str(lw.table(fits | {"median": median})).splitlines()
    assert ["Pseudo", "R²", "–", "–", f"{median.pseudo_r_squared:.4f}"] in map(str.split, lines)
    assert "- median: Levels are measured against g = a." in lines


@pytest.mark.parametrize("options", [{}, {"impute": "mean"}])
def test_stray_text_costs_a_list_only_its_own_row(tmp_path, options):
    model, path = fit("z + g", **options), tmp_path / "cases.csv"
    path.write_text("z,g\n1,a\nabout 7,b\n\n2,c\nsoon,x\n")
    found = model.predict(path, unseen="null", notes=True)
    clean = model.predict({"z": [1, 2], "g": ["a", "c"]})["estimate"].to_list()
    assert found["estimate"].to_list() == [clean[0], None, clean[1], None]
    reasons = [None, 'z has text in it: "about 7".', None, 'z has text in it: "soon".']
    assert found["note"].to_list() == reasons
    with pytest.raises(lw.LeastwiseError, match='"about 7" on line 3'):
        model.predict(path, unseen="null")


def test_stray_text_is_noted_among_groups_and_weights():
    fits = lw.fit_by(ROWS, "y ~ z", by="g", weights="x")
    cases = {"z": ["1", "two", "3"], "g": ["a", "b", "c"], "x": ["1", "1", "heavy"]}
    found = fits.predict(cases, weights="x", unseen="null", notes=True)
    assert found["estimate"].is_null().to_list() == [False, True, True]
    assert found["note"][2] == 'x has text in it: "heavy".'


def test_an_absorbed_level_is_matched_as_a_written_one_is():
    case = {"z": [1.0], "g": [" B"]}
    assert_close(*(fit(right).predict(case)["estimate"][0] for right in ("z | g", "z + g")))


def test_pairs_without_errors_claim_no_correction():
    assert "Tukey" not in str(lw.means(fit("z + g", lasso=0.1), ROWS, "g", pairwise=True))


def test_a_percent_under_sum_coding_is_against_the_average_of_the_levels():
    summed = lw.fit(ROWS, "log(x) ~ C(g, Sum)")
    means = ROWS.group_by("g").agg(pl.col("x").log().mean()).sort("g")["x"].to_numpy()
    assert_close([t.percent for t in summed.terms[1:]], 100 * np.expm1(means - means.mean())[:2])
    assert "baseline" not in str(summed)


def test_a_number_that_is_also_in_the_offset_has_no_percent():
    assert lw.fit(ROWS, "log(x) ~ z + offset(z)").terms[1].percent is None


def test_a_model_of_absorbed_effects_alone_has_a_report(tmp_path):
    lw.report(fit("1 | site"), ROWS, tmp_path / "report.html")
    assert "fits y to the effects of site" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_outlier_where_zero_is_expected_is_no_typing_error():
    y = np.append(np.tile([-1.0, 1.1], 30), 5.0)
    rows = {"y": y}
    found = lw.unusual(lw.fit(rows, "y ~ 1"), rows)
    assert "Unusual rows" in str(found)
    assert not found.typing_errors


@pytest.mark.parametrize("states", [51, 1200])
@pytest.mark.parametrize("treated", [1, 5])
def test_the_treatment_of_a_single_state_has_no_clustered_error(states, treated):
    random, (state, year) = np.random.default_rng(0), np.divmod(np.arange(states * 8), 8)
    y, x = random.normal(size=(states, 8)).cumsum(axis=1).ravel(), random.normal(size=len(year))
    law = ((state < treated) & (year > 3)).astype(float)
    rows = {"y": y, "x": x, "law": law, "state": state, "year": year, "w": 1 + state % 3}
    absorbed, written = (
        lw.fit(rows, f"y ~ x + law {rest}", cluster="state", weights="w").standard_errors
        for rest in ("| state + year", "+ C(year) | state")
    )
    assert (absorbed["law"] is None) == (written["law"] is None) == (treated == 1)
    assert_close(absorbed["x"], written["x"])
