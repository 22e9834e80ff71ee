"""The timeline's rules, without nodes. Here a clip is a walk, and the others are its later parts."""

from types import SimpleNamespace

import numpy as np
import pytest

from rog_ros.playback import Playback
from rog_ros.timeline import MOST_RESULTS, SECOND, Result

TICK = SECOND // 30


@pytest.fixture(scope="module")
def walk(rog):
    return rog.generate(None, "walk", person_at=(0, 0), person_goal=(6, 0), seed=0)


def result(name, clip, start, follows=""):
    events = [SimpleNamespace(name=(name, time), time=time) for time in (0.0, clip.duration / 2, clip.duration)]
    return Result(name, "map", clip, start, True, follows, events)


def pelvis(playback):
    return playback.state().joint_positions[0]


@pytest.mark.parametrize("seed", range(8))
def test_whatever_the_speeds_and_pauses_nobody_jumps_and_each_event_comes_once(walk, seed):
    rng, playback, now = np.random.default_rng(seed), Playback(), 100 * SECOND
    cuts, chain = [0, *sorted(rng.choice(np.arange(5, walk.frames - 5, 5), 3, replace=False)), walk.frames - 1], []
    playback.add(last := result("0", walk.at_frames(np.arange(cuts[1] + 1)), now), now)
    chain.append(last)
    happened, before = [], pelvis(playback)
    for _ in range(1500):
        now += TICK
        if len(chain) < 4 and rng.random() < 0.03:
            clip = walk.at_frames(np.arange(cuts[len(chain)], cuts[len(chain) + 1] + 1))
            chain.append(result(str(len(chain)), clip, max(now, chain[-1].end), chain[-1].request_id))
            playback.add(chain[-1], now)
        if rng.random() < 0.05:
            playback.speed = float(rng.choice([0, 0.5, 1, 2]))
        happened += [event.name for _, event in playback.advance(now)]
        assert np.linalg.norm(pelvis(playback) - before) < 0.11
        before = pelvis(playback)
    assert happened == [event.name for each in chain for event in each.events]
    np.testing.assert_allclose(before, walk.joint_positions[-1, 0])


def test_an_interruption_that_comes_late_is_faded_in_and_then_on_time(rog, walk):
    turn, playback = rog.generate(None, "walk", after=walk.until(2), person_goal=(0, 3), seed=0), Playback()
    playback.add(result("walk", walk, 0), 0)
    path, happened = [], []
    for frame in range(walk.frames + turn.frames):
        if frame == 60 + 27:
            assert np.linalg.norm(path[-1] - turn.joint_positions[26, 0]) > 0.2
            playback.add(result("turn", turn, 2 * SECOND, "walk"), (frame - 1) * SECOND // 30)
        happened += [event.name for _, event in playback.advance(frame * SECOND // 30)]
        path.append(pelvis(playback))
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 0.06
    np.testing.assert_allclose(path[150:170], turn.joint_positions[90:110, 0], atol=1e-4)
    assert ("turn", 0) in happened and ("walk", walk.duration) not in happened


def test_a_continuation_replaces_what_was_to_follow_and_the_timeline_is_bounded(walk):
    playback = Playback()
    playback.add(first := result("first", walk, 0), 0)
    playback.add(result("dropped", walk, first.end, "first"), 0)
    playback.add(last := result("later", walk, first.end + SECOND, "first"), 0)
    assert [each.request_id for each in playback.timeline.results] == ["first", "later"]
    for number in range(2 * MOST_RESULTS):
        playback.add(last := result(str(number), walk, last.end, last.request_id), 0)
    assert len(playback.timeline.results) == MOST_RESULTS


def test_a_loop_repeats_the_events_and_playing_backwards_has_none(walk):
    playback = Playback()
    playback.add(result("walk", walk, 0), 0)
    playback.loop, ticks = True, round(2.25 * walk.frames)
    times = [event.time for tick in range(ticks) for _, event in playback.advance(tick * TICK)]
    assert times == [0, walk.duration / 2, walk.duration] * 2 + [0]
    playback.speed = -1
    assert not any(playback.advance(tick * TICK) for tick in range(ticks, 2 * ticks))
