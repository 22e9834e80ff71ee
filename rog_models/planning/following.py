"""Planning a person for an object whose every pose is given. Poses are in the scene frame."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.random import Generator as Rng
from scipy.spatial.transform import Rotation
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.errors import SceneError
from rog_models.geometry.rotations import about_z, composed, inverted, on_floor, turned, unwrapped, wrapped
from rog_models.geometry.shape import NO_SHAPE
from rog_models.geometry.voxels import SILL
from rog_models.grasp import Carry, Grasp
from rog_models.motion import Motion
from rog_models.planning.carrying import person_onset
from rog_models.planning.grasps import grasps_for, held_grasp
from rog_models.planning.onset import Onset
from rog_models.planning.stands import Carrier
from rog_models.planning.timing import Walker
from rog_models.planning.tuning import CARRYING, PLANNING, ROUTING
from rog_models.planning.walks import person_router, walk
from rog_models.request import Request
from rog_models.segment import Segment
from rog_models.signals import differences, dilated, ease, looked_up, smoothed
from rog_models.steps import Step
from rog_models.world.clearance import FAR, sphere_gaps
from rog_models.world.supports import Supports

STILL = 0.04  # m/s, under which the object rests.
LIFTED = 0.05  # Metres.


def following(request: Request, step: Step, previous: Motion | None, walker: Walker, rng: Rng) -> Segment:
    """It has the path's frames, after any that the person needs to walk up."""
    follower = _Follower(request, step, previous)
    follower.check()
    options = [(grasp, follower.person(grasp)) for grasp in follower.grasps()]
    faults = [follower.fault(*option) for option in options]
    if all(faults):
        raise max(filter(None, faults), key=lambda fault: fault.frame)
    options = [option for option, fault in zip(options, faults, strict=True) if not fault]
    options.sort(key=lambda option: follower.cost(*option))
    return follower.segment(*options[step.tries % len(options)], walker)


class _CannotFollow(SceneError):
    def __init__(self, frame: int, cause: str) -> None:
        super().__init__(f"No person can follow object_path at {frame / FPS:.2f} s: {cause}.")
        self.frame = frame


@dataclass(frozen=True)
class _Follower:
    request: Request
    step: Step
    previous: Motion | None

    def check(self) -> None:
        """Refuse what is wrong with the path itself."""
        request, R = self.request, self._poses[1]
        centre = self._in_scene(request.object.solid.centre[None])[:, 0]
        speed = differences(centre).norm(dim=-1) * FPS
        force = differences(differences(smoothed(centre, 1.5)))[2:].norm(dim=-1) * FPS**2
        spin = (differences(R).norm(dim=(1, 2)) / math.sqrt(2)) * FPS
        for values, limit, cause in (
            (speed, CARRYING.fastest, "the object moves at {:.1f} m/s, and the limit is {}"),
            (spin, CARRYING.fastest_spin, "the object turns at {:.1f} rad/s, and the limit is {}"),
            (force, CARRYING.hardest, "the object accelerates at {:.0f} m/s², and the limit is {}"),
            (-self._underside, SILL, "the object is {:.2f} m under the floor"),
        ):
            if len(over := (values > limit).nonzero()):
                raise _CannotFollow(int(over[0]), cause.format(values[over[0] : over[0] + 5].max(), limit))
        if request.world.parts:
            points = self._in_scene(request.object.shape.points[::16].numpy())[::2]
            points = composed(request.world.T_world_scene, points * torch.tensor([1, 1, 0])).numpy() * (1, 1, 0) + (
                points.numpy() * (0, 0, 1)
            )
            above = points.mean(axis=1) * (1, 1, 0) + (0, 0, 10)
            gaps = sphere_gaps(points, np.zeros(points.shape[1]), above, request.world).clip(-FAR)
            if len(inside := np.flatnonzero(gaps < min(gaps[0], 0) - ROUTING.graze)):
                name = request.world.nearest_names(points[inside[0]].mean(axis=0), points[inside[0], :, 2].max())[0]
                raise _CannotFollow(2 * int(inside[0]), f"the object goes through {name!r:.80}")

    def grasps(self) -> list[Grasp]:
        if self.step.is_held and self.previous is not None:
            return [held_grasp(self.previous, self.request.object.shape)]
        grasps = grasps_for(self.request, self.step)
        found = grasps.lifting(self._poses[0][0, 2].item()) if self._borne.any() else grasps.sliding(self._along)
        if not found:
            raise grasps.refusal()
        return found

    def person(self, grasp: Grasp) -> Tensor:
        """(T, 3): smooth floor poses behind the palms, which keep still for as long as the arms can do the work."""
        height, R, (start, stop) = self.request.height, self._poses[1], self._hold
        grip = self._in_scene(grasp.palms.mean(axis=0)[None])[:, 0]
        ahead, left = (R @ about_z(torch.tensor(float(grasp.yaw)))).unbind(-1)[:2]
        square = unwrapped(torch.atan2(ahead[:, 1] - left[:, 0], ahead[:, 0] + left[:, 1]))
        moves = differences(smoothed(grip[:, :2], CARRYING.following_blur)) * FPS * (-1 if self._backwards else 1)
        most = CARRYING.twists[len(grasp.hands) - 1]
        off = wrapped(torch.atan2(moves[:, 1], moves[:, 0]) - square)
        wanted = square + off.sin().clamp(-most, most) * ease(moves.norm(dim=-1) / PLANNING.walking[1]) * 0.6
        heading = _lazy(wanted[:, None], most * 0.6)[:, 0]

        levels, easy, _ = (np.array(column) * height for column in zip(*CARRYING.reaches, strict=True))
        share = 0.2 if grasp.kind == "hang" else CARRYING.following_reaches[bool(self._borne.any())]
        reach = share * torch.from_numpy(np.interp(grip[:, 2], levels, easy)).float()
        if grasp.kind != "hang":
            corners = self._in_scene(self.request.object.shape.extremes.numpy())
            seen = turned((corners - grip[:, None])[..., :2], -heading[:, None])
            fronts = looked_up(corners[..., 2].numpy() / height, CARRYING.fronts) * height
            fronts *= CARRYING.following_room
            reach = reach.maximum(
                ((torch.from_numpy(fronts).float() - seen[..., 0]) * (corners[..., 2] < height)).amax(1)
            )
        behind = torch.stack([-reach, 0 * reach - Carrier(self.request, grasp).aside], -1)
        places = (grip[:, :2] + turned(behind, heading))[
            torch.arange(len(grip)).clamp(start or 0, (stop or len(grip)) - 1)
        ]
        return torch.cat([_lazy(places, CARRYING.slack), heading[:, None]], -1)

    def fault(self, grasp: Grasp, person: Tensor) -> _CannotFollow | None:
        """The first reason why the person cannot do it with this grasp."""
        request, grip = self.request, self._in_scene(grasp.palms.mean(axis=0)[None])[:, 0]
        speed = smoothed(differences(person[:, :2]).norm(dim=-1), 4) * FPS
        highest = CARRYING.reaches[-1][0] * request.height
        found = [
            (grip[:, 2] > highest, f"the hands would be over {highest:.2f} m up"),
            (speed > CARRYING.fastest_walk, f"they would have to run, at over {CARRYING.fastest_walk} m/s"),
        ]
        if request.world.parts:
            poses = request.world.in_world(person)
            is_blocked = torch.from_numpy(person_router(request).gaps(0, poses) < -ROUTING.overlap)
            name = request.world.nearest_names(poses[is_blocked.int().argmax()], request.height)[:1]
            found.append((is_blocked, f"they would have to stand in {next(iter(name), '')!r:.80}"))
        faults = (_CannotFollow(int(mask.int().argmax()), cause) for mask, cause in found if mask.any())
        return min(faults, key=lambda fault: fault.frame, default=None)

    def cost(self, grasp: Grasp, person: Tensor) -> float:
        """Metres of easy walking."""
        moves = turned(differences(person[:, :2]), -person[:, 2]) * torch.tensor([-1 if self._backwards else 1, 1])
        forwards, sideways, backwards, _ = ROUTING.carrying_effort
        effort = moves[:, 0] * torch.where(moves[:, 0] > 0, forwards, -backwards) + sideways * moves[:, 1].abs()
        known = self._onset.person
        return grasp.cost + effort.sum().item() + (0 if known is None else (known - person[0])[:2].norm().item())

    def segment(self, grasp: Grasp, person: Tensor, walker: Walker) -> Segment:
        request, onset, (start, stop), (anchor, R) = self.request, self._onset, self._hold, self._poses
        reach, before = sum(CARRYING.stoop_frames) // 2, 0
        if onset.person is not None and not self.step.is_held:
            at, shape = person[0], request.object.shape if anchor[0, 2] < request.height / 4 else NO_SHAPE
            walked = walker.along(walk(request, onset.person, at[None, :2], at[2].item(), shape, torch.zeros(3)), 1.0)
            before = max(onset.wait + len(walked) + reach - walker.margin - (start or 0), 0)
            start, stop = (start or 0) + before, stop and stop + before
            clock = torch.arange(-onset.lead, before + len(person))
            person = walked[(clock - onset.wait).clamp(0, len(walked) - 1)] + person[(clock - before).clamp_min(0)] - at
            person = smoothed(person, PLANNING.path_blur) - onset.remaining(len(clock) - onset.lead)
        elif onset.previous is not None:  # They go on from where they are, and catch up with their place.
            clock, known = torch.arange(-onset.lead, len(person)), onset.previous.person[-1]
            miss = known - person[0]
            miss[2] = wrapped(miss[2])
            person = person[clock.clamp_min(0)] + miss * (1 - ease(clock / FPS))[:, None]
            person += clock.clamp_max(0)[:, None] * onset.velocity
        frames = (torch.arange(before + len(anchor)) - before).clamp_min(0)
        reaching = max(min(reach, start or 0), 1), max(min(reach, len(frames) - (stop or 0)), reach // 2)
        borne = self._borne[frames]
        sliding, lifting = CARRYING.following_squats
        squat = 0 * borne + (lifting * Carrier(request, grasp).squat if borne.any() else sliding)
        carry = Carry(anchor[frames], R[frames], start, stop, reaching, 0 * borne, borne, squat)
        top = max(request.height, anchor[:, 2].max().item() + request.object.shape.bounds[1, 2].item())
        segment = walker.segment(person, request.object.shape, onset)
        return replace(segment, grasp=grasp, carry=carry, top=top + ROUTING.headroom)

    @cached_property
    def _onset(self) -> Onset:
        return person_onset(self.request, self.step, self.previous)

    @property
    def _backwards(self) -> bool:
        action = self.request.actions.get(self.step.action)
        return action is not None and action.skill.backwards

    @cached_property
    def _along(self) -> float:
        """The yaw, in the object frame, that one faces who is on the line of its travel."""
        anchor, R = self._poses
        x, y, _ = (differences(anchor)[:, None] @ R).sum((0, 1)) * (-1 if self._backwards else 1)
        return math.atan2(y, x)

    @cached_property
    def _poses(self) -> tuple[Tensor, Tensor]:
        """The anchor and the rotation."""
        assert self.step.poses is not None
        T_scene_world = inverted(self.request.world.T_world_scene)
        positions = torch.from_numpy(self.step.poses[:, :3]).float()
        anchor = on_floor(turned(positions[:, :2] - self.request.world.T_world_scene[:2], T_scene_world[2]))
        anchor[:, 2] = positions[:, 2]
        R = torch.from_numpy(Rotation.from_quat(self.step.poses[:, 3:]).as_matrix()).float()
        return anchor, about_z(T_scene_world[2]) @ R

    @cached_property
    def _underside(self) -> Tensor:
        return self._poses[0][:, 2] + self.request.object.shape.underside(self._poses[1])

    @cached_property
    def _rests(self) -> tuple[bool, bool]:
        """Whether something bears it in the first frame, and in the last."""
        assert self.step.poses is not None
        supports, ends = Supports(self.request.object.mesh, self.request.world), self.step.poses[[0, -1], :3]
        first, last = (self._underside[[0, -1]].numpy() < SILL) | supports.bears(np.c_[ends, np.zeros(2)], whole=False)
        return first and not self.step.is_held, last

    @cached_property
    def _hold(self) -> tuple[int | None, int | None]:
        """The frames of the grasp and the release, as in a `Contact`."""
        corners = self._in_scene(self.request.object.shape.corners.numpy())
        moving = (differences(smoothed(corners, 2)).norm(dim=-1).mean(-1) * FPS > STILL).nonzero()[:, 0].tolist()
        if not moving:
            return (0 if self._rests[0] else None), None
        start, stop = moving[0] - CARRYING.settling, moving[-1] + CARRYING.settling
        return start if self._rests[0] and start > 2 else None, stop if self._rests[1] and stop < len(corners) else None

    @cached_property
    def _borne(self) -> Tensor:
        """(T,), as in a `Carry`."""
        is_up = self._underside > LIFTED
        for end, rests in zip((0, -1), self._rests, strict=True):
            is_up &= ~((self._underside - self._underside[end]).abs() < LIFTED / 5) if rests else True
        return smoothed(-dilated(-is_up.float(), 2), 3)

    def _in_scene(self, points: np.ndarray) -> Tensor:
        """(T, N, 3), for points of the object frame."""
        return torch.from_numpy(points).float() @ self._poses[1].mT + self._poses[0][:, None]


def _lazy(path: Tensor, slack: float) -> Tensor:
    """A smooth (T, N) signal that stays about within `slack` of a path."""
    lazy = path
    for _ in range(8):
        apart = smoothed(lazy, 2 * CARRYING.following_blur) - path
        lazy = path + apart * (slack / apart.norm(dim=-1, keepdim=True).clamp_min(slack))
    return smoothed(lazy, CARRYING.following_blur * 0.7)
