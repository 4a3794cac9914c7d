import numpy as np
import polars as pl
import pytest

import leastwise as lw
from leastwise.analysis.disclosure import Disclosure
from leastwise.analysis.points import points
from leastwise.analysis.sample import sample
from leastwise.model.opening import passes_over


@pytest.mark.parametrize("options", [{}, {"se": "HC1"}, {"se": "HC3"}, {"solver": "gd"}])
def test_a_small_baseline_is_replaced_as_a_refit_would_replace_it(staff, options):
    shown = Disclosure(lw.fit(staff, "Pay ~ Years + Department", **options)._result)
    refit = lw.fit(staff, 'Pay ~ Years + C(Department, baseline="Sales")', **options)
    assert shown.fit.coefficients == pytest.approx(refit.coefficients)
    assert shown.fit.standard_errors == pytest.approx(refit.standard_errors)
    assert shown.withheld_terms == {"Department[Archive]"}


def test_an_unfinished_descent_keeps_its_estimates(staff):
    fit = lw.fit(staff, "Pay ~ Years + Department", solver=lw.GradientDescent(0.001, 20))
    estimates = [
        each.predict(staff)["estimate"].to_numpy()
        for each in (fit, lw.Fit(Disclosure(fit._result).fit))
    ]
    assert estimates[0] == pytest.approx(estimates[1])


@pytest.mark.parametrize(
    "formula", ["Pay ~ Department", "Pay ~ 0 + Department", "Pay ~ Department * Site"]
)
@pytest.mark.parametrize("lone", [("A", "N"), ("B", "N"), ("C", "S")])
def test_no_coefficient_that_is_shown_moves_with_a_lone_rows_pay(formula, lone):
    crossed = "Site" in formula
    cells = [(d, s) for d in "ABC" for s in "NS" if (d, s) != lone and (crossed or d != lone[0])]
    rows = [(*cell, float(np.sin(index))) for index, cell in enumerate(cells * 4)]

    def shown(pay):
        frame = pl.DataFrame([*rows, (*lone, pay)], ["Department", "Site", "Pay"], orient="row")
        view = Disclosure(lw.fit(frame, formula)._result)
        return {n: v for n, v in view.fit.coefficients.items() if n not in view.withheld_terms}

    assert len(shown(1.0)) >= 2
    assert shown(1.0) == pytest.approx(shown(500.0))


def test_under_ridge_the_other_levels_go_too_since_they_sum_to_zero(staff):
    shown = Disclosure(lw.fit(staff, "Pay ~ Years + Department", ridge=1.0)._result)
    assert set(shown.fit.coefficients) - shown.withheld_terms == {"Years"}


def test_the_rows_of_a_withheld_level_are_not_drawn(staff):
    fit = lw.fit(staff, "Pay ~ Years + Department")
    drawn = passes_over(fit._result, staff).ask(sample(fit._result))
    assert points(Disclosure(fit._result), drawn).actual.tolist() == staff["Pay"][1:].to_list()
