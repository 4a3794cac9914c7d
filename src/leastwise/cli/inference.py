"""Commands for tests of hypotheses, adjusted means, average effects and tables of models."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import leastwise as lw
from leastwise.cli import console
from leastwise.cli.options import (
    AsJson,
    AsMarkdown,
    Files,
    Level,
    Model,
    Reading,
    Reveal,
    opened,
)
from leastwise.cli.parser import Argument, option
from leastwise.errors import LeastwiseError
from leastwise.output import atomic

if TYPE_CHECKING:
    from leastwise.api.fit import Fit
    from leastwise.engines.dataset import Dataset

By = Annotated[str | None, option(value="COLUMN", help="Within each level of this category.")]

_FORMATS = {".tex": "latex", ".md": "markdown", ".html": "html", ".txt": "text"}


def _answer(
    ask: Callable[["Fit", "Dataset"], Any],
    files: list[str],
    model: Model,
    reading: Reading,
    as_json: bool,
    markdown: bool,
) -> None:
    """The answer, and under it the fit's notes, since the fit itself is not shown."""
    from leastwise.model.fitting import run
    from leastwise.views.display import Section

    with opened(files, reading, model.scheduler) as dataset:
        fitted = lw.Fit(run(dataset, model.spec()))
        answer = ask(fitted, dataset)
    if as_json:
        console.show_json(answer.to_dict() | {"notes": [note.to_dict() for note in fitted.notes]})
    else:
        about = f"From {fitted.formula}, on {fitted.n:,} rows"
        notes = Section(about, remarks=[note.message for note in fitted.notes])
        console.show([*answer.sections(), notes], markdown)


def test(
    files: Files,
    hypothesis: Annotated[
        list[str], option(value="EQUATION", help='As in "a - b = 0". Several are tested together.')
    ],
    model: Model,
    *,
    level: Level = 0.95,
    as_json: AsJson = False,
    markdown: AsMarkdown = False,
    reading: Reading,
) -> None:
    """Test linear hypotheses about the terms.

    \b
    Example:
      leastwise test scores.csv -y Writing --hypothesis "Maths = Reading" --se HC3
    """
    _answer(
        lambda fit, _: lw.test(fit, *hypothesis, level=level),
        files, model, reading, as_json, markdown,
    )  # fmt: skip


def means(
    files: Files,
    of: Annotated[list[str], option(value="COLUMN", help="The category; several give cells.")],
    model: Model,
    *,
    by: By = None,
    pairwise: Annotated[
        bool, option("--pairwise", help="Add the differences, with Tukey's correction.")
    ] = False,
    level: Level = 0.95,
    as_json: AsJson = False,
    markdown: AsMarkdown = False,
    reading: Reading,
) -> None:
    """Estimate each level's mean, with the other predictors held equal.

    \b
    Example:
      leastwise means trial.csv -f "Yield ~ Feed * Soil + Rain" --of Feed --pairwise
    """
    _answer(
        lambda fit, data: lw.means(fit, data, of, by=by, pairwise=pairwise, level=level),
        files, model, reading, as_json, markdown,
    )  # fmt: skip


def slopes(
    files: Files,
    model: Model,
    *,
    of: Annotated[
        list[str] | None, option(value="COLUMN", help="A predictor; default all.")
    ] = None,
    by: By = None,
    level: Level = 0.95,
    as_json: AsJson = False,
    markdown: AsMarkdown = False,
    reading: Reading,
) -> None:
    """Average a predictor's effect over the rows.

    It follows the predictor through its curves and interactions.

    \b
    Example:
      leastwise slopes wages.csv -f "log(Wage) ~ Education + poly(Experience, 2)" --of Experience
    """
    _answer(
        lambda fit, data: lw.slopes(fit, data, of or None, by=by, level=level),
        files, model, reading, as_json, markdown,
    )  # fmt: skip


def table(
    models: Annotated[list[str], Argument(value="MODEL", help="Files written by fit --save.")],
    *,
    terms: Annotated[
        list[str] | None, option(value="TERM", help="A row to show; default all.")
    ] = None,
    stars: Annotated[bool, option("--stars/--no-stars", help="Mark small p; default on.")] = True,
    digits: Annotated[int, option(value="N", help="Significant digits; default 4.")] = 4,
    reveal: Reveal = False,
    as_json: AsJson = False,
    markdown: AsMarkdown = False,
    latex: Annotated[bool, option("--latex", help="Print LaTeX.")] = False,
    html: Annotated[bool, option("--html", help="Print HTML.")] = False,
    output: Annotated[
        str | None, option("--output", "-o", value="FILE", help="Write .tex, .md, .html or .txt.")
    ] = None,
) -> None:
    """Set saved models side by side.

    \b
    Example:
      leastwise table short.json long.json -o table.tex
    """
    headings = [Path(path).stem for path in models]
    fits: Any = list(map(lw.load, models))
    fits = dict(zip(headings, fits, strict=True)) if len({*headings}) == len(fits) else fits
    made = lw.table(fits, terms=terms or None, stars=stars, digits=digits, reveal=reveal)
    flags = {"json": as_json, "markdown": markdown, "latex": latex, "html": html}
    form = _form([name for name, given in flags.items() if given], output)
    if form == "json":
        return console.show_json(made.to_dict())
    if output is None and form in ("text", "markdown"):
        return console.show(made.sections(), markdown)
    text = str(made) if form == "text" else getattr(made, f"to_{form}")()
    if output is None:
        return print(text)
    with atomic(output, models) as scratch:
        scratch.write_text('<meta charset="utf-8">' * (form == "html") + text + "\n", "utf-8")
    return console.say(f"Wrote {output}.")


def _form(asked: list[str], output: str | None) -> str:
    if output is not None:
        if (suffix := Path(output).suffix.lower()) not in _FORMATS:
            raise LeastwiseError(f"A table is written as .tex, .md, .html or .txt, not {output}.")
        asked = [*asked, _FORMATS[suffix]]
    if len({*asked}) > 1:
        raise LeastwiseError(f"A table has one form, not both {asked[0]} and {asked[-1]}.")
    return next(iter(asked), "text")
