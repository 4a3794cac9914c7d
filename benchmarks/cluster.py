"""Dask beside Spark."""

import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import leastwise as lw
from benchmarks.processes import ROWS, table
from benchmarks.timing import best_times, header, ratio, row


def mllib(session, folder):
    from pyspark.ml.feature import RFormula
    from pyspark.ml.regression import LinearRegression

    frame = session.read.parquet(folder)
    prepared = RFormula(formula="y ~ .").fit(frame).transform(frame)
    return LinearRegression(solver="normal").fit(prepared).summary.coefficientStandardErrors


def spark(rng):
    """3,000,000 Parquet rows in four files, two warm workers, with standard errors (ms)."""
    from distributed import Client, LocalCluster
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = builder.config("spark.driver.memory", "4g").getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    workers = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": logging.ERROR}
    with (
        TemporaryDirectory() as folder,
        LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **workers) as cluster,
        Client(cluster) as client,
    ):
        for index, part in enumerate(table(rng, ROWS).iter_slices(ROWS // 4)):
            part.write_parquet(Path(folder, f"{index}.parquet"))
        on_dask, on_threads, theirs, floor = best_times(
            lambda: lw.fit(folder, target="y", scheduler=client).standard_errors,
            lambda: lw.fit(folder, target="y").standard_errors,
            lambda: mllib(session, folder),
            lambda: pl.read_parquet(folder),
        )
    session.stop()
    header(
        "ours on Dask", "ours on threads", "Spark MLlib", "Dask vs Spark", "floor: reading alone"
    )
    row(on_dask, on_threads, theirs, ratio(theirs, on_dask, 4), floor)
