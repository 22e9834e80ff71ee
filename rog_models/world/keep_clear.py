"""A person who keeps clear of other people's planned motion, by waiting for them or by going round them.

Routes know nothing of time. So a clip is made, and checked against the others for every delay. If it would have to
wait long, the places where they meet become parts of the world, and it is made again. The earliest to end is taken.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Protocol

import numpy as np
from scipy.spatial import ConvexHull

from rog_models.body.skeleton import FPS
from rog_models.errors import CommandError, NoPathError, QualityError, SceneError, WorldError
from rog_models.interaction import Interaction
from rog_models.world.part import Part
from rog_models.world.traffic import GAP, Clash, Conflict, Discs, Planned, Traffic, conflicts, own_discs
from rog_models.world.world import World

__all__ = ["Planned", "conflicts", "keep_clear"]

LONGEST_WAIT = 600.0  # Seconds.
_SHORT_WAIT = 3.0  # Seconds. For a wait no longer than this, no way round is looked for.
_WAIT_STEP = 6  # Frames between the delays that are tried.
_DETOURS = 4  # Ways round that are tried, each with more of the others' ways blocked.
_AROUND = 24  # Frames before and after a conflict for which the other's way is blocked,
_PILLAR_STEP = 8  # with a pillar for every so many.
_PILLAR_HEIGHT = 2.2  # Metres.
_WIDER = 0.08  # Metres that each try adds to the pillars, since arms swing out further than a route allows for.
_AT_REST = 0.2  # Metres a second. A person with no joint faster than this can wait where they are.
_STOPPING = 1.5  # Seconds in which a person in motion comes to a halt.
_OCTAGON = np.exp(1j * np.arange(8) * math.tau / 8).view(float).reshape(8, 2) / math.cos(math.tau / 16)


class Generates(Protocol):
    """A `Synthesizer`."""

    def generate(self, mesh: Any, command: str | Sequence[str], **options: Any) -> Interaction: ...


def keep_clear(
    rog: Generates,
    mesh: Any,
    command: str | Sequence[str],
    others: Sequence[Planned],
    *,
    gap: float = GAP,
    longest_wait: float = 60.0,
    **options: Any,
) -> Interaction:
    """As `rog.generate`, but the result has no `conflicts` with the others, then or while the person stands after it.

    Any wait is at the start of the result, and adds to its `duration`. If neither a wait of up to `longest_wait`
    seconds nor a way round helps, a `NoPathError` says who is in the way, where and when.
    """
    if not isinstance(longest_wait, Real) or not 0 <= longest_wait <= LONGEST_WAIT:
        raise SceneError(f"longest_wait must be 0 to {LONGEST_WAIT:g} s; got {longest_wait!r:.40}.")
    traffic, after = Traffic(others, gap), options.get("after")
    direct = rog.generate(mesh, command, **options)
    options["seed"], can_wait = direct.seed, after is None or _is_at_rest(after)
    if best := _best(rog, mesh, command, options, direct, traffic, longest_wait * can_wait):
        return best
    if after is not None and not can_wait and (halt := _halt(rog, after, options, traffic)):
        later = [other._replace(start=other.start - halt.duration) for other in others]
        rest = keep_clear(rog, mesh, command, later, gap=gap, longest_wait=longest_wait, **options | {"after": halt})
        return replace(Interaction.join([halt, rest]), command=rest.command, quality=rest.quality)
    raise _refusal([clash.conflict for clash in traffic.clashes(direct, own_discs(direct))], gap, longest_wait)


def _refusal(found: Sequence[Conflict], gap: float, longest_wait: float) -> NoPathError:
    """It names someone who stays in the way or, if nobody does, the first who is in it."""
    first = min(found, key=lambda conflict: (conflict.end < math.inf, conflict.start))
    name, start, (x, y) = first.name, first.start, first.place
    when = f"from {start:.1f} s on, and stays there" if first.end == math.inf else f"{start:.1f} s after the start"
    return NoPathError(
        f"There is no way to keep {gap:g} m from {name!r:.80}, who is in the way near ({x:.2f}, {y:.2f}) {when}. "
        f"Neither going round nor waiting for up to {longest_wait:g} s helps."
    )


def _best(
    rog: Generates,
    mesh: Any,
    command: str | Sequence[str],
    options: dict[str, Any],
    clip: Interaction,
    traffic: Traffic,
    longest_wait: float,
) -> Interaction | None:
    """Of a clip and the ways round its conflicts, each with the wait that it needs, the one that ends first."""
    world, found = options.get("world") or World(), []
    for detour in range(1, _DETOURS + 2):
        own = own_discs(clip)
        if (delay := _least_delay(clip, own, traffic, longest_wait)) is not None:
            found.append((delay + clip.frames, delay, clip))
        if (delay is not None and delay <= _SHORT_WAIT * FPS) or detour > _DETOURS:
            break
        parts = [part for clash in traffic.clashes(clip, own) if (part := _blocked(clash, own, detour * _WIDER))]
        if not parts:
            break
        try:
            world = World([*world.parts, *parts], world.floor_height)
            clip = rog.generate(mesh, command, **options | {"world": world})
        except (SceneError, WorldError, QualityError):  # The others leave no way round.
            break
    return _delayed(*min(found, key=lambda each: each[0])[1:]) if found else None


def _least_delay(clip: Interaction, own: Sequence[Discs], traffic: Traffic, longest_wait: float) -> int | None:
    """In frames. Once all the others stand, waiting longer changes nothing."""
    for delay in range(0, min(round(longest_wait * FPS), max(traffic.end, 0) + _WAIT_STEP) + 1, _WAIT_STEP):
        if (clash := next(traffic.clashes(clip, own, delay), None)) is None:
            return delay
        if clash.times[0] <= delay:  # Someone comes to where the person waits.
            break
    return None


def _blocked(clash: Clash, own: Sequence[Discs], wider: float) -> Part | None:
    """Pillars along the other's way round a conflict, but for where the person or their object starts or ends."""
    mover = clash.mover
    times = np.arange(clash.times[0] - _AROUND, clash.times[-1] + _AROUND + 1, _PILLAR_STEP).clip(0)
    frames = np.unique(mover.discs.first_alike[mover.frames(times)])
    frames, widened = frames[mover.discs.radii[frames] > 0], Discs(mover.discs.centres, mover.discs.radii + wider)
    for discs in own:
        whole = Discs(discs.centres[[0, -1]], np.full(2, discs.radii.max()))
        for end in 0, 1:
            frames = frames[whole.apart(np.full(len(frames), end), widened, frames) > 0]
    vertices, faces, count = [], [], 0
    for frame in frames:
        outline = (widened.centres[frame, :, None] + widened.radii[frame] * _OCTAGON).reshape(-1, 2)
        outline = outline[ConvexHull(outline).vertices]
        vertices.append(np.c_[np.tile(outline, (2, 1)), np.repeat([0, _PILLAR_HEIGHT], len(outline))])
        faces.append(ConvexHull(vertices[-1], qhull_options="QJ").simplices + count)
        count += len(vertices[-1])
    return Part.of(f"the way of {mover.name}", np.concatenate(vertices), np.concatenate(faces)) if count else None


def _delayed(frames: int, clip: Interaction) -> Interaction:
    """With its first frame held for so many more."""
    held = clip.at_frames(np.arange(-frames, clip.frames).clip(0))
    return replace(held, quality=clip.quality, action_starts=tuple(start + frames for start in clip.action_starts))


def _is_at_rest(clip: Interaction) -> bool:
    return bool(np.linalg.norm(np.diff(clip.joint_positions[-2:], axis=0), axis=-1).max(initial=0) * FPS < _AT_REST)


def _halt(rog: Generates, after: Interaction, options: dict[str, Any], traffic: Traffic) -> Interaction | None:
    """A clip in which a person in motion stops, if they can do that without a conflict."""
    words, kept = "hold it" if after.contacts[-1].any() else "stand", ("after", "world", "seed", "progress")
    try:
        halt = rog.generate(None, words, duration=_STOPPING, **{name: options.get(name) for name in kept})
    except (CommandError, SceneError, QualityError):
        return None
    return halt if _is_at_rest(halt) and not any(traffic.clashes(halt, own_discs(halt), stays=False)) else None
