"""A fit's error and coverage on given rows, in words."""

from leastwise.analysis.score import Score
from leastwise.views.display import Displayed, Section
from leastwise.views.summary import share
from leastwise.wording import counted, figure


class ShownScore(Displayed, Score):
    def sections(self) -> list[Section]:
        held = "–" if self.coverage is None else f"{self.coverage:.1%}"
        cells = [
            ["Rows", "RMSE", "MAE", "R²", f"In the {100 * self.level:g}% range"],
            [f"{self.n:,}", figure(self.rmse), figure(self.mae), share(self.r_squared), held],
        ]
        if self.at_or_below is not None:
            cells = [
                ["Rows", "Quantile loss", "At or below their estimate"],
                [f"{self.n:,}", figure(self.quantile_loss), f"{self.at_or_below:.1%}"],
            ]
        skipped = f"Not scored: {counted(self.left_out, 'row')} with no estimate or no target."
        return [Section(cells=cells, remarks=[skipped] * bool(self.left_out), text_columns=())]
