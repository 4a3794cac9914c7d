"""How often ranges hold on rows that the fit never saw, and what calibrating them costs."""

import logging
import warnings

import numpy as np
import polars as pl

import leastwise as lw
from benchmarks.arrays import as_frame
from benchmarks.digits import REFERENCE_DATA
from benchmarks.timing import best_times, header, regression, row, within

FOLDS = 10
FIVE = {
    "studies/professors": "salary ~ yrs.since.phd + rank + discipline",
    "studies/slid": "wages ~ education + age + language",
    "studies/cps1985": "wage ~ education + experience + occupation",
    "studies/windsor_houses": "price ~ lotsize + bedrooms + bathrooms + aircon + prefer",
    "studies/engel": "foodexp ~ income",
}
OTHERS = {
    "real/insurance": "charges ~ age + bmi + children + smoker + region",
    "real/ames_train": "SalePrice ~ GrLivArea + OverallQual + YearBuilt + Neighborhood",
    "real/Advertising": "Sales ~ TV + Radio",
    "real/Auto": "mpg ~ weight + year",
    "studies/grunfeld": "invest ~ value + capital + firm",
    "studies/fatalities": "fatal ~ pop + beertax + unemp",
}


class HeldOut:
    """A data set dealt into folds. Each method gives the two ends of every row's range."""

    def __init__(self, name, formula, rng):
        self.formula = formula
        target, *self.predictors = formula.replace("~", "+").replace(" ", "").split("+")
        read = pl.read_csv(
            REFERENCE_DATA / f"{name}.csv", null_values="NA", infer_schema_length=None
        )
        self.rows = read.select(target, *self.predictors).drop_nulls()
        self.actual = self.rows[target].to_numpy().astype(float)
        self.folds, self.rng = rng.permutation(self.rows.height) % FOLDS, rng

    def ours(self, level, ranges="auto"):
        ends = np.empty((2, len(self.actual)))
        for held in (self.folds == fold for fold in range(FOLDS)):
            fit = lw.fit(self.rows.filter(~held), self.formula, ranges=ranges)
            ends[:, held] = (
                fit.predict(self.rows.filter(held), level=level)["lower", "upper"].to_numpy().T
            )
        return ends

    def mapie(self, level):
        """Conformalised quantile regression on linear models, calibrated on 30% of the rows."""
        from mapie.regression import ConformalizedQuantileRegressor
        from sklearn.linear_model import QuantileRegressor

        inputs = self.rows.select(self.predictors)
        X = inputs.to_dummies(pl.selectors.string(), drop_first=True).to_numpy().astype(float)
        ends = np.empty((2, len(self.actual)))
        for held in (self.folds == fold for fold in range(FOLDS)):
            others = self.rng.permutation(np.flatnonzero(~held))
            calibrating, fitting = np.split(others, [int(0.3 * len(others))])
            model = ConformalizedQuantileRegressor(QuantileRegressor(alpha=0), level)
            model.fit(X[fitting], self.actual[fitting])
            model.conformalize(X[calibrating], self.actual[calibrating])
            ends[:, held] = model.predict_interval(X[held])[1][:, :, 0].T
        return ends

    def holds(self, ends):
        return (ends[0] <= self.actual) & (self.actual <= ends[1])

    def score(self, ends, level):
        """The interval score: the width, and a penalty for each miss by its distance."""
        missed = np.maximum(ends[0] - self.actual, 0) + np.maximum(self.actual - ends[1], 0)
        return np.mean(ends[1] - ends[0] + 2 / (1 - level) * missed)

    def worst(self, ends, fewest):
        """The least coverage of any level, or third of the estimate or of a number."""
        estimates = lw.fit(self.rows, self.formula).predict(self.rows, level=None)["estimate"]
        holds, shares = self.holds(ends), []
        for column in [estimates, *self.rows.select(self.predictors)]:
            kinds = column.to_numpy()
            if column.dtype.is_numeric():
                kinds = np.searchsorted(np.quantile(kinds, [1 / 3, 2 / 3]), kinds)
            groups = [kinds == kind for kind in np.unique(kinds)]
            shares += [holds[group].mean() for group in groups if group.sum() >= fewest]
        return min(shares, default=np.nan)


def percent(share):
    return "–" if np.isnan(share) else f"{share:.1%}"


def coverage(rng):
    """95% ranges, held out ten ways. Worst: of groups with 50 rows. Score: ÷ the textbook's."""
    if not (REFERENCE_DATA / "studies").is_dir():
        print("Skipped: the data sets are not in ../shared/data.")
        return
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    header(
        *("data", "rows", "held", "worst of 200 rows", "worst", "textbook's", "MAPIE's"),
        *("score", "MAPIE's", "held at 80%", "at 50%"),
    )
    for sets in (FIVE, OTHERS):
        scores = [_compared(name, HeldOut(name, formula, rng)) for name, formula in sets.items()]
        means = np.exp(np.log(scores).mean(axis=0))
        row("**geometric mean**", *[""] * 6, *(f"**{mean:.2f}**" for mean in means), "", "")


def _compared(name, data):
    ours, textbook, mapie = data.ours(0.95), data.ours(0.95, "textbook"), data.mapie(0.95)
    scores = [data.score(ends, 0.95) / data.score(textbook, 0.95) for ends in (ours, mapie)]
    row(
        f"`{name.split('/')[1]}`",
        f"{len(data.actual):,}",
        percent(data.holds(ours).mean()),
        percent(data.worst(ours, 200)),
        *(percent(data.worst(ends, 50)) for ends in (ours, textbook, mapie)),
        *(f"{score:.2f}" for score in scores),
        *(percent(data.holds(data.ours(level)).mean()) for level in (0.8, 0.5)),
    )
    return scores


def calibrating(rng, sizes=(1_000, 100_000, 2_000_000)):
    """What `ranges="auto"` adds to a fit of a frame with 20 predictors (ms)."""
    header("rows", "errors", "kind", "textbook", "auto", "added", "allowed")
    for rows in sizes:
        X, y = regression(rng, rows, 20)
        for errors, target, allowed in (
            ("normal", y, 2),
            ("skewed", y + rng.lognormal(size=rows), 25),
        ):
            frame = as_frame(X, target)
            plain, auto = best_times(
                lambda frame=frame: lw.fit(frame, "y ~ .", ranges="textbook"),
                lambda frame=frame: lw.fit(frame, "y ~ ."),
            )
            kind, added = lw.fit(frame, "y ~ .").ranges_kind, auto - plain
            row(f"{rows:,}", errors, kind, plain, auto, added, within(added, allowed))
