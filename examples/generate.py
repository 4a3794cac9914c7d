"""Writes the example files. They are made up by this script and describe nobody."""

import csv
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def write(name, rows):
    with (HERE / name).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, lineterminator="\n").writerows(rows)


def salaries(rng):
    years = np.sort(rng.uniform(1, 11, 30)).round(1)
    pay = (31_000 + 8_400 * years + rng.normal(0, 5_500, 30)).round(-2).astype(int)
    return [("Years", "Salary"), *zip(years, pay, strict=True)]


def scores(rng):
    ability = rng.normal(66, 12, 200)
    maths, reading = ability + rng.normal(0, 7, (2, 200))
    writing = 3 + 0.2 * maths + 0.75 * reading + rng.normal(0, 4.5, 200)
    marks = np.column_stack([maths, reading, writing]).clip(0, 100).round().astype(int)
    return [("Maths", "Reading", "Writing"), *marks]


def pay(rng, count=200):
    """Women are paid 4% less, like for like, and are fewer in the best-paid department."""
    departments = {"Engineering": 0.25, "Finance": 0.14, "Sales": 0.08, "Support": -0.1}
    rows, total = [], 0
    for index in range(count):
        gender = "F" if rng.random() < 0.45 else "M"
        shares = [0.2, 0.25, 0.25, 0.3] if gender == "F" else [0.4, 0.2, 0.25, 0.15]
        department = rng.choice(list(departments), p=shares)
        years = round(rng.gamma(3, 2.6), 1)
        level = int(np.clip(1 + years / 5 + rng.normal(0, 0.7), 1, 4))
        log_pay = 10.85 + departments[department] + 0.015 * years + 0.16 * (level - 1)
        salary = np.exp(log_pay - 0.04 * (gender == "F") + rng.normal(0, 0.07))
        # One typing error, and one salary that is simply high.
        salary = int(round(salary, -2) * {57: 10, 131: 1.5}.get(index, 1))
        spelling = rng.choice(
            [department, department.lower(), department + " "], p=[0.9, 0.06, 0.04]
        )
        rows.append([1001 + index, spelling, gender, level, years, f"${salary:,}"])
        total += salary
    for index in (12, 88, 140, 171):
        rows[index][4] = ""
    header = ["Employee ID", "Department", "Gender", "Level", "Years", "Salary"]
    title = ["Pay review (generated data: it describes nobody)", *[""] * 5]
    return [title, [""] * 6, header, *rows, ["Total", *[""] * 4, f"${total:,}"]]


if __name__ == "__main__":
    for seed, table in enumerate([salaries, scores, pay]):
        write(f"{table.__name__}.csv", table(np.random.default_rng(seed)))
