"""The GPU's pack, in an environment that has only the libraries which it may count on."""

import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from benchmarks.gpu_pack import pack


def bare_python(folder):
    """With links to torch, numpy, scipy, Numba, safetensors and what they depend on."""
    venv.create(folder, symlinks=True)
    site, seen = Path(sysconfig.get_path("purelib", vars={"base": folder})), set()
    wanted = [Requirement(name) for name in ("torch", "numpy", "scipy", "numba", "safetensors")]
    for own in wanted:
        library = distribution(own.name)
        for name in {file.parts[0] for file in library.files} - seen - {"..", "__pycache__"}:
            (site / name).symlink_to(library.locate_file(name))
            seen.add(name)
        needs = map(Requirement, library.requires or ())
        wanted += [n for n in needs if not n.marker or any(n.marker.evaluate({"extra": e}) for e in ("", *own.extras))]
    return folder / "bin" / Path(sys.executable).name


def test_the_pack_runs_the_gpus_tests_with_the_cpu_as_the_device(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k 'not outlive'")  # That one would compile the solver again.
    pack(tmp_path / "rog_gpu.pyz")
    python = bare_python(tmp_path / "bare")
    assert subprocess.run([python, "-c", "import trimesh"], capture_output=True).returncode == 1
    command = [python, "rog_gpu.pyz", "--device", "cpu", "--only", "tests"]
    code, report = subprocess.call(command, cwd=tmp_path), (tmp_path / "gpu_report.md").read_text()
    assert code == 0 and "Tests: passed" in report and " skipped" not in report, report
    assert (tmp_path / "rog_gpu.pyz").stat().st_size <= 25 << 20
