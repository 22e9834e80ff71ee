"""On a copy of the compiler's module, in a package of its own."""

import os
import shutil
import subprocess
import sys

import pytest

from rog_models import jit

CODE = "from made.kernel import f; print(f(2.0), len(f.on_arrays.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "made").mkdir()
    shutil.copy(jit.__file__, folder)
    (folder / "helper.py").write_text("from made.jit import inner\ng = inner(lambda x: x + 1)\n")
    (folder / "kernel.py").write_text(
        "from made.helper import g\nfrom made.jit import Compiled\nf = Compiled(lambda x: g(x))\n"
    )
    return folder


def run(package, **environment):
    command = [sys.executable, "-B", "-c", CODE]
    return subprocess.check_output(command, cwd=package.parent, env=os.environ | environment, text=True).split()


def test_a_kernel_is_kept_on_disk_until_something_that_it_uses_changes(package):
    assert [run(package), run(package)] == [["3.0", "0"], ["3.0", "1"]]
    (package / "helper.py").write_text("from made.jit import inner\ng = inner(lambda x: x + 5)\n")
    assert run(package) == ["7.0", "0"]


def test_a_kernel_runs_where_nothing_can_be_written(package):
    (blocked := package / "__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert [run(package, **nowhere), run(package, **nowhere)] == [["3.0", "0"], ["3.0", "0"]]
