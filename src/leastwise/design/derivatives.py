"""How fast an expression changes with one column, by the chain rule."""

from collections.abc import Callable, Sequence
from math import log

import numpy as np

from leastwise.core.dd import Array
from leastwise.design import expressions as tree
from leastwise.design.bases import AnyBasis
from leastwise.design.bases.splines import Spline
from leastwise.design.evaluation import Inputs
from leastwise.design.expressions import Expression, numeric_variables
from leastwise.design.layout import Piece

_OF_FUNCTION: dict[str, Callable[[Array], Array | float]] = {
    "I": lambda _: 1.0,
    "negative": lambda _: -1.0,
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / (x * log(2)),
    "log10": lambda x: 1 / (x * log(10)),
    "log1p": lambda x: 1 / (1 + x),
    "sqrt": lambda x: 0.5 / np.sqrt(x),
    "exp": np.exp,
    "abs": np.sign,
    "sin": np.cos,
    "cos": lambda x: -np.sin(x),
    "tan": lambda x: 1 / np.cos(x) ** 2,
}
# As a share of a spline's width. A central difference is then good to ten digits.
_STEP = 2.0**-19


class Derivatives:
    """With respect to the column `name`. A condition only jumps, so its derivative is zero."""

    def __init__(self, inputs: Inputs, name: str) -> None:
        self.inputs, self.name = inputs, name
        self._bases: dict[tuple[AnyBasis, Expression], list[Array]] = {}

    def of(self, expression: Expression) -> Array | float:
        if self.name not in numeric_variables(expression):
            return 0.0
        match expression:
            case tree.Variable():
                return 1.0
            case tree.Call(function, argument):
                return _OF_FUNCTION[function](self.inputs.values(argument)) * self.of(argument)
            case tree.Chain():
                return self._of_chain(expression)
            case tree.Applied(inner, basis, index):
                slopes: Array = self._of_basis(basis, inner)[index - 1] * self.of(inner)
                return slopes
        return 0.0

    def of_product(self, pieces: Sequence[Piece]) -> Array | float:
        value: Array | float = 1.0
        slope: Array | float = 0.0
        for expression, power in pieces:
            x = self.inputs.values(expression)
            slope = slope * x**power + value * power * x ** (power - 1) * self.of(expression)
            value = value * x**power
        return slope

    def _of_chain(self, chain: tree.Chain) -> Array | float:
        a, da = self.inputs.values(chain.first), self.of(chain.first)
        for symbol, item in chain.rest:
            b, db = self.inputs.values(item), self.of(item)
            match symbol:
                case "+":
                    a, da = a + b, da + db
                case "-":
                    a, da = a - b, da - db
                case "*":
                    a, da = a * b, da * b + a * db
                case "/":
                    a, da = a / b, (da - a / b * db) / b
                case "^":
                    of_base = b * a ** (b - 1) * da if np.any(da) else 0.0
                    a, da = a**b, of_base + (a**b * np.log(a) * db if np.any(db) else 0.0)
        return da

    def _of_basis(self, basis: AnyBasis, inner: Expression) -> list[Array]:
        if (basis, inner) not in self._bases:
            x = self.inputs.values(inner)
            places = basis.in_use if isinstance(basis, Spline) else None
            # The other bases that are applied are straight, so any step suits them.
            step = _STEP * (places[-1] - places[0]) if places else 1 + np.abs(x)
            above, below = x + step, x - step
            pairs = zip(basis.columns(above), basis.columns(below), strict=True)
            self._bases[basis, inner] = [(a - b) / (above - below) for a, b in pairs]
        return self._bases[basis, inner]
