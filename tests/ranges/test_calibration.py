"""The method, on residuals whose distribution is known."""

from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leastwise.core.moments import Keys
from leastwise.ranges.calibration import calibrate
from leastwise.ranges.pooling import Share, pool
from leastwise.ranges.ratios import PROBABILITIES, SCORES, grid_of, mixture, quantiles
from leastwise.ranges.sizes import Cases


def drawn(seed, rows, spreads=(1, 1, 4), slope=1.0, skewed=True, span=(0, 2)):
    rng = np.random.default_rng(seed)
    x, codes = rng.uniform(*span, rows), rng.integers(len(spreads), size=rows)
    noise = rng.exponential(size=rows) - 1 if skewed else rng.normal(size=rows)
    names = [f"{code}: {spread}" for code, spread in enumerate(spreads)]
    cases = Cases(np.array([x, rng.normal(size=rows)]), {"g": Keys(codes, names)}, 10 + 3 * x)
    return cases, noise * np.take(spreads, codes) * np.exp(slope * x)


def calibrated(cases, residuals):
    return calibrate(cases, residuals, np.sqrt(np.mean(residuals**2)))


def offsets(calibration, cases, level):
    return np.outer(calibration.ends(level), np.exp(calibration.sizes.logs(cases)))


def inside(calibration, cases, residuals, level=0.95):
    low, high = offsets(calibration, cases, level)
    return (low <= residuals) & (residuals <= high)


def share_of(cases, residuals):
    keys, variance = cases.levels["g"], np.mean(residuals**2)
    rows = {"g": dict(zip(keys.labels, np.bincount(keys.codes).tolist(), strict=True))}
    calibration = calibrated(cases, residuals)
    return Share(calibration, len(residuals), variance, variance, rows)


@pytest.mark.parametrize(("level", "slack"), [(0.5, 0.08), (0.8, 0.08), (0.95, 0.05)])
def test_each_kind_of_case_is_covered(level, slack):
    calibration = calibrated(*drawn(0, 4000))
    cases, residuals = drawn(1, 30_000)
    held = inside(calibration, cases, residuals, level)
    x, codes = cases.numbers[0], cases.levels["g"].codes
    assert held.mean() == pytest.approx(level, abs=0.02)
    for kind in (codes == 0, codes == 2, x < 0.6, x > 1.4):
        assert held[kind].mean() == pytest.approx(level, abs=slack)


@pytest.mark.parametrize("rows", [50, 200, 2000])
def test_normal_errors_keep_the_textbook_range_nine_times_in_ten(rows):
    runs = [calibrated(*drawn(seed, rows, (1, 1), 0, skewed=False)) for seed in range(150)]
    assert runs.count(None) >= 135


def test_under_fifty_rows_nothing_is_calibrated():
    assert calibrated(*drawn(0, 49)) is None


def test_a_wild_row_that_the_sample_missed_shows_in_sigma():
    cases, residuals = drawn(0, 2000, (1,), 0, skewed=False)
    assert calibrate(cases, residuals, 1.0) is None
    low, high = offsets(calibrate(cases, residuals, 3.0), cases, 0.95)
    assert np.median(high - low) == pytest.approx(2 * 1.96, rel=0.1)


def test_a_typing_error_widens_no_range():
    cases, residuals = drawn(0, 80, (1, 1), 0, skewed=False)
    clean = np.ptp(offsets(calibrate(cases, residuals, None), cases, 0.95), axis=0)
    residuals[7] = 500
    mistyped = np.ptp(offsets(calibrated(cases, residuals), cases, 0.95), axis=0)
    assert mistyped == pytest.approx(clean, rel=0.1)


def test_a_stray_row_cannot_be_got_from_the_centres_by_subtraction():
    cases, residuals = drawn(0, 300)
    residuals[7] = 5000
    calibration = calibrated(cases, residuals)
    assert calibration.sampled == 299
    assert calibration.sizes.centres == pytest.approx(cases.numbers.mean(axis=1), rel=1e-12)
    moved = calibration.sizes.about(np.array([5.0, -3.0]))
    assert moved.logs(cases) == pytest.approx(calibration.sizes.logs(cases))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.sampled_from([1e-30, 0.01, 1e30]), st.sampled_from([0, -1e4]), st.integers(0, 99))
def test_units_shifts_and_row_order_change_nothing(scale, shift, seed):
    cases, residuals = drawn(seed, 300)
    moved = Cases((cases.numbers + shift) / scale, cases.levels, (cases.estimates - shift) * scale)
    order = np.random.default_rng(seed).permutation(300)
    found = offsets(calibrated(moved.take(order), residuals[order] * scale), moved, 0.9)
    expected = offsets(calibrated(cases, residuals), cases, 0.9)
    np.testing.assert_allclose(np.divide(found, scale), expected, rtol=1e-6)


def test_the_grid_has_a_known_distributions_quantiles_and_no_extreme():
    ratios = -np.log1p(-np.arange(1, 4001) / 4001)
    np.testing.assert_allclose(grid_of(ratios)[2:], -np.log1p(-PROBABILITIES[2:]), rtol=0.03)
    assert not np.isin(grid_of(ratios[::50]), ratios[::50][[0, 1, -2, -1]]).any()
    assert quantiles(SCORES, 0.87)[1] == pytest.approx(NormalDist().inv_cdf(0.935))


def test_a_mixture_of_two_normals():
    grid = mixture([SCORES, 3 * SCORES], [0.5, 0.5])
    below = [(NormalDist().cdf(q) + NormalDist(0, 3).cdf(q)) / 2 for q in grid]
    np.testing.assert_allclose(below[2:-2], PROBABILITIES[2:-2], atol=0.004)


@pytest.mark.parametrize(
    "kinds",
    [
        [{}, {}],
        [{"span": (0, 1)}, {"span": (1, 2)}],
        [{"spreads": (spread,), "slope": 0, "skewed": False} for spread in (1, 5)],
    ],
    ids=["alike", "sorted by x", "a level each"],
)
def test_pooled_parts_still_cover_each_part(kinds):
    pooled = pool([share_of(*drawn(seed, 2000, **kind)) for seed, kind in enumerate(kinds)], 2)
    for kind in kinds:
        assert inside(pooled, *drawn(9, 20_000, **kind)).mean() == pytest.approx(0.95, abs=0.03)


def test_like_parts_that_kept_the_textbook_range_keep_it_together():
    assert pool([share_of(*drawn(seed, 200, (1,), 0, False)) for seed in (0, 1)], 2) is None


def test_one_mistyped_row_in_an_update_widens_no_range():
    cases, residuals = drawn(0, 200, (1,), 0, skewed=False)
    pooled = pool([share_of(cases, residuals), Share(None, 1, 1e4, 1e4, {"g": {"0: 1": 1}})], 2)
    assert np.ptp(offsets(pooled, cases, 0.95), axis=0) == pytest.approx(2 * 1.96, rel=0.1)
