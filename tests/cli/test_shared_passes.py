"""Whatever needs the rows shares a read of them."""

import polars as pl
import pytest
from oracles import staff

import leastwise as lw
from leastwise.tables import Table


@pytest.fixture
def reads(monkeypatch):
    calls, blocks = [], Table.blocks

    def counted(*arguments, **keywords):
        calls.append(None)
        return blocks(*arguments, **keywords)

    monkeypatch.setattr(Table, "blocks", counted)
    return calls


@pytest.mark.parametrize(("lone_level", "most"), [(False, 2), (True, 3)])
def test_errors_validation_report_and_residuals_together(run, reads, lone_level, most):
    rows = staff(60)
    rows = pl.concat([rows, rows[: int(lone_level)].with_columns(g=pl.lit("alone"))])
    rows.write_csv("rows.csv")
    asked = ["--se", "HC3", "--validate", "--report", "r.html", "--residuals", "r.csv", "--json"]
    printed = run("fit", "rows.csv", "-f", "y ~ x + g", *asked).json
    assert len(reads) == most
    fit = lw.fit(rows, "y ~ x + g")
    assert printed["k_fold"]["mse"] == pytest.approx(lw.cross_validate(fit, rows).mse)
    assert pl.read_csv("r.csv")["residual"].to_list() == pytest.approx(
        lw.residuals(fit, rows)["residual"].to_list()
    )


def test_large_input_is_checked_with_no_second_read(run, reads, monkeypatch):
    monkeypatch.setattr("leastwise.cli.fitting._CHECKED_CELLS", 10_000)
    slip = pl.when(pl.int_range(12_000) == 7_000).then(pl.col("y").max() * 10).otherwise("y")
    staff(12_000).with_columns(y=slip).write_csv("rows.csv")
    printed = run("fit", "rows.csv", "-f", "y ~ x + z + g + h", "--json").json
    assert len(reads) == 1 and printed["checks_sampled"] <= 5_000
    assert "See line 7002 of rows.csv." in [check["where"] for check in printed["checks"]]
    assert "serial_correlation" in printed["checks_not_run"]
    every_row = run("fit", "rows.csv", "-f", "y ~ x + z + g + h", "--json", "--check").json
    assert every_row["checks_sampled"] is None and not every_row["checks_not_run"]


def test_a_gap_takes_no_more_passes_for_more_terms(reads):
    rows, counts = staff(60), []
    for formula in ("y ~ x", "y ~ x + z + g + w"):
        fit = lw.fit(rows, formula, se="HC3")
        reads.clear()
        lw.gap(fit, rows, "h")
        counts.append(len(reads))
    assert counts[0] == counts[1] <= 3


def test_groups_refuse_rows_that_change_between_passes(monkeypatch):
    rows, blocks = staff(60), Table.blocks
    tables = iter([rows, rows.with_columns(y=pl.col("y") + pl.col("x"))])

    def changing(_, *arguments, **keywords):
        return blocks(lw.tables.open_table(next(tables)), *arguments, **keywords)

    monkeypatch.setattr(Table, "blocks", changing)
    with pytest.raises(lw.LeastwiseError, match="not the rows"):
        lw.fit_by(rows, "y ~ x", by="g", se="HC1")
