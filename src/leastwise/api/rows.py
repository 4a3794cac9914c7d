"""Questions about the fitted rows. `data` must be what was fitted."""

from typing import Any

from leastwise.analysis.checks import judge
from leastwise.analysis.inspection import inspection
from leastwise.analysis.residuals import residuals as residual_table
from leastwise.analysis.unusual import unusual as unusual_rows
from leastwise.api.fit import Fit, result_of
from leastwise.model.opening import passes_over
from leastwise.spec.values import checked_level
from leastwise.views.checks import Checks
from leastwise.views.unusual import ShownUnusualRows


def residuals(fit: Fit, data: Any) -> Any:
    """`fitted`, `residual`, `studentised`, `leverage` and `cooks_distance`, in input order.

    Rows that were left out are null. With a log target those are on the log scale, and there are
    two more: `expected`, in the target's units, and the `percent` by which the row is above it.
    """
    passes = passes_over(result := result_of(fit), data)
    return passes.dataset.table.like_input(passes.ask(residual_table(result)))


def check(fit: Fit, data: Any, level: float = 0.95) -> Checks:
    """Look for curvature, uneven spread, heavy tails, influential rows, serial correlation,
    collinearity, too few rows, and a stated range that covers too few left-out rows."""
    result = result_of(fit)
    checked_level(level)
    seen = passes_over(result, data).ask(inspection(result))
    return Checks.of(judge(result, seen, level))


def unusual(fit: Fit, data: Any, id: str | None = None, level: float = 0.95) -> ShownUnusualRows:
    """The fitted rows that are far from expectation, named by the column `id` or by line."""
    return ShownUnusualRows.showing(unusual_rows(result_of(fit), data, id, level))
