"""`leastwise fit`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from leastwise.cli import console
from leastwise.cli.cases import one_case, typed_cases
from leastwise.cli.options import (
    AsJson,
    Cases,
    Files,
    Level,
    Model,
    Reading,
    Reveal,
    Save,
    opened,
    option,
)
from leastwise.errors import LeastwiseError
from leastwise.output import refuse_to_overwrite
from leastwise.wording import listing

if TYPE_CHECKING:
    from leastwise.engines.dataset import Dataset
    from leastwise.model.display import Section
    from leastwise.model.fit import Fit

# Up to this many rows times terms, the checks' pass is too quick to notice.
_CHECKED_CELLS = 1_000_000


@dataclass
class Extras:
    """Further questions about the fit."""

    check: Annotated[
        bool | None, option("--check/--no-check", help="Check the fit; default on for small data.")
    ] = None
    validate: Annotated[
        bool, option("--validate", help="MAE, and the leave-one-out and k-fold errors.")
    ] = False
    folds: Annotated[int | None, option(value="K", help="Folds for --validate; default 10.")] = None
    anova: Annotated[bool, option("--anova", help="An F test for each term (type II).")] = False
    vif: Annotated[bool, option("--vif", help="Each term's variance inflation.")] = False
    against: Annotated[
        str | None, option(value="FORMULA", help="An F test against a nested model.")
    ] = None


@dataclass
class Outputs:
    save: Save = None
    report: Annotated[str | None, option(value="HTML", help="Write a report to share.")] = None
    reveal: Reveal = False
    residuals: Annotated[
        str | None, option(value="FILE", help="Write each row with its residual and leverage.")
    ] = None

    def refuse_clashes(self, inputs: tuple[Path, ...]) -> None:
        """Before the work, not after it."""
        paths = [path for path in (self.save, self.report, self.residuals) if path is not None]
        for path in paths:
            refuse_to_overwrite(path, inputs)
        if len({Path(path).resolve() for path in paths}) < len(paths):
            raise LeastwiseError("Two outputs have the same name. Give each its own.")


def fit(
    files: Files,
    model: Model,
    *,
    predict: Cases = None,
    level: Level = 0.95,
    by: Annotated[str | None, option(value="COLUMN", help="One fit for each group.")] = None,
    outputs: Outputs,
    as_json: AsJson = False,
    extras: Extras,
    reading: Reading,
) -> None:
    """Fit a model, and estimate from it.

    \b
    Examples:
      leastwise fit salaries.csv --predict Years=12
      leastwise fit pay.xlsx -y Salary -x Years -x Department --save pay.json
      leastwise fit pay.xlsx -f "log(Salary) ~ Years + C(Level)" --se HC3 --report pay.html
      leastwise fit scores.csv --solver gd --learning-rate 0.0001 --iterations 100000
    """
    from leastwise.analysis.typed import estimate_typed
    from leastwise.model.fitting import plan
    from leastwise.model.settings import checked_level
    from leastwise.views import terminal

    checked_level(level)
    if by is not None:
        return _fit_groups(files, model, reading, by, predict, level, outputs, extras, as_json)
    with opened(files, reading, model.scheduler) as dataset:
        outputs.refuse_clashes(dataset.table.paths)
        planned = plan(dataset, **model.keywords())
        predictors = planned.encoder.design.predictors
        typed = typed_cases(predict, predictors)
        reported = None if outputs.report is None else one_case(predict, predictors)
        fitted = planned.run()
        cases = [estimate_typed(fitted, values, level) for values in typed]
        more, sections = _answer_extras(fitted, dataset, model, extras, level)
        written = _write(fitted, dataset, outputs, reported, level)
    if as_json:
        predictions = {"predictions": [case.to_dict() for case in cases]} if cases else {}
        console.show_json(fitted.to_dict(level) | predictions | more)
    else:
        console.show([*terminal.fit_sections(fitted, cases, level), *sections])
    if written:
        console.say(f"Wrote {listing(written)}.")
    return None


def _answer_extras(
    fitted: "Fit", dataset: "Dataset", model: Model, extras: Extras, level: float
) -> tuple[dict[str, Any], list["Section"]]:
    """Their JSON, and their text."""
    import leastwise as lw
    from leastwise.model.display import Section
    from leastwise.views import terminal

    results: dict[str, Any] = {}
    if extras.anova:
        results["anova"] = lw.anova(fitted)
    if extras.against is not None:
        other = replace(model, formula=extras.against, target=None, features=None).keywords()
        results["nested_test"] = lw.f_test(fitted, lw.fit(dataset, **other))
    is_small = fitted.n * len(fitted.coding.columns) <= _CHECKED_CELLS
    if is_small if extras.check is None else extras.check:
        results["checks"] = lw.check(fitted, dataset, level)
    document = {name: result.to_dict() for name, result in results.items()}
    sections = [section for result in results.values() for section in result.sections()]
    if extras.check is None and not is_small:
        sections.append(Section(remarks=["The checks cost another pass here: add --check."]))
    if extras.vif:
        document["vif"] = lw.vif(fitted)
        sections.append(terminal.vif_section(document["vif"]))
    if extras.validate or extras.folds is not None:
        folds = 10 if extras.folds is None else extras.folds
        errors = [lw.leave_one_out(fitted, dataset), lw.cross_validate(fitted, dataset, folds)]
        document["mae"] = lw.mae(fitted, dataset)
        document["leave_one_out"], document["k_fold"] = (error.to_dict() for error in errors)
        sections.append(terminal.validation_section(fitted, document["mae"], errors))
    return document, sections


def _write(
    fitted: "Fit", dataset: "Dataset", outputs: Outputs, case: dict[str, str] | None, level: float
) -> list[str]:
    inputs = dataset.table.paths
    if outputs.save is not None:
        from leastwise.model.model_file import save

        save(fitted, outputs.save, inputs)
    if outputs.residuals is not None:
        from leastwise.analysis.residuals import with_residuals
        from leastwise.tables import write_table

        write_table(with_residuals(fitted, dataset), outputs.residuals, inputs)
    if outputs.report is not None:
        from leastwise.views.report import report

        report(fitted, dataset, outputs.report, predict=case, level=level, reveal=outputs.reveal)
    return [path for path in (outputs.save, outputs.residuals, outputs.report) if path is not None]


def _fit_groups(
    files: list[str],
    model: Model,
    reading: Reading,
    by: str,
    predict: list[str] | None,
    level: float,
    outputs: Outputs,
    extras: Extras,
    as_json: bool,
) -> None:
    from leastwise.cli.models import show_groups
    from leastwise.model.groups import fit_by
    from leastwise.model.model_file import save

    asked = vars(extras) | {"report": outputs.report, "residuals": outputs.residuals}
    if unfit := [f"--{name}" for name, value in asked.items() if value]:
        raise LeastwiseError(
            f"{listing(unfit)} cannot be used with --by. For one model with a line for each "
            f'group, use an interaction, as in "y ~ x * {by}".'
        )
    with opened(files, reading, model.scheduler) as dataset:
        outputs.refuse_clashes(dataset.table.paths)
        fits = fit_by(dataset, by=by, **model.keywords())
    show_groups(fits, predict, level, as_json)
    if outputs.save is not None:
        save(fits, outputs.save, dataset.table.paths)
        console.say(f"Wrote {outputs.save}.")
