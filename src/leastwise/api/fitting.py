"""`fit` and `fit_arrays`. Their options are the fields of `Spec`."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from inspect import Parameter, signature
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from leastwise.api import habits
from leastwise.api.fit import Fit
from leastwise.errors import LeastwiseError
from leastwise.model.fitting import plan_arrays, run
from leastwise.spec.declaring import need_known
from leastwise.spec.request import Method, Spec
from leastwise.tables.formats.arrays import ArrayTable

Options = ParamSpec("Options")
Made = TypeVar("Made", covariant=True)


class _TakesOptions(Protocol[Options, Made]):
    def __call__(self, data: Any, *args: Options.args, **kwargs: Options.kwargs) -> Made: ...


def takes_spec(
    kind: Callable[Options, Spec],
) -> Callable[[Callable[[Any, Spec], Made]], _TakesOptions[Options, Made]]:
    """Spreads a function's `spec` out into keywords, for callers, `help` and type checkers."""

    def spread(function: Callable[[Any, Spec], Made]) -> _TakesOptions[Options, Made]:
        @wraps(function)
        def with_keywords(*given: Any, **options: Any) -> Made:
            data, formula = habits.data_and_formula(given, options)
            return function(data, Spec.given(formula, **options))

        own = signature(function)
        parameters = [own.parameters["data"], *signature(kind).parameters.values()]
        vars(with_keywords)["__signature__"] = own.replace(parameters=parameters)
        return cast(_TakesOptions[Options, Made], with_keywords)

    return spread


@takes_spec(Spec)
def fit(data: Any, spec: Spec) -> Fit:
    """Fit a linear model to a file, several files, a frame, a dict of columns or an iterator.

    Give a formula such as `"Salary ~ Years + Department"`, or a `target` and `features`. By default
    the target is the last column that is not text, and the predictors are the other usable ones;
    for pay, protected traits and other pay are left out. Factors after a `|` are absorbed.

    Rows: `where` is a condition to meet. `exclude` lists rows to leave out, by their value in the
    `id` column or as "line 61". A row with a blank is left out, unless `impute="mean"` fills it.

    Model: `weights` names a column. `ridge` and `lasso` are penalties, or "cv" to choose one;
    `l1_ratio` and `standardize` shape them. `quantile` fits one in place of the mean. `solver` is
    "exact", "gd" or a `GradientDescent`.

    Errors: `se` is "HC0" to "HC3", or "HAC" with `lags` for a time series. `cluster` names one or
    two columns, and then `se` is "CR2", "HC1" or "HC0". `ranges="textbook"` gives R's range for a
    new case even where the rows speak against it.

    `scheduler` is a Dask address or client, whose workers then read the files. `by` is only for
    `fit_by`. The other keywords say how to read a file, as `missing=["-200"]` does.
    """
    if spec.by is not None:
        raise LeastwiseError("For one fit for each group, use lw.fit_by with the same arguments.")
    return Fit(run(data, spec), habits.is_pandas(data))


def fit_arrays(X: Any, y: Any, *, weights: Any = None, **method: Any) -> Fit:
    """Fit y on the columns of X, which are called x0, x1, ... The arrays are not copied.

    To keep a frame's names, use `fit`.
    """
    need_known(method, Method, "lw.fit_arrays")
    if y is None:
        raise LeastwiseError("y is None. Give the target as an array.")
    spec = Spec(**_FOR_ARRAYS | method) if method else _PLAIN
    planned = plan_arrays(ArrayTable(X, y, weights), spec)
    if not hasattr(X, "columns"):
        return Fit(planned.run())
    return Fit(replace(planned, notes=(habits.NAMES_LOST,)).run(), habits.is_pandas(X))


_FOR_ARRAYS: dict[str, Any] = {"ranges": "textbook"}
_PLAIN = Spec(**_FOR_ARRAYS)
_METHOD = [
    p.replace(default=_FOR_ARRAYS.get(p.name, p.default))
    for p in signature(Method).parameters.values()
]
_OWN = [p for p in signature(fit_arrays).parameters.values() if p.kind != Parameter.VAR_KEYWORD]
vars(fit_arrays)["__signature__"] = signature(fit_arrays).replace(parameters=[*_OWN, *_METHOD])
