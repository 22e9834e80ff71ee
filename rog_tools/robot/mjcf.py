"""Reads an MJCF file, and strips it to the one robot on a bare floor."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from rog_tools.robot.bodies import Floats, Model, at_zero, chain, colliding
from rog_tools.robot.mapping import Mapping, RobotError
from rog_tools.robot.shapes import vertices_at
from rog_tools.robot.tuning import TUNING


def read_model(path: Path, mapping: Mapping) -> Model:
    """The robot with its fingers fixed, and with all its collision shapes able to meet each other and the floor."""
    if not path.is_file() or path.suffix.lower() != ".xml":
        raise RobotError(f"The robot's model must be an MJCF file that ends in .xml; {path} is none.")
    try:
        spec = mujoco.MjSpec.from_file(str(path.resolve()))
        if missing := [name for name in mapping.bodies if spec.body(name) is None]:
            raise ValueError(
                f"it has no body {missing[0]!r}. Any robot but the Unitree G1 with 29 joints needs a mapping file "
                "(--robot-map) that names its bodies."
            )
        _strip(spec, mapping)
        _set_collisions(spec, mapping)
        return spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        raise RobotError(f"Cannot use {path} as a robot: {error}") from error


def palm_of(model: Model, zero: Any, mapping: Mapping, side: int) -> tuple[Floats, Floats, Floats | None]:
    """In the world: a hand's middle, its normal, and where its collision shapes end along that, if there are any."""
    R_world_hand, flip = zero.body(mapping.hands[0]).xmat.reshape(3, 3), np.array([1, (-1) ** side, 1])
    normal = flip * (R_world_hand @ mapping.palm_normal) / np.linalg.norm(mapping.palm_normal)
    middle = zero.body(mapping.hands[side]).xpos + flip * (R_world_hand @ mapping.palm)
    exits = []
    for geom in colliding(model, mapping.hands[side]):
        planes = ConvexHull(vertices_at(model, zero, geom), qhull_options="QJ").equations
        towards, outside = planes[:, :3] @ normal, planes[:, :3] @ middle + planes[:, 3]
        leaves = (-outside[towards > 0] / towards[towards > 0]).min()
        exits += [leaves] * bool((outside + leaves * towards < 1e-6).all())  # Else the line misses this shape.
    is_in_hand = exits and abs(max(exits)) < TUNING.thickest_hand
    return middle, normal, middle + normal * max(exits) if is_in_hand else None


def _strip(spec: Any, mapping: Mapping) -> None:
    root = spec.body(mapping.pelvis)
    while root.parent.name != "world":
        root = root.parent
    for kind in "keys", "sensors", "actuators", "pairs":
        for element in list(getattr(spec, kind)):
            spec.delete(element)
    fingers = [joint for hand in mapping.hands for body in spec.body(hand).bodies for joint in body.find_all("joint")]
    others = [body for body in spec.worldbody.bodies if body is not root]
    finger_names = {joint.name for joint in fingers}
    if any(link.active and link.name1 not in finger_names for link in spec.equalities):
        raise ValueError("it has equality constraints, and closed chains are not supported. Use its serial model.")
    for element in [*spec.equalities, *spec.tendons, *fingers, *spec.worldbody.geoms, *others]:
        spec.delete(element)
    if not root.joints:
        root.add_freejoint()
    kinds = [joint.type for joint in root.find_all("joint")]
    if kinds[0] != mujoco.mjtJoint.mjJNT_FREE or set(kinds[1:]) != {mujoco.mjtJoint.mjJNT_HINGE}:
        raise ValueError("it must have a free base, and hinges for all its other joints.")


def _set_collisions(spec: Any, mapping: Mapping) -> None:
    """Where the whole robot, a palm or a foot has no collision shapes, those that are drawn stand in."""

    def collide(geoms: list[Any]) -> None:
        for geom in geoms:
            geom.contype, geom.conaffinity, geom.margin, geom.gap = 1, 1, TUNING.lookout / 2, 0

    for body in [spec.worldbody, *map(spec.body, mapping.feet + mapping.hands)]:
        geoms = body.find_all("geom")
        if not geoms:
            raise ValueError(f"its body {body.name!r} has no shape.")
        collide([geom for geom in geoms if geom.contype or geom.conaffinity] or geoms)
    model = spec.compile()
    for side, hand in enumerate(mapping.hands):
        if palm_of(model, at_zero(model), mapping, side)[2] is None:  # Only its wrist has one.
            collide(spec.body(hand).find_all("geom"))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), margin=TUNING.lookout / 2, group=5)
    spec.option.disableflags, spec.option.enableflags = int(mujoco.mjtDisableBit.mjDSBL_MULTICCD), 0
    for number, body in enumerate(spec.bodies):
        body.name = body.name or f"unnamed body {number}"
    # Links of one hip, shoulder or ankle often overlap by design.
    model = spec.compile()
    data = at_zero(model)
    mujoco.mj_collision(model, data)
    touching = model.geom_bodyid[data.contact.geom[data.contact.dist < 2 * TUNING.clearance]]
    for first, second in np.unique(touching, axis=0):
        between = list(set(chain(model, first)) ^ set(chain(model, second)))
        if first and second and model.body_jntnum[between].sum() <= TUNING.neighbours:
            spec.add_exclude(bodyname1=model.body(first).name, bodyname2=model.body(second).name)
