from pathlib import Path

import polars as pl
import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures" / "estimators"


@pytest.fixture(scope="session")
def rows():
    return pl.read_csv(FIXTURES / "rows.csv")
