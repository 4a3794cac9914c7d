"""Questions about whole terms, which need no rows."""

from leastwise.analysis import terms
from leastwise.api.fit import Fit, result_of
from leastwise.views.anova import ShownAnova, ShownFTest


def anova(fit: Fit, type: int | str = 2) -> ShownAnova:
    """An F test for each term, of type 2 or 3. With robust errors they are Wald tests."""
    return ShownAnova.showing(terms.anova(result_of(fit), type))


def f_test(first: Fit, second: Fit) -> ShownFTest:
    """Whether the larger of two nested fits on the same rows explains more than chance would."""
    return ShownFTest.showing(terms.f_test(result_of(first), result_of(second)))


def vif(fit: Fit) -> dict[str, float | None]:
    """Each term's variance inflation factor; None for one that repeats others or is repeated."""
    return terms.vif(result_of(fit))
