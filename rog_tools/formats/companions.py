"""The folder of meshes that some outputs have beside them: `errand_files/` for `errand.sdf`."""

from contextlib import ExitStack
from pathlib import Path

from rog_models.files import written_whole

WITH_COMPANIONS = ".sdf", ".pt"


def companion_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}_files")


def write_companions(path: Path, files: dict[str, bytes]) -> None:
    """None replaces an earlier file until all are written."""
    with ExitStack() as drafts:
        for name, content in files.items():
            drafts.enter_context(written_whole(companion_folder(path) / name)).write_bytes(content)
