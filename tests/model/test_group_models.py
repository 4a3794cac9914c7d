import json
from pathlib import Path

import pandas as pd
import pytest

import leastwise as lw

#: By hand: y = 1.25 + 1.9x in a, and 11.25 − 1.1x in b. One row cannot settle c.
ROWS = {
    "x": [1, 2, 3, 4, 1, 2, 3, 4, 9],
    "group": [*"aaaabbbbc"],
    "y": [3, 5.5, 6.5, 9, 10, 9.5, 7.5, 7, 1],
}
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "groups-version-1.json"


def test_each_row_is_predicted_by_its_own_group_also_from_a_version_1_file():
    new = pd.DataFrame({"x": [10, 1, 0, 1], "group": ["b", "c", "a", None]}, index=[*"wxyz"])
    for fits in (lw.fit_by(ROWS, "y ~ x", by="group"), lw.load_groups(VERSION_1)):
        found = fits.predict(new)
        assert found["estimate"].dropna().to_dict() == pytest.approx({"w": 0.25, "y": 1.25})
        assert (list(fits), list(fits.failures)) == (["a", "b"], ["c"])
        with pytest.raises(lw.LeastwiseError, match=r'no level "bb".*nearest is "b"'):
            fits.predict({"x": [1], "group": ["bb"]})


def test_saved_groups_predict_the_same_bits(tmp_path):
    fits = lw.fit_by(ROWS, "log(y) ~ x", by="group", se="HC1")
    fits.save(tmp_path / "groups.json")
    assert lw.load_groups(tmp_path / "groups.json").predict(ROWS).equals(fits.predict(ROWS))


def test_swapped_labels_are_damage(tmp_path):
    document = json.loads(VERSION_1.read_text("utf-8"))
    document["labels"].reverse()
    (tmp_path / "swapped.json").write_text(json.dumps(document))
    with pytest.raises(lw.LeastwiseError, match="damaged"):
        lw.load_groups(tmp_path / "swapped.json")


def test_load_says_what_opens_groups():
    with pytest.raises(lw.LeastwiseError, match="load_groups"):
        lw.load(VERSION_1)
