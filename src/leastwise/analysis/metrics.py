"""The parts of a regression that a learner wants to call by hand, on arrays."""

from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.errors import LeastwiseError
from leastwise.spec.values import Loss, loss_factor
from leastwise.tables.formats.arrays import ArrayTable, unmasked
from leastwise.wording import counted


def _floats(name: str, given: Any) -> Array:
    try:
        values = np.asarray(unmasked(given), np.float64)
    except (TypeError, ValueError):
        raise LeastwiseError(f"The {name} must be numbers.") from None
    if not values.size or not np.isfinite(values).all():
        raise LeastwiseError(
            f"The {name} are empty, or hold NaN, infinity or masked values. Remove those rows."
        )
    if max(values.max(), -values.min()) > 1e140:
        raise LeastwiseError(
            f"The {name} are too large to square. Rescale them; or, if they come from a descent "
            "that is diverging, lower its learning rate."
        )
    return values


def _vector(name: str, given: Any) -> Array:
    """A column and a flat array are the same here; broadcast together they would make a square."""
    values = _floats(name, given)
    if values.ndim > 2 or (values.ndim == 2 and values.shape[1] > 1):
        raise LeastwiseError(f"The {name} must be one column, but their shape is {values.shape}.")
    return values.ravel()


def _errors(actual: Any, predicted: Any) -> Array:
    actual, predicted = _vector("actual values", actual), _vector("predictions", predicted)
    if len(actual) != len(predicted):
        raise LeastwiseError(
            f"There are {counted(len(actual), 'actual value')} but "
            f"{counted(len(predicted), 'prediction')}. They must match."
        )
    errors: Array = predicted - actual
    return errors


def mse(actual: Any, predicted: Any) -> float:
    """The mean squared error."""
    return float(np.mean(_errors(actual, predicted) ** 2))


def rmse(actual: Any, predicted: Any) -> float:
    """The root of the mean squared error."""
    return float(np.sqrt(mse(actual, predicted)))


def mae(actual: Any, predicted: Any) -> float:
    """The mean absolute error."""
    return float(np.mean(np.abs(_errors(actual, predicted))))


def r_squared(actual: Any, predicted: Any) -> float | None:
    """1 − RSS / TSS; None if the actual values are all the same."""
    error, values = mse(actual, predicted), _vector("actual values", actual)
    return 1 - error / float(np.var(values)) if np.ptp(values) else None


def _residuals(X: Any, y: Any, coefficients: Any, intercept: bool) -> tuple[Array, Array]:
    matrix = _floats("predictors", ArrayTable(X, y).matrix)
    values = _vector("coefficients", coefficients)
    if len(values) != matrix.shape[1] + intercept:
        raise LeastwiseError(
            f"X has {counted(matrix.shape[1], 'column')}, so there must be "
            f"{counted(matrix.shape[1] + intercept, 'coefficient')}, not {len(values)}. The "
            "intercept comes first; if X has its own column of ones, pass intercept=False."
        )
    return matrix, _errors(y, matrix @ values[intercept:] + intercept * values[0])


def loss(X: Any, y: Any, coefficients: Any, *, loss: Loss = "mse", intercept: bool = True) -> float:
    """The loss at these coefficients, the intercept first."""
    return loss_factor(loss) * float(np.mean(_residuals(X, y, coefficients, intercept)[1] ** 2))


def gradient(
    X: Any, y: Any, coefficients: Any, *, loss: Loss = "mse", intercept: bool = True
) -> Array:
    """2/m·Xᵀ(Xβ − y) for "mse", half that for "half-mse"; the intercept's entry first."""
    matrix, errors = _residuals(X, y, coefficients, intercept)
    pull = np.append([errors.sum()] * intercept, errors @ matrix)
    return np.asarray(2 * loss_factor(loss) * pull / len(errors))
