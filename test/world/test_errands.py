import json
import math

import numpy as np
import pytest
from PIL import Image
from trimesh import Trimesh

from rog_models import InputError, Interaction, MeshError, NoPathError, Place, SceneError, World
from rog_models.gate import faults
from rog_models.geometry.furniture import block, joined
from rog_models.quality import measure
from rog_models.world.flats import demo_flat, wall
from rog_tools.cli import main
from rog_tools.formats.gltf import Gltf
from training.evaluate import evaluate
from training.evaluation.errands import depth_inside, errands, score_errand

DESK = 6.5, 3.35


@pytest.fixture(scope="module")
def flat():
    return demo_flat()


@pytest.fixture(scope="module")
def carried(rog, flat):
    return rog.generate(flat["chair_1"], "carry it", world=flat, person_at=(0.8, 2.8), goal=DESK, seed=0)


@pytest.fixture(scope="module")
def second(rog, flat, carried):
    world = flat.after(carried)
    return rog.generate(world["box"], "carry it", world=world, after=carried, goal=(5, 0.7), seed=0)


@pytest.fixture(scope="module")
def drawn():
    return errands([], 8, seed=5)


def doorway(width):
    """Two closed rooms, either side of x = 3."""
    sides = [((0, -2), (6, -2)), ((0, 2), (6, 2)), ((0, -2), (0, 2)), ((6, -2), (6, 2))]
    outer = joined(*(piece for ends in sides for piece in wall(*ends)))
    return World.of({"outer": outer, "partition": joined(*wall((3, -2), (3, 2), door=(2.6, width)))})


def test_a_chair_is_drawn_out_from_under_the_table_and_carried_through_the_door(carried, flat):
    path = carried.anchor_path
    assert (
        carried.actions == ("lift",) and carried.part == "chair_1" and path[-1] == pytest.approx([*DESK, 0], abs=0.02)
    )
    assert path[(path[:, 2] > 0.05).argmax(), 0] > 2.55 and path[abs(path[:, 0] - 4.2).argmin(), 2] > 0.1
    assert depth_inside(carried, flat) < 0.02 and not faults(measure(carried, flat))


def test_a_chair_is_pushed_in_under_the_table(rog, flat, carried):
    back = rog.generate(None, "carry it", world=flat, after=carried, goal=(2.35, 1.45, math.pi), seed=0)
    assert back.anchor_path[-1] == pytest.approx([2.35, 1.45, 0], abs=0.02) and depth_inside(back, flat) < 0.02


def test_a_chair_that_starts_inside_a_crude_table_is_slid_out_of_it(rog, flat):
    world = flat.with_part("table", block((0.85, 1.4, 0.75)), flat["table"].place)
    path = rog.generate(world["chair_1"], "carry it", world=world, goal=DESK, seed=0).anchor_path
    assert path[(path[:, 2] > 0.05).argmax(), 0] > 2.55


def test_clearance_sees_a_body_in_a_part(carried, flat):
    post = flat.with_part("post", block((0.3, 0.3, 2)), Place(*carried.joint_positions[-150, 0, :2].tolist()))
    assert measure(carried, post)["clearance"] < -5 and depth_inside(carried, post) > 0.05


def test_a_chain_remembers_what_it_moved_but_not_what_was_placed_anew(rog, flat, second):
    with pytest.raises(NoPathError, match="'chair_1'"):
        rog.generate(None, "walk", world=flat, after=second, person_goal=DESK)
    for world in flat.without("chair_1"), flat.after(second).moved("chair_1", Place(0.6, 2.6)):
        assert not rog.generate(None, "walk", world=world, after=second, person_goal=DESK, seed=0).others


def test_a_room_is_rearranged_piece_by_piece_on_one_timeline(flat, carried, second, tmp_path):
    assert second.joint_positions[0] == pytest.approx(carried.joint_positions[-1], abs=1e-3)
    assert depth_inside(second, flat.after(carried)) < 0.02
    Interaction.join([carried, second]).save(tmp_path / "both.npz")
    both = Interaction.load(tmp_path / "both.npz")
    assert both.frames == carried.frames + second.frames - 1 and both.actions == ("lift", "lift")
    left = flat.after(both)
    assert left.names == flat.names and left["chair_1"].place.floor_pose[:2] == pytest.approx(DESK, abs=0.02)
    assert left["box"].place.floor_pose[:2] == pytest.approx((5, 0.7), abs=0.02)
    assert both.until(carried.duration / 2).part == "chair_1"
    with pytest.raises(InputError, match="Clip 2 starts"):
        Interaction.join([second, carried])


@pytest.mark.parametrize("number", range(8))
def test_random_errands_are_done_without_touching_anything(rog, drawn, number):
    score, made = score_errand(rog, drawn[number], number)
    assert not score["refused"], made
    assert score["inside the world, cm"] < 2 and score["goal, cm"] < 5


def test_the_evaluation_writes_its_errands(tmp_path):
    evaluate(meshes="validation", errands=2, json_file=tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())["errands"]["route over the shortest"]["worst"] < 1.5


def test_a_wide_object_goes_through_a_door_with_its_narrow_side_first(rog):
    world = doorway(0.8)
    clip = rog.generate(block((0.4, 1.1, 0.5)), "carry it", world=world, object_at=(1.5, 0), goal=(4.7, 0), seed=0)
    assert depth_inside(clip, world) < 0.02


@pytest.mark.parametrize(
    ("size", "start", "goal"), [(0.25, (0.2, -1.8), (5.8, 1.8)), (0.5, (0.3, -1.7), (5.7, 1.7, 0))]
)
def test_a_box_goes_from_one_corner_into_another(rog, size, start, goal):
    clip = rog.generate(block((size, size, 0.4)), "carry it", world=doorway(0.8), object_at=start, goal=goal, seed=0)
    assert clip.anchor_path[-1, :2] == pytest.approx(goal[:2], abs=0.02) and depth_inside(clip, doorway(0.8)) < 0.02


@pytest.mark.parametrize("faces", [slice(None), slice(0, 8)], ids=["inside out", "open"])
def test_a_room_that_is_only_a_shell_keeps_the_person_in(rog, faces):
    shell = block((5, 4, 2.6), bottom=-0.001)
    upright = shell.faces[np.argsort(abs(shell.face_normals[:, 2]))]
    sheet = Trimesh([(0, -2, 0), (0, 1, 0), (0, 1, 2), (0, -2, 2)], [(0, 1, 2), (0, 2, 3)])
    world = World.of({"room": Trimesh(shell.vertices, upright[faces, ::-1]), "screen": sheet})
    clip = rog.generate(None, "walk", world=world, person_at=(-1.5, -1), person_goal=(1.5, -1), seed=0)
    crossing = clip.joint_positions[abs(clip.joint_positions[:, 0, 0]).argmin(), :, 1]
    assert crossing.min() > 1 and crossing.max() < 2 and clip.quality["clearance"] > 0


def test_waypoints_are_passed_on_the_way(rog, flat):
    clip = rog.generate(flat["box"], "carry it", world=flat, via=[(3.1, 1.0)], goal=(5.2, 3.2), seed=0)
    assert np.linalg.norm(clip.anchor_path[:, :2] - (3.1, 1.0), axis=1).min() < 0.1 and depth_inside(clip, flat) < 0.02


@pytest.mark.parametrize("command", ["walk", "lift it", "push it", "pull it", "push it, then lift it, then walk"])
def test_commands_without_a_goal_go_where_there_is_room(rog, flat, command):
    assert depth_inside(rog.generate(flat["box"], command, world=flat, seed=0), flat) < 0.02


def test_a_sequence_shares_the_way_and_keeps_its_duration(rog, flat):
    clip = rog.generate(flat["chair_1"], "carry it, then push it", world=flat, goal=DESK, duration=32, seed=0)
    assert clip.actions == ("lift", "push") and clip.duration == pytest.approx(32)
    assert clip.anchor_path[-1, :2] == pytest.approx(DESK, abs=0.02) and depth_inside(clip, flat) < 0.02


@pytest.mark.parametrize("share", np.linspace(0.05, 0.95, 10).tolist())
def test_an_interruption_stays_out_of_the_world(rog, flat, carried, share):
    clip = rog.generate(
        None, "carry it", world=flat, after=carried.until(share * carried.duration), goal=(3.1, 2.4), seed=1
    )
    assert clip.anchor_path[-1, :2] == pytest.approx((3.1, 2.4), abs=0.02) and depth_inside(clip, flat) < 0.02


def test_a_refusal_names_what_is_in_the_way(rog, flat):
    with pytest.raises(
        NoPathError, match=r"near \(3\.\d+, 0\.\d+\), 'partition' is in the way, with a gap of about 0\.[56]"
    ):
        rog.generate(block((0.7, 0.7, 0.5)), "push it", world=doorway(0.6), object_at=(1.5, 0), goal=(4.7, 0))
    with pytest.raises(NoPathError, match="'wardrobe'"):
        shut = flat.with_part("wardrobe", block((0.5, 1.2, 2)), Place(4.55, 2.7))
        rog.generate(None, "walk", world=shut, person_at=(3, 2.5), person_goal=(6, 3))
    with pytest.raises(NoPathError, match="'bed'"):
        rog.generate(flat["box"], "carry it", world=flat, goal=(6.7, 1.1))
    with pytest.raises(NoPathError, match=r"person_at.*'table'"):
        rog.generate(None, "walk", world=flat, person_at=(1.9, 1.7))


def test_parts_that_cannot_be_handled_are_refused(rog, flat):
    laden = flat.with_part("vase", block((0.1, 0.1, 0.2)), Place(3.4, 3.8, 0.35))
    with pytest.raises(SceneError, match="'vase' rests on"):
        rog.generate(laden["box"], "push it", world=laden)
    with pytest.raises(SceneError, match=r"0\.35 m up"):
        rog.generate(laden["vase"], "push it", world=laden)
    with pytest.raises(MeshError, match="'walls'"):
        rog.generate(flat["walls"], "push it", world=flat)


def test_the_command_line_takes_a_world_and_shows_it(flat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flat.save("flat.glb")
    jobs = [
        {"mesh": "box", "command": "carry it", "goal": [5, 0.7], "output": "a.npz"},
        {"mesh": "chair_1", "command": "pull it", "after": "a.npz", "output": "b.npz"},
    ]
    (tmp_path / "jobs.json").write_text(json.dumps(jobs))
    main(["generate", "--jobs", "jobs.json", "--world", "flat.glb", "--seed", "0"])
    main(["export", "a.npz", "b.npz", "--world", "flat.glb", "--with-world", "-o", "all.glb", "-o", "all.png"])
    main(["export", "a.npz", "b.npz", "-o", "bare.png"])
    document = Gltf.parse((tmp_path / "all.glb").read_bytes())
    animated = {document["nodes"][each["target"]["node"]]["name"] for each in document["animations"][0]["channels"]}
    names = [node["name"] for node in document["nodes"]]
    assert {"box", "chair_1"} <= animated and all(names.count(name) == 1 for name in flat.names)
    assert np.asarray(Image.open("all.png")).mean() < np.asarray(Image.open("bare.png")).mean() - 10
