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
