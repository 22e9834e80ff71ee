"""glTF's nodes, buffers and extensions."""

import json

import numpy as np
import pytest
import trimesh
from trimesh.transformations import rotation_matrix, translation_matrix

from rog_models.errors import MeshError
from rog_models.geometry.reading import load_mesh

from .samples import CHAIR, TO_Y_UP, assert_same, exported, scene_of


def test_nested_and_mirrored_instances_are_all_placed_and_keep_their_colours(load):
    leg = trimesh.creation.box((0.1, 0.4, 0.1))
    leg.visual.vertex_colors = (200, 0, 0, 255)
    parent = translation_matrix((5, 0.2, 0)) @ rotation_matrix(0.3, (0, 1, 0)) @ np.diag([2, 1, 1, 1])
    children = [translation_matrix((0.2, 0, 0)), translation_matrix((-0.2, 0, 0.1)) @ np.diag([-1, 1, 1, 1])]
    scene = trimesh.Scene()
    scene.geometry["leg"] = leg
    scene.graph.update("parent", matrix=parent)
    for number, child in enumerate(children):
        scene.graph.update(f"leg{number}", "parent", matrix=child, geometry="leg")
    mesh = load("glb", scene.export(file_type="glb"))
    assert_same(mesh, trimesh.util.concatenate([leg.copy().apply_transform(TO_Y_UP.T @ parent @ m) for m in children]))
    assert_same(mesh, scene_of(mesh).to_mesh())
    assert (scene_of(mesh).to_mesh().visual.vertex_colors == (200, 0, 0, 255)).all()


def test_draco(load):
    data = trimesh.exchange.gltf.export_glb(CHAIR.copy().apply_transform(TO_Y_UP), extension_draco=True)
    assert b"KHR_draco_mesh_compression" in data
    assert_same(load("glb", data), tolerance=2e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tree: tree.update(extensionsUsed=["EXT_meshopt_compression"]), "meshopt"),
        (lambda tree: tree.update(extensionsUsed=["EXT_mesh_gpu_instancing"]), "GPU instancing"),
        (lambda tree: tree["meshes"][0]["primitives"][0].update(mode=6), "triangle fans"),
        (lambda tree: [accessor.update(normalized=True) for accessor in tree["accessors"]], "quantization"),
        (lambda tree: [accessor.update(sparse={}) for accessor in tree["accessors"]], "sparse"),
    ],
)
def test_gltf_that_would_be_misread_is_refused(load, change, cause):
    tree = json.loads(exported("gltf"))
    change(tree)
    with pytest.raises(MeshError, match=cause):
        load("gltf", json.dumps(tree).encode())


def test_a_gltf_buffer_is_found_only_inside_the_folder(tmp_path):
    files = CHAIR.copy().apply_transform(TO_Y_UP).export(file_type="gltf", merge_buffers=True)
    inside, outside = tmp_path / "model", tmp_path / "outside.bin"
    (inside / "my data").mkdir(parents=True)
    for path in outside, inside / "my data" / "chair.bin":
        path.write_bytes(files["gltf_buffer.bin"])
    (inside / "link.bin").symlink_to(outside)

    def load(uri):
        (inside / "chair.gltf").write_bytes(files["model.gltf"].replace(b"gltf_buffer.bin", uri.encode()))
        return load_mesh(inside / "chair.gltf")

    assert_same(load("my%20data/chair.bin"))
    for uri in "../outside.bin", "%2E%2E/outside.bin", str(outside), outside.as_uri(), "link.bin":
        with pytest.raises(MeshError, match="not in its folder"):
            load(uri)


@pytest.mark.parametrize(
    "nodes",
    [
        [{"camera": 0, "children": [1], "translation": [2, 0, 0]}, {"mesh": 0}],
        [{"camera": 0, "mesh": 0, "translation": [2, 0, 0]}],
        [{"name": "world", "children": [1]}, {"name": "world", "mesh": 0, "translation": [2, 0, 0]}],
    ],
)
def test_gltf_cameras_and_names_hide_nothing(load, nodes):
    camera = {"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1, "aspectRatio": 1}}
    tree = json.loads(exported("gltf")) | {"nodes": nodes, "scenes": [{"nodes": [0]}], "cameras": [camera]}
    assert_same(load("gltf", json.dumps(tree)), CHAIR.copy().apply_translation((2, 0, 0)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tree: tree.update(nodes=[{"mesh": 0, "children": [0]}]), "contains itself"),
        (lambda tree: tree.update(nodes=[{"children": [0] * 1000}]), "nodes or more"),
        (lambda tree: [accessor.update(count=10**10) for accessor in tree["accessors"]], "triangles and the limit"),
        (lambda tree: [accessor.pop("bufferView") for accessor in tree["accessors"]], "parts is damaged"),
    ],
)
def test_gltf_that_would_not_end_or_has_no_data_is_refused(load, change, cause):
    tree = json.loads(exported("gltf")) | {"scenes": [{"nodes": [0]}]}
    change(tree)
    with pytest.raises(MeshError, match=cause):
        load("gltf", json.dumps(tree))


def test_damaged_draco_is_refused(load):
    data = trimesh.exchange.gltf.export_glb(CHAIR, extension_draco=True)
    with pytest.raises(MeshError, match="Draco"):
        load("glb", data.replace(b"DRACO", b"DRACU"))
