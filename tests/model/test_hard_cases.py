"""Inputs on which other tools go wrong, through both kernels and from both doors.

The large input is the small one repeated, so exact arithmetic on 50 rows gives its answer too.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from oracles import assert_close, codes, errors, estimates, exact_fit

import leastwise as lw

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 50))
FLAG = np.arange(50) % 3 == 0
SECONDS = 1.7e9 + np.round(30 + 12 * A)


@dataclass
class Door:
    copies: int
    arrays: bool

    def repeated(self, values):
        return np.tile(values, self.copies)

    def table(self, columns, y):
        named = {f"x{index}": column for index, column in enumerate(columns)} | {"y": y}
        return {name: self.repeated(values) for name, values in named.items()}

    def fit(self, columns, y, weights=None, **options):
        table = self.table(columns, y)
        weights = None if weights is None else self.repeated(weights)
        if self.arrays:
            y = table.pop("y")
            return lw.fit_arrays(np.stack([*table.values()], 1), y, weights=weights, **options)
        formula = "y ~ " + " + ".join(list(table)[:-1])
        if weights is None:
            return lw.fit(table, formula, **options)
        return lw.fit(table | {"w": weights}, formula, weights="w", **options)

    def assert_exact(self, fit, columns, y, weights=None):
        X = np.column_stack(columns).astype(float)
        exact = exact_fit(X, y, weights, copies=self.copies)
        kept, small = ~np.isnan(estimates(fit)), self.copies == 1
        assert_close(estimates(fit)[kept], exact.coefficients, 1e-13 if small else 1e-10)
        assert_close(errors(fit)[kept], exact.errors, 1e-13 if small else 1e-8)
        assert_close(fit.r_squared, exact.r_squared, 1e-13 if small else 1e-9)


@pytest.fixture(
    params=[(1, True), (1, False), (40_000, True), (40_000, False)],
    ids=["50 in arrays", "50 in a table", "2 million in arrays", "2 million in a table"],
)
def door(request):
    return Door(*request.param)


AWKWARD = {
    "revenue beside a flag": [5e7 + 1e7 * A, FLAG * 1.0],
    "scales far apart": [1e-9 * A, 1e12 * B],
    "a minute of Unix seconds": [SECONDS],
    "float32": [(1000 + A).astype(np.float32), B.astype(np.float32)],
    "large int32": [(2e9 + 1e7 * A).astype(np.int32)],
    "large int64": [(4e12 + 1e11 * A).astype(np.int64)],
    "boolean": [FLAG],
    "near the ends of the range": [1e-130 * A, 1e130 * B],
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_columns_get_the_exact_fit(door, name):
    y = 7 + 2 * A - B + 3 * FLAG + NOISE
    door.assert_exact(door.fit(AWKWARD[name], y), AWKWARD[name], y)


CELSIUS = (20 + 5 * A).astype(np.float32)
END = SECONDS + 600.1 + 100 * B
REDUNDANT = {
    "a duration": ([SECONDS, END, 600.1 + 100 * B], "x0 and x1"),
    "kelvin": ([20 + 5 * A, 20 + 5 * A + 273.15], "x0"),
    "kelvin in float32": ([CELSIUS, CELSIUS + np.float32(273.15)], "x0"),
    "a constant": ([A, np.full(50, 0.1)], "constant"),
    "zeros": ([A, np.zeros(50)], "zero"),
}


@pytest.mark.parametrize("name", REDUNDANT)
def test_a_redundant_column_is_dropped_and_named(door, name):
    (columns, reason), y = REDUNDANT[name], 7 + 2 * A - B + NOISE
    fit, last = door.fit(columns, y), f"x{len(columns) - 1}"
    assert fit.coefficients[last] is None
    (message,) = (note.message for note in fit.notes if note.code == "dropped_column")
    assert message.startswith(last) and reason in message
    door.assert_exact(fit, columns[:-1], y)


@pytest.mark.parametrize("x", [A, SECONDS], ids=["ordinary", "seconds"])
def test_weighted_interactions_on_large_input_get_the_exact_fit(x):
    door, y, weights = Door(12_000, False), 7 + A + A * FLAG + NOISE, 1 + B**2
    table = door.table([x, FLAG], y) | {"w": door.repeated(weights)}
    door.assert_exact(lw.fit(table, "y ~ x0 * x1", weights="w"), [x, FLAG, x * FLAG], y, weights)


def test_the_square_of_a_timestamp_is_kept():
    seconds = 1.7e9 + np.round(3600 * A)
    fit = lw.fit({"t": seconds, "y": A**2 + NOISE}, "y ~ poly(t, 2)")
    shifted = exact_fit(np.c_[seconds - 1.7e9, (seconds - 1.7e9) ** 2], A**2 + NOISE)
    assert_close(fit.coefficients["t^2"], shifted.coefficients[2], 1e-7)


@pytest.mark.parametrize("value", [0.1, 0.0])
def test_a_constant_target_has_coefficients_but_no_r_squared(door, value):
    fit = door.fit([A], np.full(50, value))
    assert_close(estimates(fit), [value, 0], 1e-14, 1e-25)
    assert (fit.r_squared, fit.f_statistic, fit.terms[1].p_value) == (None, None, None)
    assert "constant_target" in codes(fit)


def test_a_perfect_fit_makes_nothing_significant(door):
    fit = door.fit([A, B], 0.1 + 0.7 * A)
    assert_close(estimates(fit), [0.1, 0.7, 0], 1e-14, 1e-15)
    assert (fit.sigma, fit.r_squared, fit.aic) == (0, 1, None)
    assert [term.p_value for term in fit.terms] == [None] * 3
    assert "perfect_fit" in codes(fit)


def test_as_many_rows_as_terms_leaves_inference_undefined():
    fit = lw.fit_arrays([1.0, 3.0], [2.0, 8.0], se="HC3")
    assert_close(estimates(fit), [-1, 3], 1e-15)
    assert (fit.sigma, fit.adj_r_squared, *fit.standard_errors.values()) == (None,) * 4
    assert fit.predict(np.array([2.0])).row(0) == (5, None, None, None, None, False, None)
    assert "no_residual_df" in codes(fit)


def test_fewer_rows_than_terms_is_refused_unless_ridge():
    X, y = A[:15].reshape(3, 5), B[:3]
    with pytest.raises(lw.LeastwiseError, match="6 terms but only 3 rows"):
        lw.fit_arrays(X, y)
    assert_close(estimates(lw.fit_arrays(X, y, ridge=2)), exact_fit(X, y, ridge=2).coefficients)


def test_a_zero_weight_is_no_row_and_a_negative_one_an_error(door):
    weights, y = np.where(FLAG, 0, 1 + B**2), 4 + A + NOISE
    fit = door.fit([A], y, weights)
    assert fit.n == 33 * door.copies
    door.assert_exact(fit, [A[~FLAG]], y[~FLAG], weights[~FLAG])
    with pytest.raises(lw.LeastwiseError, match="negative on row"):
        door.fit([A], y, weights - 0.5)


def test_gaps_are_counted_in_tables_and_refused_in_arrays(door):
    gappy, y = np.where(np.arange(50) == 7, np.nan, B), 4 + A + B + NOISE
    if door.arrays:
        with pytest.raises(lw.LeastwiseError, match="x1 is NaN on row 7"):
            door.fit([A, gappy], y)
        return
    fit, kept = door.fit([A, gappy], y), np.arange(50) != 7
    assert fit.rows_dropped == door.copies
    assert any(f"x1 ({door.copies:,})" in note.message for note in fit.notes)
    door.assert_exact(fit, [A[kept], B[kept]], y[kept])


@pytest.mark.parametrize(
    ("column", "fault"),
    [(np.where(FLAG, np.inf, B), "infinite"), (1e200 * B, "too large"), (1e-200 * B, "too small")],
    ids=["infinite", "huge", "tiny"],
)
def test_what_float64_cannot_square_is_refused_by_name(door, column, fault):
    with pytest.raises(lw.LeastwiseError, match=f"x1 is {fault}"):
        door.fit([A, column], NOISE)


@pytest.mark.parametrize("scale", [1e-135, 1e135])
def test_every_statistic_survives_extreme_units(scale):
    y = 4 + A + NOISE
    plain, extreme = (
        lw.fit({"x": A * s, "b": B / s, "y": y / s}, "y ~ x + b", se="HC3") for s in (1, scale)
    )
    assert_close([term.t for term in extreme.terms], [term.t for term in plain.terms])
    assert_close(extreme.f_statistic, plain.f_statistic)


@pytest.mark.parametrize("se", ["HC2", "HC3"])
def test_a_row_with_leverage_one_costs_only_its_own_term(door, se):
    x, y = door.repeated(A), door.repeated(A + NOISE)
    alone = (np.arange(len(y)) == 0) * 1.0
    data = (np.c_[x, alone], y) if door.arrays else ({"x0": x, "x1": alone, "y": y}, "y ~ x0 + x1")
    fit = (lw.fit_arrays if door.arrays else lw.fit)(*data, se=se)
    others = lw.fit_arrays(x[1:], y[1:], se=se)
    assert_close(errors(fit), [*errors(others), None], 1e-8)
    assert "leverage_one" in codes(fit)


@pytest.mark.parametrize("copies", [1, 40_000])
@pytest.mark.parametrize("given_as", [list, iter])
def test_sorted_chunks_with_a_late_baseline_equal_the_whole(copies, given_as):
    door, y = Door(copies, False), 5 + A + 2 * FLAG + NOISE
    frame = pl.DataFrame(door.table([SECONDS, FLAG], y)).sort("x1", "x0")
    frame = frame.with_columns(x1=pl.when("x1").then(pl.lit("a")).otherwise(pl.lit("b")))
    fit = lw.fit(given_as(list(frame.iter_slices(11 * copies))), "y ~ x0 + x1")
    assert list(fit.coefficients) == ["Intercept", "x0", "x1[b]"]
    door.assert_exact(fit, [SECONDS, ~FLAG], y)


@pytest.mark.parametrize(
    "columns",
    [[1e-6 * A, 1e6 * B], [1000 + A, 1000 + A + 0.045 * B]],
    ids=["unscaled", "correlated"],
)
def test_descent_converges_untuned(door, columns):
    y = 7 + 2 * A - B + NOISE
    fit = door.fit(columns, y, solver="gd")
    assert fit.descent.converged
    assert_close(estimates(fit), exact_fit(np.column_stack(columns), y).coefficients, 1e-8)


@pytest.mark.parametrize("copies", [1, 40_000])
def test_predictions_match_by_name_keep_their_places_and_flag_the_outside(copies):
    y = 5 + A + 2 * FLAG + NOISE
    frame = pl.DataFrame({"t": SECONDS, "g": np.where(FLAG, "Sales", "Legal"), "y": y})
    fit = lw.fit(pl.concat([frame] * copies if copies == 1 else [pl.concat([frame] * 200)] * 200))
    new = {
        "other": [1, 2, 3],
        "g": ["Sales", "Legal", "Legal"],
        "t": [1.7e9 + 30, None, 1.7e9 + 99],
    }
    table = fit.predict(new)
    b = exact_fit(np.c_[SECONDS - 1.7e9, FLAG], y).coefficients
    assert_close(table["estimate"], [b @ [1, 30, 1], None, b @ [1, 99, 0]], 1e-11)
    assert table["extrapolated"].to_list() == [False, None, True]
    assert table.columns[:3] == ["estimate", "lower", "upper"]
    with pytest.raises(lw.LeastwiseError, match=r'"Sails".*"Sales"'):
        fit.predict({"t": [1.7e9], "g": ["Sails"]})


def test_the_range_holds_its_share_of_new_cases():
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    y = np.exp(1 + x + rng.normal(size=20_000))
    table = lw.fit({"x": x[:5000], "y": y[:5000]}, "log(y) ~ x").predict({"x": x[5000:]}, 0.9)
    inside = (table["lower"].to_numpy() < y[5000:]) & (y[5000:] < table["upper"].to_numpy())
    assert inside.mean() == pytest.approx(0.9, abs=0.015)


def test_a_row_that_breaks_a_relation_between_columns_is_extrapolated():
    fit = lw.fit({"a": A, "b": 2 * A, "y": NOISE}, "y ~ a + b")
    assert fit.predict({"a": [0.5, 0.5], "b": [1.0, 0.0]})["extrapolated"].to_list() == [
        False,
        True,
    ]


def test_blanks_in_the_target_bring_no_advice_to_do_without_it():
    rows = {"x": [1, 2, 3, 4, None, 6, 7], "y": [1, 3, 2, 5, 4, None, None]}
    (note,) = (n.message for n in lw.fit(rows, "y ~ x").notes if n.code == "many_rows_dropped")
    assert note.endswith("doing without x would keep more.")
