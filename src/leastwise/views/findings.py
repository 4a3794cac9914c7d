"""What each predictor goes with, in the user's units. Nothing here claims a cause."""

from __future__ import annotations

from dataclasses import dataclass, field

from leastwise.analysis.cases import Surface
from leastwise.analysis.disclosure import Disclosure
from leastwise.analysis.effects import Difference, Effect, effects, left_out
from leastwise.model.result import Result
from leastwise.tables import Column
from leastwise.views.display import text_width
from leastwise.wording import counted, listing, percentage

MOST_PREDICTORS = 12
_LONG_NAME = 20
_TANGLED = "the data cannot tell its part from that of the other predictors"


@dataclass(frozen=True)
class Finding:
    """A sentence, the items that complete it, and what qualifies it."""

    sentence: str
    items: list[str] = field(default_factory=list)
    remark: str = ""


def findings(shown: Disclosure, surface: Surface) -> list[Finding]:
    """The strongest first, and then a word on the predictors that are not told."""
    idle = left_out(shown)
    found = [e for e in effects(shown, surface, MOST_PREDICTORS) if e.name not in idle]
    told = [_finding(shown, effect, surface.level) for effect in found]
    if len(found) == MOST_PREDICTORS and (more := len(shown.predictors) - len(idle) - len(found)):
        rest = f"{counted(more, 'more predictor')} {'adds' if more == 1 else 'add'} less"
        told.append(Finding(f"{rest}: see the table of coefficients."))
    if idle:
        it, has = ("it", "it has") if len(idle) == 1 else ("them", "they have")
        why = f"the penalty left {it} out, which does not show that {has} no part"
        told.append(Finding(f"{listing(idle)}: {why}."))
    return told


def value_in_words(shown: Disclosure, name: str, value: float) -> str:
    if name in shown.levels:
        return shown.label(name, value)
    return shown.fit.design.column[name].show(value)


def held(shown: Disclosure, names: list[str], most: int = 5) -> str:
    """`Years = 7 and Department = Sales`: where the typical case has these predictors."""
    typical = shown.commonest
    return listing([f"{n} = {value_in_words(shown, n, typical[n])}" for n in names], most)


def _finding(shown: Disclosure, effect: Effect, level: float) -> Finding:
    fit, name, told = shown.fit, effect.name, effect.told
    if not effect.differences:
        return Finding(f"{name}: there is nothing to compare, as only one value can be shown.")
    if not told:
        return Finding(f"{name}: {_TANGLED}.")
    response, remark = fit.design.response.name, _remark(shown, effect)
    if estimand := fit.estimator.estimand:
        response = f"the {estimand} of {response}"
    if effect.step is not None:
        step = _step(fit.design.column[name], effect.step)
        size, interval = _size(fit, told[0]), _interval(fit, told[0], level)
        return Finding(f"{step} goes with {response} being {size}{interval}.", [], remark)
    if name not in shown.levels:
        items = [f"{_size(fit, d)} {_move(shown, name, d)}{_interval(fit, d, level)}" for d in told]
        opening = "The" + response.removeprefix("the") if estimand else response
        return Finding(f"{opening} follows a curve in {name}. It is", items, remark)
    base, items = value_in_words(shown, name, told[0].start), _by_level(shown, effect, level)
    return Finding(f"Compared with {name} = {base}, {response} is", items, remark)


def _remark(shown: Disclosure, effect: Effect) -> str:
    remarks, known = [], len(effect.known)
    if len(effect.told) < known:
        remarks.append(f"These are the three highest and three lowest of {known:,} other levels.")
    if effect.name in shown.levels and (tangled := len(effect.differences) - known):
        remarks.append(f"For {counted(tangled, 'more level')}, {_TANGLED}.")
    if effect.partners:
        remarks.append(f"This is for {held(shown, effect.partners)}, and differs for other values.")
    if followers := effect.followers:
        change = "changes" if len(followers) == 1 else "change"
        remarks.append(
            f"{listing(followers)} {change} with it, and the data cannot tell their parts apart."
        )
    return " ".join(remarks)


def _by_level(shown: Disclosure, effect: Effect, level: float) -> list[str]:
    """Levels with the same figures, as a lasso gives many, share an item."""
    alike: dict[tuple[str, str], list[str]] = {}
    for one in effect.told:
        figures = _size(shown.fit, one), _interval(shown.fit, one, level)
        alike.setdefault(figures, []).append(shown.label(effect.name, one.end))
    named = f"{effect.name} = " * (text_width(effect.name) <= _LONG_NAME)
    return [
        f"{size} for {named}{listing(labels, 10)}{interval}"
        for (size, interval), labels in alike.items()
    ]


def _move(shown: Disclosure, name: str, difference: Difference) -> str:
    start, end = (value_in_words(shown, name, v) for v in (difference.start, difference.end))
    return f"at {end} than at {start}"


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
        return percentage(100 * size)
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
