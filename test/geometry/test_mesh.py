import re

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rog_models.errors import MeshError
from rog_models.geometry.frames import metres_per_unit, upright_rotation
from rog_models.geometry.furniture import KINDS, block, demo_object, lathed, random_furniture
from rog_models.geometry.mesh import mesh_from_arrays
from rog_models.geometry.reading import load_mesh
from rog_models.mesh_io import limits

BOX = trimesh.creation.box((0.4, 0.6, 0.5))
BIN = lathed((0.15, 0), (0.15, 0.6))
DUMBBELL = lathed((0.06, 0), (0.06, 0.08), (0.015, 0.08), (0.015, 0.22), (0.06, 0.22), (0.06, 0.3))
DUMBBELL.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0))).apply_translation(
    (0, 0.15, 0.06)
)
PILLOW = trimesh.creation.icosphere(2).apply_scale((0.3, 0.2, 0.08))
PILLOW.apply_transform(trimesh.transformations.rotation_matrix(0.5, (1, 0, 0))).apply_translation((0, 0, 0.12))
quick = settings(max_examples=25, deadline=None, derandomize=True)


def turned(shape, axis, degrees):
    return Rotation.from_euler(axis, degrees, degrees=True).apply(np.array(shape.vertices)), shape.faces


def lamp():
    profile = [(0, 0), (0.18, 0), (0.18, 0.03), (0.015, 0.05), (0.015, 1.4), (0.18, 1.4), (0.1, 1.7), (0, 1.7)]
    return trimesh.creation.revolve(profile, sections=24)


def test_a_clean_mesh_keeps_its_order_and_its_origin():
    mesh = mesh_from_arrays(BOX.vertices + np.array([10, 20, 30]), BOX.faces)
    np.testing.assert_allclose(mesh.vertices, BOX.vertices + np.array([10, 20, 30]), atol=1e-5)
    np.testing.assert_array_equal(mesh.faces, BOX.faces)
    np.testing.assert_allclose(mesh.size, (0.4, 0.6, 0.5), atol=1e-5)
    np.testing.assert_allclose(mesh.anchor, (10, 20, 29.75), atol=1e-5)
    assert (mesh.vertices.dtype, mesh.faces.dtype) == (np.float32, np.int32)
    assert (mesh.units, mesh.up, mesh.glb, mesh.shift) == ("m", "z", b"", (0, 0, 0))


def test_survey_coordinates_are_shifted_and_lose_no_detail(caplog):
    far = BOX.vertices + np.array([431_000.123, 5_412_000.456, 210])
    mesh = mesh_from_arrays(far, BOX.faces)
    np.testing.assert_allclose(mesh.vertices + np.array(mesh.shift), far, atol=1e-6, rtol=0)
    assert "subtracted" in caplog.text


def test_the_digest_follows_the_geometry():
    digest = mesh_from_arrays(BOX.vertices, BOX.faces).digest
    assert mesh_from_arrays(BOX.vertices.tolist(), BOX.faces.astype(np.uint32)).digest == digest
    assert mesh_from_arrays(BOX.vertices * 1.001, BOX.faces).digest != digest
    assert mesh_from_arrays(BOX.vertices, BOX.faces[1:]).digest != digest


def test_stray_vertices_repeats_and_collapsed_triangles_go():
    vertices = np.vstack([BOX.vertices, (900, 0, 0), (np.nan, 0, 0)])
    mesh = mesh_from_arrays(vertices, np.vstack([BOX.faces, BOX.faces[:, ::-1], (0, 0, 1), (0, 8, 8)]))
    assert mesh.digest == mesh_from_arrays(BOX.vertices, BOX.faces).digest


@quick
@given(st.integers(0, 2**32))
def test_a_soup_with_flipped_triangles_becomes_one_closed_surface(seed):
    rng, ball = np.random.default_rng(seed), trimesh.creation.icosphere(2, 0.3)
    triangles = np.where(rng.random((len(ball.faces), 1, 1)) < 0.3, ball.triangles[:, ::-1], ball.triangles)
    mesh = mesh_from_arrays(rng.permutation(triangles).reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3))
    surface = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    assert surface.is_watertight and surface.is_winding_consistent
    assert surface.volume == pytest.approx(ball.volume, rel=1e-5)


@quick
@given(st.tuples(*[st.floats(-1, 1)] * 3).filter(lambda v: np.linalg.norm(v) > 0.01), st.floats(1e-4, 100))
def test_any_axis_and_scale_can_be_undone_and_is_reported_in_a_reusable_form(up, scale):
    R_upright_file, _ = upright_rotation(up)
    np.testing.assert_allclose(R_upright_file @ up, (0, 0, np.linalg.norm(up)), atol=1e-5)
    assert np.linalg.det(R_upright_file) == pytest.approx(1)
    stored = BOX.vertices @ R_upright_file / scale
    mesh = mesh_from_arrays(stored, BOX.faces, units=scale, up=up)
    np.testing.assert_allclose(mesh.vertices, BOX.vertices, atol=1e-5)
    np.testing.assert_allclose(mesh_from_arrays(stored, BOX.faces, units=mesh.units, up=mesh.up).size, mesh.size, 1e-3)


def test_y_up_turns_as_gltf_does():
    np.testing.assert_array_equal(upright_rotation("+Y")[0] @ (1, 2, 3), (1, -3, 2))


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        ("MM", "mm"),
        ("Inches", "in"),
        ("feet", "ft"),
        ("metres", "m"),
        ("centimeter", "cm"),
        (0.0254, "in"),
        ("0.5", "0.5"),
    ],
)
def test_units_have_many_spellings(units, expected):
    assert metres_per_unit(units)[1] == expected


@pytest.mark.parametrize(
    ("vertices", "faces", "options", "cause"),
    [
        ([], [], {}, "empty"),
        (BOX.vertices, [], {}, "only points"),
        (BOX.vertices[:, :2], BOX.faces, {}, r"shape \(8, 2\)"),
        ([[0, 0, 0], [1]], BOX.faces, {}, "arrays of numbers"),
        (BOX.vertices, BOX.faces + 0.5, {}, "integer"),
        (BOX.vertices, BOX.faces + 1, {}, "vertex 8"),
        (BOX.vertices, BOX.faces - 1, {}, "vertex -1"),
        (BOX.vertices * (1, np.inf, 1), BOX.faces, {}, "not finite"),
        (BOX.vertices * 0, BOX.faces, {}, "coincide"),
        (BOX.vertices * (1, 1, 0), BOX.faces, {}, "flat"),
        (BOX.vertices, [[0, 7, 7]], {}, "no surface"),
        (BOX.vertices * 1000, BOX.faces, {}, r"400 x 600 x 500 m, too large.*units='mm' makes it 0\.6 m"),
        (BOX.vertices, BOX.faces, {"units": "mm"}, "too small.*units='m'"),
        (BOX.vertices * 1e30, BOX.faces, {}, "too large.*metres in one unit"),
        (BOX.vertices, BOX.faces, {"units": "cubits"}, "'cubits'.*mm"),
        (BOX.vertices, BOX.faces, {"units": -1}, "units is -1"),
        (BOX.vertices, BOX.faces, {"up": "w"}, "'w'.*-y"),
        (BOX.vertices, BOX.faces, {"up": (0, 0, 0)}, "non-zero"),
    ],
)
def test_refusals_name_the_cause(vertices, faces, options, cause):
    with pytest.raises(MeshError, match=cause):
        mesh_from_arrays(vertices, faces, **options)


def test_too_many_triangles_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TRIANGLES", 11)
    with pytest.raises(MeshError, match="12 triangles and the limit is 11"):
        mesh_from_arrays(BOX.vertices, BOX.faces)


@pytest.mark.parametrize("kind", KINDS)
def test_furniture_stands_even_a_little_off_level(kind):
    for seed in range(5):
        shape = random_furniture(kind, np.random.default_rng(seed))
        assert mesh_from_arrays(*turned(shape, "xy"[seed % 2], 0.75 * seed)).up == "z"


@pytest.mark.parametrize(
    "shape",
    [
        trimesh.creation.icosphere(1, 0.2),
        trimesh.creation.icosphere(6, 0.2),
        trimesh.creation.uv_sphere(0.075, count=(8, 8)),
        trimesh.creation.cylinder(0.3, 0.9, sections=20),
    ],
)
@pytest.mark.parametrize("degrees", [0, 90])
def test_balls_and_drums_stand_either_way(shape, degrees):
    assert len(mesh_from_arrays(*turned(shape, "x", degrees)).faces) > 0


@pytest.mark.parametrize(("shape", "axis", "degrees"), [(lamp(), "x", -90), (demo_object(), "y", 90)])
def test_the_wrong_axis_is_refused_and_the_right_one_offered(shape, axis, degrees):
    with pytest.raises(MeshError, match="topple") as refusal:
        mesh_from_arrays(*turned(shape, axis, degrees))
    offered = re.findall(r"up='(.+?)'", str(refusal.value))
    heights = [mesh_from_arrays(*turned(shape, axis, degrees), up=up).size[2] for up in offered]
    assert pytest.approx(shape.extents[2]) in heights


def test_a_tilted_scan_is_refused_until_its_up_vector_is_given():
    with pytest.raises(MeshError, match="Set up to the vector"):
        mesh_from_arrays(*turned(BOX, "xy", (30, 25)))
    up = Rotation.from_euler("xy", (30, 25), degrees=True).apply((0, 0, 1))
    assert mesh_from_arrays(*turned(BOX, "xy", (30, 25)), up=up).size[2] == pytest.approx(0.5)


def test_an_overhang_on_a_wide_base_passes_once_its_axis_is_confirmed():
    parts = [((0.3, 0.3, 0.04), (0, 0, 0.02)), ((0.03, 0.03, 1.6), (0, 0, 0.8)), ((1.2, 0.4, 0.1), (0.6, 0, 1.6))]
    arc_lamp = trimesh.util.concatenate([trimesh.creation.box(size).apply_translation(at) for size, at in parts])
    with pytest.raises(MeshError, match="meant to rest like this, set up='z'"):
        mesh_from_arrays(arc_lamp.vertices, arc_lamp.faces)
    assert mesh_from_arrays(arc_lamp.vertices, arc_lamp.faces, up="z").size[2] == pytest.approx(1.65)


def saved(folder, extension, shape, degrees=0, is_centred=False):
    """A file of a Z-up shape, turned about X: by -90 degrees for Y up."""
    vertices, faces = turned(shape, "x", degrees)
    stored = trimesh.Trimesh(vertices - is_centred * (vertices.min(0) + vertices.max(0)) / 2, faces, process=False)
    stored.apply_scale(1000 if extension == "3mf" else 1).export(folder / f"shape.{extension}")
    return folder / f"shape.{extension}"


@pytest.mark.parametrize("shape", [lamp(), demo_object(), BIN, block((0.4, 0.6, 0.5), bottom=-0.01)])
@pytest.mark.parametrize(("degrees", "up"), [(0, "z"), (-90, "y")])
def test_an_obj_stands_on_the_plane_that_it_rests_on(tmp_path, shape, degrees, up):
    mesh = load_mesh(saved(tmp_path, "obj", shape, degrees))
    assert mesh.up == up
    assert mesh.digest == load_mesh(tmp_path / "shape.obj", up=up).digest
    np.testing.assert_allclose(mesh.size, shape.extents, atol=1e-6)


def test_a_dumbbell_on_the_floor_of_an_obj_is_never_stood_on_its_end(tmp_path):
    assert load_mesh(saved(tmp_path, "obj", DUMBBELL)).size[2] == pytest.approx(0.12)
    with pytest.raises(MeshError, match="meant to rest like this, set up='y'"):
        load_mesh(saved(tmp_path, "obj", DUMBBELL, -90))
    assert load_mesh(tmp_path / "shape.obj", up="y").size[2] == pytest.approx(0.12)


def test_a_centred_obj_is_y_up_unless_it_stands_only_on_z(tmp_path):
    assert load_mesh(saved(tmp_path, "obj", lamp(), is_centred=True)).up == "z"
    for shape in BOX, trimesh.creation.icosphere(2, 0.2), block((1, 0.6, 0.01)):
        assert load_mesh(saved(tmp_path, "obj", shape, is_centred=True)).up == "y"


@pytest.mark.parametrize(
    ("extension", "options", "right", "presumed"),
    [("obj", {"is_centred": True}, "z", "y"), ("ply", {"degrees": -90}, "y", "z")],
)
def test_a_bin_that_may_be_on_its_side_needs_its_axis(tmp_path, extension, options, right, presumed):
    path = saved(tmp_path, extension, BIN, **options)
    with pytest.raises(MeshError, match=rf"up='{right}' \(0.60 m tall.*like this, set up='{presumed}'"):
        load_mesh(path)
    assert load_mesh(path, up=presumed).size[2] == pytest.approx(0.3)


@pytest.mark.parametrize(("extension", "degrees", "up"), [("dae", -90, "y"), ("glb", -90, "y"), ("3mf", 0, "z")])
@pytest.mark.parametrize("shape", [DUMBBELL, PILLOW])
@pytest.mark.parametrize("is_centred", [False, True])
def test_a_stated_axis_holds_for_what_would_roll_or_settle(tmp_path, extension, degrees, up, shape, is_centred):
    path = saved(tmp_path, extension, shape, degrees, is_centred)
    for options in {}, {"up": up}:
        np.testing.assert_allclose(load_mesh(path, **options).size, shape.extents, atol=1e-5)


def test_a_z_up_lamp_that_was_written_unturned_into_a_glb_is_refused(tmp_path):
    with pytest.raises(MeshError, match=r"up='z' \(1.70 m tall"):
        load_mesh(saved(tmp_path, "glb", lamp()))


def test_real_scans_stand_as_the_clips_start(omomo):
    import torch

    clips = {path.stem.split("_")[1]: path for path in sorted(omomo.glob("clips/*/*.pt"))}
    for name, path in clips.items():
        rotation = Rotation.from_quat(torch.load(path, weights_only=True, map_location="cpu")[0, 321:325].tolist())
        scan = trimesh.load_mesh(omomo / "objects" / f"{name}.ply")
        assert mesh_from_arrays(rotation.apply(np.array(scan.vertices)), scan.faces).size.max() < 2
    assert len(clips) > 10
