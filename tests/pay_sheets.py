"""Made-up staff for the pay review's tests."""

from datetime import date, timedelta

import numpy as np
import polars as pl


def staff(seed=0, count=240, gap=0.0, grades=("G1", "G2", "G3", "G10")):
    """Over half of the women work part time, and Salary is what each person is paid."""
    rng = np.random.default_rng(seed)
    is_woman, grade = rng.random(count) < 0.5, rng.integers(0, len(grades), count)
    years = rng.uniform(0, 20, count).round(1)
    is_part_time = rng.random(count) < np.where(is_woman, 0.6, 0.05)
    fte = np.where(is_part_time, rng.choice([0.4, 0.5, 0.6, 0.8], count), 1.0)
    rate = np.exp(10.3 + 0.6 * grade / len(grades) + 0.01 * years + rng.normal(0, 0.05, count))
    hired = [date(2010, 1, 1) + timedelta(int(days)) for days in rng.integers(0, 5000, count)]
    return pl.DataFrame(
        {
            "Employee ID": [f"E{at:04}" for at in range(count)],
            "Gender": np.where(is_woman, "F", "M"),
            "Grade": np.array(grades)[grade],
            "Years": years,
            "Hire date": hired,
            "FTE": fte,
            "Salary": rate * fte * np.where(is_woman, 1 - gap, 1),
        }
    )


def changed(frame, row, **values):
    is_row = pl.int_range(pl.len()) == row
    return frame.with_columns(
        pl.when(is_row).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    )
