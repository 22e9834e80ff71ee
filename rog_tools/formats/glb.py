"""One animated glTF scene: a skinned body and the objects. Its events can also be written alone."""

import json
from collections.abc import Sequence
from pathlib import Path

from rog_tools.avatar.three_vrm import twin_tracks
from rog_tools.formats.gltf import Gltf
from rog_tools.formats.meshes import OBJECT_COLOR, WORLD_COLOR
from rog_tools.formats.scene import Scene, Tracks, add_animation
from rog_tools.formats.staging import Take

__all__ = ["OBJECT_COLOR", "WORLD_COLOR", "write_animated", "write_events", "write_glb"]


def write_glb(scene: Scene, takes: Sequence[Take], path: Path, fps: int) -> None:
    tracks = scene.tracks()
    write_animated(scene.document, tracks | twin_tracks(scene, tracks), takes, path, fps)


def write_animated(document: Gltf, tracks: Tracks, takes: Sequence[Take], path: Path, fps: int) -> None:
    """Write a document as a GLB, with the takes in place of any animations that it had."""
    document.json["animations"] = []
    for take in takes:
        add_animation(document, take.name, tracks, take.frames, fps, take.extras)
    document.json["asset"] = document.json.get("asset", {}) | {"version": "2.0", "generator": "rog_ros"}
    path.write_bytes(document.glb())


def write_events(_: Scene, takes: Sequence[Take], path: Path, fps: int) -> None:
    """Each animation's name and `extras` as JSON, for the importers that drop extras."""
    animations = [{"name": take.name, "frames": len(take.frames)} | take.extras for take in takes]
    path.write_text(json.dumps({"fps": fps, "animations": animations}))
