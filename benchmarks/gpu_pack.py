"""Pack all that the GPU's tests and benchmarks need into one file, for a machine without the project or a network."""

import tempfile
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import tyro

from benchmarks.gpu_report import CHAIR, LIBRARIES
from benchmarks.stand_ins import demo_chair
from rog_models.files import written_whole

ROOT = Path(__file__).parents[1]
MOST_BYTES = 25 << 20
OWN = "rog_models/**/*", "training/**/*.py", "benchmarks/*.py", "test/test_gpu.py"
CARRIED = "pytest", "iniconfig", "packaging", "pluggy", "pygments", "tqdm", "tyro", "docstring-parser", "typeguard"
# Numba keeps its compiled code beside the sources, so they are unpacked first.
MAIN = """
import subprocess, sys, tempfile, zipfile

with tempfile.TemporaryDirectory() as folder:
    zipfile.ZipFile(sys.argv[0]).extractall(folder)
    sys.exit(subprocess.call([sys.executable, f"{folder}/benchmarks/gpu_report.py", *sys.argv[1:]]))
"""


def pack(output: Path = Path("out/rog_gpu.pyz")) -> None:
    """Write the file. Where torch, numpy, scipy, Numba and safetensors are installed, `python FILE` then runs it."""
    with written_whole(output) as draft, tempfile.TemporaryDirectory() as folder:
        demo_chair(chair := Path(folder, CHAIR))
        files = {CHAIR: chair} | {path.relative_to(ROOT).as_posix(): path for own in OWN for path in ROOT.glob(own)}
        for library in map(distribution, CARRIED):  # All are pure Python, so any version of Python can use them.
            files |= {f"{LIBRARIES}/{file}": Path(file.locate()) for file in library.files or ()}
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr("__main__.py", MAIN)
            for name, path in files.items():
                if path.is_file() and not {"__pycache__", ".."} & set(name.split("/")):
                    archive.write(path, name)
        if (size := draft.stat().st_size) > MOST_BYTES:
            raise SystemExit(f"The pack would be {size / 2**20:.1f} MiB; the limit is {MOST_BYTES >> 20}.")
    print(f"Wrote {output}, {size / 2**20:.1f} MiB.")


if __name__ == "__main__":
    tyro.cli(pack)
