import json
import shutil
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from leastwise.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def words(self):
        """The output with its line wrapping undone."""
        assert self.status == 0, self.err
        return " ".join(self.out.split())

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    """Runs the command line in a scratch folder that holds the example files."""
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["leastwise", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        sys.stdout.flush()
        return Outcome(stopped.value.code or 0, *capfd.readouterr())

    return run
