"""People who cross one room at once, each keeping clear of those who were planned before. It needs no ROS.

python -m benchmarks.ros_keep_clear --scenes 25
"""

import time
from typing import Any

import numpy as np
import trimesh
import tyro
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from rog_models import Interaction, NoPathError, Synthesizer
from rog_models.body.capsules import capsules
from rog_models.geometry.furniture import block
from rog_models.world.keep_clear import Planned, keep_clear

PEOPLE = 4
RADIUS = 3.5  # Metres, of the circle on which they start.
_SPHERES, _OBJECT_POINTS = 4, 60  # On each capsule, and on an object.


def nearest(clip: Interaction, other: Planned) -> float:
    """The least metres between two people's capsules and objects, in three dimensions and in every frame."""
    (own, radii), (theirs, their_radii), start = _spheres(clip), _spheres(other.clip), round(other.start * clip.fps)
    frames = np.arange(max(len(own), start + len(theirs)))
    pairs = zip(own[frames.clip(max=len(own) - 1)], theirs[(frames - start).clip(0, len(theirs) - 1)], strict=True)
    return min(float((cdist(a, b) - radii[:, None] - their_radii).min()) for a, b in pairs)


def _spheres(clip: Interaction) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """(T, N, 3) centres and (N,) radii."""
    turns, centres, radii = clip.world_rotations(), [], []
    for capsule in capsules(clip.rest_offsets):
        along = np.linspace(capsule.start, capsule.end, _SPHERES)
        centres.append(along @ turns[:, capsule.bone].transpose(0, 2, 1) + clip.joint_positions[:, capsule.bone, None])
        radii += [capsule.radius] * _SPHERES
    if clip.has_object:
        mesh = trimesh.Trimesh(clip.object_vertices, clip.object_faces)
        centres.append(clip.object_to_world(trimesh.sample.sample_surface(mesh, _OBJECT_POINTS, seed=0)[0]))
        radii += [0] * _OBJECT_POINTS
    return np.concatenate(centres, axis=1), np.array(radii)


def main(scenes: int = 25, seed: int = 0) -> None:
    """Each goes through the middle of the circle to its far side, and one in three carries a box."""
    rog, rng, box = Synthesizer(), np.random.default_rng(seed), block((0.4, 0.4, 0.4))
    rog.warm_up()
    rows, refusals = [], []
    for _ in range(scenes):
        others: list[Planned] = []
        for number, angle in enumerate(rng.permutation(2 * PEOPLE)[:PEOPLE] * np.pi / PEOPLE):
            way = np.array([np.cos(angle), np.sin(angle)])
            start, goal, carries = RADIUS * way, -0.6 * RADIUS * way + rng.uniform(-0.2, 0.2, 2), rng.random() < 1 / 3
            options: dict[str, Any] = {"seed": int(rng.integers(2**31)), "person_at": (RADIUS + 0.8 * carries) * way}
            options |= {"object_at": start, "goal": goal} if carries else {"person_goal": goal}
            mesh, command = (box, "carry it") if carries else (None, "walk")
            direct, began = rog.generate(mesh, command, **options), time.process_time()
            try:
                clip = keep_clear(rog, mesh, command, others, **options)
            except NoPathError as error:
                refusals.append(str(error))
                continue
            seconds = time.process_time() - began
            if others:
                gaps = [min(nearest(each, other) for other in others) for each in (direct, clip)]
                rows.append((*gaps, clip.duration - direct.duration, seconds))
            others.append(Planned(f"person {number}", clip))
    before, after, longer, seconds_taken = np.transpose(rows)
    print(*refusals, f"{len(rows)} kept clear, and {len(refusals)} were refused.", sep="\n")
    print(f"Left alone, {(before < 0).sum()} of them collide. Now the least gap is {after.min():.2f} m.")
    for name, values in ("Seconds added to the motion", longer), ("CPU seconds to generate", seconds_taken):
        print(f"{name}: median {np.median(values):.1f}, worst {values.max():.1f}")


if __name__ == "__main__":
    tyro.cli(main)
