"""Commands that start from a saved model."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import leastwise as lw
from leastwise import errors
from leastwise.cli import console
from leastwise.cli.cases import typed_cases
from leastwise.cli.options import (
    AsJson,
    Files,
    Level,
    ModelFile,
    Reading,
    Reveal,
    RevealInModel,
    Save,
    Scheduler,
)
from leastwise.cli.parser import Argument, option
from leastwise.errors import LeastwiseError
from leastwise.output import Input
from leastwise.wording import counted, listing

if TYPE_CHECKING:
    import polars as pl

    from leastwise.engines.dataset import Dataset
    from leastwise.inference.prediction import Predicts
    from leastwise.model.groups import Groups
    from leastwise.model.result import Result
    from leastwise.tables import Column


def predict(
    model: ModelFile,
    given: Annotated[
        list[str] | None, Argument(value="FILE | NAME=VALUE", help="What to estimate.")
    ] = None,
    *,
    level: Level = 0.95,
    output: Annotated[
        str | None, option("--output", "-o", value="FILE", help="A .csv, .parquet or .xlsx file.")
    ] = None,
    as_json: AsJson = False,
    weights: Annotated[
        str | None,
        option(value="COLUMN", help="Each row's weight; or a typed case's, as a number."),
    ] = None,
    unseen: Annotated[
        str, option(value="null|error", help="For a row with a level never seen; default null.")
    ] = "null",
    scheduler: Scheduler = None,
    reading: Reading,
) -> None:
    """Estimate a case, or every row of a file, from a saved model.

    With a file and no -o, the rows are printed as CSV. A last column, note, says why a row has no
    estimate.

    \b
    Examples:
      leastwise predict pay.json Years=12 Department=Sales
      leastwise predict pay.json candidates.xlsx -o offers.xlsx
    """
    from leastwise.engines.opening import open_dataset
    from leastwise.inference.entered import case_names, predict_case
    from leastwise.inference.groups import GroupPredictor
    from leastwise.inference.prediction import Predictor
    from leastwise.model.opening import for_new_rows, open_new_rows
    from leastwise.model.result import Result
    from leastwise.store.files import load_either
    from leastwise.views.terminal import case_sections

    fitted, given = load_either(model), given or []
    if given and not any(map(_is_case, given)):
        predictor: Predicts
        with console.quiet_workers(scheduler):
            if isinstance(fitted, Result):
                dataset = open_new_rows(fitted, given, reading.given, scheduler)
                predictor = Predictor(fitted, level, weights, unseen, notes=True)
            else:
                dataset = open_dataset(
                    given, for_new_rows(fitted.options, reading.given), scheduler
                )
                predictor = GroupPredictor(fitted, level, weights, unseen, notes=True)
        return _predict_rows(
            predictor, dataset, Path(model), fitted.design.response, output, as_json
        )
    if files := [name for name in given if os.path.lexists(name)]:
        raise LeastwiseError(
            f"Give {listing(files)} or NAME=VALUE, not both. A file needs every predictor's column."
        )
    if output is not None:
        raise LeastwiseError("-o is for a file of rows. Give one, or leave it out.")
    if weights is not None:
        if fitted.design.weights is None:
            raise LeastwiseError(
                "The model has no weights, so a case has none. Leave out --weights."
            )
        given = [*given, f"{fitted.design.weights}={weights}"]
    if not isinstance(fitted, Result):
        return show_groups(fitted, given, level, as_json, coefficients=False)
    typed = typed_cases(given, case_names(fitted.design)) or [{}]
    cases = [predict_case(fitted, values, level) for values in typed]
    if as_json:
        return console.show_json({"predictions": [case.to_dict() for case in cases]})
    return console.show(case_sections(fitted, cases))


def _is_case(argument: str) -> bool:
    """A folder may be called year=2024."""
    return "=" in argument and not (os.path.lexists(argument) or glob(argument))  # noqa: PTH207


def _predict_rows(
    predictor: "Predicts",
    dataset: "Dataset",
    model: Path,
    response: "Column",
    output: str | None,
    as_json: bool,
) -> None:
    from leastwise.engines.dataset import Request
    from leastwise.inference.prediction import RANGES, with_predictions
    from leastwise.tables.writing import copied_columns, write_csv, write_table

    missed: list[int] = []

    def counting(frames: Iterator["pl.DataFrame"], estimates: int) -> Iterator["pl.DataFrame"]:
        missed.clear()
        for frame in frames:
            missed.append(frame.to_series(estimates).null_count())
            yield frame

    def beside_the_cells() -> Iterator["pl.DataFrame"]:
        return counting(with_predictions(predictor, dataset), len(dataset.table.names))

    if output is not None:
        with console.progress(dataset):
            frames = beside_the_cells()
            columns = copied_columns(dataset.table, dict.fromkeys(["estimate", *RANGES], response))
            rows = write_table(frames, output, [model, *dataset.table.inputs], columns)
        console.say(f"Wrote {counted(rows, 'row')} to {output}.")
    if as_json:
        _stream_json(counting(dataset.map(Request(predictor.columns), predictor), 0))
    elif output is None:
        with console.polars_output() as stream:
            write_csv(beside_the_cells(), stream)
    if count := sum(missed):
        console.say(f"No estimate for {counted(count, 'row')}: the column note says why.")


def _stream_json(frames: Any) -> None:
    opening = '{"predictions": ['
    for frame in frames:
        sys.stdout.write(opening + frame.write_json()[1:-1])
        opening = ","
    print("]}" if opening == "," else opening + "]}")


def show_groups(
    fits: "Groups",
    pairs: list[str] | None,
    level: float,
    as_json: bool,
    coefficients: bool = True,
) -> None:
    """The groups' fits, and a typed case's estimate in its own group, or else in every group."""
    from leastwise.inference.entered import case_names
    from leastwise.inference.groups import group_cases
    from leastwise.views import groups

    typed = typed_cases(pairs, [*case_names(fits.design), fits.by])
    cases = []
    for values in typed or ([] if coefficients else [{}]):
        cases += group_cases(fits, values, level)
    if as_json:
        predictions = [{"group": label, **case.to_dict()} for label, case in cases]
        document = groups.as_dict(fits, level) if coefficients else {}
        return console.show_json(document | ({"predictions": predictions} if cases else {}))
    estimates = [groups.cases_section(fits, cases)] if cases else []
    return console.show([*estimates, *(groups.sections(fits, most=None) if coefficients else [])])


def serve(
    model: ModelFile,
    port: Annotated[int, option(value="N", within=(0, 65535), help="The port.")] = 8000,
    host: Annotated[str, option(value="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    level: Level = 0.95,
    reveal: Reveal = False,
) -> None:
    """Serve a page that gives estimates as one types.

    \b
    Example:
      leastwise serve pay.json --port 8000
    """
    from leastwise.web import serve as serve_page

    serve_page(lw.load(model), host=host, port=port, level=level, reveal=reveal)


def update(
    model: ModelFile,
    files: Files,
    *,
    save: Save = None,
    reveal_in_model: RevealInModel = False,
    as_json: AsJson = False,
    where: Annotated[
        str | None, option("--where", value="CONDITION", help="Add only the rows that meet it.")
    ] = None,
    scheduler: Scheduler = None,
    reading: Reading,
) -> None:
    """Add rows to a saved model.

    \b
    Example:
      leastwise update january.json february.csv --save both.json
    """
    from leastwise.model import combine
    from leastwise.model.opening import open_new_rows
    from leastwise.store.files import load

    fitted = load(model)
    with console.quiet_workers(scheduler):
        dataset = open_new_rows(fitted, files, reading.given, scheduler)
    with console.progress(dataset):
        fitted = combine.update(fitted, dataset, where)
    _finish(fitted, save, reveal_in_model, [model, *dataset.table.inputs], as_json)


def merge(
    models: Annotated[list[str], Argument(value="MODEL", help="Saved fits of one formula.")],
    save: Save = None,
    reveal_in_model: RevealInModel = False,
    as_json: AsJson = False,
) -> None:
    """Combine models fitted apart into the fit on all their rows.

    \b
    Example:
      leastwise merge north.json south.json --save all.json
    """
    from leastwise.model import combine
    from leastwise.store.files import load

    resolved = [Path(model).resolve() for model in models]
    if twice := [model for at, model in enumerate(models) if resolved[at] in resolved[:at]]:
        raise LeastwiseError(f"{listing(twice)} is given twice, so its rows would count twice.")
    _finish(combine.merge(list(map(load, models))), save, reveal_in_model, models, as_json)


def _finish(
    fitted: "Result", path: str | None, reveal: bool, inputs: Sequence[Input], as_json: bool
) -> None:
    from leastwise.views.summary import as_dict
    from leastwise.views.terminal import fit_sections

    with saving(fitted, path, inputs, reveal):
        if as_json:
            console.show_json(as_dict(fitted))
        else:
            console.show(fit_sections(fitted, [], 0.95))


@contextmanager
def saving(
    fitted: "Result | Groups", path: str | None, inputs: Iterable[Input], reveal: bool
) -> Iterator[None]:
    """Save, and show the fit inside. One that would give away pay is shown, and then refused."""
    if path is None:
        yield
        return
    from leastwise.store.files import save

    try:
        note = save(fitted, path, inputs, errors.Option("reveal_in_model", reveal))
    except LeastwiseError as error:
        if error.problem.code == "reveals_pay":
            yield
        raise
    yield
    console.say(f"Wrote {path}." + ("" if note is None else f" {note.message}"))
