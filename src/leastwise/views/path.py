"""A lasso's path as a table: a row wherever the terms that it keeps change."""

import numpy as np

from leastwise.estimators.lasso import Path
from leastwise.views.display import Section
from leastwise.wording import figure, listing


def path_section(path: Path, used: float, intercept: bool) -> Section:
    kept = path.coefficients[:, intercept:] != 0
    before, names = (
        np.vstack([np.zeros_like(kept[:1]), kept[:-1]]),
        np.array(path.terms[intercept:]),
    )
    errors = {"RMSE": path.mse, "Held-out RMSE": path.held_out_mse}
    columns = {head: np.sqrt(mse) for head, mse in errors.items() if mse is not None}
    cells = [["Penalty", "Terms", *columns, ""]]
    for at, penalty in enumerate(path.penalties.tolist()):
        moves = {"adds": kept[at] & ~before[at], "drops": before[at] & ~kept[at]}
        remarks = [
            f"{verb} {listing(names[m].tolist(), 3)}" for verb, m in moves.items() if m.any()
        ]
        remarks += ["the penalty used"] * (penalty == used)
        if remarks or not at:
            shown = (figure(float(values[at]), 4) for values in columns.values())
            cells.append([figure(penalty, 4), f"{path.kept[at]:,}", *shown, "; ".join(remarks)])
    return Section("As the penalty falls", cells=cells, text_columns=(len(cells[0]) - 1,))
