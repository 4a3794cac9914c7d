"""`leastwise fit`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from leastwise.cli import console
from leastwise.cli.cases import one_case, typed_cases
from leastwise.cli.models import saving, show_groups
from leastwise.cli.options import (
    AsJson,
    Cases,
    Files,
    Level,
    Model,
    Reading,
    Reveal,
    RevealInModel,
    Save,
    opened,
)
from leastwise.cli.parser import option
from leastwise.errors import LeastwiseError
from leastwise.output import Input, need_report_name, refuse_to_overwrite
from leastwise.wording import listing

if TYPE_CHECKING:
    from leastwise.engines.dataset import Dataset
    from leastwise.model.result import Result
    from leastwise.passes.sample import Sample
    from leastwise.views.display import Section

# Up to this many rows times terms, the checks' pass is too quick to notice. Beyond, they sample.
_CHECKED_CELLS = 1_000_000


@dataclass
class Extras:
    """Further questions about the fit."""

    check: Annotated[
        bool | None, option("--check/--no-check", help="Check every row; large data is sampled.")
    ] = None
    validate: Annotated[
        bool, option("--validate", help="MAE, and the leave-one-out and k-fold errors.")
    ] = False
    folds: Annotated[int | None, option(value="K", help="Folds for --validate; default 10.")] = None
    groups: Annotated[
        str | None, option(value="COLUMN", help="Validate with these held out whole.")
    ] = None
    ordered: Annotated[
        bool, option("--ordered", help="Validate with earlier rows predicting later ones.")
    ] = False
    anova: Annotated[bool, option("--anova", help="An F test for each term.")] = False
    type: Annotated[str | None, option(value="2|3", help="The type of --anova; default 2.")] = None
    vif: Annotated[bool, option("--vif", help="Each term's variance inflation.")] = False
    path: Annotated[bool, option("--path", help="What a lasso keeps at each penalty.")] = False
    against: Annotated[
        str | None, option(value="FORMULA", help="An F test against a nested model.")
    ] = None


@dataclass
class Outputs:
    save: Save = None
    report: Annotated[str | None, option(value="HTML", help="Write a report to share.")] = None
    reveal: Reveal = False
    reveal_in_model: RevealInModel = False
    residuals: Annotated[
        str | None, option(value="FILE", help="Write each row with its residual and leverage.")
    ] = None

    def refuse_clashes(self, inputs: tuple[Input, ...]) -> None:
        """Before the work, not after it."""
        paths = [path for path in (self.save, self.report, self.residuals) if path is not None]
        for path in paths:
            refuse_to_overwrite(path, inputs)
        if self.report is not None:
            need_report_name(self.report)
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
    from leastwise.analysis.points import median_miss
    from leastwise.inference.entered import case_names, predict_case
    from leastwise.model.fitting import plan
    from leastwise.spec.values import checked_level
    from leastwise.views import summary, terminal

    checked_level(level)
    if by is not None:
        return _fit_groups(files, model, reading, by, predict, level, outputs, extras, as_json)
    with opened(files, reading, model.scheduler) as dataset:
        outputs.refuse_clashes(dataset.table.inputs)
        planned = plan(dataset, model.spec())
        predictors = case_names(planned.encoder.design)
        typed = typed_cases(predict, predictors)
        reported = None if outputs.report is None else one_case(predict, predictors)
        may_sample = extras.check is None and outputs.report is None
        fitted, sample = planned.solve_with_sample() if may_sample else (planned.solve(), None)
        for values in typed:  # A mistyped case is refused before anything is written.
            predict_case(fitted, values, level)
        fitted, found = _from_the_rows(fitted, sample, dataset, extras, outputs)
        cases = [predict_case(fitted, values, level) for values in typed]
        more, sections = _answer_extras(fitted, dataset, found, model, extras, level)
        written = _write(fitted, dataset, found, outputs, reported, level)
    with saving(fitted, outputs.save, dataset.table.inputs, outputs.reveal_in_model):
        if as_json:
            predictions = {"predictions": [case.to_dict() for case in cases]} if cases else {}
            console.show_json(summary.as_dict(fitted, level) | predictions | more)
        else:
            seen = found.get("inspection")
            miss = None if seen is None else median_miss(fitted, seen.sample)
            console.show([*terminal.fit_sections(fitted, cases, level, miss), *sections])
        if written:
            console.say(f"Wrote {listing(written)}.")
    return None


def _from_the_rows(
    fitted: "Result", sample: "Sample | None", dataset: "Dataset", extras: Extras, outputs: Outputs
) -> tuple["Result", dict[str, Any]]:
    """The fit with its errors, and by name all else that needs the rows, from shared passes."""
    from leastwise.model.fitting import with_errors
    from leastwise.passes.passes import Passes
    from leastwise.passes.steps import Question, known, together

    asked: dict[str, Question[Any]] = {"fit": with_errors(fitted)}
    if extras.check is not False or outputs.report is not None:
        from leastwise.analysis.inspection import inspection, inspection_of_sample

        if sample is not None and fitted.n * len(fitted.coding.columns) > _CHECKED_CELLS:
            asked["inspection"] = known(inspection_of_sample(fitted, sample))
        else:
            asked["inspection"] = inspection(fitted)
    wants_folds = extras.ordered or (extras.folds, extras.groups) != (None, None)
    if extras.validate or wants_folds:
        from leastwise.analysis import validation

        folds = 10 if extras.folds is None else extras.folds
        asked["mae"] = validation.mean_absolute_error(fitted)
        if fitted.estimator.is_linear:
            asked["leave_one_out"] = validation.leave_one_out(fitted)
        if wants_folds or not fitted.design.absorbed:
            asked["k_fold"] = validation.cross_validate(
                fitted, dataset, folds, groups=extras.groups, ordered=extras.ordered
            )
    if outputs.residuals is not None:
        from leastwise.analysis.residuals import write_residuals

        asked["residuals"] = write_residuals(fitted, dataset, outputs.residuals)
    found = dict(zip(asked, Passes(dataset).ask(together([*asked.values()])), strict=True))
    return found.pop("fit"), found


def _answer_extras(
    fitted: "Result",
    dataset: "Dataset",
    found: dict[str, Any],
    model: Model,
    extras: Extras,
    level: float,
) -> tuple[dict[str, Any], list["Section"]]:
    """Their JSON, and their text."""
    from leastwise.analysis import terms
    from leastwise.analysis.checks import judge
    from leastwise.model.fitting import run
    from leastwise.views import terminal
    from leastwise.views.anova import ShownAnova, ShownFTest
    from leastwise.views.checks import Checks

    results: dict[str, Any] = {}
    if extras.anova or extras.type is not None:
        results["anova"] = ShownAnova.showing(terms.anova(fitted, extras.type or 2))
    if extras.against is not None:
        other = run(dataset, model.spec(formula=extras.against, target=None, features=None))
        results["nested_test"] = ShownFTest.showing(terms.f_test(fitted, other))
    if extras.check is not False:
        results["checks"] = Checks.of(judge(fitted, found["inspection"], level))
    document = {name: result.to_dict() for name, result in results.items()}
    if "checks" in results:
        checks = results["checks"]
        document |= {"checks_not_run": checks.not_run, "checks_sampled": checks.sampled}
    if "anova" in results:
        document["anova_residuals"] = results["anova"].residuals.to_dict()
    sections = [section for result in results.values() for section in result.sections()]
    if extras.vif:
        document["vif"] = terms.vif(fitted)
        sections.append(terminal.vif_section(document["vif"]))
    if extras.path:
        from leastwise.estimators.lasso import as_lasso
        from leastwise.views.path import path_section

        path = (lasso := as_lasso(fitted.estimator)).path(fitted)
        document["path"] = path.to_dict()
        sections.append(path_section(path, lasso.penalty, fitted.design.intercept))
    if "mae" in found:
        from leastwise.views.validation import beside_fitted

        errors = {name: found[name] for name in ("leave_one_out", "k_fold") if name in found}
        document |= {"mae": found["mae"]} | {name: one.to_dict() for name, one in errors.items()}
        sections.append(beside_fitted(fitted, found["mae"], [*errors.values()]))
    return document, sections


def _write(
    fitted: "Result",
    dataset: "Dataset",
    found: dict[str, Any],
    outputs: Outputs,
    case: dict[str, str] | None,
    level: float,
) -> list[str]:
    if outputs.report is not None:
        from leastwise.views.figures.scene import Scene
        from leastwise.views.report import write_report

        scene = Scene(fitted, dataset, case, level, outputs.reveal, found["inspection"])
        write_report(scene, outputs.report, outputs.reveal)
    return [path for path in (outputs.residuals, outputs.report) if path is not None]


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
    from leastwise.model.groups import run_by_group

    asked = vars(extras) | {"report": outputs.report, "residuals": outputs.residuals}
    if unfit := [f"--{name}" for name, value in asked.items() if value]:
        raise LeastwiseError(
            f"{listing(unfit)} cannot be used with --by. For one model with a line for each "
            f'group, use an interaction, as in "y ~ x * {by}".'
        )
    with opened(files, reading, model.scheduler) as dataset:
        outputs.refuse_clashes(dataset.table.inputs)
        fits = run_by_group(dataset, model.spec(by=by))
    with saving(fits, outputs.save, dataset.table.inputs, outputs.reveal_in_model):
        show_groups(fits, predict, level, as_json)
