"""Kernels are compiled once, kept, and loaded without Numba; a bad cache only costs time."""

import os
import pickle
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import leastwise
from leastwise.core.compiled import kept
from leastwise.core.compiled.arguments import Flags, Floats, StridedMatrix
from leastwise.core.compiled.kernel import Kernel, inlined, kernel

posix = pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs owners and modes")


@inlined
def _square(value):
    return value * value


@kernel
def log_squares(matrix: StridedMatrix, column: int, plus: float) -> float:
    if column >= matrix.shape[1]:
        raise ValueError
    total = plus
    for value in matrix[:, column]:
        total += np.log(_square(value))
    return total


@kernel
def wait_for(flags: Flags, patience: int) -> int:
    flags[0] = True
    for turn in range(patience):
        flags[2 + turn % (len(flags) - 2)] ^= True
        if flags[1]:
            return 1
    return 0


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


def test_a_kernel_takes_strided_arrays_and_scalars_and_returns_a_value():
    matrix = np.arange(1.0, 13).reshape(4, 3)[::-2]
    assert log_squares(matrix, 1, 0.5) == pytest.approx(0.5 + np.log(55**2))
    assert log_squares.interpreted(matrix, 1, 0.5) == pytest.approx(0.5 + np.log(55**2))
    assert pickle.loads(pickle.dumps(log_squares)) is log_squares


def test_an_exception_in_a_kernel_is_not_lost():
    with pytest.raises(RuntimeError, match="log_squares"):
        log_squares(np.ones((2, 2)), 2, 0.0)


@pytest.mark.parametrize("wrong", [np.ones(4), np.ones((2, 2), bool), np.ones(8, bool)[::2]])
def test_an_array_of_another_layout_is_refused(wrong):
    with pytest.raises(TypeError, match="Expected"):
        wait_for(wrong, 1)


def test_python_runs_while_a_kernel_does():
    flags = np.zeros(9, bool)

    def answer():
        while not flags[0]:
            pass
        flags[1] = True

    wait_for(flags.copy(), 1)
    threading.Thread(target=answer, daemon=True).start()
    assert wait_for(flags, 1 << 32) == 1


def test_a_kernel_that_allocates_does_not_compile():
    def allocates(values: Floats) -> float:
        return (values + 1)[0]

    with pytest.raises(Exception, match="NRT"):
        Kernel(allocates)(np.ones(1))


def test_a_kernel_runs_where_nothing_can_be_kept(folder):
    folder.write_text("A file is in the folder's way.")
    assert Kernel(log_squares.interpreted)(np.ones((2, 2)), 0, 3.0) == 3


def test_a_full_disk_leaves_nothing_behind(folder, monkeypatch):
    def full(path, data):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    kept.write("a", b"code")
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"x"])
def test_damaged_code_is_not_loaded_and_is_replaced(folder, damage):
    kept.write("a", b"code")
    (folder / "a").write_bytes(damage((folder / "a").read_bytes()))
    assert kept.read("a") is None
    kept.write("a", b"code")
    assert kept.read("a") == b"code"


def test_one_kernels_code_cannot_pass_for_anothers(folder):
    kept.write("a", b"code")
    (folder / "a").rename(folder / "b")
    assert kept.read("b") is None


@posix
@pytest.mark.parametrize(("name", "mode"), [("", 0o1777), ("", 0o770), ("a", 0o666)])
def test_what_other_users_could_have_written_is_not_loaded(folder, name, mode):
    kept.write("a", b"code")
    assert kept.read("a") == b"code"
    (folder / name).chmod(mode)
    assert kept.read("a") is None


def test_writers_at_once_never_show_a_reader_half_a_file(folder):
    code, seen = os.urandom(200_000), []

    def write_and_read():
        for _ in range(10):
            kept.write("a", code)
            seen.append(kept.read("a"))

    threads = [threading.Thread(target=write_and_read) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert code in seen
    assert set(seen) <= {code, None}


PROGRAM = """
import sys
from leastwise.core.compiled.kernel import kernel
from leastwise.core.compiled.simd import WIDTH

@kernel
def width() -> int:
    return WIDTH

print(width() == WIDTH, "numba" in sys.modules)
"""


def test_a_second_run_needs_no_numba_until_a_helper_file_is_edited(folder, tmp_path):
    shutil.copytree(Path(leastwise.__file__).parent, tmp_path / "leastwise")
    (program := tmp_path / "program.py").write_text(PROGRAM)

    def run():
        return subprocess.check_output([sys.executable, program], text=True).split()

    assert run() == ["True", "True"]
    assert run() == ["True", "False"]
    with (tmp_path / "leastwise/core/compiled/simd.py").open("a") as file:
        file.write("WIDTH = 12345\n")
    assert run() == ["True", "True"]
