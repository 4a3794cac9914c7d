"""Stata, SPSS and SAS files, through ReadStat. They are held in memory."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.tables.cells.conversion import spelt
from leastwise.tables.formats.frames import Frame
from leastwise.tables.source import first_line
from leastwise.wording import listing

_READERS = {
    "Stata": "read_dta",
    "SPSS": "read_sav",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}


class Statistical(Frame):
    """A column whose every value has a label is a category, in the order of its codes."""

    def __init__(self, path: Path, file: str, form: str) -> None:
        table, labels = _load(path, file, form)
        columns = list(table.values())
        super().__init__(list(table), len(columns[0]) if columns else 0, self._labelled, 1)
        self.file, self._columns = file, columns
        self._labels = [labels.get(name, {}) for name in table]

    def _values(self, at: int) -> set[Any]:
        return {value for value in self._columns[at] if spelt(value)}

    def _labelled(self, at: int) -> Any:
        cells, labels = self._columns[at], self._labels[at]
        if not labels or not self._values(at) <= labels.keys():
            return cells
        import polars as pl

        names = _level_names({code: labels[code] for code in sorted(self._values(at))})
        return pl.Series([names.get(cell) for cell in cells], dtype=pl.Enum(list(names.values())))

    def notes(self, names: Sequence[str]) -> list[Problem]:
        partly = [
            name
            for name, at in self.require(names).items()
            if (labelled := self._labels[at].keys())
            and not any(isinstance(code, str) for code in labelled)
            and labelled & (values := self._values(at))
            and values - labelled
        ]
        if not partly:
            return []
        words = f"Only some values of {listing(partly)} have labels, so the codes were used. "
        advice = "If a labelled code stands for no answer, give it with "
        return [Problem("partly_labelled", words + advice, Option("missing"), ".")]


def _level_names(labels: Mapping[Any, str]) -> dict[Any, str]:
    """Codes that share a label, or have a blank one, stay apart."""
    counts = Counter(labels.values())
    return {
        code: label if counts[label] == 1 and label.strip() else f"{label} ({spelt(code)})".strip()
        for code, label in labels.items()
    }


def _load(path: Path, file: str, form: str) -> tuple[dict[str, Any], dict[str, dict[Any, str]]]:
    try:
        import pyreadstat
    except ImportError:
        raise LeastwiseError(
            f'{file} is a {form} file, which needs one more library. Run: pip install "pyreadstat"',
            code="missing_library",
        ) from None
    # SAS keeps value labels in a catalogue beside the data.
    catalogues = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    found = [str(each) for each in catalogues if form == "SAS" and each.is_file()]
    failures = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError)
    try:
        read = getattr(pyreadstat, _READERS[form])
        table, about = read(str(path), output_format="dict")
        labels = about.variable_value_labels
        if found:
            known = pyreadstat.read_sas7bcat(found[0], output_format="dict")[1].value_labels
            labels = {name: known.get(key, {}) for name, key in about.variable_to_label.items()}
    except (*failures, ValueError, OverflowError) as error:
        raise LeastwiseError(
            f"Cannot read {file} as a {form} file ({first_line(error)}). "
            "Save it again, or export it as CSV.",
            code="damaged_file",
        ) from None
    return table, labels
