"""Held-out errors as a table."""

from dataclasses import replace

from leastwise.analysis.validation import HeldOutError
from leastwise.model.result import Result
from leastwise.views.display import Displayed, Section
from leastwise.views.summary import share
from leastwise.wording import counted, figure


class ShownHeldOutError(Displayed, HeldOutError):
    def sections(self) -> list[Section]:
        return [error_table([self])]


def error_table(errors: list[HeldOutError]) -> Section:
    cells = [["Rows", "Count", "RMSE", "MAE", "R²"]] + [
        [e.method, f"{e.n:,}", figure(e.rmse), figure(e.mae), share(e.r_squared)] for e in errors
    ]
    remarks = [
        f"{error.method} leaves out {counted(error.left_out, 'row')} that the other rows cannot "
        "predict, such as the only one of a level."
        for error in errors
        if error.left_out
    ]
    remarks += [
        f"{error.method} learns from other rows of the same {error.splits}, so it does not tell "
        "how a new one would fare."
        for error in errors
        if error.splits
    ]
    return Section("Error on rows that the model has not seen", cells=cells, remarks=remarks)


def beside_fitted(fit: Result, mae: float, errors: list[HeldOutError]) -> Section:
    section = error_table(errors)
    seen = ["Fitted rows, to compare", f"{fit.n:,}", figure(fit.rmse), figure(mae)]
    return replace(section, cells=[*section.cells, [*seen, share(fit.r_squared)]])
