"""The path of a rigid foot that takes a person's steps: it rolls about its heel and its toe, and never slides."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, find_objects, label
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import HEEL, TOE_HEIGHT, TOES
from rog_models.interaction import Interaction
from rog_tools.robot.bodies import Floats
from rog_tools.robot.tuning import TUNING


class FootPath(NamedTuple):
    position: Floats  # (T, 3), of the middle of the sole
    rotation: Floats  # (T, 3, 3)
    standing: NDArray[np.bool_]  # (T,)
    swing: Floats  # (T,): 0 while it stands, and 1 well away from that


def spans(mask: NDArray[np.bool_]) -> list[slice]:
    """The runs of true frames."""
    return [span for (span,) in find_objects(label(mask)[0])]


def foot_path(clip: Interaction, R_world_ankle: Floats, side: int, half_length: float, scale: float) -> FootPath:
    """In the person's footprints. `scale` is the robot's size over the person's, by which it lifts its feet less."""
    forward, up = R_world_ankle[..., 0], R_world_ankle[..., 2]
    toe = clip.joint_positions[:, TOES[side]] - TOE_HEIGHT * up
    ends = np.stack([toe, toe - HEEL * forward])
    steps = np.linalg.norm(np.diff(ends, axis=1), axis=-1).min(axis=0) * clip.fps < TUNING.still
    height = ends[..., 2].min(axis=0)
    standing = (np.r_[steps, clip.frames == 1] | np.r_[False, steps]) & (height < TUNING.grounded)

    across = R_world_ankle[..., 1]  # It gives the heading even of a foot that points down.
    yaw, pitch = np.arctan2(-across[:, 0], across[:, 1]), np.arctan2(-forward[:, 2], up[:, 2])
    pitch = TUNING.foot_pitch * (pitch - pitch.clip(-TUNING.flat, TUNING.flat))
    rotation = Rotation.from_euler("ZY", np.c_[yaw, pitch]).as_matrix()

    in_air = distance_transform_edt(~standing) if standing.any() else np.full(clip.frames, np.inf)
    swing = np.minimum(in_air / (TUNING.landing * clip.fps), 1)
    position = ends.mean(axis=0).astype(np.float64)
    lift = np.maximum(scale * height, TUNING.foot_lift * swing) * ~standing
    position[:, 2] = lift + half_length * abs(np.sin(pitch))

    # While it stands, the end that bears it keeps its place.
    pivot = half_length * np.where(pitch[1:] + pitch[:-1] < 0, -1, 1)
    rolled = np.cumsum(np.r_[np.zeros((1, 2)), -np.diff(rotation[:, :2, 0], axis=0) * pivot[:, None]], axis=0)
    path = FootPath(position, rotation, standing, swing)
    return _with_stances(path, [rolled[s] + (position[s, :2] - rolled[s]).mean(axis=0) for s in spans(standing)])


def shifted(path: FootPath, wish: Floats, need: Floats) -> FootPath:
    """With each footprint moved by the mean of a (T, 2) wish, weighted by the (T,) need for it."""
    stances = spans(path.standing)
    return _with_stances(path, [path.position[s, :2] + np.average(wish[s], 0, need[s]) for s in stances])


def starting_at(path: FootPath, place: Floats) -> FootPath:
    """With its first frame at an (x, y), and as it was from its next footprint on."""
    stances = spans(path.standing)
    leaves = stances[0].stop - 1 if path.standing[0] else 0
    lands = next((stance.start for stance in stances if stance.start), None)
    share = np.ones(1) if lands is None else np.interp(np.arange(len(path.swing)), (leaves, lands), (1, 0))
    return path._replace(position=path.position + np.outer(share, [*place - path.position[0, :2], 0]))


def _with_stances(path: FootPath, places: list[Floats]) -> FootPath:
    """With each stance at its (frames, 2) places. The swings take up the difference as the foot travels."""
    if not places:
        return path
    change = np.concatenate(places) - path.position[path.standing, :2]
    travelled = np.cumsum(np.r_[0, np.linalg.norm(np.diff(path.position[:, :2], axis=0), axis=1) + 0.002])
    position = path.position.copy()
    position[:, :2] += np.stack([np.interp(travelled, travelled[path.standing], axis) for axis in change.T], -1)
    return path._replace(position=position)
