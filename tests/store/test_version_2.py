"""Once format 2 is released, neither these files nor its schema may change.

A new field or kind then needs version 3: copy today's structs into version2.py, and migrate.
"""

import json

import msgspec
import pytest
from oracles import FIXTURES, R_NEW_ROWS, R_ROWS, assert_close, errors, estimates

import leastwise as lw
from leastwise.covariances import COVARIANCES
from leastwise.estimators import ESTIMATORS
from leastwise.store import version2

FOLDER = FIXTURES / "models" / "version-2"
MODELS = {
    "learnt": ("log(y) ~ ns(x, 3) + scale(z) + C(g, Sum) + C(site, min_rows=4)", {"weights": "w"}),
    "robust": ("y ~ x * h + I(z > 0) + offset(w)", {"se": "HC3", "impute": "mean"}),
    "clustered": ("y ~ x + g", {"cluster": "site"}),
    "newey-west": ("y ~ x", {"se": "HAC", "where": "z > -1"}),
    "absorbed": ("y ~ x | k + g", {}),
    "ridge": ("y ~ x + g", {"ridge": "cv", "standardize": True}),
    "descent": ("y ~ x", {"solver": lw.GradientDescent(0.01, 5)}),
    "lasso": ("y ~ x + z", {"lasso": 0.1, "l1_ratio": 0.5}),
    "quantile": ("y ~ x", {"quantile": 0.75}),
}


def schema():
    def bare(value):
        if isinstance(value, dict):
            return {k: bare(v) for k, v in value.items() if k not in ("title", "description")}
        return list(map(bare, value)) if isinstance(value, list) else value

    return bare(msgspec.json.schema(version2.SavedGroups, schema_hook=lambda _: {"type": "object"}))


def test_the_schema_has_not_changed():
    assert json.loads(json.dumps(schema())) == json.loads((FOLDER / "schema.json").read_text())


@pytest.mark.parametrize("name", MODELS)
def test_a_file_opens_as_the_model_that_was_saved(name):
    formula, options = MODELS[name]
    loaded, fit = lw.load(FOLDER / f"{name}.json"), lw.fit(R_ROWS, formula, **options)
    assert (loaded.formula, loaded.se, loaded.n) == (fit.formula, fit.se, fit.n)
    assert_close(estimates(loaded), estimates(fit))
    assert_close(errors(loaded), errors(fit))
    for column in ("estimate", "lower", "upper", "mean_upper"):
        assert_close(loaded.predict(R_NEW_ROWS)[column], fit.predict(R_NEW_ROWS)[column])


def test_the_files_hold_every_kind_of_estimator_and_covariance():
    fits = [lw.load(FOLDER / f"{name}.json")._result for name in MODELS]
    assert {type(fit.estimator) for fit in fits} == {*ESTIMATORS}
    assert {type(fit.covariance) for fit in fits} == {*COVARIANCES}
