"""Pointers for those who arrive from statsmodels, scikit-learn or R."""

from collections.abc import Sequence
from typing import Any

from leastwise.errors import LeastwiseError, Option, Problem

_INSTEAD = {
    "summary summary2": "print(fit), or fit.table() for a frame",
    "params coef coefs coef_ intercept_": "fit.coefficients, a dict by term",
    "pvalues pvalue": "fit.p_values",
    "bse std_errors": "fit.standard_errors",
    "tvalues tstat": 'fit.table()["t"]',
    "conf_int confint tidy": "fit.table(level=0.95), which has lower and upper",
    "cov_params vcov": "fit.covariance",
    "resid residuals fittedvalues fitted get_influence": (
        "lw.residuals(fit, data), since a fit keeps no rows"
    ),
    "rsquared": "fit.r_squared",
    "rsquared_adj": "fit.adj_r_squared",
    "nobs": "fit.n",
    "df_resid": "fit.df_residual",
    "fvalue": "fit.f_statistic",
    "f_pvalue": "fit.f_p_value",
    "llf": "fit.log_likelihood",
    "ssr": "fit.rss",
    "get_prediction": "fit.predict(data), which has errors and ranges",
    "t_test f_test wald_test": 'lw.test(fit, "a - b = 0")',
    "get_robustcov_results": 'lw.fit(data, formula, se="HC3"), or cluster="firm"',
    "fit": "the fit as it is: lw.fit has already fitted it",
}

_KEYWORDS = {
    "cov_type": Option("se", "HC3"),
    "vcov": Option("se", "HC3"),
    "cov_kwds": Option("cluster"),
    "maxlags": Option("lags"),
    "subset": Option("where"),
    "sample_weight": Option("weights"),
    "fit_intercept": Option("intercept"),
}

NAMES_LOST = Problem(
    "names_lost",
    "fit_arrays calls the columns x0, x1 and so on. To keep a frame's names, use "
    'lw.fit(frame, target="y").',
)


def no_such_attribute(fit: object, name: str) -> AttributeError:
    advice = next((f" Use {use}." for names, use in _INSTEAD.items() if name in names.split()), "")
    message = f"A fit has no attribute {name!r}.{advice}"
    # With a name, Python adds a guess of its own.
    return AttributeError(message, name=None if advice else name, obj=fit)


def data_and_formula(given: Sequence[Any], options: dict[str, Any]) -> tuple[Any, Any]:
    """Takes them out of `options` if they were given by keyword, and refuses others' keywords."""
    named = ("data", "formula")
    if len(given) > 2 or {*named[: len(given)]} & {*options} or not (given or "data" in options):
        raise LeastwiseError('Give the data first and the formula second: lw.fit(data, "y ~ x").')
    for name in _KEYWORDS.keys() & options.keys():
        raise LeastwiseError(f"There is no option called {name}. Use ", _KEYWORDS[name], ".")
    if isinstance(word := options.get("missing"), str) and word in ("mean", "drop", "raise"):
        raise LeastwiseError(
            f'missing= lists the text that stands for a blank, as missing=["{word}"] would. Rows '
            "with blanks are left out, with a note; to fill them instead, use ",
            Option("impute", "mean"),
            ".",
        )
    data, formula = [*given, *(options.pop(name, None) for name in named[len(given) :])]
    return data, formula


def is_pandas(data: object) -> bool:
    first = data[0] if isinstance(data, list) and data else data
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(first).__mro__)


def frame(rows: Sequence[Sequence[Any]], schema: dict[str, type], pandas: bool) -> Any:
    """A table of results: pandas if pandas came in, and otherwise Polars."""
    if pandas:
        import pandas as pd

        return pd.DataFrame(list(rows), columns=list(schema)).astype(schema)
    import polars as pl

    return pl.DataFrame(rows, schema, orient="row")
