"""The solvers side by side, as a table."""

from leastwise.analysis.compare import Comparison, Entry
from leastwise.views.display import Displayed, Section
from leastwise.views.summary import share
from leastwise.wording import figure


class ShownComparison(Displayed, Comparison):
    def sections(self) -> list[Section]:
        exact = self.solvers[0]
        labels = ["", *exact.coefficients, "RMSE", "R²", "Estimate", "Time (ms)"]
        columns = map(_column, self.solvers)
        cells = [row for row in zip(labels, *columns, strict=True) if row[1]]
        return [Section(exact.line.formula, cells=cells, remarks=[n.message for n in self.notes])]


def _column(entry: Entry) -> list[str]:
    show = entry.line.design.response.show
    return [
        entry.name,
        *map(figure, entry.coefficients.values()),
        figure(entry.rmse),
        share(entry.r_squared),
        "" if entry.estimate is None else show(entry.estimate),
        f"{1000 * entry.seconds:,.1f}",
    ]
