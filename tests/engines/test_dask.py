import logging
import os
import socket
from itertools import pairwise
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from oracles import assert_same_fit, staff

import leastwise as lw
from leastwise.engines.dataset import Request
from leastwise.engines.opening import open_dataset
from leastwise.tables import ReadOptions

FORMULA = "y ~ start + end + duration + poly(x, 3) + store"


@pytest.fixture(scope="module")
def client():
    workers = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **workers) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def frame():
    """Ill-conditioned columns, a redundant one, and a level that only the last rows have."""
    rng, n = np.random.default_rng(0), 6_000
    start, duration = 1.7e9 + rng.uniform(0, 60, n), rng.uniform(0, 5, n)
    frame = pd.DataFrame({"start": start, "end": start + duration, "x": rng.uniform(50, 52, n)})
    frame["duration"] = frame["end"] - frame["start"]
    frame["store"] = np.where(np.arange(n) >= n - 20, "late", rng.choice(["a", "b", "c"], n))
    frame["w"], frame["town"] = rng.uniform(0.5, 2, n), rng.integers(0, 40, n)
    frame["y"] = start - 1.7e9 + duration + (frame["x"] - 51) ** 3 + rng.normal(size=n)
    return frame


@pytest.fixture(scope="module")
def pieces(frame):
    cuts = [0, 0, 1_000, 2_500, 2_500, 3_000, 3_500, 4_000, 4_500, 5_000, 5_500, 6_000]
    return [frame.iloc[a:b] for a, b in pairwise(cuts)]


@pytest.fixture(scope="module")
def files(pieces, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for index, piece in enumerate(pieces):
        piece.to_parquet(folder / f"{index:02}.parquet")
    return str(folder / "*.parquet")


def lazily(pieces, load=lambda piece: piece):
    return dd.from_map(load, pieces, meta=pieces[0].iloc[:0])


def assert_same(found, expected, rel=1e-10):
    assert found.n == expected.n
    assert list(found.coefficients) == list(expected.coefficients)
    for name in ("coefficients", "standard_errors"):
        mine, theirs = (np.array([*getattr(f, name).values()], float) for f in (found, expected))
        np.testing.assert_allclose(mine, theirs, rtol=rel)
    assert found.rmse == pytest.approx(expected.rmse, rel=rel)


@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "w"}, {"se": "HC3"}, {"cluster": "town"}, {"ridge": 2.0}],
    ids=str,
)
def test_workers_give_the_single_machine_fit(client, frame, pieces, files, options):
    expected = lw.fit(frame, FORMULA, **options)
    assert "store[late]" in expected.coefficients
    assert_same(lw.fit(files, FORMULA, scheduler=client, **options), expected)
    assert_same(lw.fit(lazily(pieces), FORMULA, scheduler=client, **options), expected)


def test_an_address_will_do_and_descent_works_there(client, frame, files):
    options = {"formula": "y ~ start + x + store", "solver": "gd"}
    found = lw.fit(files, scheduler=client.scheduler.address, **options)
    assert_same(found, lw.fit(frame, **options))


def test_groups_and_updates_work_there(client, frame, files):
    found = lw.fit_by(files, "y ~ x", by="store", scheduler=client)
    assert_same(found["late"], lw.fit(frame[frame["store"] == "late"], "y ~ x"))
    twice = lw.fit(frame, FORMULA).update(files, scheduler=client)
    assert_same(twice, lw.fit([frame, frame], FORMULA))


@pytest.mark.filterwarnings("ignore:Sending large graph")
@pytest.mark.parametrize("rows", [500, 600_000])
def test_dask_arrays_give_the_fit_of_the_whole(client, rows):
    rng = np.random.default_rng(1)
    X, weights = rng.normal(1e6, 1, (rows, 3)), rng.uniform(1, 2, rows)
    y = X @ [1, 2, 3] + rng.normal(size=rows)
    lazy = da.from_array(X, chunks=((0, 7, rows - 107, 100), (2, 1))), da.from_array(y, rows // 3)
    with client.as_current():
        found = lw.fit_arrays(*lazy, weights=weights, se="HC1")
    expected = lw.fit_arrays(X, y, weights=weights, se="HC1")
    assert list(found.coefficients.values())[1:] == pytest.approx(
        [*expected.coefficients.values()][1:], rel=1e-10
    )
    assert found.standard_errors == pytest.approx(expected.standard_errors, rel=1e-10)


def test_predictions_for_a_dask_frame_are_lazy_and_keep_its_index(client, frame, pieces):
    fit = lw.fit(frame, FORMULA)
    lazy = fit.predict(lazily(pieces))
    assert isinstance(lazy, dd.DataFrame)
    pd.testing.assert_frame_equal(
        client.compute(lazy).result(), fit.predict(frame), check_dtype=False
    )


def test_results_for_files_come_back_in_order(client, frame, files):
    source = open_dataset(files, ReadOptions(), client)
    found = source.map(Request([source.table.column("x")]), lambda block: block.numbers["x"])
    np.testing.assert_array_equal(np.concatenate(list(found)), frame["x"])


def test_a_worker_killed_mid_fit_changes_nothing(client, frame, pieces, tmp_path):
    marker = str(tmp_path / "killed")

    def load(piece):
        if len(piece) and piece.index[0] == 4_500 and not Path(marker).exists():
            Path(marker).touch()
            os._exit(1)
        return piece

    found = lw.fit(lazily(pieces, load), FORMULA, scheduler=client)
    assert Path(marker).exists()
    assert_same(found, lw.fit(frame, FORMULA))
    client.wait_for_workers(2, timeout=60)


def test_a_bad_cell_on_a_worker_gives_the_local_message(client, tmp_path):
    rows = "x,y\n" + "".join(f"{i},{i % 7}\n" for i in range(40))
    (tmp_path / "first.csv").write_text(rows)
    (tmp_path / "second.csv").write_text(rows + "about 7,3\n")
    messages = []
    for scheduler in (None, client):
        with pytest.raises(lw.LeastwiseError, match=r'"about 7".*line 42 of second\.csv') as caught:
            lw.fit(tmp_path, "y ~ x", scheduler=scheduler)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_a_scheduler_that_does_not_answer_is_a_clear_error(files, monkeypatch):
    monkeypatch.setattr("leastwise.engines.cluster._CONNECT_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(lw.LeastwiseError, match="No Dask scheduler answers"):
            lw.fit(files, FORMULA, scheduler=address)


def test_workers_cannot_read_a_local_frame(client, frame):
    with pytest.raises(lw.LeastwiseError, match="Workers can read only files"):
        lw.fit(frame, FORMULA, scheduler=client)


def test_absorbed_effects_are_the_same_on_dask():
    rows, model = staff(300).with_columns(k=pl.int_range(300) % 13), "y ~ x + h | g + k"
    frame = dd.from_pandas(rows.sort("k").to_pandas(), npartitions=5)
    assert_same_fit(lw.fit(frame, model, cluster="k"), lw.fit(rows, model, cluster="k"), 1e-9)
