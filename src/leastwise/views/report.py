"""One HTML file that explains a fit to someone who was not there."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from leastwise.analysis.checks import judge
from leastwise.analysis.disclosure import Disclosure
from leastwise.model.notes import model_notes
from leastwise.output import StrPath, atomic, refuse_to_overwrite
from leastwise.views import answer, html, summary
from leastwise.views.checks import Checks
from leastwise.views.figures import canvas, diagnostics, fitted
from leastwise.views.figures.scene import Panel, Scene
from leastwise.views.findings import MOST_PREDICTORS, findings
from leastwise.wording import counted, listing

# Small enough that the text is still legible when a phone shrinks it.
_PANEL_INCHES = (4.7, 3.7)
_MAIN_INCHES = (5.4, 4.4)
_MOST_EFFECT_PANELS = 6


@dataclass(frozen=True)
class _Image:
    source: str
    about: str
    hint: str


def write_report(scene: Scene, path: StrPath, reveal: bool) -> None:
    fit, level = scene.original, scene.level
    inputs = scene.dataset.table.inputs
    refuse_to_overwrite(path, inputs)
    checks = Checks.of(judge(fit, scene.inspection, level), plain=True)
    page = html.render(
        "report.html",
        checks=sorted(checks, key=lambda check: not check.raised),
        raised=listing([check.name.replace("_", " ") for check in checks.raised], 10),
        reveal=reveal,
        **_answer(scene),
        **_pictures(scene),
        **_notes(scene.shown),
        **_tables(scene.shown, level),
    )
    with atomic(path, inputs) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def _answer(scene: Scene) -> dict[str, Any]:
    fit, case = scene.fit, scene.case
    more = len(fit.design.predictors) - MOST_PREDICTORS
    return {
        "response": fit.design.response.name,
        "case": case and answer.case_answer(fit, case),
        "case_withheld": scene.case_withheld,
        "quality": answer.quality_sentence(fit),
        "findings": findings(scene.shown, scene.surface),
        "several": len(fit.design.predictors) > 1,
        "more_predictors": counted(more, "more predictor") if more > 0 else "",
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


def _pictures(scene: Scene) -> dict[str, list[_Image]]:
    drawable = len(scene.points) > 0 and scene.shown.typical is not None
    several = drawable and len(scene.fit.design.predictors) > 1 and bool(scene.shown.predictors)
    checkable = drawable and diagnostics.has_residuals(scene) and not scene.fit.estimator.estimand
    return {
        "pictures": _images(fitted.fit(scene) if drawable else [], _MAIN_INCHES),
        "effects": _images(fitted.effects(scene)[:_MOST_EFFECT_PANELS] if several else []),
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
    header, *rows = summary.coefficient_cells(fit, level)
    equation = summary.equation(fit, without=withheld) + " + withheld terms" * bool(withheld)
    return {
        "formula": fit.formula,
        "equation": equation if fit.coefficients.keys() - withheld else "",
        "header": header,
        "rows": [row for row in rows if row[0] not in withheld],
        "withheld_terms": counted(len(withheld), "term") if withheld else "",
        "baselines": summary.baseline_sentence(shown.baselines),
        "statistics": summary.statistics(fit),
    }
