"""A glTF document and the motion of its nodes. The formats for engines are all written from this."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from rog_tools.avatar.rig import Array, Rig, affine, local_matrix, rigid, scale_of, split_matrix
from rog_tools.formats.axes import continuous_quaternions
from rog_tools.formats.gltf import Gltf, Json

# Relative to the parent, in each frame: (T, 3) for (node, "translation" or "scale"), (T, 3, 3) for (node, "rotation").
Tracks = dict[tuple[int, str], NDArray[np.floating]]


@dataclass
class Scene:
    """In glTF's axes. A node with no pose of its own keeps its place on its parent."""

    document: Gltf
    bones: dict[str, int]  # The node of each of the body's bones, by its VRM name.
    t_pose: Rig  # Of the body's nodes, Z up and facing +X.
    ankle_height: float  # Metres above the soles, in that pose.
    poses: dict[int, Array]  # (T, 4, 4): from a node's frame to the world
    held: dict[int, Array]  # (4, 4): the place on its parent of a node that the file has elsewhere
    objects: list[int] = field(default_factory=list)  # The node of each of the clip's `by_object()`.
    travel: Array | None = None  # (T, 4, 4): the motion of the root that was taken out, if it is played in place

    @property
    def frames(self) -> int:
        return len(self.poses[self.bones["hips"]])

    def at_rest(self) -> Rig:
        """The bind pose."""
        return Rig.of(self.document, self.held)

    def name(self, node: int) -> str:
        return str(self.document["nodes"][node].get("name", ""))

    def local(self, node: int) -> Array:
        return self.held[node] if node in self.held else local_matrix(self.document["nodes"][node])

    def world(self, node: int, rest: Rig) -> Array:
        """Any node's (T, 4, 4) poses. `rest` is `at_rest()`."""
        return self.poses[node] if node in self.poses else self.above(node, rest) @ self.local(node)

    def above(self, node: int, rest: Rig) -> Array:
        """The (T, 4, 4) poses of its parent."""
        local = np.eye(4)
        for each in rest.ancestors(node):
            if each in self.poses:
                return self.poses[each] @ local
            local = self.local(each) @ local
        return np.tile(local, (self.frames, 1, 1))

    def tracks(self) -> Tracks:
        """The keys that play it. A node that turns has positions too, since Gazebo takes the times from those."""
        rest, tracks, played = self.at_rest(), Tracks(), replace(self, poses=dict(self.poses))
        for node in (node for node in rest.parents if node in self.poses or node in self.held):
            item, scale = self.document["nodes"][node], scale_of(self.local(node))
            if node in self.poses:
                above = played.above(node, rest)
                local = rigid(np.linalg.solve(above, self.poses[node]))
                # Keys cannot hold the shear that an unevenly scaled parent needs, so its children make up for it.
                played.poses[node] = above @ local @ affine(np.diag(scale))
            else:
                local = np.tile(rigid(self.held[node]), (self.frames, 1, 1))
            tracks[node, "translation"], tracks[node, "rotation"] = local[:, :3, 3], local[:, :3, :3]
            if "matrix" in item:  # glTF forbids animating one.
                item.update(split_matrix(local_matrix(item)))
                del item["matrix"]
            if not np.allclose(scale, item.get("scale", 1), rtol=1e-4, atol=0):
                tracks[node, "scale"] = np.tile(scale, (self.frames, 1))
        return tracks


def add_animation(document: Gltf, name: str, tracks: Tracks, frames: range, fps: int, extras: Json) -> None:
    """Add some of the tracks' frames as an animation that starts at time 0."""
    times = document.add_array((np.arange(len(frames)) / fps).astype(np.float32))
    channels, samplers = list[Json](), list[Json]()
    for (node, kind), values in tracks.items():
        own = values[frames.start : frames.stop]
        keys = continuous_quaternions(own) if kind == "rotation" else own.astype(np.float32)
        channels.append({"sampler": len(samplers), "target": {"node": node, "path": kind}})
        samplers.append({"input": times, "output": document.add_array(keys)})
    document.add("animations", {"name": name, "channels": channels, "samplers": samplers, "extras": extras})


def name_uniquely(document: Gltf, first: Sequence[int]) -> None:
    """Number the nodes that repeat a name, since players bind tracks by name. Those in `first` have first pick."""
    nodes, seen = document["nodes"], set[str]()
    for index in dict.fromkeys([*first, *range(len(nodes))]):
        name = nodes[index].get("name")
        if name in seen or (not name and index in first):
            name = nodes[index]["name"] = f"{name or 'node'}_{index}"
        if name:
            seen.add(name)
