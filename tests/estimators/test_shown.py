"""What people read and see of a lasso and of a quantile."""

import json
import re

import numpy as np
import polars as pl
import pytest

import leastwise as lw
from leastwise.cli import main


@pytest.fixture
def run(rows, tmp_path, monkeypatch, capsys):
    rows.write_csv(tmp_path / "rows.csv")
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["leastwise", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        assert not ended.value.code
        return " ".join(capsys.readouterr().out.split())

    return run


def test_the_command_line_speaks_of_the_quantile(run):
    said = run("fit", "rows.csv", "-f", "y ~ c", "--quantile", "0.75", "--predict", "c=4")
    assert "For c = 4, the estimated 75th percentile of y is" in said
    assert "Pseudo R²" in said
    assert not re.search("typical row|variation|RMSE|should fall", said)


def test_the_command_line_gives_the_path_and_validates_a_lasso(run, rows):
    options = ["--lasso", "cv", "--l1-ratio", "0.5", "--no-standardize", "--path", "--validate"]
    found = json.loads(run("fit", "rows.csv", "-f", "y ~ a + c + d", *options, "--json"))
    path = lw.fit(rows, "y ~ a + c + d", lasso="cv", l1_ratio=0.5, standardize=False).path
    assert found["path"]["held_out_mse"] == pytest.approx(path.held_out_mse)
    assert found["k_fold"]["mse"] == pytest.approx(path.held_out_mse.min())
    table = run("fit", "rows.csv", "-f", "y ~ a + c + d", *options)
    assert "adds a" in table and "the penalty used" in table


def test_means_slopes_and_scores_speak_of_the_quantile(rows):
    fit = lw.fit(rows, "y ~ c + g", quantile=0.8)
    assert "Adjusted 80th percentiles of y" in str(lw.means(fit, rows, "g"))
    assert "effects on the 80th percentile of y" in str(lw.slopes(fit, rows, "c"))
    score = fit.score(rows)
    assert score.quantile_loss == pytest.approx(fit.quantile_loss)
    assert 0.8 <= score.at_or_below <= 0.8 + 4 / 150


def test_a_report_that_moves_the_baseline_still_shows_the_quantile(rows, tmp_path):
    rows = rows.with_columns(g=pl.when(pl.int_range(150) == 0).then(pl.lit("lone")).otherwise("g"))
    lw.report(lw.fit(rows, "y ~ c + g", quantile=0.8), rows, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    slope = lw.fit(rows, "y ~ c + g", quantile=0.8).coefficients["c"]
    assert f"goes with the 80th percentile of y being {slope:.3g} higher" in page
    assert "lone" not in re.sub(r'src="[^"]*"', "", page)


def test_the_figures_draw_the_fits(rows):
    (ax,) = lw.plot(lw.fit(rows, "y ~ c"), rows, "quantiles").axes
    x, y = ax.lines[3].get_data()
    upper = lw.fit(rows, "y ~ c", quantile=0.75).predict({"c": x})["estimate"]
    assert y == pytest.approx(upper.to_numpy())
    fit = lw.fit(rows, "y ~ c + d", lasso="cv")
    curves, errors = lw.plot(fit, rows, "path").axes
    assert curves.lines[1].get_ydata() == pytest.approx(
        fit.path.coefficients[:, 1] * rows["c"].std(ddof=0)
    )
    assert errors.lines[1].get_ydata() == pytest.approx(np.sqrt(fit.path.held_out_mse))
