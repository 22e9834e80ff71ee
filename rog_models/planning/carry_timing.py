"""Laying a planned carry out in time: walk up, reach, take the object, walk with it, set it down and straighten up."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.errors import SceneError
from rog_models.geometry.paths import arc_length
from rog_models.geometry.rotations import about_z, exp, log
from rog_models.grasp import Carry, Floats
from rog_models.options import LONGEST_DURATION
from rog_models.planning.onset import Onset
from rog_models.planning.stands import Carrier, Stand, spots_of
from rog_models.planning.timing import Walker
from rog_models.planning.tuning import CARRYING, PLANNING
from rog_models.segment import Segment
from rog_models.signals import ease, smoothed
from rog_models.steps import HOLD, HOLD_OUT, LET_GO, STAND, Step

LATE_FRAMES = 28  # In which the object comes to its carrying height, if that waits until the person has stepped back.


@dataclass(frozen=True)
class CarryRoute:
    """The stands are in the world frame, and the walks in the scene frame."""

    carrier: Carrier
    step: Step
    onset: Onset
    approach: Tensor | None  # (N, 3): the person's poses with empty hands; None if they hold the object already
    first: Stand
    way: Tensor  # (M, 3): their poses with it
    last: Stand | None  # None if it ends in the carrying pose.

    def timed(self, walker: Walker) -> Segment:
        """Of exactly the step's frames, if it has any. What the slowest pace leaves over is spent holding still."""
        usual, frames = self._laid_out(walker, 1.0), self.step.frames
        if frames is None:
            if usual.frames > LONGEST_DURATION * FPS:
                raise SceneError(f"The way takes {usual.frames / FPS:.0f} s; the limit is {LONGEST_DURATION} s.")
            return self._segment(walker, usual, 3 * math.ceil((usual.frames - 1) / 3) + 1)
        slowest = 1.0 if self.step.is_implied or self.step.action in (HOLD, STAND) else PLANNING.slowest
        for pace in np.geomspace(slowest, PLANNING.fastest, 24):
            if (times := self._laid_out(walker, pace, pause=0)).frames <= frames:
                return self._segment(walker, self._laid_out(walker, pace, frames - times.frames), frames)
        raise SceneError(
            f"The duration leaves {(frames - 1) / FPS:.1f} s to {self.step.action} the object; "
            f"here that takes at least {math.ceil(times.frames / 3) / 10} s."
        )

    def _laid_out(self, walker: Walker, pace: float, pause: int | None = None) -> "_Times":
        carrier, onset, action = self.carrier, self.onset, self.step.action
        quick = (walker.pace * pace) ** 0.5  # The arms hurry less than the legs.
        speed = carrier.briskness * (1 if carrier.grasp.side else CARRYING.speed)
        way, taking = walker.along(self.way, pace * speed), round(carrier.frames(self.first) / quick)
        reaching = self._reaching(self.first, quick), self._reaching(self.last or self.first, quick)
        if self.approach is None:
            approach, grasp, lifts = self.way[:1], None, 0
            rises = taking if taking > CARRYING.least_frames + 6 and not onset.velocity.any() else 0
            sets_off = max(onset.wait, rises - walker.margin)
        else:
            approach = walker.along(self.approach, pace)
            stops = onset.wait + max(len(approach) - walker.margin, 0)
            grasp = max(stops, onset.wait + PLANNING.rest // 2, onset.frames - walker.margin) + reaching[0]
            lifts = grasp + CARRYING.settling
            sets_off = lifts + max(taking - walker.margin * 2 // 3, taking // 2)
        arrives = max(
            sets_off + len(way) - walker.margin * 2 // 3, lifts + taking * (carrier.kept is None or bool(grasp))
        )
        arrives = max(arrives, onset.frames - walker.margin // 2)
        arrives += LATE_FRAMES // 2 * (self.first.order.raising is None)
        if pause is None:
            stays = len(way) == 1 and self.approach is not None and self.last is not None
            pause = round(PLANNING.standing * FPS) if action in (HOLD, STAND) else PLANNING.shortest_hold // 2 * stays
        lowers = arrives + pause * (self.last is not None and action != HOLD_OUT)
        leaving = round(carrier.frames(self.last) / quick) if self.last else 0
        rests = lowers + leaving + CARRYING.settling
        release = rests if action == LET_GO or (self.last and action != HOLD_OUT) else None
        frames = rests + PLANNING.rest + (pause - lowers + arrives) + (reaching[1] if release is not None else 6)
        return _Times(approach, grasp, lifts, taking, sets_off, way, lowers, leaving, release, reaching, frames)

    def _reaching(self, stand: Stand, quick: float) -> int:
        share = abs(self.carrier.palm_height(stand.spot) / self.carrier.request.height - 0.58) / 0.5
        return round(np.interp(share, (0, 1), CARRYING.stoop_frames) / quick)

    def _segment(self, walker: Walker, times: "_Times", frames: int) -> Segment:
        carrier, onset, world = self.carrier, self.onset, self.carrier.request.world
        clock = torch.arange(-onset.lead, frames)
        moved = times.way[(clock - times.sets_off).clamp(0, len(times.way) - 1)] - times.way[0]
        person = times.approach[(clock - onset.wait).clamp(0, len(times.approach) - 1)] + moved
        person = smoothed(person, PLANNING.path_blur) - onset.remaining(frames)
        anchor, R_world_object, carried = self._object(times, person[onset.lead :])
        lifted = ease((clock[onset.lead :] - times.lifts) / 8 + (times.grasp is None))
        if times.release is not None:
            lifted *= ease((times.release - CARRYING.settling - clock[onset.lead :]) / 8)
        later = ease((clock[onset.lead :] - times.lifts - times.taking) / 10)
        squat = self.first.squat + ((self.last or self.first).squat - self.first.squat) * later
        parts = times.grasp, times.release, times.reaching, carried, lifted, squat
        segment = walker.segment(person, carrier.request.object.shape, onset)
        top = carrier.router.top if world.parts else math.inf
        return replace(segment, grasp=carrier.grasp, carry=Carry(anchor, R_world_object, *parts), top=top)

    def _object(self, times: "_Times", person: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Its anchor and rotation in every frame, and how far it has come to the carrying pose."""
        carrier, people, clock = self.carrier, person.double().numpy(), np.arange(len(person))
        gone, taken = arc_length(times.way[:, :2]).numpy(), (clock - times.lifts) / times.taking
        freed = times.sets_off + int(np.searchsorted(gone, self.first.back - 0.03))
        late = _eased((clock - max(freed, times.lifts + times.taking - 8)) / LATE_FRAMES)
        ends = [(self.first, taken, late)]
        if self.last is not None:
            enters = times.sets_off + np.searchsorted(gone, gone[-1] - self.last.back + 0.03)
            late = _eased((min(enters, times.lowers + 8) - clock) / LATE_FRAMES)
            ends.append((self.last, 1 - (clock - times.lowers) / times.leaving, late))
        own, carried = np.tile(carrier.pose, (len(clock), 1)), np.ones(len(clock))
        for stand, shares, late in ends:
            spots = carrier.transfer(stand, shares, late)
            own += spots - carrier.transfer(stand, np.ones(1), np.ones(1))
            carried *= _eased(2 * shares - 1) * (1 if stand.order.raising else late)
        spots = spots_of(people, own)
        for stand, shares, _ in ends[self.approach is None :]:  # The person is not yet quite still, but the object is.
            miss = self._in_scene(stand.spot) - spots_of(people, np.tile(stand.own_spot, (len(clock), 1)))
            miss[:, 3] = (miss[:, 3] + math.pi) % math.tau - math.pi
            spots += miss * (1 - _eased(2.5 * shares - 0.5))[:, None]
        anchor, R_world_object = torch.from_numpy(spots[:, :3]).float(), about_z(torch.from_numpy(spots[:, 3]).float())
        if self.approach is None and (previous := self.onset.previous) is not None and self.step.action != LET_GO:
            tilt = log(about_z(-previous.object[-1, 2]) @ previous.R_world_object[-1])
            R_world_object = R_world_object @ exp(tilt * torch.from_numpy(1 - _eased(taken)).float()[:, None])
        elif self.step.action == LET_GO and previous is not None:
            anchor[:], R_world_object[:] = previous.anchor[-1], previous.R_world_object[-1]
        return anchor, R_world_object, torch.from_numpy(carried * (carrier.kept is None)).float()

    def _in_scene(self, spot: Floats) -> Floats:
        x, y, yaw = self.carrier.request.world.in_scene(spot[[0, 1, 3]]).tolist()
        return np.array([x, y, spot[2], yaw])


@dataclass(frozen=True)
class _Times:
    """Frames, and the two walks frame by frame."""

    approach: Tensor
    grasp: int | None
    lifts: int  # The object leaves its first spot,
    taking: int  # and takes so long to the carrying pose.
    sets_off: int
    way: Tensor
    lowers: int  # It leaves the carrying pose,
    leaving: int  # and takes so long to its last spot.
    release: int | None
    reaching: tuple[int, int]
    frames: int


def _eased(shares: Floats) -> Floats:
    return ease(torch.from_numpy(shares).float()).double().numpy()
