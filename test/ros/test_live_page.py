"""examples/live in headless Chromium, against a real generator and player.

The bridge is a stand-in, unless ROG_ROSBRIDGE is a command that starts upstream's `rosbridge_websocket`.
"""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect
from rog_ros.srv import Seek
from scipy.spatial.transform import Rotation

from rog_ros.listener import Listener
from rog_ros.processes import running
from rog_tools.avatar.avatar import Avatar
from rog_tools.formats.axes import R_YUP_WORLD

from ..tools.rigs import LIMBS, MIXAMO, NAMELESS, OPTIONAL, as_vrm, posed, rigged, saved
from ..viewer.conftest import PATIENCE, browser  # noqa: F401

ROOT = Path(__file__).parents[2]
MODULES = Path(os.environ.get("NODE_PATH", ROOT / "build/npm/node_modules"))
BRIDGE = shlex.split(os.environ.get("ROG_ROSBRIDGE", "")) or [
    sys.executable,
    Path(__file__).with_name("rosbridge_stand_in.py"),
]
CHARACTERS = {
    "me.glb": (MIXAMO, lambda: posed(rigged(MIXAMO, 1, a_pose=True, scale=0.01))),
    "me.vrm": (NAMELESS, lambda: as_vrm(rigged(NAMELESS, 2, yaw=np.pi), 0)),
    "few bones.vrm": (NAMELESS, lambda: as_vrm(posed(rigged(NAMELESS, 3, without=OPTIONAL[:7])), 1)),
}
# The page, by its own exports. It is drawn only on demand, to spare the software renderer.
SLOW_FRAMES = "window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 400)"
SHOWS = "([id, time]) => page.live.pose?.request_id === id && Math.abs(page.live.pose.time - time) < 1e-6"
MATRICES = """(names) => {
    page.live.person.update(0.1);
    page.scene.updateMatrixWorld();
    const nodes = [...names.map((name) => page.live.person.node(name)), page.scene.getObjectByName("object")];
    return nodes.map((node) => node.matrixWorld.toArray());
}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The address of a copy of the page, served as `npm start` does."""
    package = json.loads((ROOT / "examples/live/package.json").read_text())
    if not all((MODULES / name).is_dir() for name in package["dependencies"]):
        pytest.skip(f"npm's {', '.join(package['dependencies'])} are not installed")
    folder, port = tmp_path_factory.mktemp("site") / "live", free_port()
    shutil.copytree(ROOT / "examples/live", folder, ignore=shutil.ignore_patterns("node_modules"))
    (folder / "node_modules").symlink_to(MODULES)
    program, *options = package["scripts"]["start"].replace(":8000", f":{port}").split()
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with started([MODULES / ".bin" / program, *options], cwd=folder, **pipes) as server:
        assert any(f"127.0.0.1:{port}" in line for line in server.stderr)
        yield f"http://127.0.0.1:{port}"


class LivePage:
    def __init__(self, page, client, port):
        self.page, self.client, self.port, self.results, self.bridge = page, client, port, [], ExitStack()
        Listener(client.node, self.results.append)

    def start_bridge(self):
        self.bridge.enter_context(started([*BRIDGE, "--port", str(self.port), "--address", "127.0.0.1"]))
        self.says("Connected.")

    def says(self, text):
        expect(self.page.get_by_role("status")).to_contain_text(text)

    def send(self, command, by=lambda page: page.get_by_role("button", name="Send").click()):
        """The result, as a ROS client gets it."""
        before = self.page.evaluate("page.live.after")
        self.page.get_by_label("Command").fill(command)
        by(self.page)
        self.page.wait_for_function("(old) => page.live.after !== old", arg=before, polling=50)
        self.says(f'Playing "{command}"')
        name = self.page.evaluate("page.live.after")
        return self.client.wait(lambda: [result for result in self.results if result.request_id == name])[0]

    def show(self, result, frame):
        """Have the paused player hold a frame, and wait until the page has it."""
        self.page.wait_for_function("(id) => page.live.pose?.request_id === id", arg=result.request_id, polling=50)
        time = frame / result.clip.fps
        assert self.client.result(self.client.ask(Seek, "rog/seek", time=time)).success
        self.page.wait_for_function(SHOWS, arg=[result.request_id, time], polling=50)


@pytest.fixture(scope="module")
def opened(site, browser, generator):  # noqa: F811
    namespace, port, hosts, errors = generator.node.get_namespace(), free_port(), set(), []
    with running("player", namespace, paused=True, rate=10), browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        context.add_init_script(SLOW_FRAMES)
        context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.set_viewport_size({"width": 720, "height": 480})
        page.goto(f"{site}/?ros=ws://127.0.0.1:{port}&namespace={namespace}")
        page.evaluate("async () => { window.page = await import('/build/main.js') }")
        live = LivePage(page, generator, port)
        with live.bridge:
            live.says("No rosbridge answers")
            live.start_bridge()
            yield live
    assert hosts <= {"127.0.0.1", None} and not errors


@pytest.fixture
def live(opened, client):
    opened.page.get_by_role("button", name="Start afresh").click()
    return opened


def test_a_command_is_played_and_the_next_goes_on_to_the_place_that_was_picked(live):
    first = live.send("lift the chair")
    live.show(first, 30)
    rods = live.page.evaluate("page.live.person.root.children.map((rod) => rod.position.toArray())") @ R_YUP_WORLD
    assert rods[-1] == pytest.approx(first.clip.finger_poses().joints[30, -2], abs=1e-4)
    triangles = live.page.evaluate("page.scene.getObjectByName('object').geometry.index.count") / 3
    assert triangles == len(first.clip.object_faces)
    second = live.send("carry it", by=lambda page: page.mouse.dblclick(600, 330)).clip
    assert second.joint_positions[0] == pytest.approx(first.clip.joint_positions[-1], abs=1e-3)
    camera = "page.scene.getObjectByProperty('isCamera', true)"
    seen = f"(place) => {camera}.position.clone().fromArray(place).project({camera}).toArray()"
    x, y, _ = live.page.evaluate(seen, (R_YUP_WORLD @ second.anchor_path[-1]).tolist())
    assert (360 * (1 + x), 240 * (1 - y)) == pytest.approx((600, 330), abs=3)
    live.page.get_by_label("The goal is where").select_option("the person walks to")
    walk = live.send("walk", by=lambda page: page.mouse.dblclick(500, 400)).clip
    x, y, _ = live.page.evaluate(seen, (R_YUP_WORLD @ (walk.joint_positions[-1, 0] * (1, 1, 0))).tolist())
    assert (360 * (1 + x), 240 * (1 - y)) == pytest.approx((500, 400), abs=10)


@pytest.mark.parametrize("file", CHARACTERS)
def test_an_avatar_takes_the_streamed_pose_with_its_fingers(live, tmp_path, file):
    names, make = CHARACTERS[file]
    avatar = Avatar.load(saved(make(), tmp_path, file), height=1.8)
    (tmp_path / "rig.json").write_text(json.dumps(avatar.live_rig()))
    live.page.get_by_label("Avatar").set_input_files([tmp_path / file, tmp_path / "rig.json"])
    live.says("Loaded.")
    result = live.send("lift the chair")
    clip, frame = result.clip, int(np.median(np.flatnonzero(result.clip.contacts[:, 0])))
    assert clip.rest_offsets == pytest.approx(avatar.rest_offsets, abs=1e-6)
    live.show(result, frame)
    fingers = {"leftIndexDistal": "left_index3", "rightRingIntermediate": "right_ring2"}
    nodes = [avatar.document["nodes"][avatar.bones[bone]]["name"] for bone in fingers]
    shown = live.page.evaluate(MATRICES, [*nodes, *(names[joint] for joint in LIMBS)])
    T_world_node = R_YUP_WORLD.T @ np.reshape(shown, (-1, 4, 4)).swapaxes(1, 2)[:, :3]
    expected = [*clip.joint_positions[frame, LIMBS], clip.object_position[frame]]
    assert T_world_node[len(fingers) :, :, 3] == pytest.approx(np.array(expected), abs=1e-3)
    for (bone, joint), T in zip(fingers.items(), T_world_node, strict=False):
        wanted = clip.finger_poses().rotations[frame, clip.finger_names.index(joint)]
        turned = T[:, :3] / np.linalg.norm(T[:, 0]) @ avatar.t_pose.rotation(avatar.bones[bone]).T
        assert Rotation.from_matrix(turned @ wanted.T).magnitude() < 1e-3


def test_refusals_and_bad_files_are_shown_as_text(live, tmp_path):
    live.page.get_by_label("Command").fill("<b>juggle</b> it")
    live.page.keyboard.press("Enter")
    expect(live.page.locator(".failed")).to_contain_text("juggle")
    assert not live.page.locator("form b").count()
    (tmp_path / "me.glb").write_bytes(b"junk")
    (tmp_path / "rig.json").write_text("{}")
    for files, words in (["me.glb"], "together with the .json"), (["me.glb", "rig.json"], "Cannot use me.glb"):
        live.page.get_by_label("Avatar").set_input_files([tmp_path / file for file in files])
        live.says(words)


def test_the_page_goes_on_after_the_bridge_restarts(live):
    live.bridge.close()
    live.says("No rosbridge answers")
    live.start_bridge()
    live.show(live.send("lift the chair"), 10)
