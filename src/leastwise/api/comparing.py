"""The solvers side by side."""

from collections.abc import Mapping
from typing import Any

from leastwise.analysis.compare import compare as compared
from leastwise.spec.request import Spec
from leastwise.views.comparison import ShownComparison


def compare(
    data: Any,
    formula: str | None = None,
    *,
    predict: Mapping[str, Any] | None = None,
    **options: Any,
) -> ShownComparison:
    """Fit one model with each solver. Takes `fit`'s arguments, and one case to `predict`."""
    return ShownComparison.showing(compared(data, Spec.given(formula, **options), predict))
