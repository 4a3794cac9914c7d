import numpy as np
import pytest

import leastwise as lw


def codes(result):
    return {note.code for note in result.notes}


def trial(seed=0, count=90):
    rng = np.random.default_rng(seed)
    t, x = rng.integers(0, 2, count), rng.gamma(3, 2, count)
    y = 1 + 2 * t + 0.5 * x + 1.5 * t * x + rng.normal(size=count)
    weights = rng.uniform(0.5, 2, count)
    return {"t": t, "arm": np.where(t, "new", "old"), "x": x, "w": weights, "y": y}


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("formula", "of", "against"),
    [
        ("y ~ t * x", "t", "0"),
        ("y ~ t + x + I(t * x)", "t", "0"),
        ("y ~ arm * x", "arm", "old"),
        ("y ~ C(arm, baseline='old') * x", "arm", "old"),
        ("y ~ C(arm, Sum) * x", "arm", "old"),
        ("y ~ arm + arm:x", "arm", "old"),
    ],
)
def test_an_interaction_is_averaged_over_the_rows(formula, of, against, weights):
    rows = trial()
    w = rows["w"] if weights else np.ones(90)
    design = np.column_stack([np.ones(90), rows["t"], rows["x"], rows["t"] * rows["x"]])
    inverse = np.linalg.inv(design.T * w @ design)
    beta = inverse @ (design.T * w @ rows["y"])
    contrast = np.array([0, 1, 0, np.average(rows["x"], weights=w)])
    error = np.sqrt(w @ (rows["y"] - design @ beta) ** 2 / 86 * contrast @ inverse @ contrast)
    gap = lw.gap(lw.fit(rows, formula, weights=weights), rows, of, against=against)
    last = gap.differences[-1]
    assert last.estimate == pytest.approx(contrast @ beta, rel=1e-10)
    assert last.upper - last.estimate == pytest.approx(1.987934206 * error, rel=1e-8)  # R's qt
    assert "averaged" in codes(gap)


def test_the_raw_gap_has_no_part_of_a_later_interaction():
    rows = trial()
    raw = lw.gap(lw.fit(rows, "y ~ t * x"), rows, "t", against="0").differences[0]
    new, old = (rows["y"][rows["t"] == value].mean() for value in (1, 0))
    assert raw.estimate == pytest.approx(new - old)


PAY = {
    "Gender": ["F", "F", "F", "F", "F", "F", "M", "M", "M", "M"],
    "Grade": [1, 1, 1, 2, 2, 2, 1, 1, 2, 2],
    "Salary": [27_000, 27_600, 27_300, 36_000, 36_600, 36_300, 30_000, 30_600, 39_000, 39_600],
}


def test_other_pay_is_not_held_equal_and_women_are_set_against_men():
    rows = PAY | {"Total cash": [1.1 * pay + at % 2 for at, pay in enumerate(PAY["Salary"])]}
    gap = lw.gap(lw.fit(rows, target="Salary"), rows, "Gender")
    assert gap.against == "M"
    assert [(step.group, step.added) for step in gap.differences] == [("F", None), ("F", "Grade")]
    assert gap.differences[-1].estimate == pytest.approx(-3_000)
    assert "left_out_for_pay" in codes(gap)


def test_a_group_of_one_or_two_is_withheld_unless_revealed():
    rows = {name: [*values, values[-1]] for name, values in PAY.items()}
    rows["Gender"][-1], rows["Salary"][-1] = "X", 51_234
    fit = lw.fit(rows, "Salary ~ Grade")
    gap = lw.gap(fit, rows, "Gender")
    assert gap.withheld == ["X"]
    assert {step.group for step in gap.differences} == {"F"}
    assert "16,434" not in str(gap)
    assert "16,434" in str(lw.gap(fit, rows, "Gender", reveal=True))
    assert lw.gap(fit, rows, "Gender", against="X").differences == []


def test_an_offset_is_refused_since_it_would_hide_the_raw_gap():
    with pytest.raises(lw.LeastwiseError, match="With an offset"):
        lw.gap(lw.fit(trial(), "y ~ x + offset(w)"), trial(), "arm")
