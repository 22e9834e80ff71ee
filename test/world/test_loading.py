import math

import numpy as np
import pytest
import trimesh
from PIL import Image

from rog_models import Place, World, WorldError
from rog_models.geometry.furniture import block, demo_object, legs
from rog_models.geometry.voxels import CELL, LAYER, SILL, value_under, voxels_of
from rog_models.world.flats import demo_flat, table
from rog_models.world.floor_plan import rooms
from rog_models.world.surroundings import Surroundings

BOX = "<link name='l'>{}<collision name='c'><geometry><box><size>1 2 0.5</size></box></geometry></collision></link>"


def room(world, *points):
    return rooms(Surroundings(parts=world.parts).floor_plan(1.8), np.array(points, float))


def sdf(folder, body, name="worlds/w.world"):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<?xml version='1.0'?><!-- a -- b --><sdf version='1.9'>{body}</sdf>")
    return path


@pytest.mark.parametrize("seed", range(20))
def test_voxels_hold_every_point_of_a_triangle_and_none_far_from_it(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform((-1, -1, 0.1), (1, 1, 2), (3, 3)) * ((1, 1, 1) if seed % 2 else (1, 0, 1))
    voxels = voxels_of(corners, np.array([[0, 1, 2]]))
    for x, y, z in rng.dirichlet((1, 1, 1), 200) @ corners:
        assert value_under(voxels, x, y) >> int((z - SILL) / LAYER) & 1
    i, j, k = np.nonzero(voxels.values[..., None] >> np.arange(62) & 1)
    centres = np.c_[(np.c_[i, j] + voxels.corner + 0.5) * CELL, SILL + (k + 0.5) * LAYER]
    nearest = trimesh.triangles.closest_point(np.tile(corners, (len(centres), 1, 1)), centres)
    assert np.linalg.norm(nearest - centres, axis=1).max() < 0.03


def test_carpets_sills_and_lamps_are_not_in_the_way():
    world = World.of({"carpet": block((3, 3, 0.035)), "lamp": block((1, 1, 0.2), bottom=1.95)})
    assert room(world, (0, 0)) > 1
    assert room(world.with_part("step", block((1, 1, 0.06)), Place(2, 0)), (1, 0)) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("ending", ["glb", "obj", "dae"])
def test_a_mesh_scenes_nodes_are_its_parts(tmp_path, ending):
    flat = demo_flat()
    flat.save(tmp_path / "flat.glb")
    if ending == "obj":
        trimesh.load_scene(tmp_path / "flat.glb").export(tmp_path / "flat.obj")
    if ending == "dae":
        meshes = [trimesh.Trimesh(100 * part.vertices, part.mesh.faces) for part in flat.parts]
        (tmp_path / "flat.dae").write_bytes(trimesh.exchange.dae.export_collada(meshes))
    world = World.load(tmp_path / f"flat.{ending}", **{"units": "cm", "up": "z"} if ending == "dae" else {})
    assert ending == "dae" or sorted(world.names) == sorted(flat.names)
    found, made = (sorted(part.bounds.round(3).ravel().tolist() for part in each.parts) for each in (world, flat))
    np.testing.assert_allclose(found, made, atol=2e-3)


def test_a_things_pieces_stay_one_part_and_a_group_of_things_does_not(tmp_path):
    scene, y_up = trimesh.Scene(), trimesh.transformations.rotation_matrix(-math.pi / 2, (1, 0, 0))
    scene.graph.update("dining", matrix=y_up)
    scene.graph.update("stool", "dining")
    for number, piece in enumerate([*legs(0.4, 0.4, 0.4, 0.04), block((0.4, 0.4, 0.04), bottom=0.4)]):
        scene.add_geometry(piece.apply_translation((0, 0, 0.3)), f"piece_{number}", parent_node_name="stool")
    scene.add_geometry(table(0.8, 1).apply_translation((1, 0, 0.3)), "table", parent_node_name="dining")
    scene.add_geometry(block((6, 6, 0.3)), "slab", transform=y_up)
    scene.export(tmp_path / "room.glb")
    world = World.load(tmp_path / "room.glb")
    assert sorted(world.names) == ["slab", "stool", "table"] and world.floor_height == pytest.approx(0.3)
    assert world["stool"].place.z == pytest.approx(0, abs=1e-5)


def test_a_gazebo_world_has_includes_nested_poses_scales_and_masses(tmp_path, monkeypatch):
    sdf(
        tmp_path,
        f"<model name='crate'><pose>9 9 9 0 0 0</pose>{BOX.format('<inertial><mass>7</mass></inertial>')}</model>",
        "models/crate/model.sdf",
    )
    mesh = "<mesh><uri>model://chair/meshes/Chair.stl</uri><scale>2 1 1</scale></mesh>"
    sdf(
        tmp_path,
        f"<model name='chair'><link name='l'><visual name='v'><geometry>{mesh}</geometry></visual></link></model>",
        "far/away/chair/model.sdf",
    )
    (tmp_path / "far/away/chair/meshes").mkdir()
    demo_object().export(tmp_path / "far/away/chair/meshes/chair.stl")
    path = sdf(
        tmp_path,
        f"""<world name='w'><include><uri>model://sun</uri></include><include><uri>model://ground_plane</uri></include>
        <frame name='corner'><pose degrees='true'>5 0 0 0 0 90</pose></frame><plugin gz:type='x'/>
        <include><uri>model://crate</uri><name>first</name><pose relative_to='corner'>1 0 0.25 0 0 0</pose></include>
        <model name='wrapped'><pose>0 3 0 0 0 0</pose><include><uri>model://chair</uri></include></model>
        <model name='moved'>{BOX.format("<pose>0 0 0.25 0 0 0</pose>")}</model>
        <state><model name='moved'><pose rotation_format='quat_xyzw'>-4 0 0 0 0 0 1</pose></model></state></world>""",
    )
    with pytest.raises(WorldError, match=r"model://chair.*GZ_SIM_RESOURCE_PATH"):
        World.load(path)
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", str(tmp_path / "far/away"))
    world = World.load(path)
    assert world.names == ["first", "wrapped", "moved"] and world["first"].mass == 7
    np.testing.assert_allclose(world["first"].bounds, [(4, 0.5, 0), (6, 1.5, 0.5)], atol=1e-5)
    np.testing.assert_allclose(world["wrapped"].bounds, [(-0.44, 2.78, 0), (0.44, 3.22, 0.88)], atol=1e-5)
    np.testing.assert_allclose(world["moved"].bounds, [(-4.5, -1, 0), (-3.5, 1, 0.5)], atol=1e-5)
    assert world["first"].place.yaw == pytest.approx(math.pi / 2)


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ("<cylinder><radius>0.5</radius><length>2</length></cylinder>", (1, 1, 2)),
        ("<sphere><radius>0.5</radius></sphere>", (1, 1, 1)),
        ("<capsule><radius>0.2</radius><length>1</length></capsule>", (0.4, 0.4, 1.4)),
        ("<ellipsoid><radii>0.1 0.2 0.3</radii></ellipsoid>", (0.2, 0.4, 0.6)),
        ("<cone><radius>0.3</radius><length>1</length></cone>", (0.6, 0.6, 1)),
        (
            "<polyline><point>0 0</point><point>2 0</point><point>0 1</point><height>0.5</height></polyline>",
            (2, 1, 0.5),
        ),
    ],
)
def test_primitives_have_their_sizes(tmp_path, shape, size):
    link = f"<link name='l'><collision name='c'><geometry>{shape}</geometry></collision></link>"
    assert World.load(sdf(tmp_path, f"<model name='m'>{link}</model>"))["m"].mesh.size == pytest.approx(size, abs=0.02)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<include><uri>w.world</uri></include>", None),
        ("<model name='m'><pose>1 2 x 0 0 0</pose>" + BOX.format("") + "</model>", "6 numbers"),
        ("<model name='m'><pose relative_to='m'/>" + BOX.format("") + "</model>", "circle"),
        ("<model name='m'><pose relative_to='gone'/>" + BOX.format("") + "</model>", "'gone'"),
        (
            "<model name='m'><link name='l'><collision><geometry><heightmap/></geometry></collision></link></model>",
            "heightmap",
        ),
        ("<include><uri>https://fuel.gazebosim.org/1.0/Nobody/models/Nothing</uri></include>", "Nothing"),
        ("<population name='p'/>", "population"),
        ("<model name='m'>", "Cannot read"),
    ],
)
def test_a_world_that_cannot_be_read_whole_is_refused(tmp_path, body, cause):
    path = sdf(tmp_path, f"<world name='w'>{body}</world>" if cause else f"<model name='m'>{body}</model>")
    with pytest.raises(WorldError, match=cause or "includes itself"):
        World.load(path)


@pytest.mark.parametrize("negate", [0, 1])
def test_a_map_blocks_what_is_occupied_unknown_or_beyond_it(tmp_path, negate):
    pixels = np.full((60, 100), 254, np.uint8)
    pixels[:10, 40:], pixels[30:, 80:] = 0, 128 if negate else 205
    Image.fromarray(255 - pixels if negate else pixels).save(tmp_path / "map.pgm")
    header = f"image: map.pgm\nresolution: 0.05\norigin: [10, 0, {math.pi / 2}]\nnegate: {negate}\n"
    (tmp_path / "map.yaml").write_text(header + "occupied_thresh: 0.65\nfree_thresh: 0.25\n")
    world = World.load(tmp_path / "map.yaml")
    found = room(world, (8.5, 1), (8, 3), (9.5, 3.7), (9.5, 4.5), (7.2, 3))  # The map's x is the world's y.
    np.testing.assert_allclose(found, [1, 0.5, 0.3, 0, 0], atol=0.04)


def test_moving_a_part_prepares_no_other_again():
    flat = demo_flat().warm_up()
    moved = flat.moved("box", (1, 1))
    assert moved["walls"].floor_plan(1.79) is flat["walls"].floor_plan(1.79)
    assert moved["box"].bounds[:, 0].mean() == pytest.approx(1) and flat["box"].place.x == 3.4


def test_wrong_names_units_and_sizes_are_refused(tmp_path):
    with pytest.raises(WorldError, match="'chair_1', 'chair_2'"):
        demo_flat()["chair"]
    block((5000, 4000, 2500)).export(tmp_path / "room.stl")
    with pytest.raises(WorldError, match="units"):
        World.load(tmp_path / "room.stl")
    with pytest.raises(WorldError, match="200 m"):
        World.of({"a": block((1, 1, 1)), "b": (block((1, 1, 1)), Place(300, 0))})
