"""Questions about pay and other differences between groups."""

from typing import Any

from leastwise.analysis.gap import gap as measure
from leastwise.api.fit import Fit, result_of
from leastwise.views.gap import ShownGap


def gap(
    fit: Fit,
    data: Any,
    of: str,
    *,
    against: str | None = None,
    id: str | None = None,
    level: float = 0.95,
    reveal: bool = False,
) -> ShownGap:
    """Each group of the column `of` against men, the largest one, or the one named by `against`.

    The fit gives the target and the predictors, which are added in its order, on the same rows.
    Unless `reveal`, a group of fewer than three rows is withheld.
    """
    found = measure(result_of(fit), data, of, against=against, id=id, level=level, reveal=reveal)
    return ShownGap.showing(found)
