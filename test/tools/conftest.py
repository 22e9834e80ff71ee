"""Readers that share no code with the writers, and inputs of the tests' own making."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pygltflib
import pytest
from scipy.spatial.transform import Rotation

from rog_models.body.mannequin import mannequin
from rog_models.body.skeleton import PARENTS, default_offsets

Z_UP = np.array([(1, 0, 0, 0), (0, 0, -1, 0), (0, 1, 0, 0), (0, 0, 0, 1)])


class Played:
    """A GLB's animation by the rules of the glTF specification, turned to Z up."""

    def __init__(self, path, number=None):
        self.gltf = gltf = pygltflib.GLTF2.load_binary(path)
        (animation,) = gltf.animations if number is None else [gltf.animations[number]]
        self.extras = animation.extras
        self.times = self.read(animation.samplers[0].input)[:, 0]
        self.keys = {
            (c.target.node, c.target.path): self.read(animation.samplers[c.sampler].output) for c in animation.channels
        }
        self.nodes = {node.name: index for index, node in enumerate(gltf.nodes) if node.skin is None}
        self.world = {}
        queue = [(root, Z_UP) for root in gltf.scenes[gltf.scene].nodes]
        for index, above in queue:
            self.world[index] = above @ self._local(index)
            queue += [(child, self.world[index]) for child in gltf.nodes[index].children]

    def _local(self, index):
        node, local = self.gltf.nodes[index], np.tile(np.eye(4), (len(self.times), 1, 1))
        if node.matrix:
            return local @ np.reshape(node.matrix, (4, 4)).T
        rotation = Rotation.from_quat(self.keys.get((index, "rotation"), node.rotation or (0, 0, 0, 1)))
        local[:, :3, :3] = rotation.as_matrix() * self.keys.get((index, "scale"), [node.scale or 1])[0]
        local[:, :3, 3] = self.keys.get((index, "translation"), node.translation or 0)
        return local

    def read(self, index):
        accessor = self.gltf.accessors[index]
        dtype = {5121: "u1", 5123: "u2", 5125: "u4", 5126: "f4"}[accessor.componentType]
        width = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}[accessor.type]
        start = self.gltf.bufferViews[accessor.bufferView].byteOffset + accessor.byteOffset
        return np.frombuffer(self.gltf.binary_blob(), dtype, accessor.count * width, start).reshape(-1, width).copy()

    def position(self, name):
        return self.world[self.nodes[name]][:, :3, 3]

    def vertices(self, frame, skinned):
        """Of the body, or else of the object."""
        found = []
        for index, node in enumerate(self.gltf.nodes):
            if node.mesh is None or (node.skin is not None) != skinned:
                continue
            for attributes in (primitive.attributes for primitive in self.gltf.meshes[node.mesh].primitives):
                matrices = self.world[index][frame]
                if skinned:
                    skin = self.gltf.skins[node.skin]
                    bones = np.array([self.world[joint][frame] for joint in skin.joints])
                    bones = bones @ self.read(skin.inverseBindMatrices).reshape(-1, 4, 4).mT
                    weights = self.read(attributes.WEIGHTS_0)[..., None, None]
                    matrices = (bones[self.read(attributes.JOINTS_0)] * weights).sum(axis=1)
                points = self.read(attributes.POSITION)
                found.append((matrices[..., :3, :3] @ points[..., None])[..., 0] + matrices[..., :3, 3])
        return np.concatenate(found)


@pytest.fixture(scope="session")
def play():
    return Played


@pytest.fixture(scope="session")
def khronos():
    """The errors and warnings of the Khronos validator."""
    root = Path(__file__).parents[2]
    if not shutil.which("node") or subprocess.run(["node", "-e", "require('gltf-validator')"], cwd=root).returncode:
        pytest.skip("npm's gltf-validator is not installed")
    script = """require('gltf-validator').validateBytes(new Uint8Array(require('fs').readFileSync(process.argv[1])))
        .then(report => console.log(JSON.stringify(report.issues.messages)))"""

    def issues(path, warnings=True):
        messages = json.loads(subprocess.check_output(["node", "-e", script, path], cwd=root))
        return [message for message in messages if message["severity"] <= warnings]

    return issues


@pytest.fixture(scope="session")
def three():
    """Runs JavaScript after the helpers of three_prelude.mjs, and gives what it passes to `report`."""
    modules = Path(os.environ.get("NODE_PATH", Path(__file__).parents[2] / "build/npm/node_modules"))
    if not shutil.which("node") or not all((modules / name).is_dir() for name in ("three", "@pixiv/three-vrm")):
        pytest.skip("npm's three and @pixiv/three-vrm are not installed")
    prelude = Path(__file__).with_name("three_prelude.mjs").read_text()

    def run(script, folder):
        subprocess.run(
            ["node", "--input-type=module"],
            input=f"{prelude}\nprocess.chdir({json.dumps(str(folder))});\n{script}",
            cwd=modules.parent,  # Modules are looked for from here; NODE_PATH does not apply to them.
            text=True,
            check=True,
        )
        return json.loads((folder / "report.json").read_text())

    run.modules = modules
    return run


@pytest.fixture(scope="session")
def blender():
    """Where Blender has each bone, and the object's bounds, in each frame of a file."""
    if not (python := os.environ.get("ROG_BLENDER_PYTHON")):
        pytest.skip("ROG_BLENDER_PYTHON does not name a Python with bpy")

    def imported(path, frames):
        target = path.with_name("blender.npz")
        script = Path(__file__).with_name("blender_import.py")
        subprocess.run([python, script, path, str(frames), target], check=True, env={"HOME": str(path.parent)})
        return np.load(target)

    return imported


@pytest.fixture(scope="session")
def tumbling(clip):
    """A short clip in which every joint and the object turn and move at random."""

    def made(seed, offsets=None, frames=6):
        rng, offsets = np.random.default_rng(seed), clip.rest_offsets if offsets is None else offsets
        turns = [Rotation.random(frames, rng=rng) for _ in range(22)]
        world, joints = [turns[0]], [rng.uniform(-5, 5, (frames, 3))]
        for joint in range(1, 24):
            world.append(world[PARENTS[joint]] * turns[min(joint, 21)])
            joints.append(joints[PARENTS[joint]] + world[PARENTS[joint]].apply(offsets[joint].astype(float)))
        return replace(
            clip,
            rest_offsets=offsets,
            joint_positions=np.stack(joints, axis=1),
            joint_rotations=np.stack([turn.as_quat() for turn in turns], axis=1),
            object_position=rng.uniform(-5, 5, (frames, 3)),
            object_rotation=Rotation.random(frames, rng=rng).as_quat(),
            contacts=rng.random((frames, 4)) < 0.5,
        )

    return made


@pytest.fixture(scope="session")
def smplx_model(tmp_path_factory):
    """A file with the layout of SMPLX_NEUTRAL.npz, on the mannequin's shape. Beta 0 makes it taller."""
    rng, figure, count = np.random.default_rng(0), mannequin(default_offsets()), 10475
    fingers = [
        parent
        for wrist, first in ((20, 25), (21, 40))
        for n in range(first, first + 15, 3)
        for parent in (wrist, n, n + 1)
    ]
    parents = [*PARENTS[:22], 15, 15, 15, *fingers]
    joints = figure.joints[[*range(22), *[15] * 3, *[22] * 15, *[23] * 15]]
    template = np.r_[np.resize(figure.vertices, (count - 55, 3)), joints][:, [1, 2, 0]] - (0, 1.3, 0)
    bones = np.r_[np.resize(figure.bones, count - 55), range(55)]
    shapes = np.zeros((count, 3, 400), np.float16)
    shapes[..., 0], shapes[..., 1:16] = 0.04 * template, rng.normal(0, 0.0005, (count, 3, 15))
    correctives = np.zeros((count, 3, 486), np.float16)
    correctives[..., :189:9] = 0.002
    path = tmp_path_factory.mktemp("smplx") / "SMPLX_NEUTRAL.npz"
    np.savez(
        path,
        v_template=template,
        f=figure.faces,
        shapedirs=shapes,
        posedirs=correctives,
        J_regressor=np.eye(55, count, count - 55),
        weights=0.9 * np.eye(55)[bones] + 0.1 * np.eye(55)[np.maximum(parents, 0)[bones]],
        kintree_table=np.array([parents, range(55)]).astype(np.uint32),
        joint2num=np.array({"Pelvis": 0}),  # Pickled, as in the official files.
        lmk_faces_idx=np.zeros(51, int),
        lmk_bary_coords=np.full((51, 3), 1 / 3),
        **{f"hands_components{side}": np.eye(45) for side in "lr"},
        **{f"hands_mean{side}": np.zeros(45) for side in "lr"},
    )
    return path
