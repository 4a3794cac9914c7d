"""Kinds of standard error, one to a file."""

from leastwise.covariances.base import Covariance
from leastwise.covariances.classical import Classical
from leastwise.covariances.clustered import Clustered
from leastwise.covariances.heteroscedastic import Heteroscedastic
from leastwise.covariances.newey_west import NeweyWest
from leastwise.covariances.nid import Nid
from leastwise.errors import LeastwiseError
from leastwise.spec.request import Spec

#: Every kind that can be saved. The first that a request asks for is used.
COVARIANCES: tuple[type[Covariance], ...] = (
    Clustered, NeweyWest, Heteroscedastic, Classical, Nid, Covariance,
)  # fmt: skip


def choose_covariance(spec: Spec) -> Covariance:
    for kind in COVARIANCES:
        if (chosen := kind.asked_for(spec)) is not None:
            return chosen
    raise LeastwiseError(
        "The standard errors are classical, HC0 to HC3, HAC for a time series, or CR2 for "
        f"clusters; not {spec.se!r}."
    )
