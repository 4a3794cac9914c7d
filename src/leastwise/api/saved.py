"""Opening saved models, and merging fits."""

from collections.abc import Iterable

from leastwise.api.fit import Fit, result_of
from leastwise.api.groups import GroupFits
from leastwise.errors import LeastwiseError
from leastwise.model import combine
from leastwise.output import StrPath
from leastwise.store import files


def load(path: StrPath, *, where: str | None = None) -> Fit:
    """Open a model that `Fit.save` wrote. Nothing in the file is run as code.

    A file does not keep the condition that chose its rows. `where` gives it again.
    """
    fit = files.load(path)
    return Fit(fit if where is None else combine.with_condition(fit, where))


def load_groups(path: StrPath) -> GroupFits:
    """Open the models that `fit_by(...).save` wrote."""
    return GroupFits(files.load_groups(path))


def merge(*fits: Fit | Iterable[Fit]) -> Fit:
    """The fit on all the rows of several fits of one model, given singly or as a list."""
    listed = [one for item in fits for one in (item if isinstance(item, Iterable) else [item])]
    if not listed or not all(isinstance(one, Fit) for one in listed):
        raise LeastwiseError("merge needs one or more fits. Open saved models with load first.")
    return Fit(combine.merge(list(map(result_of, listed))))
