"""Kinds of standard error, one to a file."""

from leastwise.covariances.base import Covariance
from leastwise.covariances.classical import Classical
from leastwise.covariances.clustered import Clustered
from leastwise.covariances.heteroscedastic import Heteroscedastic
from leastwise.covariances.nid import Nid
from leastwise.errors import LeastwiseError
from leastwise.spec.request import Spec

#: Every kind that can be saved. The first that a request asks for is used.
COVARIANCES: tuple[type[Covariance], ...] = (Clustered, Heteroscedastic, Classical, Nid, Covariance)


def choose_covariance(spec: Spec) -> Covariance:
    for kind in COVARIANCES:
        if (chosen := kind.asked_for(spec)) is not None:
            return chosen
    raise LeastwiseError(f"The standard errors are classical or HC0 to HC3, not {spec.se!r}.")
