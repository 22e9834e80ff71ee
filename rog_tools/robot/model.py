"""A humanoid: its MuJoCo model, and the points and directions on it that follow a person."""

from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from rog_models.body.fingers import SIDES
from rog_models.files import StrPath
from rog_tools.robot.bodies import Floats, Model, at_zero, chain, colliding
from rog_tools.robot.mapping import UNITREE_G1, Mapping, RobotError
from rog_tools.robot.mjcf import palm_of, read_model
from rog_tools.robot.shapes import spheres_of, vertices_at

FORWARD, LEFT, UP = np.eye(3)
_HEIGHTS = 0.3, 3.0  # Metres from the soles to the shoulders. Anything else is in other units, or lies down.
_SOLE_THICKNESS = 0.004  # Metres above a foot's lowest point, up to which its shape counts as sole.


class Marker(NamedTuple):
    """A point, or a unit direction, that is fixed in a body."""

    body: int
    local: Floats
    is_point: bool


class Robot:
    """With every joint at zero it must stand upright on level soles, facing +X."""

    def __init__(self, model: Model, mapping: Mapping) -> None:
        self.model, self.mapping = model, mapping
        self.name = model.names.split(b"\0")[0].decode(errors="replace")
        self.joint_names = tuple(model.joint(joint).name or f"joint_{joint}" for joint in range(1, model.njnt))
        self.limits = np.where(model.jnt_limited[1:, None], model.jnt_range[1:], (-np.inf, np.inf))  # (joints, 2)
        self.spheres = spheres_of(model)
        # (bodies, degrees of freedom): 1 where the one moves the other.
        self.moved_by = np.array([np.isin(model.dof_bodyid, chain(model, body)) for body in range(model.nbody)], float)
        self._zero = at_zero(model)
        self.markers: dict[str, Marker] = {}
        self.soles = np.zeros((2, 2, 2))  # Each foot's least and greatest x and y, from the middle of its sole.
        for part in "pelvis", "chest":
            body = model.body(getattr(mapping, part)).id
            self._mark(body, is_point=False, **{f"{part}_forward": FORWARD, f"{part}_up": UP})
        for side in 0, 1:
            self._mark_leg(side)
            self._mark_arm(side)
        height = self.at_rest("left_shoulder")[2] - self.at_rest("left_sole")[2]
        across = self.at_rest("left_hip") - self.at_rest("right_hip")
        if not _HEIGHTS[0] < height < _HEIGHTS[1] or across[1] <= 0.9 * np.linalg.norm(across):
            raise RobotError(
                "With every joint at zero the robot must stand along +Z and face +X, in metres, and each pair in its "
                "mapping must name the left body first."
            )

    @classmethod
    def load(cls, path: StrPath, mapping: "StrPath | Mapping | None" = None) -> "Robot":
        """From an MJCF file. A Unitree G1 needs no `mapping`; for another robot it is a YAML or JSON file."""
        if not isinstance(mapping, Mapping):
            mapping = UNITREE_G1 if mapping is None else Mapping.load(Path(mapping))
        return cls(read_model(Path(path), mapping), mapping)

    def __repr__(self) -> str:
        return f"Robot({self.name!r}, {len(self.joint_names)} joints)"

    def at_rest(self, marker: str) -> Floats:
        """Where a marker is in the world, with every joint at zero."""
        body, local, is_point = self.markers[marker]
        return self._rotation(body) @ local + is_point * self._zero.xpos[body]

    def link_poses(self, qpos: Floats) -> tuple[Floats, Floats]:
        """The (T, bodies, 3) positions and (T, bodies, 3, 3) rotations in the world, at (T, nq) configurations."""
        data = mujoco.MjData(self.model)
        positions, rotations = np.empty((len(qpos), *data.xpos.shape)), np.empty((len(qpos), *data.xmat.shape))
        for frame, data.qpos[:] in enumerate(qpos):
            mujoco.mj_kinematics(self.model, data)
            positions[frame], rotations[frame] = data.xpos, data.xmat
        return positions, rotations.reshape(len(qpos), -1, 3, 3)

    def marker_path(self, marker: str, qpos: Floats) -> Floats:
        """(T, 3): a marker in the world, at (T, nq) configurations."""
        (positions, rotations), (body, local, is_point) = self.link_poses(qpos), self.markers[marker]
        return rotations[:, body] @ local + is_point * positions[:, body]

    def _rotation(self, body: int) -> Floats:
        return self._zero.xmat[body].reshape(3, 3)

    def _mark(self, body: int, is_point: bool, **in_world: ArrayLike) -> None:
        for name, value in in_world.items():
            local = (np.asarray(value) - is_point * self._zero.xpos[body]) @ self._rotation(body)
            self.markers[name] = Marker(body, local, is_point)

    def _mark_limb(self, side: int, bodies: tuple[str, str, str], markers: tuple[str, str]) -> int:
        """Mark where a limb's first joints meet, and its middle joint. Returns the body at its end."""
        trunk, middle, end = (self.model.body(name).id for name in bodies)
        above, links = chain(self.model, trunk), chain(self.model, end)
        upper = [link for link in links[: links.index(middle)] if link not in above] if middle in links else []
        joints = np.flatnonzero(np.isin(self.model.jnt_bodyid, upper))[-3:]
        if trunk not in links or not len(joints) or not self.model.body_jntnum[middle]:
            raise RobotError(f"The mapping's {', '.join(map(repr, bodies))} are not joints of one limb, in this order.")
        anchors, axes = self._zero.xanchor[joints], self._zero.xaxis[joints]
        across = np.eye(3) - axes[:, :, None] * axes[:, None] + 1e-4 * np.eye(3)  # The point nearest to all the axes.
        centre = np.linalg.solve(across.sum(axis=0), np.einsum("nij,nj->i", across, anchors))
        self._mark(trunk, True, **{f"{SIDES[side]}_{markers[0]}": centre})
        self._mark(middle, True, **{f"{SIDES[side]}_{markers[1]}": self._zero.xanchor[self.model.body_jntadr[middle]]})
        return end

    def _mark_leg(self, side: int) -> None:
        names, own = self.mapping, SIDES[side]
        foot = self._mark_limb(side, (names.pelvis, names.knees[side], names.feet[side]), ("hip", "knee"))
        points = np.concatenate(
            [vertices_at(self.model, self._zero, g) for g in colliding(self.model, names.feet[side])]
        )
        lowest = points[:, 2].min()
        sole = points[points[:, 2] < lowest + _SOLE_THICKNESS, :2]
        middle = (sole.min(axis=0) + sole.max(axis=0)) / 2
        self.soles[side] = sole.min(axis=0) - middle, sole.max(axis=0) - middle
        self._mark(foot, True, **{f"{own}_sole": [*middle, lowest], f"{own}_ankle": self._zero.xpos[foot]})
        self._mark(foot, False, **{f"{own}_foot_forward": FORWARD, f"{own}_foot_up": UP})

    def _mark_arm(self, side: int) -> None:
        names, own = self.mapping, SIDES[side]
        hand = self._mark_limb(side, (names.chest, names.elbows[side], names.hands[side]), ("shoulder", "elbow"))
        middle, normal, palm = palm_of(self.model, self._zero, names, side)
        if palm is None:
            raise RobotError(f"The mapping's palm is not in the shape of {names.hands[side]!r}.")
        fingers = middle - self.at_rest(f"{own}_elbow")
        fingers -= normal * (fingers @ normal)
        self._mark(hand, True, **{f"{own}_palm": palm, f"{own}_hand": middle})
        fingers /= np.linalg.norm(fingers) + 1e-9
        self._mark(hand, False, **{f"{own}_palm_normal": normal, f"{own}_fingers": fingers})
