"""F tests as tables."""

from collections.abc import Sequence
from dataclasses import replace

from leastwise.analysis.hypotheses import Hypothesis
from leastwise.analysis.terms import Anova, FTest
from leastwise.views.display import Displayed, Section
from leastwise.views.summary import p_value
from leastwise.wording import degrees, figure, listing


class ShownFTest(Displayed, FTest):
    def sections(self) -> list[Section]:
        cells = [row[1:] for row in _cells([self], with_denominator=True)]
        return [Section("F test between nested models", [self.name], cells, text_columns=())]


class ShownAnova(Displayed, Anova):
    def __getitem__(self, term: str) -> ShownFTest:
        return ShownFTest.showing(super().__getitem__(term))

    def sections(self) -> list[Section]:
        tests, is_robust = [*self.tests.values()], self.se != "classical"
        residuals = replace(self.residuals, sum_of_squares=None) if is_robust else self.residuals
        cells = _cells([*tests, residuals], with_denominator=is_robust)
        cells[-1] = ["" if cell == "–" else cell for cell in cells[-1]]
        remarks = [f"These are Wald tests, with {self.se} errors."] * is_robust
        if self.type == 3 and any(":" in name for name in self.tests):
            remarks.append(
                "A term in an interaction is averaged equally over the other categories in it, "
                "and taken where the other numbers in it are zero."
            )
        if lost := [test.name for test in tests if test.f_statistic is None]:
            remarks.append(
                f"The data cannot test {listing(lost)}: terms repeat each other, a combination of "
                "levels has no rows, or the residuals or clusters leave too little to judge by."
            )
        title = f"F test of each term (type {'I' * self.type})"
        return [Section(title, cells=cells, remarks=remarks)]


class ShownHypothesis(Displayed, Hypothesis):
    def sections(self) -> list[Section]:
        columns = {
            "F": figure(self.statistic, 4),
            "df": str(self.df),
            "Denominator df": degrees(self.df_residual),
            "p": p_value(self.p_value),
        }
        if self.estimate is not None:
            columns = {
                "Estimate": figure(self.estimate),
                "Std. error": figure(self.std_error, 4),
                f"{100 * self.level:g}% from": figure(self.lower, 4),
                "to": figure(self.upper, 4),
                "Tested against": figure(self.value),
            } | columns
        cells, title = [[*columns], [*columns.values()]], f"Test of {'; '.join(self.hypotheses)}"
        remarks = [f"The test uses {self.se} errors."] * (self.se != "classical")
        return [Section(title, cells=cells, remarks=remarks, text_columns=())]


def _cells(tests: Sequence[FTest], with_denominator: bool) -> list[list[str]]:
    columns = {
        "Term": [test.name for test in tests],
        "df": [degrees(test.df) for test in tests],
        "Denominator df": [degrees(test.df_residual) for test in tests] * with_denominator,
        "Sum of squares": [figure(test.sum_of_squares) for test in tests],
        "F": [figure(test.f_statistic, 4) for test in tests],
        "p": [p_value(test.p_value) for test in tests],
    }
    filled = ([head, *cells] for head, cells in columns.items() if {*cells} - {"–"})
    return [[*row] for row in zip(*filled, strict=True)]
