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


def wages(rng, count=600):
    """A year of school adds 8%, and a union 12%. Pay and unions both vary by town."""
    town = rng.integers(0, 12, count)
    local, organised = rng.normal(0, 0.1, 12), rng.uniform(0.1, 0.6, 12)
    education, experience = rng.integers(9, 19, count), rng.integers(0, 41, count)
    union = rng.random(count) < organised[town]
    sector = rng.choice(["Factory", "Office", "Shop"], count)
    log_wage = 1.5 + 0.08 * education + 0.036 * experience - 0.0006 * experience**2 + local[town]
    log_wage += 0.12 * union - 0.15 * (sector == "Shop") + rng.normal(0, 0.3, count)
    towns, wage = [f"Town {number + 1}" for number in town], np.exp(log_wage).round(2)
    columns = towns, sector, np.where(union, "yes", "no"), education, experience, wage
    header = ("Town", "Sector", "Union", "Education", "Experience", "Wage")
    return [header, *zip(*columns, strict=True)]


def trial(rng):
    """Compost helps on both soils, and mineral feed only on sand. Some plots were lost."""
    gains = {"Clay": (0, 0.5, 5), "Sand": (-4, 2, 1)}
    rows = [("Feed", "Soil", "Rain", "Yield")]
    for soil, each in gains.items():
        for feed, gain in zip(("Control", "Mineral", "Compost"), each, strict=True):
            for rain in rng.integers(300, 600, rng.integers(7, 13)):
                rows.append((feed, soil, rain, round(21 + gain + rain / 50 + rng.normal(0, 2), 1)))
    return rows


def sales(rng, count=120):
    """Sales fall 1.2% for each 1% on the price, and rise 10% once there is a web shop."""
    price, shock, rows = 0.0, 0.0, [("Period", "Month", "Price", "Online", "Sales")]
    for period in range(1, count + 1):
        price, shock = 0.8 * price + rng.normal(0, 0.05), 0.6 * shock + rng.normal(0, 0.04)
        month, online = (period - 1) % 12 + 1, int(period > 72)
        level = 7 - 1.2 * price + 0.095 * online + 0.1 * np.cos(np.pi * month / 6) + shock
        rows.append((period, month, round(20 * np.exp(price), 2), online, round(np.exp(level))))
    return rows


if __name__ == "__main__":
    for seed, table in enumerate([salaries, scores, pay, wages, trial, sales]):
        write(f"{table.__name__}.csv", table(np.random.default_rng(seed)))
