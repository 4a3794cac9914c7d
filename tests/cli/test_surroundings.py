"""Full disks, narrow encodings, hang-ups, and where outputs may go."""

import os
import signal
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

PROGRAM = [sys.executable, "-m", "leastwise"]


@pytest.mark.skipif(
    not Path("/dev/full").exists(), reason="There is no device that is always full."
)
@pytest.mark.parametrize("command", ["fit salaries.csv --json", "predict m.json salaries.csv"])
def test_a_full_standard_output_gives_a_message(run, command):
    run("fit", "salaries.csv", "--save", "m.json")
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*PROGRAM, *command.split()], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
    assert done.stderr.startswith(b"Cannot write the output: No space left")


def test_a_code_page_without_a_minus_sign_gets_a_hyphen(run):
    Path("t.csv").write_text("x,y\n1,7\n2,5\n3,3.5\n4,1\n")
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*PROGRAM, "fit", "t.csv"], capture_output=True, env=narrow, check=True)
    assert done.stdout.decode("cp1252").startswith("y = 9 - 1.95 × x")
    assert b"\\u" not in done.stdout


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="There are no hang-ups here.")
@pytest.mark.parametrize(("before", "left"), [("SIG_DFL", []), ("SIG_IGN", ["out.csv"])])
def test_a_hang_up_leaves_no_partial_file_and_nohup_holds(tmp_path, before, left):
    script = f"""if True:
        import signal
        from leastwise import cli, output
        def app(**_):
            with output.atomic("out.csv"):
                signal.raise_signal(signal.SIGHUP)
        signal.signal(signal.SIGHUP, signal.{before})
        cli.app = app
        cli.main()
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    assert done.returncode == (0 if left else 128 + signal.SIGHUP)
    assert [path.name for path in tmp_path.iterdir()] == left


def test_no_table_is_written_into_the_folder_that_was_read(run):
    Path("data").mkdir()
    Path("salaries.csv").rename("data/a.csv")
    assert run("fit", "data", "--save", "data/m.json").status == 0
    for command in ("fit data --residuals data/r.csv", "predict data/m.json data/*v -o data/p.csv"):
        assert "would become part of the input" in run(*command.split()).err
    assert sorted(path.name for path in Path("data").iterdir()) == ["a.csv", "m.json"]


@pytest.mark.parametrize(
    ("command", "result"),
    [("predict m.json t.csv -o", "estimate"), ("fit t.csv -x x --residuals", "fitted")],
)
def test_a_workbook_of_results_keeps_types_and_formats(run, command, result):
    rows = [f'{x},2{x}/01/2020,"£3{x},000"' for x in range(1, 6)]
    Path("t.csv").write_text("\n".join(["x,Hired,Pay", *rows]), "utf-8")
    run("fit", "t.csv", "-x", "x", "--save", "m.json")
    assert run(*command.split(), "o.xlsx").status == 0
    heading, first, *_ = openpyxl.load_workbook("o.xlsx").active.rows
    cells = {name.value: cell for name, cell in zip(heading, first, strict=True)}
    assert (cells["Hired"].value, cells["Pay"].value) == (datetime(2020, 1, 21), 31_000)
    assert cells[result].value == pytest.approx(31_000)
    assert cells[result].number_format == cells["Pay"].number_format == '"£"#,##0'
