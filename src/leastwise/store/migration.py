"""From format version 1 to version 2."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from leastwise.covariances.base import Covariance
from leastwise.covariances.classical import Classical
from leastwise.covariances.clustered import Clustered
from leastwise.covariances.heteroscedastic import Heteroscedastic
from leastwise.design.coding import Level
from leastwise.design.terms import Design
from leastwise.estimators.base import Estimator
from leastwise.estimators.descent import ByDescent, Descent
from leastwise.estimators.least_squares import LeastSquares
from leastwise.estimators.ridge import Ridge
from leastwise.spec.descent import GradientDescent
from leastwise.spec.reading import ReadOptions
from leastwise.store import version1, version2
from leastwise.tables import Column

Live = TypeVar("Live")


def model(old: version1.SavedModel) -> version2.SavedModel:
    was = old.reading
    reading = version2.SavedReading(
        options=ReadOptions(missing=was.missing, dash=was.dash),
        incomplete=was.incomplete,
        weightless=was.weightless,
        excluded=was.excluded,
        gaps=was.gaps,
        notes=list(map(_note, was.notes)),
    )
    return version2.SavedModel(
        formula=old.formula,
        terms=old.terms,
        design=_design(old.design),
        levels=_same_fields(old.levels, dict[str, list[Level]]),
        estimator=_estimator(old),
        covariance=_covariance(old),
        reading=reading,
        solution=old.solution,
        moments=old.moments,
    )


def groups(old: version1.SavedGroups, models: list[version1.SavedModel]) -> version2.SavedGroups:
    return version2.SavedGroups(
        by=_column(old.by),
        labels=old.labels,
        failures={name: version2.SavedNote("no_fit", (why,)) for name, why in old.failures.items()},
        notes=list(map(_note, old.notes)),
        models=list(map(model, models)),
    )


def _design(old: version1.Design) -> Design:
    """Only the log of a bare column was estimated in that column's units."""
    fields, target = msgspec.to_builtins(old), old.target
    for factor in (each for term in fields["terms"] for each in term if "degree" in each):
        factor["basis"] = {"type": "powers", "degree": factor.pop("degree")}
    fields["clusters"] = [name for name in [fields.pop("cluster")] if name is not None]
    if isinstance(target, version1.Call) and target.function == "log":
        fields["stays_on_log_scale"] = not isinstance(target.argument, version1.Variable)
    columns = tuple(map(_column, old.columns))
    return msgspec.structs.replace(msgspec.convert(fields, Design), columns=columns)


def _column(old: version1.Column) -> Column:
    """In format 1, two-digit years ran from 1969."""
    start = 1969 if old.kind == "date" else None
    return msgspec.structs.replace(_same_fields(old, Column), century_start=start)


def _same_fields(old: object, kind: type[Live]) -> Live:
    return msgspec.convert(msgspec.to_builtins(old), kind)


def _note(old: version1.SavedNote) -> version2.SavedNote:
    return version2.SavedNote(old.code, (old.message,))


def _estimator(old: version1.SavedModel) -> Estimator:
    settings = old.settings
    exact = Ridge(settings.ridge, settings.cross_validated) if settings.ridge else LeastSquares()
    if settings.descent is None or (run := old.descent) is None:
        return exact
    history: dict[str, Any] = {
        "steps": np.array(run.steps),
        "losses": np.reshape(run.losses, len(run.steps)),
        "coefficients": np.reshape(run.coefficients, (len(run.steps), len(old.terms))),
    }
    solver = GradientDescent(**msgspec.structs.asdict(settings.descent))
    return ByDescent(exact, solver, Descent(**msgspec.structs.asdict(run) | history))


def _covariance(old: version1.SavedModel) -> Covariance:
    kind, size = old.settings.se, len(old.solution.kept)
    if kind == "classical":
        return Classical()
    flat = (old.sandwich.meat, old.sandwich.blind) if old.sandwich else (None, None)
    meat, blind = (None if each is None else np.reshape(each, (size, size)) for each in flat)
    if old.design.cluster is None:
        return Heteroscedastic(kind, meat=meat, blind=blind)
    clusters = (old.sandwich.clusters,) if old.sandwich and old.sandwich.clusters else ()
    return Clustered("HC0" if kind == "HC0" else "HC1", clusters, meat=meat)
