"""Cases typed as NAME=VALUE."""

from collections.abc import Sequence

from leastwise.errors import LeastwiseError
from leastwise.wording import listing, nearest


def typed_cases(pairs: Sequence[str] | None, predictors: Sequence[str]) -> list[dict[str, str]]:
    """A name given several times makes several cases; one given once holds for them all."""
    values: dict[str, list[str]] = {}
    for pair in pairs or ():
        name, value = _split(pair, predictors)
        values.setdefault(name, []).append(value)
    count = max(map(len, values.values()), default=0)
    if uneven := [name for name, given in values.items() if len(given) not in (1, count)]:
        raise LeastwiseError(f"Give {listing(uneven)} once, or once for each of the {count} cases.")
    return [{name: given[at % len(given)] for name, given in values.items()} for at in range(count)]


def one_case(pairs: Sequence[str] | None, predictors: Sequence[str]) -> dict[str, str] | None:
    cases = typed_cases(pairs, predictors)
    if len(cases) > 1:
        raise LeastwiseError(
            "A report, figure or comparison takes one case. Give --predict once for each predictor."
        )
    return cases[0] if cases else None


def _split(pair: str, predictors: Sequence[str]) -> tuple[str, str]:
    """Names and values may both have = in them, so the name is matched against the model's."""
    from leastwise.tables.column import normalised

    cuts = [(pair[:at].strip("`"), pair[at + 1 :]) for at, mark in enumerate(pair) if mark == "="]
    for same in (str, normalised):
        for typed, value in cuts:
            if len(found := [name for name in predictors if same(name) == same(typed)]) == 1:
                return found[0], value
    if not predictors:
        raise LeastwiseError("The model has no predictors: its estimate is its intercept.")
    if not cuts:
        raise LeastwiseError(f'Write a case as NAME=VALUE, such as "{predictors[0]}={pair}".')
    raise LeastwiseError(
        f'The model has no predictor "{cuts[0][0]}". The nearest is '
        f'"{nearest(cuts[0][0], predictors)}"; it uses {listing(predictors, 10)}.'
    )
