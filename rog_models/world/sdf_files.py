"""Finding the models and meshes that an SDF file names. Nothing is ever downloaded."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from rog_models.errors import MeshError, WorldError
from rog_models.mesh_io.folder import read_bytes
from rog_models.mesh_io.text import parse_xml

SEARCH_VARIABLES = "GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH"
_NOT_IN_THE_WAY = re.compile(r"[/:](?:sun|ground[ _]plane)(?:/\d*)?$", re.IGNORECASE)  # Gazebo's own two models.


class Resources:
    def __init__(self, world_file: Path) -> None:
        folder = world_file.absolute().parent
        beside = [each / sub for each in (folder, folder.parent) for sub in ("", "models")]
        listed = [
            Path(each) for name in SEARCH_VARIABLES for each in os.environ.get(name, "").split(os.pathsep) if each
        ]
        self._folders = [*beside, *listed, folder.parent.parent, Path("~/.gazebo/models").expanduser()]

    def find(self, uri: str, naming_file: Path) -> Path | None:
        """The file or folder that a URI means, or None for a light or a ground plane that is not there."""
        uri = unquote(uri.strip()).replace("\\", "/")
        name = re.sub(r"^(?:model|package|file)://", "", uri)
        if uri.startswith(("http://", "https://")):
            candidates = self._from_fuel(uri)
        else:
            own = naming_file.parent
            candidates = [folder / name for folder in (own, own.parent, *self._folders)]
        if name and (found := next(filter(None, map(_existing, candidates)), None)):
            return found
        if _NOT_IN_THE_WAY.search(uri):
            return None
        raise WorldError(
            f"{naming_file.name} names {uri[:200]!r}, which was not found. "
            f"Put it in a folder `models` beside the world, or add its folder to {SEARCH_VARIABLES[0]}."
        )

    def _from_fuel(self, url: str) -> list[Path]:
        """Where Gazebo keeps a model that it has downloaded, the newest version first; and then under its bare name."""
        found = re.match(r"/[\d.]+/([^/]+)/models/([^/]+)(?:/(\d+|tip))?(?:/files/(.*))?", urlsplit(url).path)
        if not found:
            return []
        owner, model, version, file = found.groups("")
        cache = Path(os.environ.get("GZ_FUEL_CACHE_PATH", "~/.gz/fuel")).expanduser()
        kept = cache / urlsplit(url).netloc / owner.lower() / "models" / model.lower()
        versions = sorted(kept.glob(version if version.isdigit() else "[0-9]*"), key=lambda path: path.name.zfill(9))
        return [folder / file for folder in (*reversed(versions), *(each / model for each in self._folders))]


def _existing(path: Path) -> Path | None:
    """The file, perhaps under a name in another case, as worlds that were made on Windows have it."""
    with suppress(OSError, ValueError):
        alike = (each for each in path.parent.iterdir() if each.name.lower() == path.name.lower())
        return path if path.exists() else next(alike, None)
    return None


def model_file(path: Path) -> Path:
    """A model's SDF file, from its folder."""
    if not path.is_dir():
        return path
    listed = read_xml(path / "model.config").findall("sdf") if (path / "model.config").is_file() else []
    listed.sort(key=lambda each: [number.zfill(3) for number in each.get("version", "").split(".")])
    return path / ((listed[-1].text or "").strip() if listed else "model.sdf")


def read_xml(path: Path) -> Any:
    try:
        return parse_xml(read_bytes(path), any_namespace=True)
    except (OSError, SyntaxError, MeshError) as error:
        raise WorldError(f"Cannot read {path}: {error}") from error
