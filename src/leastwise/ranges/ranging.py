"""All that a model keeps about its ranges."""

from collections.abc import Callable
from typing import Literal

import msgspec

from leastwise.ranges.calibration import Calibration


class Ranging(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """With no calibration the range is the textbook's, and `grounds` says why.

    "asked": the user chose it. "untested": too few rows were seen to doubt it. "tested": nothing
    in the rows spoke against it.
    """

    grounds: Literal["asked", "untested", "tested"] = "asked"
    calibration: Calibration | None = None
    #: Whether the target is money that was never below zero, so that no range goes there.
    floored: bool = False


TEXTBOOK = Ranging()


class Deferred:
    """A ranging that is worked out when it is first wanted, and then lets go of its rows."""

    def __init__(self, make: Callable[[], Ranging]) -> None:
        self._state: Callable[[], Ranging] | Ranging = make

    def __call__(self) -> Ranging:
        state = self._state
        self._state = ranging = state if isinstance(state, Ranging) else state()
        return ranging

    def __getstate__(self) -> dict[str, Ranging]:
        return {"_state": self()}
