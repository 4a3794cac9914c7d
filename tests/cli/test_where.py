import json

import polars as pl
from oracles import staff


def test_rows_are_filtered_and_filled_also_in_an_update(run):
    rows = staff().with_columns(x=pl.when(pl.col("z") > -1).then("x"))
    rows.write_csv("rows.csv")
    options = ["--where", "h == no", "--impute", "mean", "--save", "no.json", "--json"]
    first = json.loads(run("fit", "rows.csv", "-f", "y ~ x", *options).out)
    assert first["n"] == rows.filter(h="no").height
    assert "--where True" in run("update", "no.json", "rows.csv").err
    updated = run("update", "no.json", "rows.csv", "--where", "h == yes", "--json")
    assert json.loads(updated.out)["n"] == rows.height
