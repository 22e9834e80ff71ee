"""Fingers on objects that are put where a planned grip would have them: `PALM_DEPTH` under the palm joint."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh
from scipy.spatial.transform import Rotation

from rog_models import Interaction
from rog_models.body.fingers import RELAXED, THUMB
from rog_models.body.kinematics import joints_of
from rog_models.body.skeleton import BONES, PALM_DEPTH, PALMS, default_offsets
from rog_models.geometry.furniture import block, joined
from rog_models.geometry.mesh import ObjectMesh
from rog_models.geometry.patches import Patches, distance_at, patch_centre
from rog_models.geometry.surface import Surface
from rog_models.motion import Motion
from rog_models.prepared import PreparedObject
from training.evaluation.hands import finger_figures

FRAMES, GRASP, RELEASE = 110, 40, 70


def bar(thickness, length=0.3):
    """Along X, which runs across the hand, with its top at the origin."""
    lying = Rotation.from_euler("y", np.pi / 2).as_matrix()
    rod = trimesh.creation.cylinder(thickness / 2, length, sections=16)
    return trimesh.Trimesh(rod.vertices @ lying.T - (0, 0, thickness / 2), rod.faces)


def on_a_cart(part):
    """With a large body half a metre off, which makes the object's distance grid coarse."""
    return joined(part, block((1.2, 1.2, 0.6), bottom=-1.1))


# In the left hand's frame, whose fingers point along +Y, with the spot that the palm rests on at the origin.
HELD = {
    "face": block((0.4, 0.4, 0.2), bottom=-0.2),
    "edge": block((0.4, 0.3, 0.2), y=-0.13, bottom=-0.2),
    "rim": on_a_cart(block((0.4, 0.003, 0.3), bottom=-0.3)),
    "sheet": on_a_cart(block((0.4, 0.4, 0.002), bottom=-0.002)),
    "1 cm bar": on_a_cart(bar(0.01)),
    "2 cm bar": bar(0.02),
    "3 cm bar": on_a_cart(bar(0.03)),
    "4 cm bar": bar(0.04),
    "handle": joined(bar(0.02, 0.14), block((0.5, 0.2, 0.3), bottom=-0.355)),
    "can": bar(0.07, 0.12),
    "3 cm cube": block((0.03, 0.03, 0.03), bottom=-0.03),
    "5 cm ball": trimesh.creation.icosphere(2, 0.025).apply_translation((0, 0, -0.025)),
}


def reaching(thing, side=0, height=1.75, twist=0.0, spot=1.3):
    """A body in the T-pose sinks until one palm rests on the thing, `spot` metres up, holds it, and rises again."""
    offsets, R_world_bone = torch.from_numpy(default_offsets(height)), torch.eye(3).repeat(FRAMES, BONES, 1, 1)
    wait = np.maximum(GRASP - np.arange(FRAMES), np.arange(FRAMES) - RELEASE + 1).clip(0, 24)
    palm = torch.zeros(FRAMES, 3)
    palm[:, 2] = torch.from_numpy(spot + PALM_DEPTH + 0.15 * (1 - np.cos(wait * np.pi / 24)))
    pelvis = palm - joints_of(torch.zeros(FRAMES, 3), R_world_bone, offsets)[:, PALMS[side]]
    vertices = Rotation.from_euler("z", twist).apply(np.array(thing.vertices)) * (1, 1 - 2 * side, 1)
    prepared = PreparedObject.of(ObjectMesh(vertices.astype("f4"), np.array(thing.faces, "i4")))
    touching = torch.zeros(FRAMES, 4)
    touching[GRASP:RELEASE, side] = 1
    anchor = torch.from_numpy(prepared.mesh.anchor + np.float32((0, 0, spot))).repeat(FRAMES, 1)
    motion = Motion(offsets, pelvis, R_world_bone, anchor, R_world_bone[:, 0], touching, torch.ones(FRAMES, 2))
    return prepared.interaction(motion, torch.zeros(24, 3), command="hold it", seed=0)


def degrees_from_relaxed(clip):
    """(T, 2, 15)."""
    relaxed = Rotation.from_quat(np.tile(RELAXED, (clip.frames, 1)))
    turns = relaxed.inv() * Rotation.from_quat(clip.finger_rotations.reshape(-1, 4))
    return np.degrees(turns.magnitude()).reshape(-1, 2, 15)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(HELD)))
def test_the_fingers_lie_on_what_they_hold_and_not_in_it(seed, name):
    rng = np.random.default_rng(seed)
    figures = finger_figures(reaching(HELD[name], seed % 2, rng.uniform(1.5, 2), rng.uniform(-0.25, 0.25)))
    assert figures["fingertips"] >= 3 and figures["wrapped"] > 0.7
    assert figures["finger_depth"] < 0.4 and figures["finger_depth_peak"] < 0.7 and figures["finger_speed"] < 8


@pytest.mark.parametrize("name", ["rim", "1 cm bar", "handle", "dense ball"])
def test_a_patch_has_the_distances_that_libigl_finds_where_a_finger_would_touch(name):
    thing = HELD.get(name) or trimesh.creation.icosphere(5, 0.03).apply_translation((0, 0, -0.03))
    turn = Rotation.random(rng=1)
    vertices, centre = turn.apply(np.array(thing.vertices)), turn.apply((0, 0, PALM_DEPTH)).astype("f4")
    prepared = PreparedObject.of(ObjectMesh(vertices.astype("f4"), np.array(thing.faces, "i4")))
    patches = Patches.around(centre[None] - prepared.mesh.anchor, prepared.shape, prepared.mesh)
    points, surface = np.random.default_rng(0).uniform(-0.05, 0.05, (6000, 3)), Surface(vertices, thing.faces)
    exact = surface.distance(torch.from_numpy(points)).numpy()
    near = (exact > 0.008) & (exact < 0.012) & ~surface.encloses(torch.from_numpy(points)).numpy()
    found = [distance_at(patches, 0, patch_centre(patches, 0), tuple(p)) for p in points[near] - prepared.mesh.anchor]
    assert near.sum() > 50 and np.abs(found - exact[near]).mean() < 0.001
    assert np.quantile(found - exact[near], 0.99) < 0.002  # Midway between two surfaces, a node may know the other.


def test_a_hand_opens_closes_round_a_bar_and_relaxes_and_the_other_stays_relaxed():
    clip = reaching(HELD["3 cm bar"])
    tips = clip.finger_poses().tips[:, :5] - clip.joint_positions[:, PALMS[0], None]
    assert (tips[GRASP - 10, :THUMB, 1] > tips[0, :THUMB, 1] + 0.005).all()
    assert (tips[GRASP + 15, [0, 1, 3], 2] < -PALM_DEPTH - 0.025).all()  # Under the bar.
    assert tips[GRASP + 15, THUMB, 1] < 0 and tips[GRASP + 15, THUMB, 2] < -PALM_DEPTH  # The thumb is on its near side.
    turns = degrees_from_relaxed(clip)
    assert turns[[0, -1]].max() < 0.1 and turns[:, 1].max() < 0.1


def test_fingers_lie_on_the_inner_wall_of_an_open_mesh():
    tub = block((0.5, 0.5, 0.3))
    tub.update_faces(tub.face_normals[:, 2] < 0.5)  # Without its top, it still winds round the hand on its bottom.
    assert finger_figures(reaching(tub))["fingertips"] == 5


def test_fingers_curl_under_a_handle_and_do_not_rest_on_what_it_is_fixed_to():
    case = joined(bar(0.02, 0.14), block((0.5, 0.2, 0.3), y=0.15, bottom=-0.17))  # It hangs beyond the fingers.
    clip = reaching(case)
    tips = clip.finger_poses().tips[GRASP + 15, [0, 1, 3]] - clip.joint_positions[GRASP + 15, PALMS[0]]
    assert (tips[:, 1] < 0.02).all() and (tips[:, 2] < -PALM_DEPTH - 0.01).all()


@pytest.mark.parametrize("support", [0, 0.75])
def test_fingers_round_a_low_thing_stay_out_of_the_floor_or_its_support(support):
    clip = reaching(bar(0.015), spot=support + 0.015)
    lowered = replace(clip, joint_positions=clip.joint_positions - (0, 0, support))
    assert finger_figures(lowered)["finger_floor"] < 0.2 and finger_figures(clip)["fingertips"] >= 2


def test_a_generated_clip_has_its_fingers_on_the_object(clip):
    figures = finger_figures(clip)
    assert figures["wrapped"] > 0.9 and figures["finger_speed"] < 8 and figures["finger_depth"] < 0.3
    flat = finger_figures(replace(clip, finger_rotations=np.tile((0, 0, 0, 1), (clip.frames, 30, 1))))
    assert flat["fingertip_gap"] > 2 * figures["fingertip_gap"] and flat["finger_speed"] == 0


def test_the_measures_see_fingers_that_are_in_the_object_or_jump():
    clip = reaching(HELD["face"])
    fist = clip.finger_rotations.copy()
    fist[GRASP + 10] = reaching(HELD["2 cm bar"]).finger_rotations[GRASP + 10]
    figures = finger_figures(replace(clip, finger_rotations=fist))
    assert figures["finger_depth_peak"] > 1 and figures["finger_speed"] > 30


def test_fingers_do_not_jump_where_clips_are_joined():
    clip = reaching(HELD["2 cm bar"])
    rest = clip.at_frames(np.arange(GRASP + 10, FRAMES))
    relaxed = replace(rest, finger_rotations=np.tile(RELAXED, (rest.frames, 1, 1)))
    whole = Interaction.join([clip.until((GRASP + 10) / clip.fps), relaxed])
    assert finger_figures(whole)["finger_speed"] < 8
    assert degrees_from_relaxed(whole)[GRASP + 12].max() > 30 and degrees_from_relaxed(whole)[RELEASE].max() < 0.1


def test_a_walker_has_relaxed_hands_and_no_figures_of_holding(rog):
    walk = rog.generate(None, "walk", person_at=(0, 0, 0), person_goal=(2, 0), seed=0)
    assert degrees_from_relaxed(walk).max() < 0.1 and np.isnan(finger_figures(walk)["fingertips"])
