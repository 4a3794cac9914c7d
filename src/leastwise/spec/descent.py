"""How gradient descent is to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from numbers import Real

from leastwise.errors import LeastwiseError
from leastwise.spec.declaring import option
from leastwise.spec.values import Loss, loss_factor, whole_number

MOST_ITERATIONS = 10**9


@dataclass(frozen=True)
class GradientDescent:
    """Batch gradient descent.

    With a `learning_rate` it takes the textbook's steps on the raw columns, `iterations` of them
    (default 1,000). Without one it scales, accelerates and stops by itself, and `iterations` is
    only a cap (default 200,000). `start` lists coefficients in model order and defaults to zeros.
    """

    learning_rate: float | None = option(
        None, "Take the textbook's steps at this rate.", "RATE", "number"
    )
    iterations: int | None = option(None, "Steps of descent.", "N", "whole")
    start: Sequence[float] | None = option(
        None, "Where descent starts; default zeros.", "B0,B1,...", "numbers"
    )
    loss: Loss = option("mse", "Descent's loss.", "mse|half-mse")

    def __post_init__(self) -> None:
        loss_factor(self.loss)
        if (rate := self.learning_rate) is not None:
            if not (isinstance(rate, Real) and 0 < float(rate) < inf):
                raise LeastwiseError(f"The learning rate must be a number above 0, not {rate}.")
            object.__setattr__(self, "learning_rate", float(rate))
        if self.iterations is not None:
            count = whole_number("The iterations", self.iterations, 1, MOST_ITERATIONS)
            object.__setattr__(self, "iterations", count)
        if self.start is not None:
            object.__setattr__(self, "start", _start(self.start))


def _start(given: object) -> tuple[float, ...]:
    import numpy as np

    try:
        start = np.array(given, np.float64)
    except (TypeError, ValueError):
        start = np.array(np.nan)
    if start.ndim != 1 or not (np.abs(start) < 1e100).all():
        raise LeastwiseError("The start must be a list of finite numbers, one for each term.")
    return tuple(start.tolist())
