"""One HTML file that explains a fit to someone who was not there."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from leastwise.analysis.checks import judge
from leastwise.analysis.disclosure import Disclosure
from leastwise.analysis.points import median_miss
from leastwise.design.terms import term_name
from leastwise.errors import Option, spelling
from leastwise.model.notes import model_notes
from leastwise.output import StrPath, atomic, need_report_name, refuse_to_overwrite
from leastwise.views import answer, html, summary
from leastwise.views.bidi import isolated
from leastwise.views.checks import Checks
from leastwise.views.figures import canvas, diagnostics, fitted
from leastwise.views.figures.scene import Panel, Scene
from leastwise.views.findings import findings
from leastwise.wording import counted, listing

# Small enough that the text is still legible when a phone shrinks it.
_PANEL_INCHES = (4.7, 3.7)
_MAIN_INCHES = (5.4, 4.4)
_MOST_EFFECT_PANELS = 6
_EQUATION_LETTERS = 500


@dataclass(frozen=True)
class _Image:
    source: str
    about: str
    hint: str


def write_report(scene: Scene, path: StrPath, reveal: bool) -> None:
    inputs = scene.dataset.table.inputs
    refuse_to_overwrite(path, inputs)
    need_report_name(path)
    with spelling(_in_words):
        checks = Checks.of(judge(scene.original, scene.inspection, scene.level), plain=True)
        page = html.render(
            "report.html",
            checks=checks,
            reveal=reveal,
            **_answer(scene),
            **_pictures(scene),
            **_notes(scene.shown),
            **_tables(scene.shown, scene.level),
        )
    with atomic(path, inputs) as scratch:
        scratch.write_text(isolated(page), "utf-8", "replace")


def _in_words(option: Option) -> str:
    """For a reader who types nothing, but may pass the advice on."""
    name = f"Leastwise’s “{option.name.replace('_', ' ')}” option"
    if option.value is None or option.value is True:
        return name
    values = option.value if isinstance(option.value, tuple) else [option.value]
    return f"{name} as {listing(['off' if v is False else f'“{v}”' for v in values])}"


def _answer(scene: Scene) -> dict[str, Any]:
    fit, case = scene.fit, scene.case
    others = ["the other predictors"] * (len(fit.design.predictors) > 1)
    return {
        "response": fit.design.response.name,
        "case": case and answer.case_answer(fit, case),
        "case_withheld": scene.case_withheld,
        "quality": answer.quality_sentence(fit, median_miss(fit, scene.inspection.sample)),
        "findings": findings(scene.shown, scene.surface),
        "alike_in": listing([*fit.design.absorbed, *others]),
        "ordered": bool(others),
        "withheld": scene.shown.notice,
        "unconverged": fit.descent is not None and not fit.descent.converged,
    }


def _images(panels: Sequence[Panel], size: tuple[float, float] = _PANEL_INCHES) -> list[_Image]:
    """A picture for each panel, so that they can stack on a narrow screen."""
    images = []
    for panel in panels:
        (ax,) = canvas.new_axes([panel], size)
        panel.draw(ax)
        svg = canvas.rendered(cast(Any, ax.figure), "svg", 120, live_text=True)
        source = "data:image/svg+xml;base64," + b64encode(svg).decode()
        images.append(_Image(source, panel.about, panel.hint))
    return images


def _pictures(scene: Scene) -> dict[str, Any]:
    design = scene.fit.design
    drawable = len(scene.points) > 0 and scene.shown.typical is not None
    several = len(design.predictors) + len(design.absorbed) > 1 and bool(scene.shown.predictors)
    effects = fitted.effects(scene, _MOST_EFFECT_PANELS) if drawable and several else []
    checkable = drawable and diagnostics.has_residuals(scene) and not scene.fit.estimator.estimand
    return {
        "pictures": _images(fitted.fit(scene) if drawable else [], _MAIN_INCHES),
        "effects": _images(effects),
        "predictors": len({*design.predictors} - {*design.absorbed}),
        "diagnostics": _images(diagnostics.diagnostics(scene) if checkable else []),
    }


def _notes(shown: Disclosure) -> dict[str, list[str]]:
    about_model = {note.code for note in model_notes(shown.fit)}
    return {
        "cleaning": [note.message for note in shown.notes if note.code not in about_model],
        "remarks": [note.message for note in shown.notes if note.code in about_model],
    }


def _tables(shown: Disclosure, level: float) -> dict[str, Any]:
    fit, withheld = shown.fit, shown.withheld_terms
    header, *rows = summary.coefficient_cells(fit, level) or [[]]
    equation = summary.equation(fit, without=withheld) + " + withheld terms" * bool(withheld)
    is_worth_reading = fit.coefficients.keys() - withheld and len(equation) <= _EQUATION_LETTERS
    absorbed = [f"the effects of {name}" for name in fit.design.absorbed]
    return {
        "target": fit.target,
        "terms": listing([*map(term_name, fit.design.terms), *absorbed], 12),
        "equation": equation if is_worth_reading else "",
        "header": header,
        "rows": [row for row in rows if row[0] not in withheld],
        "withheld_terms": counted(len(withheld), "term") if withheld else "",
        "baselines": summary.baseline_sentence(shown.baselines),
        "statistics": summary.statistics(fit),
    }
