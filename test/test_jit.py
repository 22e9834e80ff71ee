"""On a copy of the compiler's module, in a package of its own."""

import os
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest

from rog_models import jit

FILES = {
    "kernel": """
        from made import limits
        from made.called import doubled
        from made.helper import plus
        from made.jit import Compiled
        from made.numbers import SCALE
        from made.records import Pair

        @Compiled
        def f(pair):
            return SCALE * doubled(plus(pair.first)) + limits.TABLE[0]
        """,
    "called": "from made.jit import Compiled\n@Compiled\ndef doubled(x): return 2 * x",
    "helper": "from made.jit import inner\n@inner\ndef plus(x): return x + 1",
    "numbers": "SCALE = 10",
    "limits": "import numpy\nTABLE = numpy.array([100.0])",
    "records": "from typing import NamedTuple\nclass Pair(NamedTuple):\n first: float\n second: float",
    "unrelated": "from made.jit import inner\n@inner\ndef g(x): return x",
}
CODE = "import made.unrelated; from made.kernel import Pair, f; print(f(Pair(first=2.0, second=7.0)))"
DIGEST = "from made import jit, kernel; print(jit._digest('made.kernel'))"
COMPILES, LOADS = 1, 0  # Lines on stderr.


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "made").mkdir()
    shutil.copy(jit.__file__, folder)
    for name, text in FILES.items():
        (folder / f"{name}.py").write_text(dedent(text))
    return folder


def run(package, code=CODE, **environment):
    """What it printed, and how many lines it logged."""
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=package.parent, env=environment, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), len(done.stderr.splitlines())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_kernel_is_kept_on_disk_until_something_that_it_uses_changes(package):
    assert run(package) == ("160.0", COMPILES)
    files = set(package.glob("__pycache__/*"))
    edit(package / "unrelated.py", "return x", "return -x")
    edit(package / "numbers.py", "10", "10  # A remark.")
    assert run(package) == ("160.0", LOADS)
    edit(package / "helper.py", "x + 1", "x + 5")
    assert run(package) == ("240.0", COMPILES)
    assert len(now := set(package.glob("__pycache__/*"))) == len(files) and not now & files


def test_every_way_of_using_another_file_counts(package):
    digests = {run(package, DIGEST)}
    for name, old, new in (
        ("called", "2 * x", "3 * x"),
        ("numbers", "10", "11"),
        ("limits", "100", "101"),
        ("records", "first: float\n second", "second: float\n first"),
        ("jit", '"arcp", ', ""),
    ):
        edit(package / f"{name}.py", old, new)
        digests.add(run(package, DIGEST))
    assert len(digests) == 6


def test_a_kernel_runs_where_nothing_can_be_written(package):
    (blocked := package / "__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run(package, **nowhere) == ("160.0", COMPILES)


def test_a_kernel_runs_when_its_cache_is_too_full_to_write_or_damaged(package):
    small_files_only = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); "
    assert run(package, small_files_only + CODE) == ("160.0", COMPILES)
    (index,) = package.glob("__pycache__/*")  # The code did not fit.
    index.write_bytes(b"")
    assert run(package) == ("160.0", COMPILES)
    assert not index.exists()


def test_importing_a_kernel_does_not_import_numba(package):
    assert run(package, "import sys, made.kernel; print('numba' in sys.modules)") == ("False", 0)
