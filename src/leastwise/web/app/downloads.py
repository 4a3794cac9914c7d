"""The files that the app gives back. Each is what the command line would write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path, PurePath

from leastwise.analysis.residuals import write_residuals
from leastwise.engines.opening import open_dataset
from leastwise.errors import Option, Problem
from leastwise.inference.prediction import RANGES, Predictor, with_predictions
from leastwise.passes.passes import Passes
from leastwise.tables import ReadOptions
from leastwise.tables.writing import copied_columns, write_table
from leastwise.views.app.answer import cases_digest
from leastwise.views.display import Section
from leastwise.web.app import work
from leastwise.web.app.asking import Asking
from leastwise.web.app.uploads import Upload, Uploads


class Listed:
    """A file of cases, with an estimate for each."""

    def __init__(self, fitted: work.Fitted, upload: Upload, options: ReadOptions) -> None:
        fit = self._fit = fitted.fit
        cells = fit.provenance.options.of_cells()
        missing = (*cells.missing, *options.missing)
        options = replace(options, missing=missing, dash=options.dash or cells.dash)
        self._dataset = open_dataset(upload.table(options), options)
        self._predictor = Predictor(fit, work.LEVEL, None, "null", notes=True)

    @cached_property
    def digest(self) -> Section:
        frames = with_predictions(self._predictor, self._dataset)
        return cases_digest(frames, len(self._dataset.table.names), self._fit.design.response)

    def write(self, path: Path) -> None:
        table, amounts = self._dataset.table, ["estimate", *RANGES]
        columns = copied_columns(table, dict.fromkeys(amounts, self._fit.design.response))
        write_table(with_predictions(self._predictor, self._dataset), path, table.inputs, columns)


listed = lru_cache(maxsize=2)(Listed)


@dataclass(frozen=True)
class Download:
    """`note` is what its owner should know before handing it on."""

    name: str
    content: bytes
    note: str = ""


def _report(asking: Asking, _: Uploads, path: Path) -> None:
    from leastwise.views.figures.scene import Scene
    from leastwise.views.report import write_report

    done, reveal = asking.fitted, asking.state.reveal
    write_report(Scene(done.fit, done.dataset, None, work.LEVEL, reveal, done.seen), path, reveal)


def _rows(asking: Asking, _: Uploads, path: Path) -> None:
    done = asking.fitted
    Passes(done.dataset).ask(write_residuals(done.fit, done.dataset, path))


def _model(asking: Asking, _: Uploads, path: Path) -> Problem | None:
    from leastwise.store.files import save

    inputs = asking.sheet.table.inputs
    return save(asking.fitted.fit, path, inputs, Option("reveal", asking.state.reveal))


def _estimates(asking: Asking, uploads: Uploads, path: Path) -> None:
    cases = asking.state.listed
    listed(asking.fitted, uploads[cases.file], cases.reading).write(path)


def _review_report(asking: Asking, _: Uploads, path: Path) -> None:
    from leastwise.views.pay.report import write_report

    write_report(work.reviewed(asking.sheet, asking.review_spec), path)


def _review_workbook(asking: Asking, _: Uploads, path: Path) -> None:
    from leastwise.views.pay.workbook import write_workbook

    write_workbook(work.reviewed(asking.sheet, asking.review_spec), path)


WRITERS: dict[str, Callable[[Asking, Uploads, Path], Problem | None]] = {
    "report.html": _report,
    "rows.xlsx": _rows,
    "model.json": _model,
    "estimates.xlsx": _estimates,
    "review.html": _review_report,
    "review.xlsx": _review_workbook,
}
#: The table itself, for one that was pasted.
TABLE = "table"


def download(kind: str, asking: Asking, uploads: Uploads) -> Download:
    source = PurePath(asking.upload.name)
    if kind == TABLE:
        return Download(source.name, asking.upload.path.read_bytes())
    with uploads.scratch(PurePath(kind).suffix) as path:
        note = WRITERS[kind](asking, uploads, path)
        return Download(f"{source.stem}-{kind}", path.read_bytes(), note.message if note else "")
