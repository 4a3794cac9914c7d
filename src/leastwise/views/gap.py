"""A gap between groups as tables."""

from leastwise.analysis.gap import Gap
from leastwise.tables import Column
from leastwise.views.display import Displayed, Section
from leastwise.views.summary import percent


class ShownGap(Displayed, Gap):
    def _show(self, value: float | None) -> str:
        if value is None or self.in_percent:
            return percent(value) or "–"
        unit = Column("") if self.target.kind == "date" else self.target
        # Rounding $569.13 to four digits would show cents that are not there.
        is_large = abs(value) >= 100 and unit.unit != "%"
        return "+" * (value > 0) + unit.show(round(value) if is_large else float(f"{value:.4g}"))

    def _section(self, group: str) -> Section:
        header = ["Holding equal", "Difference", f"{100 * self.level:g}% from", "to"]
        steps = [step for step in self.differences if step.group == group]
        cells = [header + ["Without one row"] * any(s.without_row is not None for s in steps)]
        for step in steps:
            figures = [step.estimate, step.lower, step.upper, step.without_row][: len(cells[0]) - 1]
            label = "nothing (raw)" if step.added is None else f"+ {step.added}"
            cells.append([label, *map(self._show, figures)])
        title = (
            f"{self.target.name} by {self.of}: {group} (n = {self.sizes[group]:,}) against "
            f"{self.against} (n = {self.sizes[self.against]:,})"
        )
        return Section(title, cells=cells)

    def sections(self) -> list[Section]:
        tables = map(self._section, dict.fromkeys(step.group for step in self.differences))
        return [*tables, Section(remarks=[note.message for note in self.notes])]
