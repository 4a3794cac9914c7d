"""What Dask changes on the way in, and what it does without workers."""

import logging
import threading

import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import leastwise as lw

X = [0, 1, 2] * 4
FRAME = pd.DataFrame(
    {
        "objects": pd.Series(X, dtype=object),
        "codes": pd.Series(map(str, X), dtype=object),
        "category": pd.Categorical(X),
        "y": [1.0, 3.0, 5.0] * 4,
    }
)


@pytest.mark.parametrize("name", ["objects", "codes", "category"])
@pytest.mark.parametrize(
    "spread",
    [lambda f: dd.from_pandas(f, 3), lambda f: dd.from_map(f.iloc.__getitem__, [slice(12)])],
)
def test_a_column_has_the_same_kind_on_dask_as_in_pandas(name, spread):
    expected = {"objects": 2} if name == "objects" else {f"{name}[1]": 2, f"{name}[2]": 4}
    for data in (FRAME, spread(FRAME)):
        assert lw.fit(data, f"y ~ {name}").coefficients == pytest.approx(
            {"Intercept": 1} | expected
        )


def test_integers_turned_to_text_on_purpose_are_levels():
    frame = dd.from_pandas(FRAME, 2).astype({"objects": str})
    assert "objects[2]" in lw.fit(frame, "y ~ objects").coefficients


def test_a_scheduler_without_workers_says_what_it_waits_for(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv")
    said, log = [], logging.getLogger("leastwise")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        # Should nothing be said, the test fails late and does not hang.
        rescue = threading.Timer(20, cluster.scale, [1])
        rescue.start()
        log.addFilter(listen := lambda record: said.append(record.getMessage()) or cluster.scale(1))
        try:
            fit = lw.fit(tmp_path / "t.csv", "y ~ objects", scheduler=client)
        finally:
            log.removeFilter(listen)
            rescue.cancel()
    assert fit.n == 12
    assert "has no workers. Waiting for one" in said[0]
