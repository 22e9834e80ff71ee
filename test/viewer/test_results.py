"""What the page keeps, and what it says meanwhile, without a browser."""

import threading
from dataclasses import replace

from rog_tools.viewer.jobs import MAX_JOBS, JobQueue
from rog_tools.viewer.results import MAX_RESULTS


def test_a_full_list_says_which_result_leaves_it(serve, clip, monkeypatch):
    moving = "joint_positions", "joint_rotations", "object_position", "object_rotation", "contacts"
    still = replace(clip, **{name: getattr(clip, name)[:1] for name in moving})
    controller, said = serve(None, [still])._controller, []
    monkeypatch.setattr(controller.status, "say", said.append)
    for seed in range(MAX_RESULTS):
        controller.play("a clip", [replace(still, seed=seed)])
    assert ["result 1 has left" in sentence for sentence in said] == [False] * (MAX_RESULTS - 1) + [True]
    assert controller.playback.chosen.seed == MAX_RESULTS - 1


def test_requests_run_in_order_and_one_too_many_is_refused(serve, clip, monkeypatch):
    status, refusals, done = serve(None, [clip])._controller.status, [], []
    monkeypatch.setattr(status, "refuse", lambda title, text: refusals.append(title))
    queue, go, finished = JobQueue(status, refusals.append), threading.Event(), threading.Event()
    for number in range(MAX_JOBS + 1):
        queue.submit("working", lambda number=number: go.wait() and done.append(number), refusable=True)
    queue.submit("", finished.set)
    go.set()
    assert finished.wait(60) and done == list(range(MAX_JOBS)) and refusals == ["Still busy"]
    queue.close()
