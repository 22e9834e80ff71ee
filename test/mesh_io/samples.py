"""One chair in each mesh format, and checks on what is read back."""

import io

import numpy as np
import pytest
import trimesh
from trimesh.transformations import rotation_matrix

from rog_models.geometry.furniture import demo_object

CHAIR = demo_object()
TO_Y_UP = rotation_matrix(-np.pi / 2, (1, 0, 0))
KINDS = ["obj", "stl", "stl_ascii", "ply", "ply_ascii", "off", "glb", "gltf", "dae", "3mf"]
Y_UP_KINDS = ["obj", "glb", "gltf", "dae"]
TEXT_KINDS = ["obj", "stl_ascii", "ply_ascii", "off", "gltf", "dae"]


def exported(kind, shape=CHAIR):
    """The shape as a file of this kind has it by default."""
    shape = shape.copy().apply_transform(TO_Y_UP if kind in Y_UP_KINDS else np.eye(4))
    if kind == "gltf":
        return shape.export(file_type="gltf", embed_buffers=True)["model.gltf"]
    if kind == "ply_ascii":
        return shape.export(file_type="ply", encoding="ascii")
    data = shape.apply_scale(1000 if kind == "3mf" else 1).export(file_type=kind)
    return data.encode() if isinstance(data, str) else data


def assert_same(mesh, shape=CHAIR, tolerance=1e-5):
    surface = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    np.testing.assert_allclose(surface.bounds, shape.bounds, atol=tolerance)
    np.testing.assert_allclose(surface.center_mass, shape.center_mass, atol=10 * tolerance)
    assert surface.volume == pytest.approx(shape.volume, rel=200 * tolerance)


def scene_of(mesh):
    """The GLB's scene, turned to Z up."""
    return trimesh.load_scene(io.BytesIO(mesh.glb), file_type="glb").apply_transform(TO_Y_UP.T)
