import numpy as np
import pytest
import trimesh

from rog_models.body.capsules import capsules
from rog_models.body.mannequin import mannequin
from rog_models.body.skeleton import ANKLES, PALM_DEPTH, PALMS, WRISTS, body_height, default_offsets


def varied_offsets(seed):
    rng = np.random.default_rng(seed)
    offsets = default_offsets(rng.uniform(1.5, 2.0)) * rng.uniform(0.85, 1.15, (24, 1))
    offsets[[2, 5, 8, 11], 2] = offsets[[1, 4, 7, 10], 2]  # Legs of one length.
    return offsets


@pytest.mark.parametrize("seed", range(8))
def test_it_reaches_from_the_floor_to_the_crown(seed):
    offsets = varied_offsets(seed)
    figure = mannequin(offsets)
    assert figure.vertices[:, 2].min() == pytest.approx(0, abs=1e-6)
    assert figure.vertices[:, 2].max() == pytest.approx(body_height(offsets), abs=1e-3)


@pytest.mark.parametrize("height", [1.5, 1.75, 2.0])
def test_a_hand_lying_on_a_surface_stays_out_of_it(height):
    figure = mannequin(default_offsets(height))
    for wrist, palm in zip(WRISTS, PALMS, strict=True):
        hand = figure.vertices[figure.bones == wrist] - figure.joints[palm]
        assert -PALM_DEPTH - 0.002 < hand[:, 2].min() < -0.01
        assert 0.06 < (hand[:, 1] * np.sign(figure.joints[palm, 1])).max() < 0.1


def test_the_skin_keeps_close_to_the_collision_capsules():
    offsets = default_offsets()
    figure, gaps = mannequin(offsets), []
    for capsule in capsules(offsets):
        local, way = figure.vertices - figure.joints[capsule.bone] - capsule.start, capsule.end - capsule.start
        along = np.clip(local @ way / (way @ way), 0, 1)
        gaps.append(np.linalg.norm(local - np.outer(along, way), axis=1) - capsule.radius)
    fingers_and_heels = np.isin(figure.bones, WRISTS + ANKLES)
    assert np.min(gaps, axis=0)[~fingers_and_heels].max() < 0.035


def test_the_parts_are_closed_and_face_outwards():
    figure = mannequin(default_offsets()).with_fingers()
    assert sum(len(part.faces) for part in figure.parts()) == len(figure.faces) < 6500
    assert all(trimesh.Trimesh(part.vertices, part.faces, process=False).is_volume for part in figure.parts())


@pytest.mark.parametrize("fingers", [False, True])
def test_the_posed_skin_is_the_parts_on_their_joints(clip, fingers):
    figure, frame = mannequin(clip.rest_offsets), clip.frames // 2
    figure = figure.with_fingers() if fingers else figure
    origins, turns = (each[frame] for each in figure.joint_poses(clip))
    assert len(origins) == len(figure.parents) == 24 + 30 * fingers
    placed = np.concatenate([part.vertices @ turns[part.bone].T + origins[part.bone] for part in figure.parts()])
    skin = figure.posed(clip, [frame])[0]
    np.testing.assert_allclose(np.sort(skin, axis=0), np.sort(placed, axis=0), atol=1e-5)
    tips = clip.finger_poses().tips[frame]
    assert (np.linalg.norm(skin[:, None] - tips, axis=-1).min(axis=0).max() < 1e-4) == fingers
