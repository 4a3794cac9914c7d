import csv
import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import openpyxl
import polars as pl
import pytest

LINE = "x,group,y\n1,a,3\n2,a,5.5\n3,a,6.5\n4,a,9\n1,b,10\n2,b,9.5\n3,b,7.5\n4,b,7\n9,c,1\n"
PROGRAM = (sys.executable, "-m", "leastwise")


@pytest.fixture
def model(run):
    """y = 1 + 2x exactly, less 3 in group b."""
    Path("exact.csv").write_text("x,group,y\n1,a,3\n2,a,5\n4,a,9\n1,b,0\n3,b,4\n")
    assert run("fit", "exact.csv", "--save", "model.json").err.startswith("Wrote model.json.")
    return "model.json"


def test_what_is_undefined_is_null_in_strict_json_with_a_note(run, model):
    found = run("fit", "exact.csv", "--json").json
    assert [term["estimate"] for term in found["terms"]] == pytest.approx([1, 2, -3])
    assert (found["f_statistic"], found["aic"], found["terms"][1]["p_value"]) == (None, None, None)
    assert "perfect_fit" in [note["code"] for note in found["notes"]]


def test_a_name_given_twice_makes_two_cases(run, model):
    found = run("predict", model, "X=2", "x=10", "group= B ", "--json").json["predictions"]
    assert [case["estimate"] for case in found] == pytest.approx([2, 18])
    assert [case["extrapolated"] for case in found] == [False, True]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_predicting_a_file_keeps_every_row_and_column_in_order(run, model, suffix):
    Path("new.csv").write_text("code,group,x,estimate\n007,b,2,=1+1\n008,a,,kept\n009,A,3,\n")
    assert run("predict", model, "new.csv", "-o", f"out.{suffix}").status == 0
    read = {"csv": lambda path: pl.read_csv(path, schema_overrides={"code": pl.String})}
    out = read.get(suffix, pl.read_parquet if suffix == "parquet" else pl.read_excel)(
        f"out.{suffix}"
    )
    assert out.columns[:5] == ["code", "group", "x", "estimate", "estimate_"]
    assert out["code"].to_list() == ["007", "008", "009"]
    assert out["estimate_"].round(9).to_list() == [2, None, 7]
    if suffix == "xlsx":
        assert openpyxl.load_workbook("out.xlsx").active["D2"].data_type == "s"


def test_with_no_output_file_predictions_are_printed(run, model):
    Path("year=2024").mkdir()
    Path("year=2024/new.csv").write_text("x,group\n2,b\n,a\n")
    rows = list(csv.DictReader(io.StringIO(run("predict", model, "year=2024/new.csv").out)))
    assert (float(rows[0]["estimate"]), rows[1]["estimate"]) == (pytest.approx(2), "")
    found = run("predict", model, "year=2024/new.csv", "--json").json["predictions"]
    assert [case["estimate"] for case in found] == [pytest.approx(2), None]


def test_groups_are_fitted_apart_saved_and_used_to_predict(run):
    Path("line.csv").write_text(LINE)
    found = run("fit", "line.csv", "--by", "group", "--save", "by.json", "--json").json
    slopes = {fit["group"]: fit["terms"][1]["estimate"] for fit in found["groups"]}
    assert slopes == pytest.approx({"a": 1.9, "b": -1.1})
    assert [failure["group"] for failure in found["failures"]] == ["c"]
    everywhere = run("predict", "by.json", "x=2.5", "--json").json["predictions"]
    assert {c["group"]: c["estimate"] for c in everywhere} == pytest.approx({"a": 6, "b": 8.5})
    assert "b x = 2.5 8.5" in run("predict", "by.json", "x=2.5", "group=B").words
    Path("new.csv").write_text("group,x\nb,2.5\n,1\nc,1\nA,2.5\n")
    rows = run("predict", "by.json", "new.csv", "--json").json["predictions"]
    assert [row["estimate"] and round(row["estimate"], 9) for row in rows] == [8.5, None, None, 6]


def test_update_and_merge_give_the_fit_on_all_rows(run):
    Path("a.csv").write_text("x,y\n1,3\n2,5.5\n")
    Path("b.csv").write_text("y,x\n6.5,3\n9,4\n")
    for name in "ab":
        run("fit", f"{name}.csv", "-f", "y ~ x", "--save", f"{name}.json")
    for command in (("update", "a.json", "b.csv"), ("merge", "a.json", "b.json")):
        found = run(*command, "--json").json
        assert [term["estimate"] for term in found["terms"]] == pytest.approx([1.25, 1.9])


def test_further_questions_are_answered_in_the_same_run(run):
    Path("line.csv").write_text("x,y\n1,3\n2,5.5\n3,6.5\n4,9\n")
    asked = ("--anova", "--vif", "--folds", 4, "--against", "y ~ 1", "--residuals", "rows.csv")
    found = run("fit", "line.csv", *asked, "--json").json
    # By hand: residuals ∓0.15 and ±0.45, leverages 0.7 and 0.3, and 18.05 explained.
    assert found["anova"][0]["f_statistic"] == pytest.approx(18.05 / 0.225)
    assert found["nested_test"]["f_statistic"] == pytest.approx(18.05 / 0.225)
    assert (found["vif"]["x"], found["mae"]) == pytest.approx((1, 0.3))
    for method in ("leave_one_out", "k_fold"):
        assert found[method]["mse"] == pytest.approx((0.5**2 + (0.45 / 0.7) ** 2) / 2)
    assert pl.read_csv("rows.csv")["leverage"].to_list() == pytest.approx([0.7, 0.3, 0.3, 0.7])


def test_names_appear_as_typed_and_cannot_drive_the_terminal(run):
    rows = "".join(f"{i},{i * i % 7},{'ab'[i % 2]},{i % 5}\n" for i in range(12))
    Path("odd.csv").write_text("<b>x</b>,[red],g\x1b[2J,$a_b$\n" + rows * 9)
    for command in ("fit", "preview"):
        words = run(command, "odd.csv").words
        assert all(name in words for name in ("<b>x</b>", "[red]", "$a_b$"))
        assert "\x1b" not in words
    assert r"| \<b\>x\</b\> |" in run("preview", "odd.csv", "--markdown").words


def test_preview_gives_the_size_and_each_columns_kind_range_and_gaps(run):
    words = run("preview", "pay.csv", "--rows", 2).words
    assert words.startswith("200 rows, 6 columns")
    assert "Employee ID number 1001 to 1200 0 an id Department text 4 levels 0" in words
    assert run("preview", "pay.csv", "-o", "table.png").status == 0
    assert Path("table.png").read_bytes().startswith(b"\x89PNG")


def test_figures_and_reports_are_written(run):
    assert run("plot", "fit", "salaries.csv", "--predict", "Years=8", "-o", "fit.svg").status == 0
    assert "<svg" in Path("fit.svg").read_text("utf-8")
    assert run("fit", "pay.csv", "--report", "pay.html").status == 0
    assert "Department" in Path("pay.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit absent.csv", "absent.csv"),
        ("fit pay.csv -y Salry", 'nearest is "Salary"'),
        ("fit pay.csv -y Department", "holds text"),
        ("fit salaries.csv -f Salary~Years**2", "poly(Years, 2)"),
        ("fit salaries.csv --predict Yeers=3", 'nearest is "Years"'),
        ("fit salaries.csv --predict Years=lots", '"lots"'),
        ("fit salaries.csv --predict Years=", "blank"),
        ("fit salaries.csv --predict 12", "NAME=VALUE"),
        ("fit salaries.csv --level 95", "between 0 and 1"),
        ("fit salaries.csv --ridge much", "needs a number"),
        ("fit salaries.csv --learning-rate 1", "largest stable rate"),
        ("fit salaries.csv --solver exact --iterations 5", "--solver gd"),
        ("fit salaries.csv --start 1,2,3", "Intercept and Years"),
        ("fit salaries.csv --save no/such/folder.json", "Cannot write"),
        ("fit salaries.csv --save salaries.csv", "is an input"),
        ("fit salaries.csv --save pay.csv", "not a model"),
        ("fit salaries.csv --report ./salaries.csv", "is an input"),
        ("fit salaries.csv --save a.html --report a.html", "same name"),
        ("fit pay.csv --by Department --anova", "cannot be used with --by"),
        ("predict salaries.csv Years=1", "not a Leastwise model"),
        ("predict model.json x=1", "needs a value for group"),
        ("predict model.json x=1 group=bb", 'nearest is "b"'),
        ("predict model.json exact.csv -o exact.csv", "is an input"),
        ("predict model.json pay.csv", 'no column "x"'),
        ("update model.json exact.csv --save model.json", "is an input"),
        ("merge model.json ./model.json", "twice"),
        ("plot pie salaries.csv -o pie.png", "diagnostics"),
        ("gap pay.csv --of Gendre", 'nearest is "Gender"'),
    ],
)
def test_a_mistake_exits_with_2_names_its_cause_and_loses_nothing(run, model, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    outcome = run(*arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


def test_standard_input_can_be_read_twice():
    command = [*PROGRAM, "fit", "-", "-x", "x", "--se", "HC3"]
    done = subprocess.run(command, input=LINE, capture_output=True, text=True, check=True)
    assert "robust (HC3)" in done.stdout
    assert done.stderr == ""


def test_help_has_examples_and_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "leastwise", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "leastwise fit salaries.csv --predict" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "polars", "rich"))


def test_a_local_cluster_can_be_asked_for(run):
    Path("a.csv").write_text("x,y\n1,3\n2,5.5\n")
    Path("b.csv").write_text("x,y\n3,6.5\n4,9\n")
    command = [*PROGRAM, "fit", "?.csv", "--scheduler", "local"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    assert done.stdout.startswith("y = 1.25 + 1.9 × x")
    assert done.stderr == ""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_partial_file(run, model, stop):
    Path("out").mkdir()
    Path("many.csv").write_text("x,group\n" + "1,a\n" * 900_000)
    command = [*PROGRAM, "predict", model, "many.csv", "-o", "out/rows.xlsx"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(Path("out").iterdir()):
            time.sleep(0.02)
        time.sleep(0.3)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, list(Path("out").iterdir())) == (128 + stop, [])


@pytest.mark.parametrize("more", [[], ["--by", "group"]])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("lots", 'x cannot be "lots". Give a number, such as 12.5.'),
        ("inf", 'x cannot be "inf". Give a number, such as 12.5.'),
        (
            "0",
            "log(x) has no value for this case: that is the log of zero or less. "
            "Give another value.",
        ),
    ],
)
def test_a_bad_typed_value_is_not_spoken_of_as_a_row(run, more, value, message):
    Path("line.csv").write_text(LINE)
    failed = run("fit", "line.csv", "-f", "y ~ log(x)", "--predict", f"x={value}", *more)
    assert (failed.status, failed.err) == (2, message + "\n")


def test_an_unknown_level_is_quoted_as_it_was_typed(run, model):
    assert 'group has no level "Zed"' in run("predict", model, "x=1", "group=Zed").err


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["-x", "Maths", "Reading"], '-x "Reading"'),
        (["Writing ~ Maths * Reading"], '-f "Writing ~ Maths * Reading"'),
        (["--predict", "Maths=3", "Reading=4.5"], '--predict "Reading=4.5"'),
        (["score.csv"], "The nearest there is scores.csv"),
    ],
)
def test_a_value_without_its_option_is_told_which_one(run, arguments, advice):
    failed = run("fit", "scores.csv", *arguments)
    assert failed.status == 2 and advice in failed.err


def test_a_pipe_closed_among_the_predicted_rows_ends_quietly(model):
    Path("many.csv").write_text("x,group\n" + "1,a\n" * 100_000)
    command = [*PROGRAM, "predict", model, "many.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert len(process.stdout.read(10_000)) == 10_000
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_nested_test_names_its_models_outside_the_table(run):
    lines = run("fit", "scores.csv", "--against", "Writing ~ Maths").out.splitlines()
    assert "Writing ~ Maths + Reading against Writing ~ Maths" in lines


def test_unusual_and_gap_say_what_was_taken_by_default(run):
    assert "The model is Salary ~ Department + Level + Years." in run("unusual", "pay.csv").words
    assert "The target is the last column, Salary." in run("gap", "pay.csv", "--of", "Gender").words


def test_a_gap_shows_no_cents_that_rounding_made_up(run):
    Path("two.csv").write_text(
        "g,y\na,$1000\na,$1000\na,$1000\nb,$1569.12\nb,$1569.13\nb,$1569.14\n"
    )
    assert "(raw) +$569 " in run("gap", "two.csv", "--of", "g").words


def test_too_many_cases_for_a_report_are_refused_before_anything_is_written(run):
    cases = ["--predict", "Years=1", "--predict", "Years=2"]
    failed = run("fit", "salaries.csv", *cases, "--save", "m.json", "--report", "r.html")
    assert "takes one case" in failed.err and not Path("m.json").exists()


def test_a_file_and_a_typed_value_cannot_be_mixed(run, model):
    assert "not both" in run("predict", model, "exact.csv", "x=3").err


@pytest.mark.skipif(sys.platform == "win32", reason="It has no process groups.")
def test_ctrl_c_with_local_workers_prints_no_traceback(model):
    pytest.importorskip("distributed")
    Path("many.csv").write_text("x,group\n" + "1,a\n" * 100_000)
    command = [*PROGRAM, "predict", model, "many.csv", "--scheduler", "local"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        process.stdout.read(10_000)
        os.killpg(process.pid, signal.SIGINT)  # A terminal signals the whole group.
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
