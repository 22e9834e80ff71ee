"""Scoring how things are taken: household objects between supports of all heights, and given object paths."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import ConvexHull
from tqdm import tqdm

from rog_models import InputError, Interaction, Place, Synthesizer, World
from rog_models.body.kinematics import to_local
from rog_models.body.skeleton import ANKLES, HEEL, PALMS, TOES, WRISTS, body_height
from rog_models.body.weight import body_mass, centre_of_mass
from rog_models.geometry.rotations import inverted, quaternions
from rog_models.geometry.surface import Surface
from rog_models.motion import Motion
from rog_models.prepared import PreparedObject
from rog_models.quality import measure
from training.data.clip import Clip
from training.evaluation.hands import finger_figures
from training.evaluation.household import THINGS, Thing, room
from training.evaluation.scores import MeshScorer, Score
from training.walks.gait import gait, self_overlap

ON_THE_HANDLE = 0.04  # Metres from a palm joint.
SHELF_ROOM = 0.3, 0.3  # Metres. What is taller, or no narrower, is not asked for on a shelf or over the head.
TABLE_ROOM = 0.7  # Nor on a table, likewise.


def household_things(count: int, seed: int) -> dict[str, Thing]:
    rng, kinds = np.random.default_rng(seed), list(THINGS)
    return {f"{kinds[i % len(kinds)]} {i}": THINGS[kinds[i % len(kinds)]](rng) for i in range(count)}


def score_handling(rog: Synthesizer, objects: Mapping[str, Thing], each: int, seed: int) -> dict[str, Score]:
    """So many requests for each object, from one support that it fits to another, in a room of its own."""
    scores: dict[str, Score] = {}
    for number, (name, thing) in enumerate(tqdm(objects.items(), "Handling", unit="object")):
        rng = np.random.default_rng([seed, number])
        (world, supports), size = room(rng), thing.mesh.extents
        is_small = size[2] < SHELF_ROOM[0] and size[:2].min() < SHELF_ROOM[1] and size.max() < 2 * SHELF_ROOM[1]
        fits = [own for own in supports if is_small or (own[0] in ("bench", "table") and size.max() < TABLE_ROOM)]
        floors = [Place(side, 0.3 * side) for side in (-1.2, 1.2)]
        places = floors + [Place(z=z, on=on) for on, z in fits if thing.command != "push it"]
        for _ in range(each):
            start, goal = (places[i] for i in rng.choice(len(places), 2, replace=False))
            label = f"{name}: {start.on or 'floor'} {start.z:.2f} to {goal.on or 'floor'} {goal.z:.2f}, {len(scores)}"
            options = {"object_at": start, "goal": goal, "person_at": (0, -1.4), "height": rng.uniform(1.65, 1.9)}
            try:
                clip = rog.generate(thing.file or thing.mesh, thing.command, world=world, seed=len(scores), **options)
            except InputError as refusal:
                tqdm.write(f"{label}: {refusal}")
                scores[label] = {"done": 0.0}
            else:
                scores[label] = scored(clip, thing, world, goal)
    return scores


def scored(clip: Interaction, thing: Thing, world: World, goal: Place) -> Score:
    prepared, end = PreparedObject.within(clip), clip.anchor_path[-1]
    motion, miss = prepared.motion(clip), abs(end[2] - goal.z)
    if goal.on is None:
        miss = math.dist(end, (goal.x, goal.y, goal.z))
    elif (abs(world[goal.on].in_mesh(end[None])[0, :2]) > world[goal.on].mesh.size[:2] / 2).any():
        miss = math.inf
    score = {"done": float(miss < 0.02)} | measure(clip, world) | finger_figures(clip)
    score["skin_inside"] = MeshScorer(prepared).score(clip, lambda outcome: True)["skin_inside"]
    holding = motion.touching[:, :2] > 0.5
    if thing.handle is not None:
        palms = motion.in_object(motion.joints[:, PALMS])[holding] + torch.from_numpy(clip.object_anchor)
        score["by the handle"] = float(
            Surface(thing.handle.vertices, thing.handle.faces).distance(palms).median() < ON_THE_HANDLE
        )
    walking = gait(motion.joints, holding.any(-1))
    score |= {f"{name}, carrying": walking[name] for name in ("foot roll", "stance knee") if walking}
    score |= {"self overlap": self_overlap(motion), "wrist twist": wrist_twist(motion)}
    return score | ({"off balance": off_balance(motion, prepared, clip.mass)} if "lift" in clip.actions else {})


def ranges(scores: Sequence[Score]) -> dict[str, dict[str, float]]:
    """For each figure, over the requests that have it."""
    table = {}
    for name in dict.fromkeys(name for score in scores for name in score):
        values = [score[name] for score in scores if not math.isnan(score.get(name, math.nan))] or [math.nan]
        figures = np.array([len(values), np.mean(values), np.median(values), min(values), max(values)])
        table[name] = dict(zip(("requests", "mean", "median", "least", "most"), figures.tolist(), strict=True))
    return table


def wrist_twist(motion: Motion) -> float:
    """Degrees by which a hand rolls about its forearm, at most."""
    own = quaternions(to_local(motion.R_world_bone))[:, WRISTS]
    return math.degrees(2 * (own[..., 1] / own[..., 3]).atan().abs().max())


def off_balance(motion: Motion, prepared: PreparedObject, mass: float) -> float:
    """Centimetres from the centre of mass of body and load to the outline of the soles, negative within it.

    It is the 95th percentile over the frames in which the object is in the air, and the person stands still.
    """
    speed = motion.joints[:, TOES + ANKLES].diff(dim=0, prepend=motion.joints[:1, TOES + ANKLES]).norm(dim=-1).amax(-1)
    is_moving = motion.anchor[:, 2].diff(prepend=motion.anchor[:1, 2]).abs() > 0.002
    frames = ((speed < 0.003) & is_moving & (motion.touching.amax(-1) > 0.5)).nonzero()[:, 0]
    share = mass / (mass + body_mass(body_height(motion.offsets.numpy())))
    load = motion.from_object(torch.from_numpy(prepared.solid.centre).float()[None])[:, 0]
    centres = centre_of_mass(motion.joints).lerp(load, share)[:, :2].numpy()
    sole = torch.tensor([(x, y, 0) for x in (-HEEL, 0.06) for y in (-0.045, 0.045)])
    soles = (motion.joints[:, TOES, None] + sole @ motion.R_world_bone[:, ANKLES].mT).flatten(1, 2)[..., :2].numpy()
    apart = [(ConvexHull(soles[t]).equations @ np.r_[centres[t], 1]).max() for t in frames.tolist()]
    return 100 * float(np.percentile(apart, 95)) if apart else math.nan


def score_following(rog: Synthesizer, tested: Sequence[Clip], training: Sequence[Clip]) -> dict[str, Score]:
    """Each clip's object path is given, with its action and its body's size. Errors are centimetres, of the joints.

    The *nearest* training clip is the one whose object's path is most like it, in time and from its first pose.
    """
    scores = {}
    for clip in tqdm(tested, "Following", unit="clip"):
        motion, action = clip.motion, clip.action if clip.action in rog.actions else "carry"
        poses = torch.cat([motion.anchor, quaternions(motion.R_world_object)], -1).numpy()
        alike = [_stretched(own, motion) for each in training for own in (each.motion, each.motion.mirrored())]
        nearest = min(alike, key=lambda own: (own.anchor - motion.anchor).norm(dim=-1).mean())
        score = {"nearest training clip": _error(nearest, motion)}
        try:
            command, body = f"{action.replace(' overhead', '')} it", motion.offsets.numpy()
            made = rog.generate(clip.mesh, command, object_path=poses, rest_offsets=body, units="m", up="z", seed=0)
        except InputError as refusal:
            tqdm.write(f"{clip.name}: {refusal}")
            scores[clip.name] = {"done": 0.0}
        else:
            prepared = PreparedObject.within(made)
            score |= {"done": 1.0, "joint error": _error(prepared.motion(made), motion)}
            if action.startswith("lift"):
                score["off balance"] = off_balance(prepared.motion(made), prepared, made.mass)
                score["off balance, captured"] = off_balance(motion, prepared, made.mass)
            scores[clip.name] = score
    return scores


def _stretched(motion: Motion, like: Motion) -> Motion:
    """With another's frames and body, and turned about the object's start so that it goes the same way."""
    own = replace(motion.at(torch.linspace(0, len(motion) - 1, len(like))), offsets=like.offsets)
    own = own.moved(inverted(own.object[0]))
    (x, y), (u, v) = own.anchor[:, :2].T, (like.anchor - like.anchor[0])[:, :2].T
    return own.moved(torch.cat([like.anchor[0, :2], torch.atan2((x * v - y * u).sum(), (x * u + y * v).sum())[None]]))


def _error(motion: Motion, captured: Motion) -> float:
    return 100 * (motion.joints - captured.joints).norm(dim=-1).mean().item()
