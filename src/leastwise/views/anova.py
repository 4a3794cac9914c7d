"""F tests as tables."""

from collections.abc import Sequence

from leastwise.analysis.terms import Anova, FTest
from leastwise.views.display import Displayed, Section
from leastwise.views.summary import p_value
from leastwise.wording import figure


class ShownFTest(Displayed, FTest):
    def sections(self) -> list[Section]:
        cells = [row[1:] for row in _cells([self])]
        return [Section("F test between nested models", [self.name], cells, text_columns=())]


class ShownAnova(Displayed, Anova):
    def __getitem__(self, term: str) -> ShownFTest:
        return ShownFTest.showing(self.tests[term])

    def sections(self) -> list[Section]:
        return [Section("F test of each term (type II)", cells=_cells([*self.tests.values()]))]


def _cells(tests: Sequence[FTest]) -> list[list[str]]:
    return [["Term", "df", "Sum of squares", "F", "p"]] + [
        [t.name, str(t.df), figure(t.sum_of_squares), figure(t.f_statistic, 4), p_value(t.p_value)]
        for t in tests
    ]
