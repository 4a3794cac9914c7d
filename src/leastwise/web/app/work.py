"""The calls to the library. The last few are remembered, so a keystroke repeats none of them."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from leastwise.analysis.disclosure import Disclosure
from leastwise.analysis.inspection import Inspection, inspection
from leastwise.analysis.points import Points, points
from leastwise.analysis.unusual import UnusualRows, unusual
from leastwise.engines.opening import open_dataset
from leastwise.errors import LeastwiseError
from leastwise.model.fitting import run
from leastwise.passes.passes import Passes
from leastwise.spec.request import Spec
from leastwise.spec.review import ReviewSpec
from leastwise.tables import CleaningLog, Preview, ReadOptions, preview
from leastwise.views.page import EstimatorForm
from leastwise.web.app.uploads import Upload

if TYPE_CHECKING:
    from leastwise.analysis.pay.review import Review
    from leastwise.analysis.pay.roles import Roles

LEVEL = 0.95
_FIRST_ROWS = 8
_MOST_LISTED_LEVELS = 200


class OpenedUpload:
    """An upload, read with some options."""

    def __init__(self, upload: Upload, options: ReadOptions) -> None:
        self.table = upload.table(options)
        self.preview: Preview = preview(self.table, _FIRST_ROWS)
        self.columns = {column.name: column for column in self.preview.columns}


class Fitted:
    """Whoever uses the app has the rows, so the screen withholds nothing. Downloads do."""

    def __init__(self, sheet: OpenedUpload, spec: Spec) -> None:
        self.dataset = open_dataset(sheet.table, spec.reading)
        self.fit = run(self.dataset, spec)
        self.shown = Disclosure(self.fit, reveal=True)

    @cached_property
    def seen(self) -> Inspection:
        return Passes(self.dataset).ask(inspection(self.fit))

    @cached_property
    def points(self) -> Points:
        return points(self.shown, self.seen.sample)

    @cached_property
    def suspects(self) -> UnusualRows | None:
        """None for a model that cannot judge rows."""
        try:
            return unusual(self.fit, self.dataset, None, LEVEL)
        except LeastwiseError:
            return None

    @cached_property
    def estimator(self) -> EstimatorForm:
        return EstimatorForm(self.shown, LEVEL, self.points)


sheet = lru_cache(maxsize=3)(OpenedUpload)
fitted = lru_cache(maxsize=6)(Fitted)


@lru_cache(maxsize=8)
def sheet_names(upload: Upload) -> list[str]:
    if upload.form() != "workbook":
        return []
    from leastwise.tables.formats import workbook

    return workbook.sheet_names(upload.path, upload.name)


@lru_cache(maxsize=16)
def levels(sheet: OpenedUpload, name: str) -> list[str]:
    """A text column's values; none if they are too many for a list."""
    cleaning = CleaningLog()
    for block in sheet.table.blocks([sheet.table.column(name)]):
        cleaning += block.cleaning
        if len(cleaning.spellings(name)) > _MOST_LISTED_LEVELS:
            return []
    return sorted(cleaning.spellings(name).values(), key=str.casefold)


@lru_cache(maxsize=4)
def roles(sheet: OpenedUpload, spec: ReviewSpec) -> Roles:
    from leastwise.analysis.pay.review import find_roles

    return find_roles(sheet.table, spec)


@lru_cache(maxsize=2)
def reviewed(sheet: OpenedUpload, spec: ReviewSpec) -> Review:
    from leastwise.analysis.pay.review import review

    return review(sheet.table, spec)
