"""An ordinary slip in any public function gets our own error, which names it."""

import numpy as np
import pytest
from oracles import linear_rows, staff

import leastwise as lw

ROWS, (X, Y) = staff(), linear_rows(30)
FIT, ARRAY_FIT = lw.fit(ROWS, "y ~ x + g"), lw.fit_arrays(X, Y)

MISTAKES = [
    ("lw.fit(None)", "None"),
    ("lw.fit(X, Y)", "fit_arrays"),
    ("lw.fit('y ~ x', ROWS)", "data first"),
    ("lw.fit(ROWS[:0], 'y ~ x')", "no rows"),
    ("lw.fit(ROWS, 'y ~ x', target='y')", "not both"),
    ("lw.fit(ROWS, target='yy')", "yy"),
    ("lw.fit(ROWS, target=['y'])", "name"),
    ("lw.fit(ROWS, target=ROWS['y'])", "name"),
    ("lw.fit(ROWS, target='y', features=2.5)", "name"),
    ("lw.fit(ROWS, target='y', features=ROWS[['x', 'z']])", "name"),
    ("lw.fit(ROWS, 'y ~ x', weights=np.ones(120))", "name"),
    ("lw.fit(ROWS, 'y ~ x', cluster=ROWS['g'])", "name"),
    ("lw.fit(ROWS, 'y ~ x', weights='g')", "must be numbers"),
    ("lw.fit(ROWS, 'y ~ x', wieghts='w')", "wieghts"),
    ("lw.fit(ROWS, 'y ~ x', se='robust')", "HC0 to HC3"),
    ("lw.fit(ROWS, 'y ~ x', ridge=-1)", "0 or more"),
    ("lw.fit(ROWS, 'y ~ x', ridge=[1, 10])", "is a number"),
    ("lw.fit(ROWS, 'y ~ x', ridge=1, se='HC3')", "do not apply"),
    ("lw.fit(ROWS, 'y ~ x', solver=lw.GradientDescent)", "solver"),
    ("lw.fit(ROWS, 'y ~ x', exclude=2.5)", "No row"),
    ("lw.fit(ROWS.filter(h='no'), 'y ~ x', cluster='h')", "one cluster"),
    ("lw.fit_by(ROWS, 'y ~ x', by=['g', 'h'])", "name"),
    ("lw.fit_by(ROWS, 'y ~ x', by=None)", "name"),
    ("lw.fit_by(ROWS, 'y ~ x', by='q')", "q"),
    ("lw.fit_arrays(X, Y[1:])", "must match"),
    ("lw.fit_arrays(X, X)", "one column"),
    ("lw.fit_arrays(X[:0], Y[:0])", "no rows"),
    ("lw.fit_arrays([[1, 2], [3]], [1, 2])", "not an array"),
    ("lw.fit_arrays(ROWS, ROWS['y'])", "lw.fit"),
    ("lw.fit_arrays(X, Y, weights=0 * Y)", "weight of zero"),
    ("lw.fit_arrays(X, Y, weights=np.nan * Y)", "NaN"),
    ("lw.fit_arrays(X, Y, weights=np.full(30, np.inf))", "infinite"),
    ("lw.fit_arrays(X, Y, solver=lw.GradientDescent(start=[0]))", "one for each"),
    ("lw.GradientDescent(learning_rate=0)", "above 0"),
    ("lw.GradientDescent(iterations=2.5)", "whole number"),
    ("lw.GradientDescent(loss='mae')", "half-mse"),
    ("FIT.predict({'x': [1]})", "g"),
    ("FIT.predict(ROWS, level=95)", "between 0 and 1"),
    ("FIT.predict(ROWS, interval='prediction')", "interval"),
    ("FIT.predict(ROWS, weights=np.ones(120))", "name"),
    ("FIT.predict(np.ones((3, 2)))", "named columns"),
    ("FIT.predict({'x': ['lots'], 'g': ['a']})", "lots"),
    ("FIT.predict({'x': [np.inf], 'g': ['a']})", "infinite"),
    ("ARRAY_FIT.predict(np.ones((2, 3)))", "3 columns"),
    ("ARRAY_FIT.update(X)", r"\(X, y\)"),
    ("FIT.update(ROWS, shet=1)", "shet"),
    ("FIT.save(None)", "name of a file"),
    ("FIT.to_dict(level=5)", "between 0 and 1"),
    ("lw.load(FIT)", "name of a file"),
    ("lw.load('no such file.json')", "Cannot read"),
    ("lw.merge(FIT, 'model.json')", "load"),
    ("lw.residuals(ROWS, FIT)", "a fit"),
    ("lw.residuals(ARRAY_FIT, X)", r"\(X, y\)"),
    ("lw.check('model.json', ROWS)", "a fit"),
    ("lw.check(lw.fit_by(ROWS, 'y ~ x', by='g'), ROWS)", "a fit"),
    ("lw.unusual(ROWS, 'y ~ x')", "a fit"),
    ("lw.unusual(FIT, ROWS, id='nobody')", "nobody"),
    ("lw.gap(ROWS, 'y ~ x', 'h')", "a fit"),
    ("lw.gap(FIT, ROWS, 'x')", "own level"),
    ("lw.gap(FIT, ROWS, 'h', against='maybe')", "maybe"),
    ("lw.gap(FIT, ROWS, ['h'])", "name"),
    ("lw.anova(ROWS)", "a fit"),
    ("lw.vif(X)", "a fit"),
    ("lw.f_test(FIT, 'y ~ x')", "a fit"),
    ("lw.f_test(FIT, lw.fit(ROWS, 'y ~ z'))", "not part of"),
    ("lw.f_test(FIT, lw.fit(ROWS[1:], 'y ~ x'))", "share their"),
    ("lw.anova(lw.fit(ROWS, 'y ~ x', ridge=1))", "least-squares"),
    ("lw.leave_one_out(X, Y)", "a fit"),
    ("lw.cross_validate(X, Y)", "a fit"),
    ("lw.cross_validate(FIT, ROWS, folds=1)", "from 2"),
    ("lw.compare(ROWS, 'y ~ x', predict=[3])", "by name"),
    ("lw.compare(ROWS, 'y ~ x', predict={'z': 3})", "value for x"),
    ("lw.compare(ROWS, 'y ~ x', by='g')", "not by group"),
    ("lw.loss(X, Y, [1e200, 0, 0])", "too large"),
    ("lw.mse(Y, Y[1:])", "must match"),
    ("lw.rmse(FIT, ROWS)", "numbers"),
    ("lw.loss(X, Y, [1, 2])", "3 coefficients"),
]


@pytest.mark.parametrize(("call", "message"), MISTAKES, ids=[call for call, _ in MISTAKES])
def test_a_slip_is_named(call, message):
    with pytest.raises(lw.LeastwiseError, match=message):
        eval(call, globals(), {"np": np})
