"""How well the fingers hold, measured against the object's own triangles. docs/quality.md defines each figure."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.mannequin import mannequin
from rog_models.body.skeleton import JOINTS
from rog_models.geometry.surface import Surface
from rog_models.interaction import Interaction

NEAR = 0.015  # Metres from the surface, within which a fingertip counts as on it.
ENOUGH = 3  # Fingertips of a hand.
SKIN_STRIDE = 2  # The skin is looked at in every so many frames.
_LOOKED_AT = 0.15  # Metres from the surface, beyond which a knuckle's finger cannot be inside.


def finger_figures(clip: Interaction) -> dict[str, float]:
    """The figures of a clip and its own object. Those of holding are over each frame and hand that holds, else NaN.

    - `fingertips`: how many of a holding hand's five are within 1.5 cm of the surface; the median.
    - `wrapped`: the share with at least three.
    - `fingertip_gap`: centimetres from a holding fingertip's end to the surface; the median.
    - `finger_depth`: centimetres that the deepest skin of a holding hand's fingers is inside the object; the median.
    - `finger_depth_peak`: the same at its worst, holding or not.
    - `finger_floor`: centimetres that the fingers' skin is under the floor, at its worst.
    - `finger_speed`: degrees that a joint of a holding hand turns in a frame, at most.
    """
    figure, holding = mannequin(clip.rest_offsets).with_fingers(), clip.contacts[:, :2]
    is_finger = figure.bones >= JOINTS
    shown = clip.at_frames(np.arange(0, clip.frames, SKIN_STRIDE))
    skin = figure.posed(shown)[:, is_finger].reshape(shown.frames, 2, -1, 3)  # The left hand's vertices come first.
    figures = {"finger_floor": 100 * max(-float(skin[..., 2].min()), 0.0)}
    if not holding.any():
        of_holding = "fingertips", "wrapped", "fingertip_gap", "finger_depth", "finger_depth_peak", "finger_speed"
        return figures | dict.fromkeys(of_holding, np.nan)
    surface = Surface(clip.object_vertices, clip.object_faces)
    gaps = surface.distance(_in_object(clip, clip.finger_poses().tips.reshape(-1, 2, 5, 3))).numpy()[holding]
    on_surface, depths = (gaps < NEAR).sum(axis=1), _depths(surface, _in_object(shown, skin))
    turns = Rotation.from_quat(clip.finger_rotations.reshape(-1, 4))
    speeds = (
        (turns[:-30].inv() * turns[30:]).magnitude().reshape(-1, 2, 15) if clip.frames > 1 else np.zeros((0, 2, 15))
    )
    held_depths = depths[shown.contacts[:, :2]]
    return figures | {
        "fingertips": float(np.median(on_surface)),
        "wrapped": float((on_surface >= ENOUGH).mean()),
        "fingertip_gap": 100 * float(np.median(gaps)),
        "finger_depth": 100 * float(np.median(held_depths)) if len(held_depths) else np.nan,
        "finger_depth_peak": 100 * float(depths.max()),
        "finger_speed": float(np.degrees(speeds[holding[1:] | holding[:-1]].max(initial=0))),
    }


def _in_object(clip: Interaction, points: NDArray[np.float32]) -> torch.Tensor:
    """(T, 2, N, 3) points of the world, in the mesh's frame."""
    R_world_object = Rotation.from_quat(clip.object_rotation).as_matrix()
    return torch.from_numpy((points - clip.object_position[:, None, None]) @ R_world_object[:, None])


def _depths(surface: Surface, skin: torch.Tensor) -> NDArray[np.float32]:
    """(T, 2): metres that the deepest of (T, 2, N, 3) points is inside."""
    depths, middles = torch.zeros(skin.shape[:3]), skin.mean(dim=2)
    near = (surface.distance(middles) < _LOOKED_AT) | surface.encloses(middles)
    inside = torch.zeros_like(depths, dtype=torch.bool)
    if near.any():
        inside[near] = surface.encloses(skin[near])
    if inside.any():
        depths[inside] = surface.distance(skin[inside])
    return depths.amax(dim=2).numpy()
