"""Commands that put one question to a file."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import leastwise as lw
from leastwise.cli import console
from leastwise.cli.cases import one_case
from leastwise.cli.options import (
    AsJson,
    AsMarkdown,
    Cases,
    Files,
    Level,
    Model,
    Reading,
    Reveal,
    opened,
)
from leastwise.cli.parser import Argument, option
from leastwise.errors import LeastwiseError
from leastwise.output import refuse_to_overwrite

if TYPE_CHECKING:
    from leastwise.api.fit import Fit
    from leastwise.engines.dataset import Dataset

_KINDS = (
    "data, fit, plane, effects, coefficients, diagnostics, path, quantiles, learning, descent or "
    "compare."
)


def _show(result: Any, as_json: bool, markdown: bool) -> None:
    if as_json:
        console.show_json(result.to_dict())
    else:
        console.show(result.sections(), markdown)


def _fitted(dataset: "Dataset", model: Model) -> "Fit":
    from leastwise.model.fitting import run

    return lw.Fit(run(dataset, model.spec()))


def preview(
    files: Files,
    *,
    rows: Annotated[int, option(value="N", within=(0, 1000), help="Rows to show.")] = 5,
    markdown: AsMarkdown = False,
    output: Annotated[
        str | None, option("--output", "-o", value="FIGURE", help="Draw it as PNG, SVG or PDF.")
    ] = None,
    reading: Reading,
) -> None:
    """Show a table as it will be read.

    \b
    Examples:
      leastwise preview pay.xlsx
      leastwise preview pay.csv --rows 10 -o table.png
    """
    from leastwise.tables import ReadOptions, open_table

    table = open_table(files, ReadOptions(**reading.given))
    sections = lw.preview(table, rows).sections(narrow=not markdown and output is None)
    if output is None:
        return console.show(sections, markdown)
    from leastwise.views.figures import save_tables

    save_tables(sections, output, table.inputs)
    return console.say(f"Wrote {output}.")


def plot(
    kind: Annotated[str, Argument(value="KIND", help=_KINDS)],
    files: Files,
    output: Annotated[
        str, option("--output", "-o", value="FIGURE", help="PNG, SVG or PDF; GIF for descent.")
    ],
    model: Model,
    *,
    predict: Cases = None,
    level: Level = 0.95,
    reveal: Reveal = False,
    reading: Reading,
) -> None:
    """Draw the data, the fit or its checks.

    \b
    Examples:
      leastwise plot fit salaries.csv --predict Years=12 -o fit.png
      leastwise plot descent salaries.csv --learning-rate 0.01 -o descent.gif
    """
    from leastwise.analysis.disclosure import Disclosure
    from leastwise.api.fit import result_of
    from leastwise.model.fitting import run
    from leastwise.views.figures import OF_DESCENT

    with opened(files, reading, model.scheduler) as dataset:
        refuse_to_overwrite(output, dataset.table.inputs)
        # A run that diverges gives no fit, but can be drawn beside the exact one.
        spec = model.spec()
        solver = spec.descent if kind in OF_DESCENT else None
        fitted = lw.Fit(run(dataset, spec if solver is None else replace(spec, solver="exact")))
        case = one_case(predict, result_of(fitted).design.predictors)
        lw.plot(
            fitted,
            dataset,
            kind,
            predict=case,
            level=level,
            path=output,
            reveal=reveal,
            solver=solver,
        )
    console.say(f"Wrote {output}. {Disclosure(result_of(fitted), reveal).notice}".rstrip())


def compare(
    files: Files,
    model: Model,
    *,
    predict: Cases = None,
    as_json: AsJson = False,
    markdown: AsMarkdown = False,
    reading: Reading,
) -> None:
    """Set the exact solver, descent and scikit-learn side by side.

    \b
    Example:
      leastwise compare salaries.csv --learning-rate 0.001 --iterations 20000 --predict Years=12
    """
    from leastwise.analysis.compare import compare as compared
    from leastwise.model.fitting import plan
    from leastwise.views.comparison import ShownComparison

    with opened(files, reading, model.scheduler) as dataset:
        case = one_case(predict, plan(dataset, model.spec()).encoder.design.predictors)
        comparison = ShownComparison.showing(compared(dataset, model.spec(), case))
    _show(comparison, as_json, markdown)


def unusual(
    files: Files,
    model: Model,
    *,
    level: Annotated[
        float, option(value="SHARE", help="The chance of listing no row if all are ordinary.")
    ] = 0.95,
    as_json: AsJson = False,
    markdown: AsMarkdown = False,
    reading: Reading,
) -> None:
    """List the rows that are far from expectation.

    \b
    Example:
      leastwise unusual pay.xlsx -f "log(Salary) ~ Years + Department" --id "Employee ID"
    """
    with opened(files, reading, model.scheduler) as dataset:
        found = lw.unusual(_fitted(dataset, model), dataset, level=level)
    _show(found, as_json, markdown)


def gap(
    files: Files,
    of: Annotated[str, option(value="COLUMN", help="The groups to compare.")],
    model: Model,
    *,
    against: Annotated[
        str | None,
        option(value="GROUP", help="The group to compare with; default men, or the largest."),
    ] = None,
    level: Level = 0.95,
    reveal: Reveal = False,
    as_json: AsJson = False,
    markdown: AsMarkdown = False,
    reading: Reading,
) -> None:
    """Measure a difference between groups, raw and then like for like.

    \b
    Example:
      leastwise gap pay.xlsx -f "log(Salary) ~ Years + Department + C(Level)" --of Gender
    """
    with opened(files, reading, model.scheduler) as dataset:
        try:
            fitted = _fitted(dataset, model)
        except LeastwiseError as error:
            if error.problem.code != "no_predictors":
                raise
            # With nothing fair to hold equal, there is still a raw gap.
            fitted = _fitted(dataset, Model(model.given | {"features": [of]}))
        measured = lw.gap(fitted, dataset, of, against=against, level=level, reveal=reveal)
    _show(measured, as_json, markdown)
