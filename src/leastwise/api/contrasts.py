"""Questions about combinations of a fit's coefficients. All use its kind of standard errors."""

from collections.abc import Sequence
from typing import Any

from leastwise.analysis.hypotheses import joint_test
from leastwise.analysis.means import means as adjusted_means
from leastwise.analysis.slopes import slopes as average_slopes
from leastwise.api.fit import Fit, result_of
from leastwise.model.opening import passes_over
from leastwise.views.anova import ShownHypothesis
from leastwise.views.averages import ShownMeans, ShownSlopes


def test(fit: Fit, *hypotheses: str | Sequence[str], level: float = 0.95) -> ShownHypothesis:
    """The F test that linear equations in the terms all hold: `test(fit, "a - b = 0", "c = 1")`.

    Terms are named as in `fit.coefficients`. A category's own name stands for each of its terms.
    """
    lists: Any = (each if isinstance(each, list | tuple) else [each] for each in hypotheses)
    texts = [text for each in lists for text in each]
    return ShownHypothesis.showing(joint_test(result_of(fit), texts, level))


vars(test)["__test__"] = False  # Or pytest would run it wherever it is imported.


def means(
    fit: Fit,
    data: Any,
    of: str | Sequence[str],
    *,
    by: str | None = None,
    pairwise: bool = False,
    level: float = 0.95,
) -> ShownMeans:
    """The estimate at each level of `of`, with other categories balanced and numbers at the mean.

    `pairwise` adds the differences, within each level of `by`, with Tukey's correction.
    `data` must be what was fitted.
    """
    question = adjusted_means(result := result_of(fit), of, by, pairwise, level)
    return ShownMeans.showing(passes_over(result, data).ask(question))


def slopes(
    fit: Fit,
    data: Any,
    of: str | Sequence[str] | None = None,
    *,
    by: str | None = None,
    level: float = 0.95,
) -> ShownSlopes:
    """A predictor's effect through all its terms, averaged over the rows or each level of `by`.

    By default every predictor has one. `data` must be what was fitted.
    """
    question = average_slopes(result := result_of(fit), of, by, level)
    return ShownSlopes.showing(passes_over(result, data).ask(question))
