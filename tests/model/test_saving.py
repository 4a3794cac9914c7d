import json

import numpy as np
import polars as pl
import pytest
from oracles import (
    FIXTURES,
    R_NEW_ROWS,
    R_ROWS,
    assert_close,
    estimates,
    exact_fit,
    r_answer,
    staff,
)

import leastwise as lw

ROWS = staff().with_columns(
    k=pl.int_range(120) % 7, first=pl.int_range(120) == 0, day=pl.int_range(120).cast(pl.Date)
)
MODELS = {
    "line": ("y ~ x", {}),
    "mean": ("y ~ 1", {}),
    "levels": ("log(y) ~ poly(x, 2) * C(g, baseline='b') + C(k) + day", {"weights": "w"}),
    "arithmetic": ("sqrt(y) ~ 0 + I(-x / (2 + w)^2) + g:h", {}),
    "redundant": ("y ~ x + I(2 * x) + g:h", {}),
    "perfect": ("I(2 * x) ~ x", {}),
    "leverage one": ("y ~ x + first", {"se": "HC3"}),
    "clustered": ("y ~ x + g", {"cluster": "k"}),
    "ridge": ("y ~ x + g", {"ridge": "cv"}),
    "descent": ("y ~ x + g", {"solver": "gd"}),
    "short descent": ("y ~ x + I(2 * x)", {"solver": lw.GradientDescent(1e-4, 30, [1, 2, 3])}),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def saved(path, name):
    formula, options = MODELS[name]
    fit = lw.fit(ROWS, formula, **options)
    fit.save(path)
    return fit


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_same_to_the_last_bit(path, name):
    fit, loaded = saved(path, name), lw.load(path)
    assert loaded.predict(ROWS).equals(fit.predict(ROWS))
    assert loaded.predict(ROWS[:1], 0.8).equals(fit.predict(ROWS[:1], 0.8))
    assert (loaded.to_dict(), repr(loaded)) == (fit.to_dict(), repr(fit))


def test_a_model_of_large_arrays_is_the_same_to_the_last_bit(path):
    X = np.random.default_rng(0).normal(size=(30_000, 61)).astype(np.float32)
    fit = lw.fit_arrays(X[:, 1:], X.sum(axis=1))
    fit.save(path)
    assert lw.load(path).predict(X[:99, 1:]).equals(fit.predict(X[:99, 1:]))


def leaves(value, trail=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*trail, key))
    else:
        yield trail, value


def test_the_file_holds_no_row_id_path_or_value_of_the_target(tmp_path, path):
    rows = ROWS.select(
        "x", "g", "y", key=pl.format("person{}", pl.int_range(120)), site=pl.format("site{}", "k")
    )
    source = tmp_path / "secret.csv"
    source.write_text("Confidential review\n\n" + rows.write_csv())
    lw.fit(source, "y ~ x + g", id="key", exclude=["person7"], cluster="site").save(path)
    text = path.read_text()
    for private in ("person", "secret", tmp_path.name, "Confidential", "site3"):
        assert private not in text
    numbers = {value for _, value in leaves(json.loads(text))}
    assert not numbers & set(rows["y"])
    assert numbers & set(rows["x"]) == {rows["x"].min(), rows["x"].max()}


def test_a_note_on_a_suspected_code_does_not_save_an_extreme_of_the_target(path):
    rows = ROWS.with_columns(y=pl.when(pl.int_range(120) % 10 == 0).then(-999).otherwise("y"))
    rows.write_csv(path.with_suffix(".csv"))
    fit = lw.fit(path.with_suffix(".csv"), "y ~ x")
    fit.save(path)
    assert any("-999" in note.message for note in fit.notes)
    assert not any("-999" in note.message for note in lw.load(path).notes)


def test_reformatting_does_no_harm(path):
    fit = saved(path, "arithmetic")

    def whole_if_possible(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    document = json.loads(path.read_text(), parse_float=whole_if_possible)
    path.write_text(json.dumps(document, indent=2, sort_keys=True), "utf-8-sig")
    assert lw.load(path).to_dict() == fit.to_dict()


@pytest.mark.parametrize("name", ["levels", "leverage one", "short descent"])
def test_any_edit_is_refused(path, name):
    saved(path, name)
    document = json.loads(text := path.read_text())
    # One place of each kind: list positions are alike.
    places = {
        tuple(k for k in trail if isinstance(k, str)): (trail, v) for trail, v in leaves(document)
    }
    for (*parents, key), value in places.values():
        for wrong in (None, -1, 0, 7, 1e308, "w", "text", True, False, [], "delete"):
            holder = edited = json.loads(text)
            for parent in parents:
                holder = holder[parent]
            holder[key] = wrong
            if wrong == "delete":
                del holder[key]
            if wrong != value:
                path.write_text(json.dumps(edited))
                with pytest.raises(lw.LeastwiseError, match=r"damaged|newer"):
                    lw.load(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[:-40],
        lambda b: b"",
        lambda b: b"\x80\x04" + b,
        lambda b: b"{}",
        lambda b: b'{"a":' * 9999,
    ],
    ids=["cut short", "empty", "binary", "other JSON", "deep"],
)
def test_what_is_not_a_model_is_called_so(path, damage):
    saved(path, "line")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(lw.LeastwiseError, match="not a Leastwise model"):
        lw.load(path)


def test_a_newer_file_says_to_upgrade(path):
    path.write_text('{"format": "leastwise-model", "version": 3, "novelty": []}')
    with pytest.raises(lw.LeastwiseError, match="Upgrade"):
        lw.load(path)


def test_saving_never_replaces_data(tmp_path):
    ROWS.write_csv(source := tmp_path / "rows.csv")
    with pytest.raises(lw.LeastwiseError, match="would be lost"):
        lw.fit(source, "y ~ x").save(source)


# The two files below were written by version 1 of the format. Never regenerate them.


def test_a_version_1_file_with_levels_transforms_weights_and_robust_errors_predicts_as_r_does():
    fit = lw.load(FIXTURES / "models" / "version-1-robust.json")
    table = fit.predict(pl.read_csv(R_NEW_ROWS).with_columns(one=1), weights="one")
    expected = r_answer("log(y) ~ log(x) + I(z^2) + g", "w")["errors"]["HC3"]["predictions"]
    for name, values in expected.items():
        assert_close(table[name], values)


def test_a_version_1_file_from_descent_predicts_and_takes_more_rows():
    fit, new = lw.load(FIXTURES / "models" / "version-1-descent.json"), pl.read_csv(R_NEW_ROWS)
    for name, values in r_answer("y ~ x")["errors"]["classical"]["predictions"].items():
        assert_close(fit.predict(new)[name], values)
    rows = pl.concat([pl.read_csv(R_ROWS), new])
    exact = exact_fit(rows["x"].to_numpy(), rows["y"].to_numpy())
    assert_close(estimates(fit.update(new)), exact.coefficients)
