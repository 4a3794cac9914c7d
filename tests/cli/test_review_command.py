from pathlib import Path

import pytest


def test_one_command_gives_the_figures_the_workbook_and_the_report(run):
    found = run("review", "pay.csv", "--json", "-o", "r.xlsx", "--report", "r.html").json
    assert {"pay", "gender", "grade", "fte", "bonus", "features", "left_out"} < {*found["roles"]}
    assert found["gap"]["adjusted_lower"] < 4 < found["gap"]["adjusted_upper"]
    assert [one["id"] for one in found["typing_errors"]] == ["1058"]
    assert found["cost"] == pytest.approx(sum(one["shortfall"] for one in found["below"]))
    assert Path("r.xlsx").exists()
    assert "1058" not in Path("r.html").read_text("utf-8")


def test_a_doubt_is_worded_with_flags(run):
    Path("coded.csv").write_text("Sex,Salary\n" + "1,100\n2,120\n" * 4)
    stopped = run("review", "coded.csv")
    assert stopped.status == 2
    assert "--women 1, --women 2 or --gender none" in stopped.err
    assert "women are paid 16.67% less" in run("review", "coded.csv", "--women", "1").words


@pytest.mark.parametrize(("flag", "name"), [("-o", "r.csv"), ("--report", "r.pdf")])
def test_a_name_of_the_wrong_kind_is_refused_before_any_work(run, flag, name):
    stopped = run("review", "pay.csv", flag, name)
    assert (stopped.status, stopped.out, Path(name).exists()) == (2, "", False)
