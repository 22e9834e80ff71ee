import numpy as np
import pytest
import torch
import trimesh
from torch.testing import assert_close

from rog_models.geometry import coarse
from rog_models.geometry.furniture import KINDS, block, random_furniture
from rog_models.geometry.grid import field_at
from rog_models.geometry.keypoints import distance_field, key_points
from rog_models.geometry.rotations import about_z, exp
from rog_models.geometry.shape import Shape
from rog_models.geometry.surface import Surface


def shape_of(mesh):
    return Shape.of(mesh.vertices, mesh.faces, cells=30_000)


@pytest.mark.parametrize("kind", KINDS)
def test_the_grid_is_near_the_exact_distance(kind):
    mesh = random_furniture(kind, np.random.default_rng(1))
    shape, surface = shape_of(mesh), Surface(mesh.vertices, mesh.faces)
    torch.manual_seed(0)
    points = shape.points[:500] + 0.2 * torch.randn(500, 3)
    assert (shape.distance(points).abs() - surface.distance(points)).abs().quantile(0.95) < 0.015


@pytest.mark.parametrize("flaw", ["none", "inside out", "no bottom"])
def test_inside_is_negative_and_grips_face_outwards(flaw):
    box = block((0.4, 0.4, 0.4))
    faces = {"none": box.faces, "inside out": box.faces[:, ::-1], "no bottom": box.faces[box.face_normals[:, 2] > -1]}
    shape = Shape.of(box.vertices, faces[flaw], cells=30_000)
    distance = shape.distance(torch.tensor([[0.1, 0, 0.25], [0.3, 0, 0.25], [1.2, 0, 0.25]]))
    assert_close(distance, torch.tensor([-0.1, 0.1, 1.0]), atol=0.005, rtol=0)
    outwards = (shape.normals * (shape.points - torch.tensor([0, 0, 0.2]))).sum(-1) > 0
    assert outwards.float().mean() > 0.98


def test_a_transformed_shape_has_the_transformed_field():
    shape = shape_of(random_furniture("chair", np.random.default_rng(0)))
    M = 1.3 * about_z(torch.tensor(0.7)) * torch.tensor([1, -1, 1])
    torch.manual_seed(0)
    moved = shape.transformed(M)
    for point in torch.randn(200, 3):
        distance, outward = field_at(shape.distances, point.tolist())
        moved_distance, moved_outward = field_at(moved.distances, (M @ point).tolist())
        assert moved_distance == pytest.approx(1.3 * distance, abs=1e-4)
        assert moved_outward == pytest.approx(M.numpy() @ outward / 1.3, abs=1e-3)


def test_points_that_are_not_finite_are_looked_up_safely():
    distances = shape_of(block((0.3, 0.3, 0.3))).distance(torch.tensor([[torch.nan, 0, 0], [0, -torch.inf, 0]]))
    assert not distances.isfinite().any()


def test_a_turned_box_is_squared():
    box = block((0.3, 0.7, 0.4)).apply_transform(trimesh.transformations.rotation_matrix(0.5, (0, 0, 1)))
    shape = shape_of(box)
    assert_close(
        shape.seen_from(shape.square_yaw).bounds.diff(dim=0)[0], torch.tensor([0.3, 0.7, 0.4]), atol=0.01, rtol=0
    )


def test_key_points_are_the_corners_then_seeded_spread_samples():
    box = block((0.3, 0.5, 0.4))
    shape = shape_of(box)
    points = key_points(shape, seed=1)
    assert points.shape == (24, 3)
    assert torch.cdist(torch.tensor(box.vertices).float(), points[:8]).amin(1).max() < 1e-3
    assert Surface(box.vertices, box.faces).distance(points).max() < 1e-5
    assert torch.pdist(points).min() > 0.1
    assert torch.equal(points, key_points(shape, seed=1))
    assert not torch.equal(points, key_points(shape, seed=2))


def test_the_idf_is_the_plain_distance_in_any_frame():
    torch.manual_seed(0)
    joints, points = torch.randn(2, 5, 24, 3)
    R, shift = exp(torch.randn(3)), 100 * torch.randn(3)
    expected = (joints[:, :, None] - points[:, None]).norm(dim=-1)
    assert_close(distance_field(joints @ R + shift, points @ R + shift), expected, atol=1e-4, rtol=0)


def test_a_dense_mesh_keeps_its_solids_plates_and_wires_in_the_grid(monkeypatch):
    parts = [block((0.2, 0.2, 0.2)), block((0.3, 0.3, 0.002)), block((0.001, 0.001, 0.4))]
    parts[1].apply_translation((0, 0, 0.401))
    parts[2].apply_translation((0.14, 0.14, 0))
    mesh = trimesh.util.concatenate(parts)
    for _ in range(6):
        mesh = mesh.subdivide()
    assert len(coarse.coarsened(mesh.vertices, mesh.faces)[1]) < len(mesh.faces) / 2 > coarse.DENSE / 2
    rough = shape_of(mesh)
    monkeypatch.setattr(coarse, "DENSE", len(mesh.faces))
    assert_close(rough.grid[0], shape_of(mesh).grid[0], atol=0.004, rtol=0)
