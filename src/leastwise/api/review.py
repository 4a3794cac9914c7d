"""The pay review."""

from collections.abc import Sequence
from typing import Any

from leastwise.analysis.pay import review as analysis
from leastwise.output import StrPath
from leastwise.spec.review import ReviewSpec
from leastwise.views.display import Displayed, Section
from leastwise.views.pay import text


class PayReview(Displayed, analysis.Review):
    """A review's figures. Printed, it names people; `report` does not."""

    def sections(self) -> list[Section]:
        return text.sections(self)

    def workbook(self, path: StrPath) -> None:
        """Write the confidential workbook, as .xlsx."""
        from leastwise.views.pay.workbook import write_workbook

        write_workbook(self, path)

    def report(self, path: StrPath) -> None:
        """Write the director's report, as one .html file that names nobody."""
        from leastwise.views.pay.report import write_report

        write_report(self, path)


def review(
    data: Any,
    *,
    pay: str | None = None,
    gender: str | None = None,
    grade: str | None = None,
    fte: str | None = None,
    bonus: str | None = None,
    features: Sequence[str] | None = None,
    where: str | None = None,
    **options: Any,
) -> PayReview:
    """The gender pay gap, pay bands, and who is paid well below others like them, with the cost.

    Each column is found by its name unless it is given; "none" says that there is no such column.
    Where it is unsure it raises an error that names the options. `features` are the fair reasons
    for pay to differ, besides the grade.

    Other options: `below` (percent under expected pay; 10), `pay_basis` ("actual" or "full-time"),
    `full_time` (a full-timer's hours), `women` and `men` (codes in the gender column), `id`,
    `exclude`, and those for reading a file, as in `fit`.
    """
    named = {"pay": pay, "gender": gender, "grade": grade, "fte": fte, "bonus": bonus}
    spec = ReviewSpec.given(**named, features=features, where=where, **options)
    return PayReview.showing(analysis.review(data, spec))
