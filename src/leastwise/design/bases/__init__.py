"""A basis turns one quantity into columns: powers, a spline, or the quantity standardised.

To add one, subclass `Basis` in a file of its own, list it here, and spell it in `arguments.py`.
"""

from leastwise.design.bases.basis import Basis, Learner
from leastwise.design.bases.powers import Powers
from leastwise.design.bases.splines import Spline
from leastwise.design.bases.standard import Standard

AnyBasis = Powers | Spline | Standard

__all__ = ["AnyBasis", "Basis", "Learner", "Powers", "Spline", "Standard"]
