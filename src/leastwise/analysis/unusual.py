"""Rows that lie far from what the other rows lead one to expect.

One gross error inflates σ and bends the fit, which hides lesser ones. So the worst row is set aside
and the rest judged again, as in Rosner's generalised ESD test. The user's fit is not changed.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.analysis.sample import Foremost, highest
from leastwise.core.dd import Array
from leastwise.design.selection import row_names
from leastwise.errors import LeastwiseError
from leastwise.model.display import Displayed, Section
from leastwise.model.fit import Fit
from leastwise.model.inference import t_p_values
from leastwise.model.second_pass import LEVERAGE_ONE, Scored, fold_rows, open_fitted_rows
from leastwise.model.settings import checked_level
from leastwise.model.text import percent
from leastwise.tables import Column
from leastwise.wording import counted

MOST_LISTED = 1_000
_CANDIDATES = 2 * MOST_LISTED
_MOST_PASSES = 5
_FEWEST_DF = 3


@dataclass(frozen=True)
class UnusualRow:
    """In the target's units. `expected` comes from the rows that are not unusual.

    `p_value` is corrected for the number of rows tested. `factor` is the power of ten that a likely
    typing error is out by.
    """

    id: str | None
    line: int
    where: str
    actual: float
    expected: float
    difference: float
    t: float
    p_value: float
    factor: float | None


@dataclass(frozen=True, repr=False)
class UnusualRows(Displayed):
    typing_errors: list[UnusualRow]
    unusual: list[UnusualRow]
    tested: int
    level: float
    target: Column
    id: str | None

    def to_dict(self) -> dict[str, Any]:
        lists = {"typing_errors": self.typing_errors, "unusual": self.unusual}
        rows = {name: [dict(vars(row)) for row in each] for name, each in lists.items()}
        return {"target": self.target.name, "tested": self.tested, "level": self.level, **rows}

    def _cells(self, rows: list[UnusualRow]) -> list[list[str]]:
        show = Column("").show if self.target.kind == "date" else self.target.show
        return [[self.id or "Row", "Actual", "Expected", "Difference", ""]] + [
            [
                row.id or row.where,
                *map(self.target.show, [row.actual, row.expected]),
                "+" * (row.difference > 0) + show(row.difference),
                _in_proportion(row),
            ]
            for row in rows
        ]

    def sections(self) -> list[Section]:
        lists = {"Likely typing errors": self.typing_errors, "Unusual rows": self.unusual}
        found = [Section(title, cells=self._cells(rows)) for title, rows in lists.items() if rows]
        remarks = [
            f"Tested {counted(self.tested, 'row')}. If all were ordinary, the chance of listing "
            f"any would be about {100 * (1 - self.level):.3g}%."
        ]
        if not found:
            return [Section(f"No {self.target.name} is far from expectation.", remarks=remarks)]
        if len(self.typing_errors) + len(self.unusual) >= MOST_LISTED:
            remarks.append(
                f"The list stops at {MOST_LISTED:,} rows; the model may not suit the data."
            )
        how = f"by {self.id}" if self.id else "by line"
        return [*found, Section(remarks=[
            *remarks,
            "Expected values come from the other rows. Unusual is not wrong: the reason may be "
            "something that the model does not know.",
            f"No row was removed from your fit. To leave one out, give --exclude {how}.",
        ])]  # fmt: skip


def _in_proportion(row: UnusualRow) -> str:
    if row.factor is not None:
        side = "high" if row.factor > 1 else "low"
        return f"about {max(row.factor, 1 / row.factor):,.0f}× too {side}"
    return percent(100 * row.difference / row.expected) if min(row.actual, row.expected) > 0 else ""


def unusual(fit: Fit, data: Any, id: str | None = None, level: float = 0.95) -> UnusualRows:
    """The fitted rows that are far from expectation, named by the column `id` or by line."""
    source = open_fitted_rows(fit, data)
    source.need_second_pass("Looking for unusual rows")
    id = fit.provenance.selection.id if id is None else source.table.resolve(id)
    if not fit.is_least_squares or fit.n - fit.rank <= _FEWEST_DF:
        raise LeastwiseError(
            "Unusual rows are judged against a least-squares fit with rows to spare. "
            "Use the exact solver, no ridge penalty, and fewer terms or more rows."
        )
    search = _Search(fit, 1 - checked_level(level), id)
    for _ in range(_MOST_PASSES if fit.rss else 0):
        step = _Candidates(search.shift, search.aside, id)
        candidates, rss = fold_rows(fit, source, step, step.merge, [id] if id else [])
        if not search.advance(candidates, rss):
            break
    rows = sorted(search.findings(), key=lambda row: -abs(row.t))
    typing_errors = [row for row in rows if row.factor is not None]
    others = [row for row in rows if row.factor is None]
    return UnusualRows(typing_errors, others, fit.n, level, fit.design.response, id)


@dataclass(frozen=True)
class _Candidates:
    """The rows farthest from the fit moved by `shift`, and the RSS of those not `aside`."""

    shift: Array
    aside: frozenset[tuple[str, int]]
    id: str | None

    def __call__(self, scored: Scored) -> tuple[Foremost, float]:
        block, positions, roots = scored.rows.block, scored.rows.positions, np.sqrt(scored.weights)
        errors = scored.residual.copy()
        for run, z in scored.bases():
            errors[run] -= self.shift @ z
        errors *= roots
        mine = [line for file, line in self.aside if file == block.origin.file]
        is_aside = np.isin(block.lines(positions), mine)
        spare = np.maximum(1 - scored.leverage, 1e-300)
        priority = np.where(
            is_aside, np.inf, np.abs(errors) * (scored.leverage < 1) / np.sqrt(spare)
        )
        chosen = highest(priority, _CANDIDATES)
        basis = [np.empty((len(self.shift), 0)), *(z for _, z in scored.take(chosen).bases())]
        arrays = {
            "z": np.hstack(basis) * roots[chosen], "error": errors[chosen], "root": roots[chosen],
            "actual": scored.actual[chosen], "aside": is_aside[chosen],
            "line": block.lines(positions[chosen]),
            "file": np.full(len(chosen), block.origin.file, object),
            "noun": np.full(len(chosen), block.origin.noun, object),
            "id": np.array(row_names(block, positions[chosen], self.id), object),
        }  # fmt: skip
        return Foremost(_CANDIDATES, priority[chosen], arrays), float(
            errors[~is_aside] @ errors[~is_aside]
        )

    @staticmethod
    def merge(a: tuple[Foremost, float], b: tuple[Foremost, float]) -> tuple[Foremost, float]:
        return a[0] + b[0], a[1] + b[1]


class _Search:
    """The fit without the rows set aside, kept up to date by rank-one downdates."""

    def __init__(self, fit: Fit, chance: float, id: str | None) -> None:
        self.id = id
        self.fit, self.chance, size = fit, chance, len(fit.solution.kept)
        self.shift, self.inverse = np.zeros(size), np.eye(size)
        self.aside: frozenset[tuple[str, int]] = frozenset()
        self.rows: Foremost | None = None
        noise = fit.products.rounding * fit.products.norms
        self.floor = float(np.abs(np.append(fit.solution.coefficients, 1)) @ noise) ** 2

    def advance(self, rows: Foremost, rss: float) -> bool:
        """Set aside more of these candidates; True if the rows should be looked at again."""
        z, out, errors = rows["z"], rows["aside"].copy(), rows["error"].copy()
        self.rows, self.rss, self.out, self.errors = rows, rss, out.copy(), errors.copy()
        shift, inverse, before, fit = self.shift, self.inverse, rss, self.fit
        leverage = np.einsum("ij,ij->j", inverse @ z, z)
        # Look a little past the last significant row: equal outliers mask each other.
        patience = look_ahead = min(max(fit.n // 10, 1), 50)
        while patience and out.sum() < min(MOST_LISTED, fit.n // 4) and rss > 1e-9 * before:
            df = fit.n - fit.rank - int(out.sum()) - 1
            free = ~out & (leverage < LEVERAGE_ONE)
            if df < _FEWEST_DF or not free.any() or rss <= self.floor:
                break
            gains = np.where(free, errors**2 / np.where(free, 1 - leverage, 1), -1)
            worst = int(np.argmax(gains))
            rss = max(rss - gains[worst], self.floor)
            pull, spare = inverse @ z[:, worst], 1 - leverage[worst]
            step, reach = errors[worst] / spare, pull @ z
            shift, inverse = shift - step * pull, inverse + np.outer(pull, pull) / spare
            errors, leverage, out[worst] = errors + step * reach, leverage + reach**2 / spare, True
            patience -= 1
            if self._chance(np.sqrt(gains[worst] * df / rss), df) < self.chance:
                self.shift, self.inverse, self.rss = shift, inverse, rss
                self.out, self.errors, patience = out.copy(), errors, look_ahead
        found = frozenset(zip(rows["file"][self.out], rows["line"][self.out].tolist(), strict=True))
        changed, self.aside = found != self.aside, found
        return changed and (fit.n > _CANDIDATES or self.rss <= 1e-9 * before)

    def _chance(self, t: Array, df: int) -> Array:
        """Bonferroni's bound on the chance that any row is this far out."""
        chance: Array = np.minimum(t_p_values(t, df) * self.fit.n, 1)
        return chance

    def findings(self) -> list[UnusualRow]:
        """The rows set aside that are still far out, now that the fit is free of them all."""
        if self.rows is None:
            return []
        rows = {name: array[..., self.out] for name, array in self.rows.arrays.items()}
        df = self.fit.n - self.fit.rank - int(self.out.sum())
        leverage = np.einsum("ij,ij->j", self.inverse @ rows["z"], rows["z"])
        spread = np.sqrt(max(self.rss, self.floor) / df * (1 + leverage)) / rows["root"]
        errors = self.errors[self.out] / rows["root"]
        chances = self._chance(errors / spread, df)
        return [
            self._finding(
                {name: array[..., at] for name, array in rows.items()},
                errors[at],
                spread[at],
                chances[at],
            )
            for at in np.flatnonzero(chances < self.chance)
        ]

    def _finding(
        self, row: dict[str, Array], error: float, spread: float, chance: float
    ) -> UnusualRow:
        logged, centre = self.fit.design.logged, float(row["actual"] - error)
        back = np.exp if logged else float
        # Fifteen digits undo the rounding of a trip through the log.
        actual, expected = float(f"{back(row['actual']):.15g}"), float(back(centre))
        factor = None
        if actual * expected > 0:
            tens = np.log10(actual / expected)
            mended = actual / 10.0 ** round(tens)
            fits = abs((np.log(mended) if logged else mended) - centre) < 3 * spread
            if round(tens) and abs(tens - round(tens)) < 0.25 and fits:
                factor = 10.0 ** round(tens)
        line, file = int(row["line"]), row["file"].item()
        where = f"{row['noun'].item()} {line}" + f" of {file}" * bool(file)
        t = float(error / spread)
        return UnusualRow(
            row["id"].item() if self.id else None,
            line,
            where,
            actual,
            expected,
            actual - expected,
            t,
            float(chance),
            factor,
        )
