import struct

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rog_models.errors import MeshError
from rog_models.mesh_io import polygons
from rog_models.mesh_io.polygons import Attribute, triangulate

DESK = [(0, 0), (1.2, 0), (1.2, 0.9), (1, 0.9), (1, 0.2), (0.2, 0.2), (0.2, 0.9), (0, 0.9)]
POINTS = np.array([(x, y, z) for z in (0, 0.7) for x, y in DESK])
FACES = [*([i, (i + 1) % 8, (i + 1) % 8 + 8, i + 8] for i in range(8)), [*range(7, -1, -1)], [*range(8, 16)]]


def words(numbers):
    return " ".join(map(str, numbers))


def rows(faces):
    return "".join(f"{words(point)}\n" for point in POINTS) + "".join(f"{len(face)} {words(face)}\n" for face in faces)


def ply(encoding, faces):
    header = (
        f"ply\nformat {encoding} 1.0\nelement vertex 16\nproperty double x\nproperty double y\nproperty double z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    if encoding == "ascii":
        return header + rows(faces)
    order = ">" if "big" in encoding else "<"
    packed = b"".join(struct.pack(f"{order}B{len(face)}i", len(face), *face) for face in faces)
    return header.encode() + POINTS.astype(f"{order}f8").tobytes() + packed + b"\r\n"


def obj(faces):
    return "".join(f"v {words(point)}\n" for point in POINTS) + "".join(f"f {words(np.add(f, 1))}\n" for f in faces)


WRITERS = {
    "obj": obj,
    "off": lambda faces: f"OFF\n16 {len(faces)} 0\n{rows(faces)}",
    "ply_ascii": lambda faces: ply("ascii", faces),
    "ply_little": lambda faces: ply("binary_little_endian", faces),
    "ply_big": lambda faces: ply("binary_big_endian", faces),
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("faces", [FACES, FACES[::-1]])
def test_mixed_and_concave_polygons_give_the_true_surface(load, kind, faces):
    mesh = load(kind, WRITERS[kind](faces), up="z")
    surface = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    assert surface.is_watertight
    assert (surface.area, surface.volume) == pytest.approx((4.96, 0.52 * 0.7))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(4, 14), min_size=1, max_size=5), st.integers(0, 2**32))
def test_triangles_cover_each_polygon_exactly_and_keep_its_winding(sizes, seed):
    rng, outlines, expected = np.random.default_rng(seed), [], []
    for size in sizes:
        angles = (np.arange(size) + rng.uniform(0, 0.9, size)) * 2 * np.pi / size
        flat = rng.uniform(0.1, 1, (size, 1)) * np.c_[np.cos(angles), np.sin(angles), np.zeros(size)]
        turn = Rotation.random(random_state=rng)
        outlines.append(turn.apply(flat) + rng.normal(0, 100, 3))
        expected.append(turn.apply(np.cross(flat, np.roll(flat, -1, axis=0)).sum(0)))
    points = np.concatenate(outlines)
    triangles = triangulate(Attribute(points, np.arange(len(points))), np.array(sizes))
    owners = np.repeat(np.arange(len(sizes)), sizes)[triangles[:, 0]]
    for number, area in enumerate(expected):
        areas = trimesh.triangles.cross(points[triangles[owners == number]])
        np.testing.assert_allclose(areas.sum(0), area, atol=1e-9)
        assert np.linalg.norm(areas, axis=1).sum() == pytest.approx(np.linalg.norm(area))


def test_concave_polygons_that_would_take_too_long_are_refused(load, monkeypatch):
    monkeypatch.setattr(polygons, "_MAX_CLIPPING_WORK", 60)
    with pytest.raises(MeshError, match="up to 8 corners"):
        load("obj", obj(FACES))
