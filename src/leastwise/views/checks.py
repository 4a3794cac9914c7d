"""The checks on a fit, in words."""

from leastwise.analysis.checks import Checks
from leastwise.views.display import Displayed, Section
from leastwise.wording import listing


class ShownChecks(Displayed, Checks):
    def sections(self) -> list[Section]:
        found = [" ".join(filter(None, [c.message, c.where, c.remedy])) for c in self.raised]
        passed = [check.name.replace("_", " ") for check in self.checks if not check.raised]
        clear = [f"Nothing to report on {listing(passed, 10)}."] if passed else []
        return [Section("Checks", remarks=found + clear)]
