"""Linear regression that keeps its digits, reads your spreadsheet and explains itself.

import leastwise as lw

fit = lw.fit("pay.xlsx", "Salary ~ Years + Department")
fit.predict({"Years": [12], "Department": ["Sales"]})
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from leastwise.analysis.metrics import gradient, loss, mse, r_squared, rmse
    from leastwise.api.comparing import compare
    from leastwise.api.contrasts import means, slopes, test
    from leastwise.api.drawing import plot, report
    from leastwise.api.fit import Fit
    from leastwise.api.fitting import fit, fit_arrays
    from leastwise.api.groups import fit_by
    from leastwise.api.models import table
    from leastwise.api.pay import gap
    from leastwise.api.previewing import preview
    from leastwise.api.review import review
    from leastwise.api.rows import check, residuals, unusual
    from leastwise.api.saved import load, load_groups, merge
    from leastwise.api.terms import anova, f_test, vif
    from leastwise.api.validation import cross_validate, leave_one_out, mae
    from leastwise.errors import LeastwiseError
    from leastwise.spec.descent import GradientDescent
    from leastwise.web import serve as serve

# Not `serve`, so that importing everything does not need the web extra.
__all__ = [
    "Fit", "GradientDescent", "LeastwiseError", "anova", "check", "compare", "cross_validate",
    "f_test", "fit", "fit_arrays", "fit_by", "gap", "gradient", "leave_one_out", "load",
    "load_groups", "loss", "mae", "means", "merge", "mse", "plot", "preview", "r_squared", "report",
    "residuals", "review", "rmse", "slopes", "table", "test", "unusual", "vif",
]  # fmt: skip

# Each name loads only what it needs, when it is first used.
_HOMES = {
    "analysis.metrics": "gradient loss mse r_squared rmse",
    "api.comparing": "compare",
    "api.contrasts": "means slopes test",
    "api.drawing": "plot report",
    "api.fit": "Fit",
    "api.fitting": "fit fit_arrays",
    "api.groups": "fit_by",
    "api.models": "table",
    "api.pay": "gap",
    "api.previewing": "preview",
    "api.review": "review",
    "api.rows": "check residuals unusual",
    "api.saved": "load load_groups merge",
    "api.terms": "anova f_test vif",
    "api.validation": "cross_validate leave_one_out mae",
    "errors": "LeastwiseError",
    "spec.descent": "GradientDescent",
    "web": "serve",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"leastwise.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'leastwise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
