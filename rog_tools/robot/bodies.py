"""Questions about the tree of bodies in a MuJoCo model."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Model = Any  # mujoco.MjModel, which has no type stubs.


def chain(model: Model, body: int) -> list[int]:
    """The bodies from the robot's root to this one."""
    return [*chain(model, model.body_parentid[body]), int(body)] if body else []


def within(model: Model, name: str) -> NDArray[np.bool_]:
    """(bodies,): the body of this name, and all that it carries."""
    top = model.body(name).id
    return np.array([top in chain(model, body) for body in range(model.nbody)])


def colliding(model: Model, name: str | None = None) -> NDArray[np.intp]:
    """The robot's collision shapes, or those `within` a body."""
    owned = within(model, name)[model.geom_bodyid] if name else model.geom_bodyid > 0
    return np.flatnonzero((model.geom_contype > 0) & owned)


def at_zero(model: Model) -> Any:
    """The `MjData` of the robot as its file has it."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return data
