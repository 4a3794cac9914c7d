"""The command line's tests, means, slopes and tables, against R's answers."""

import json
from pathlib import Path

from oracles import FIXTURES, assert_close

ANSWERS = json.loads((FIXTURES / "inference" / "answers.json").read_text())
R = next(each for each in ANSWERS if each["options"] == {"cluster": ["team", "year"]})
MODEL = FIXTURES / "inference" / "rows.csv", "-f", R["formula"]
TWO_WAY = *MODEL, "--cluster", "team", "--cluster", "year"


def test_hypotheses_means_and_slopes(run):
    asked = "--hypothesis", "g[c]:h[yes] = g[b]:h[yes]", "--hypothesis", "x = 1"
    assert_close(run("test", *TWO_WAY, *asked, "--json").json["p_value"], R["two"][2])
    pairs = run("means", *TWO_WAY, "--of", "g", "--pairwise", "--json").json["pairs"]
    assert_close([pair["std_error"] for pair in pairs], [row[1] for row in R["means"][0]["pairs"]])
    slopes = run("slopes", *TWO_WAY, "--of", "g", "--json").json["slopes"]
    assert_close([slope["p_value"] for slope in slopes], [row[3] for row in R["slopes"]["g"]])
    assert "clustered by team" in run("slopes", *TWO_WAY).words


def test_type_3_and_folds(run):
    found = run("fit", *TWO_WAY, "--anova", "--type", "3", "--groups", "site", "--json").json
    assert_close([test["f_statistic"] for test in found["anova"]], [row[0] for row in R["type3"]])
    assert found["anova_residuals"]["df"] == 233
    assert found["k_fold"]["method"] == "10-fold by site"
    assert "10-fold, in order" in run("fit", *MODEL, "--ordered").words
    assert "--se HAC" in run("fit", *MODEL, "--lags", "3").err


def test_saved_models_side_by_side(run):
    run("fit", *MODEL, "--save", "plain.json")
    run("fit", *MODEL, "--se", "HAC", "--lags", "9", "--save", "series.json")
    both = "table", "plain.json", "series.json"
    assert "Errors classical HAC (9)" in run(*both).words
    assert run(*both, "-o", "table.tex").status == 0
    assert Path("table.tex").read_text("utf-8") == run(*both, "--latex").out
    assert "one form" in run(*both, "--html", "--markdown").err
    assert ".tex" in run(*both, "-o", "plain.json").err
