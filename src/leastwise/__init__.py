"""Linear regression that keeps its digits, reads your spreadsheet and explains itself.

import leastwise as lw

fit = lw.fit("pay.xlsx", "Salary ~ Years + Department")
fit.predict({"Years": [12], "Department": ["Sales"]})
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from leastwise.analysis.checks import check
    from leastwise.analysis.compare import compare
    from leastwise.analysis.gap import gap
    from leastwise.analysis.metrics import gradient, loss, mae, mse, r_squared, rmse
    from leastwise.analysis.residuals import residuals
    from leastwise.analysis.terms import anova, f_test, vif
    from leastwise.analysis.unusual import unusual
    from leastwise.analysis.validation import cross_validate, leave_one_out
    from leastwise.errors import LeastwiseError
    from leastwise.model.combine import merge
    from leastwise.model.fit import Fit
    from leastwise.model.fitting import fit, fit_arrays
    from leastwise.model.groups import fit_by
    from leastwise.model.model_file import load, load_groups
    from leastwise.model.settings import GradientDescent
    from leastwise.views.figures import plot
    from leastwise.views.preview import preview
    from leastwise.views.report import report
    from leastwise.web import serve as serve

# Not `serve`, so that importing everything does not need the web extra.
__all__ = [
    "Fit", "GradientDescent", "LeastwiseError", "anova", "check", "compare", "cross_validate",
    "f_test", "fit", "fit_arrays", "fit_by", "gap", "gradient", "leave_one_out", "load",
    "load_groups", "loss", "mae", "merge", "mse", "plot", "preview", "r_squared", "report",
    "residuals", "rmse", "unusual", "vif",
]  # fmt: skip

# Each name loads only what it needs, when it is first used.
_HOMES = {
    "analysis.checks": "check",
    "analysis.compare": "compare",
    "analysis.gap": "gap",
    "analysis.metrics": "gradient loss mae mse r_squared rmse",
    "analysis.residuals": "residuals",
    "analysis.terms": "anova f_test vif",
    "analysis.unusual": "unusual",
    "analysis.validation": "cross_validate leave_one_out",
    "errors": "LeastwiseError",
    "model.combine": "merge",
    "model.fit": "Fit",
    "model.fitting": "fit fit_arrays",
    "model.groups": "fit_by",
    "model.model_file": "load load_groups",
    "model.settings": "GradientDescent",
    "views.figures": "plot",
    "views.preview": "preview",
    "views.report": "report",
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
