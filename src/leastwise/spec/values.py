"""Checks on the values that options take."""

from numbers import Integral, Real
from typing import Literal, get_args

from leastwise.errors import LeastwiseError, Option

Loss = Literal["mse", "half-mse"]


def loss_factor(loss: str) -> float:
    """What RSS/n is multiplied by."""
    if loss not in get_args(Loss):
        raise LeastwiseError(f'The loss is "mse" or "half-mse", not {loss!r}.')
    return 1.0 if loss == "mse" else 0.5


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise LeastwiseError(
            f"{name} must be a whole number from {least} to {most:,}, not {value}."
        )
    return int(value)


def checked_level(level: object) -> float:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise LeastwiseError(f"The level must lie between 0 and 1, as 0.95 does; not {level}.")
    return float(level)


def checked_penalty(name: str, given: object) -> float | Literal["cv"]:
    """Zero if there is none."""
    if isinstance(given, str) and given.lower() == "cv":
        return "cv"
    if given is None:
        return 0.0
    if not (isinstance(given, Real) and 0 <= float(given) < 1e250):
        raise LeastwiseError(f'The {name} penalty is a number, 0 or more, or "cv"; not {given!r}.')
    return float(given)


def checked_share(name: str, given: object, ends: bool) -> float:
    """A number between 0 and 1, which may be one of them if `ends`."""
    if not (isinstance(given, Real) and (0 < float(given) < 1 or (ends and given in (0, 1)))):
        span = "lie from 0 to 1" if ends else "lie between 0 and 1"
        raise LeastwiseError(Option(name), f" must {span}, as 0.75 does; not {given!r}.")
    return float(given)
