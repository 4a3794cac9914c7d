"""The sentences that give an answer in the user's words and units."""

from typing import Any

from leastwise.design.levels import MISSING, OTHER
from leastwise.inference.entered import Case
from leastwise.inference.row_notes import BELOW_ZERO, rests_on
from leastwise.model.result import Result
from leastwise.wording import counted, listing, percentage


def level_in_words(fit: Result, name: str, label: str) -> str:
    """A level that is a number has its column's unit: `50%` for 0.5, unless that would round it."""
    column = fit.design.column[name]
    if column.kind != "number" or not column.unit or label in (OTHER, MISSING):
        return label
    value = float(label)
    is_exact = value == (
        round(value, 2 * (value < 1000)) if column.is_money else float(f"{value:.4g}")
    )
    return column.as_typed(value) if is_exact else label


def case_in_words(fit: Result, case: Case) -> str:
    """`Years = 12 and Department = Sales`."""
    column = fit.design.column
    values = {name: column[name].as_typed(value) for name, value in case.numbers.items()}
    values |= {name: level_in_words(fit, name, label) for name, label in case.levels.items()}
    given = [f"{name} = {values[name]}" for name in [*fit.design.predictors, *fit.design.absorbed]]
    if case.weight is not None and fit.design.weights not in values:
        given.append(f"a weight of {case.weight:g}")
    return listing(given, 8)


def estimate_sentence(fit: Result, case: Case) -> str:
    response, given = fit.design.response, case_in_words(fit, case)
    opening = f"For {given}, the" if given else "The"
    what = f"median {response.name}" if fit.design.logged else response.name
    if estimand := fit.estimator.estimand:
        what = f"{estimand} of {response.name}"
    return f"{opening} estimated {what} is {response.as_typed(case.estimate)}."


def range_sentences(fit: Result, case: Case) -> list[str]:
    """The range for one new case, which is what people need, and then the mean's."""
    show = fit.design.response.as_typed
    if estimand := fit.estimator.estimand:
        sentences = [f"That is the {estimand} of many such cases, not a forecast for one."]
        if case.mean_lower is not None and case.mean_upper is not None:
            ends = f"{show(case.mean_lower)} to {show(case.mean_upper)}"
            sentences.append(f"Its {100 * case.level:g}% interval is {ends}.")
        return sentences
    if case.lower is None or case.upper is None:
        return ["This model can give no range; its notes say why."]
    if fit.ranging.floored and not case.upper:
        return ["No range can be given, since all of it would lie below zero."]
    sentences = [
        f"One such case should fall between {show(case.lower)} and {show(case.upper)}, "
        f"{100 * case.level:g}% of the time.",
        kind_of_range(fit),
    ]
    is_cut_off = fit.ranging.floored and not case.mean_upper
    if case.mean_lower is not None and case.mean_upper is not None and not is_cut_off:
        middle = "median" if fit.design.logged else "average"
        between = f"between {show(case.mean_lower)} and {show(case.mean_upper)}"
        sentences.append(f"The {middle} of many such cases is likely {between}.")
    return sentences


def kind_of_range(fit: Result) -> str:
    if fit.ranging.calibration is not None:
        return "That range is calibrated on the model's own errors."
    if fit.ranging.grounds == "tested":
        return "That is the textbook range: nothing in the rows speaks against it."
    return "That is the textbook range, which assumes one bell curve for every case."


def caution(fit: Result, case: Case) -> str:
    """Why to be wary of the estimate; empty if there is no reason."""
    below_zero = fit.ranging.floored and case.estimate < 0
    few = "" if case.like_rows is None else rests_on(case.like_rows)
    return " ".join(
        filter(None, [_extrapolation(fit, case, below_zero), BELOW_ZERO * below_zero, few])
    )


def _extrapolation(fit: Result, case: Case, below_zero: bool) -> str:
    if not case.extrapolated:
        return ""
    reasons = []
    for name, (low, high) in fit.ranges.items():
        show, value = fit.design.column[name].as_typed, case.numbers[name]
        if not low <= value <= high:
            reasons.append(
                f"{name} = {show(value)} lies outside the data ({show(low)} to {show(high)})"
            )
    if not reasons and (below_zero or case.like_rows == 0):
        return ""
    reason = listing(reasons) or "No fitted row has this combination of values"
    return f"{reason}, so this is an extrapolation: it may be further off than the range says."


def _typical_miss(fit: Result, miss: float) -> str:
    response = fit.design.response
    if fit.design.logged:
        return percentage(100 * miss)
    size = round(miss) if 1000 <= miss < 1e15 else float(f"{miss:.3g}")
    if response.unit == "%":
        return f"{100 * size:,.{1 if size >= 0.01 else 3}f} percentage points"
    if response.kind == "date":
        return "1 day" if size == 1 else f"{size:,}".removesuffix(".0") + " days"
    return response.show(size) if response.unit else f"{size:,}".removesuffix(".0")


def quality_sentence(fit: Result, miss: float | None = None) -> str:
    """How good the fit is. `miss` is the median one, which only the rows can give."""
    name, rows = fit.design.response.name, counted(fit.n, "row")
    if estimand := fit.estimator.estimand:
        opening = f"Over {rows}, the model estimates the {estimand} of {name}."
        if (gain := fit.estimator.pseudo_r_squared) is None or not fit.df_model:
            return opening
        gain = min(gain, 0.999) if fit.rss else 1.0
        return f"{opening} Its loss is {gain:.1%} less than that of one {estimand} for all rows."
    typical = ""
    if miss is not None and fit.rss:
        typical = f" A typical row is off by about {_typical_miss(fit, miss)} (the median miss)."
    name = "the log of " * fit.design.logged + name + " less the offset" * bool(fit.design.offset)
    if fit.r_squared is None or not fit.design.intercept:
        return f"The model was fitted on {rows}.{typical}"
    if fit.r_squared < 0:
        return f"Over {rows}, the model does worse than the plain average of {name}.{typical}"
    # Rounding must not turn a good fit into a perfect one.
    explained = min(fit.r_squared, 0.999) if fit.rss else 1.0
    return (
        f"Over {rows}, the model accounts for {explained:.1%} of the variation in {name}.{typical}"
    )


def case_answer(fit: Result, case: Case) -> dict[str, Any]:
    """All that the report and the page say about one case."""
    return {
        "headline": fit.design.response.as_typed(case.estimate),
        "sentence": estimate_sentence(fit, case),
        "ranges": range_sentences(fit, case),
        "caution": caution(fit, case),
    }
