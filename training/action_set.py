"""The actions that a set of clips can teach, and how each usually goes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.config import ModelConfig
from rog_models.errors import InputError
from rog_models.geometry.paths import arc_length
from rog_models.language.clip import ClipText
from rog_models.quality import outcome_of
from rog_models.signals import smoothed
from rog_models.skills import SKILLS, Action
from rog_models.world.surroundings import EMPTY_FLOOR
from training.data.clip import Clip

FEWEST_CLIPS = 3
AGREEING = 0.75  # The share of an action's clips that must succeed at a skill, for it to be the action's.


@dataclass(frozen=True)
class ActionSet:
    clips: dict[str, list[Clip]]
    actions: dict[str, Action]
    texts: dict[str, Tensor]  # For each action, the mean of its captions' embeddings.

    @classmethod
    def of(cls, clips: Sequence[Clip], sound_only: bool) -> "ActionSet":
        groups, clip_text = by_action(clips, sound_only), ClipText()
        texts = {action: clip_text.embed([clip.caption for clip in group]).mean(0) for action, group in groups.items()}
        return cls(groups, {action: learned_action(group) for action, group in groups.items()}, texts)

    @property
    def every_clip(self) -> list[Clip]:
        return [clip for group in self.clips.values() for clip in group]


def texts_of(clips: Sequence[Clip], action_texts: dict[str, Tensor], config: ModelConfig) -> list[Tensor]:
    """What the networks are told of each clip: the embedding of its caption, or of its action."""
    if config.text == "action":
        return [action_texts[clip.action] for clip in clips]
    return list(ClipText().embed([clip.caption for clip in clips]))


def by_action(clips: Sequence[Clip], sound_only: bool = True) -> dict[str, list[Clip]]:
    """Each action's clips; if `sound_only`, only the sound ones, of the actions that have enough of them."""
    found = defaultdict(list)
    for clip in clips:
        if clip.sound or not sound_only:
            found[clip.action].append(clip)
    fewest = FEWEST_CLIPS if sound_only else 1
    enough = {action: found[action] for action in sorted(found) if len(found[action]) >= fewest}
    if not enough:
        raise InputError(f"No action has {FEWEST_CLIPS} sound clips among these {len(clips)}.")
    return enough


def learned_action(clips: Sequence[Clip]) -> Action:
    """The first skill that most of the clips succeed at, with their statistics."""
    outcomes = [outcome_of(clip.motion, clip.shape) for clip in clips]
    fitting = (name for name, skill in SKILLS.items() if np.mean(list(map(skill.succeeded, outcomes))) >= AGREEING)
    pick_ups = [_pick_up(clip) for clip in clips]
    ways = [arc_length(smoothed(clip.motion.anchor, 8))[-1].item() for clip in clips]
    speeds = [
        way * FPS / (clip.hold[1] - clip.hold[0] - up) for clip, way, up in zip(clips, ways, pick_ups, strict=True)
    ]
    shortest, longest = 1.1 * np.percentile([len(clip.motion) for clip in clips], (10, 90)) + 6  # As re-timed.
    return Action(
        skill_name=next(fitting, "other"),
        frames=(round(shortest), round(longest)),
        speed=round(min(max(median(speeds), 0.4), 0.7), 2),
        distance=round(median(ways), 2),
        pick_up=round(median(pick_ups)),
        hand_height=round(median(outcome.hand_height for outcome in outcomes), 2),
        clips=len(clips),
    )


def _pick_up(clip: Clip) -> int:
    height = EMPTY_FLOOR.object_height(clip.motion, clip.shape)[slice(*clip.hold)]
    return 8 if height.max() < 0.1 else int((height > 0.85 * height.max()).nonzero()[0])
