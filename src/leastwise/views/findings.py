"""What each predictor goes with, in the user's units. Nothing here claims a cause."""

from __future__ import annotations

from dataclasses import dataclass, field

from leastwise.analysis.cases import Surface
from leastwise.analysis.disclosure import Disclosure
from leastwise.analysis.effects import Difference, Effect, effects
from leastwise.model.result import Result
from leastwise.tables import Column
from leastwise.wording import counted, listing

MOST_PREDICTORS = 12
_MOST_LEVELS = 10
_TANGLED = "the data cannot tell its part from that of the other predictors"


@dataclass(frozen=True)
class Finding:
    """A sentence, the items that complete it, and what qualifies it."""

    sentence: str
    items: list[str] = field(default_factory=list)
    remark: str = ""


def findings(shown: Disclosure, surface: Surface) -> list[Finding]:
    found = effects(shown, surface, MOST_PREDICTORS)
    return [_finding(shown, effect, surface.level) for effect in found]


def value_in_words(shown: Disclosure, name: str, value: float) -> str:
    if name in shown.levels:
        return shown.label(name, value)
    return shown.fit.design.column[name].show(value)


def held(shown: Disclosure, names: list[str], most: int = 5) -> str:
    """`Years = 7 and Department = Sales`: where the typical case has these predictors."""
    typical = shown.commonest
    return listing([f"{n} = {value_in_words(shown, n, typical[n])}" for n in names], most)


def _finding(shown: Disclosure, effect: Effect, level: float) -> Finding:
    fit, name = shown.fit, effect.name
    known = [one for one in effect.differences if one.size is not None]
    if not effect.differences:
        return Finding(f"{name}: there is nothing to compare, as only one value can be shown.")
    if not known:
        return Finding(f"{name}: {_TANGLED}.")
    remark = ""
    if effect.partners:
        remark = f"This is for {held(shown, effect.partners)}, and differs for other values."
    response = fit.design.response.name
    if estimand := fit.estimator.estimand:
        response = f"the {estimand} of {response}"
    if fit.estimator.selects and not (effect.partners or any(one.size for one in known)):
        return Finding(f"{name}: the penalty left it out, which does not show that it has no part.")
    if effect.step is not None:
        step = _step(fit.design.column[name], effect.step)
        size, interval = _size(fit, known[0]), _interval(fit, known[0], level)
        return Finding(f"{step} goes with {response} being {size}{interval}.", [], remark)
    items = [f"{_size(fit, d)} {_move(shown, name, d)}{_interval(fit, d, level)}" for d in known]
    if name not in shown.levels:
        opening = "The" + response.removeprefix("the") if estimand else response
        return Finding(f"{opening} follows a curve in {name}. It is", items, remark)
    if len(known) > _MOST_LEVELS:
        order = sorted(range(len(known)), key=lambda index: -(known[index].size or 0))
        items = [items[index] for index in order[:3] + order[-3:]]
        remark = f"These are the three highest and three lowest of {len(known):,}. {remark}"
    base = shown.label(name, known[0].start)
    return Finding(f"Compared with {name} = {base}, {response} is", items, remark.strip())


def _move(shown: Disclosure, name: str, difference: Difference) -> str:
    start, end = (value_in_words(shown, name, v) for v in (difference.start, difference.end))
    return f"for {name} = {end}" if name in shown.levels else f"at {end} than at {start}"


def _step(column: Column, step: float) -> str:
    if column.kind == "date":
        span = {365: "A year", 30: "A month (30 days)"}.get(int(step), "A day")
        return f"{span} later in {column.name}"
    if column.kind == "boolean":
        return f"{column.name} being true"
    if column.unit == "%":
        return f"Each extra {_points(step)} of {column.name}"
    amount = column.show(step) if column.unit else "unit" if step == 1 else _plain(step)
    return f"Each extra {amount} of {column.name}"


def _plain(amount: float) -> str:
    return f"{amount:,.0f}" if 1000 <= amount < 1e15 else f"{amount:.3g}"


def _points(share: float) -> str:
    return f"{_plain(100 * share)} percentage point" + "s" * (_plain(100 * share) != "1")


def _amount(fit: Result, size: float) -> str:
    """A difference's size, without its sign."""
    response, size = fit.design.response, abs(size)
    if fit.design.logged:
        return f"{100 * size:,.1f}%" if 0.001 <= size < 1e6 else f"{100 * size:.2g}%"
    if response.kind == "date":
        return counted(round(size), "day") if size >= 10 else f"{_plain(size)} days"
    if response.unit == "%":
        return _points(size)
    return response.show(size) if response.unit else _plain(size)


def _directed(fit: Result, size: float) -> str:
    words = ("later", "earlier") if fit.design.response.kind == "date" else ("higher", "lower")
    return f"{_amount(fit, size)} {words[size < 0]}"


def _size(fit: Result, difference: Difference) -> str:
    return _directed(fit, difference.size) if difference.size else "the same"


def _interval(fit: Result, difference: Difference, level: float) -> str:
    lower, upper = difference.lower, difference.upper
    if lower is None or upper is None:
        return ""
    opening = f"{100 * level:g}% interval"
    if lower <= 0 <= upper:
        ends = f"{_directed(fit, lower)} to {_directed(fit, upper)}"
        return f" ({opening}: {ends}, so there may be no difference)"
    near, far = sorted([lower, upper], key=abs)
    return f" ({opening}: {_amount(fit, near)} to {_amount(fit, far)})"
