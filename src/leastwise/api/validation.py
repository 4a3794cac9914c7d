"""How far off a model is. `data` must be what was fitted."""

from typing import Any

from leastwise.analysis import metrics, validation
from leastwise.api.fit import Fit, result_of
from leastwise.model.opening import passes_over
from leastwise.views.validation import ShownHeldOutError


def mae(actual: Any, predicted: Any) -> float:
    """The mean absolute error. `mae(fit, data)` gives a fit's own, weighted if the fit is."""
    if not isinstance(actual, Fit):
        return metrics.mae(actual, predicted)
    result = result_of(actual)
    return passes_over(result, predicted).ask(validation.mean_absolute_error(result))


def leave_one_out(fit: Fit, data: Any) -> ShownHeldOutError:
    """The exact error of predicting each row from all the others, in one pass."""
    result = result_of(fit)
    return ShownHeldOutError.showing(
        passes_over(result, data).ask(validation.leave_one_out(result))
    )


def cross_validate(
    fit: Fit,
    data: Any,
    folds: int = 10,
    seed: int = 0,
    *,
    groups: str | None = None,
    ordered: bool = False,
) -> ShownHeldOutError:
    """The k-fold error, from each fold's moments.

    The rows of each of `groups`, by default the fit's clusters, are held out together.
    If `ordered`, earlier rows, or earlier groups, predict later ones.
    """
    passes = passes_over(result := result_of(fit), data)
    question = validation.cross_validate(result, passes.dataset, folds, seed, groups, bool(ordered))
    return ShownHeldOutError.showing(passes.ask(question))
