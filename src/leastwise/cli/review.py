"""The pay review's command."""

from typing import Annotated

import leastwise as lw
from leastwise.cli import console
from leastwise.cli.options import AsJson, AsMarkdown, Declared, Files, Reading, opened
from leastwise.cli.parser import option
from leastwise.output import refuse_to_overwrite
from leastwise.spec.declaring import declarations
from leastwise.spec.review import ReviewOptions


class Reviewing(Declared):
    declared = declarations(ReviewOptions)


def review(
    files: Files,
    options: Reviewing,
    *,
    output: Annotated[
        str | None, option("--output", "-o", value="FILE", help="The confidential workbook, .xlsx.")
    ] = None,
    report: Annotated[
        str | None, option("--report", value="FILE", help="A report that names nobody, .html.")
    ] = None,
    as_json: AsJson = False,
    markdown: AsMarkdown = False,
    reading: Reading,
) -> None:
    """Review pay: the gender gap, bands, who is underpaid and the cost.

    \b
    Examples:
      leastwise review pay.xlsx
      leastwise review pay.xlsx -o review.xlsx --report review.html
      leastwise review pay.xlsx --pay "Base salary" --where "Status == 'Active'" --below 5
    """
    _need_names(output, report)
    with opened(files, reading, None) as dataset:
        for path in filter(None, [output, report]):
            refuse_to_overwrite(path, dataset.table.inputs)
        found = lw.review(dataset, **options.given)
    # Files come first, so that a reader of the output who stops early does not stop them.
    if output is not None:
        found.workbook(output)
    if report is not None:
        found.report(report)
    if as_json:
        console.show_json(found.to_dict())
    else:
        console.show(found.sections(), markdown)
    if output is not None:
        console.say(f"Wrote {output}, which names people and is confidential.")
    if report is not None:
        console.say(f"Wrote {report}, which names nobody.")


def _need_names(output: str | None, report: str | None) -> None:
    if output is not None:
        from leastwise.views.pay.workbook import need_workbook_name

        need_workbook_name(output)
    if report is not None:
        from leastwise.output import need_report_name

        need_report_name(report)
