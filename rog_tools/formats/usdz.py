"""A USDZ package. Only this file's function needs the extra `usd`, and only when it is called."""

import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from rog_models.errors import InputError
from rog_tools.formats.scene import Scene
from rog_tools.formats.staging import Take


def check_usd() -> None:
    if find_spec("pxr") is None:
        raise InputError("A .usdz needs the package usd-core, which the extra `usd` installs.")


def write_usdz(scene: Scene, takes: Sequence[Take], path: Path, fps: int) -> None:
    check_usd()
    from pxr import Sdf

    from rog_tools.formats.usd_stage import write_stage

    with tempfile.TemporaryDirectory() as name:
        write_stage(scene, takes, layer := Path(name, "scene.usdc"), fps)
        with Sdf.ZipFileWriter.CreateNew(str(package := Path(name, "scene.usdz"))) as archive:
            for file in layer, *sorted(Path(name).glob("image_*")):  # Readers open the first.
                archive.AddFile(str(file), file.name)
        path.write_bytes(package.read_bytes())
