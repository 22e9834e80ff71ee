"""Which hands take an object and where, and what its weight changes."""

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from rog_models import SceneError
from rog_models.body.skeleton import PALMS, PELVIS, WRISTS
from rog_models.geometry.furniture import block
from rog_models.geometry.surface import Surface
from training.evaluation.household import THINGS


def palms_in_mesh(clip):
    """(N, 3), of the hands that hold on in the middle of the hold."""
    frame = int(np.median(np.flatnonzero(clip.contacts[:, :2].any(axis=1))))
    palms = clip.joint_positions[frame, PALMS][clip.contacts[frame, :2]] - clip.object_position[frame]
    return Rotation.from_quat(clip.object_rotation[frame]).inv().apply(palms)


@pytest.mark.parametrize(("kind", "hands"), [("mug", 1), ("bucket", 1), ("suitcase", 1), ("pot", 2), ("cart", 2)])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_handle_is_found_however_the_mesh_is_turned(rog, kind, hands, seed):
    rng = np.random.default_rng([5, seed])
    thing, turn = THINGS[kind](rng), np.eye(4)
    turn[:3, :3] = Rotation.from_euler("z", rng.uniform(0, 6)).as_matrix()
    mesh, handle = thing.mesh.apply_transform(turn), thing.handle.apply_transform(turn)
    palms = palms_in_mesh(rog.generate(mesh, thing.command, seed=seed))
    assert len(palms) == hands and Surface(handle.vertices, handle.faces).distance(torch.tensor(palms)).max() < 0.04


def test_a_small_thing_goes_in_one_hand_while_the_other_swings(rog):
    clip = rog.generate(block((0.03, 0.03, 0.03)), "carry it", goal=(6, 0), hands="left", seed=0)
    assert clip.contacts[:, :2].any(axis=0).tolist() == [True, False]
    walking = abs(clip.anchor_path[:, 0] - 3) < 1.5
    swings = np.ptp((clip.joint_positions[:, WRISTS] - clip.joint_positions[:, [PELVIS]])[walking, :, 0], axis=0)
    assert swings[1] > 0.15 > swings[0]


def test_given_hands_and_grips_are_kept(rog):
    assert len(palms_in_mesh(rog.generate(block((0.1, 0.14, 0.16)), "carry it", hands="both", seed=0))) == 2
    grips = np.array([(0.2, 0.02, 0.3), (-0.2, 0.02, 0.3)])
    palms = palms_in_mesh(rog.generate(block((0.4, 0.3, 0.4)), "carry it", grips=grips, seed=0))
    assert np.linalg.norm(palms[:, None] - grips, axis=-1).min(axis=0).max() < 0.035


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("lift it", {"mass": 26}, "weighs 26 kg, and one person lifts at most 25"),
        ("lift it", {"mass": 12, "height": 1.0}, "a person of 1.00 m lifts at most"),
        ("lift it", {"mass": 20, "hands": "left"}, "one hand"),
        ("push it", {"mass": 500}, "slides at most 200"),
        ("lift it", {"mass": 0}, "mass is 0"),
        ("lift it", {"hands": "third"}, "hands must be"),
        ("lift it with both hands", {"hands": "left"}, "asks for both hands"),
        ("lift it", {"grips": [(0, 0, 2)]}, "from the object"),
        ("lift it", {"grips": [(0, 0, 0.2)], "hands": "both"}, "two grips"),
        ("lift it", {"grips": [(0, 0.03, 0.2), (0, -0.03, 0.2)]}, "No grip holds"),
    ],
)
def test_a_lift_that_nobody_could_do_is_refused_with_the_reason(rog, parcel, command, options, cause):
    with pytest.raises(SceneError, match=cause):
        rog.generate(parcel, command, **options)


def test_to_move_what_cannot_be_lifted_is_to_push_it(rog, chair):
    wardrobe, foam = block((0.6, 1.0, 1.9)), block((1.5, 1.5, 0.8))
    assert rog.generate(chair, "move it", seed=0).actions == ("lift",)
    with pytest.raises(SceneError, match="No grip holds"):
        rog.generate(foam, "pick it up", mass=10)
    assert rog.generate(foam, "move it", mass=10, seed=0).actions == ("push",)
    clip = rog.generate(wardrobe, "move it", goal=(2, 0), seed=0)
    assert clip.actions == ("push",) and 40 < clip.mass < 90
    assert clip.anchor_path[:, 2].max() < 1e-3 and (palms_in_mesh(clip)[:, 2] > 1).all()


def test_a_heavy_thing_is_held_closer_and_moved_more_slowly(rog):
    light, heavy = (rog.generate(block((0.3, 0.4, 0.3)), "carry it", goal=(6, 0), mass=kg, seed=0) for kg in (2, 24))
    ahead, speed = [], []
    for clip in light, heavy:
        walking = abs(clip.anchor_path[:, 0] - 3) < 1.5
        ahead.append((clip.anchor_path - clip.joint_positions[:, PELVIS])[walking, 0].mean())
        speed.append(3 / walking.sum())
    assert (light.mass, heavy.mass) == (2, 24) and ahead[1] < ahead[0] - 0.02 and speed[1] < 0.8 * speed[0]


def test_the_squeeze_is_that_of_friction_on_two_faces(rog):
    solid = rog.prepare(block((0.4, 0.4, 0.4))).solid
    sides, top = np.array([(0, 0.22, 0.2), (0, -0.22, 0.2)]), np.array([(0, 0.1, 0.42), (0, -0.1, 0.42)])
    assert solid.squeeze(sides) == pytest.approx(1 / 0.8, rel=0.15) and solid.squeeze(top) == np.inf


def test_a_thing_that_goes_in_one_hand_is_lifted_overhead_in_both(rog):
    clip = rog.generate(THINGS["lamp"](np.random.default_rng(0)).mesh, "lift it overhead", seed=0)
    assert (clip.joint_positions[:, PALMS, 2].max(axis=0) > 1.6).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_planned_carry_takes_the_object_through_its_waypoints(rog, parcel, seed):
    via = np.random.default_rng(seed).uniform(-1, 1, (2, 2)) + np.array([(2, 0), (4, 0)])
    clip = rog.generate(parcel, "carry it", via=via, goal=(6, 0), mass=12, seed=seed)
    assert np.linalg.norm(clip.anchor_path[:, None, :2] - via, axis=-1).min(axis=0).max() < 0.1
